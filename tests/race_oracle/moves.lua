-- The legal moves of a random program. A move that finds nothing legal to do adds no step.
local Bytes = require "tests.race_oracle.bytes"
local Model = require "tests.race_oracle.model"
local Program = require "tests.race_oracle.program"

local chance, one_of = Program.chance, Program.one_of

-- ---- The CPU's accesses ----

local function find_writable(program)
  return program:find_bytes(1, nil, function(range)
    return program.model:may_write(range)
  end)
end

local function write(program)
  local range, model = find_writable(program), program.model
  if not range then return end
  -- The kernel cannot write to a page that vkchurn watches for a missing invalidate.
  local pages = Bytes.widen(range, Model.PAGE)
  local written_by_gpu = model:pending(function(access)
    return access.writes and access.block.non_coherent and Bytes.overlap(access, pages)
  end)
  if chance(0.2) and not model.stale:meets(pages) and #written_by_gpu == 0 then
    program:on_range("kernel_write", range)
    model:write(range)
  else
    program:write(range)
  end
  if chance(0.7) then program:flush(chance(0.4) and range.block.all or range) end
end

local function read(program)
  local range = program:find_bytes(1, nil, function(range)
    return program.model:may_read(range)
  end)
  if range then program:read(range, chance(0.3) and "kernel_read" or nil) end
end

local function find_downloadable(program)
  return program:find_bytes(1, nil, function(range)
    return not program.model:races_with_cpu(range, false) and program.model:may_invalidate(range)
  end)
end

local function download(program, range)
  range = range or find_downloadable(program)
  if not range then return end
  program:invalidate(range)
  program:read(range)
end

local function flush_block(program)
  program:flush(one_of(program.blocks).all)
end

local function invalidate_block(program)
  local all = one_of(program.blocks).all
  if program.model:may_invalidate(all) then program:invalidate(all) end
end

local function remap(program)
  local block = one_of(program.blocks)
  if program.model.unflushed:meets(block.all) then program:flush(block.all) end
  program:step("remap", block.id)
end

local function reuse_range(program)
  local index = math.random(#program.buffers)
  local old = program.buffers[index]
  if not program.model:may_destroy(old) then return end
  program:step("destroy_buffer", old.id)
  old.is_destroyed = true
  program.model.watched:remove(old)
  program.buffers[index] = program:bind(old)
end

-- ---- Commands ----

-- Bytes that the next command may use, which are apart from `other`. `touched` gives the part that it does use.
local function find_operand(program, queue, wanted)
  return program:find_bytes(wanted.unit, wanted.size, function(range)
    if wanted.other and Bytes.overlap(range, wanted.other) then return false end
    local access = wanted.touched and wanted.touched(range) or Program.access(range, wanted.writes)
    return program.model:may_submit(access, queue.last)
  end)
end

local function find_copy_target(program, queue, source)
  return find_operand(
    program,
    queue,
    { unit = 1, size = source.after - source.first, writes = true, other = source }
  )
end

local function copy(program, queue)
  local source = find_operand(program, queue, { unit = 1 })
  local target = source and find_copy_target(program, queue, source)
  if target then program:copy(queue, source, target) end
end

local function fill_or_update(program, queue)
  local target = find_operand(program, queue, { unit = 4, writes = true })
  if not target then return end
  local value, offset = Program.some_value(), Program.offset_in_buffer(target)
  local name = value < 256 and "fill" or "update"
  program:command(
    queue,
    { Program.access(target, true) },
    name,
    target.buffer.id,
    offset,
    target.after - target.first,
    value
  )
end

-- The shader reads bytes 16 to 31 of the 144 of its constants, and writes the first 32 of the 288 of its result.
local function dispatch(program, queue)
  local function part(offset, size, writes)
    return function(range)
      local access = Program.access(range, writes)
      access.first, access.after = range.first + offset, range.first + offset + size
      return access
    end
  end
  local unit, member, computed = Program.ALIGNMENT, part(16, 16), part(0, 32, true)
  local constants = find_operand(program, queue, { unit = unit, size = 144, touched = member })
  local result = constants
    and find_operand(program, queue, { unit = unit, size = 288, touched = computed, other = constants })
  if not result then return end
  local from, to = Program.offset_in_buffer(constants), Program.offset_in_buffer(result)
  local accesses = { member(constants), computed(result) }
  table.move(accesses, 1, #accesses, #program.recent + 1, program.recent)
  program:command(queue, accesses, "dispatch", constants.buffer.id, from, result.buffer.id, to)
end

local function mark(program, queue)
  local kind = one_of { "event", "query" }
  local id = program:number(kind)
  program:command(queue, {}, kind == "event" and "set_event" or "write_timestamp", id)
  program:signal(queue, kind, id)
end

-- Only the first queue is sure to take more than transfers.
local TRANSFERS = { copy, copy, fill_or_update }
local ALL_COMMANDS = { copy, copy, copy, fill_or_update, fill_or_update, dispatch, mark }

-- One of the signals of this kind for which `is_wanted` holds.
local function find_signal(program, kind, is_wanted)
  local found = {}
  for _, signal in ipairs(program.signals) do
    if signal.kind == kind and is_wanted(signal) then table.insert(found, signal) end
  end
  return one_of(found)
end

local function submit(program)
  local model, queue = program.model, one_of(program.queues)
  -- A binary semaphore takes one wait, which must not be submitted before its signal can be given.
  local awaited = find_signal(program, one_of { "timeline", "binary", "nothing" }, function(signal)
    if signal.kind == "timeline" then return not signal.node.is_known end
    return not signal.is_taken and model:will_finish(signal.node)
  end)
  if awaited then awaited.is_taken = true end
  program:record(queue, awaited, program.uses_gates and chance(0.12) and model.last_gate + 1 or nil)
  for _ = 1, math.random(0, 4) do
    one_of(queue.index == 0 and ALL_COMMANDS or TRANSFERS)(program, queue)
  end
  program:submit(queue)
end

local function open_gate(program)
  if not program.model:has_closed_gate() then return end
  local gate = math.random(program.model.opened_gate + 1, program.model.last_gate)
  program:flush_for(program:held_by(gate))
  program:open_gate(gate)
end

-- ---- Learning ----

-- It is mostly the signal of work that is not known to be done.
local function find_awaitable(program, kind)
  local takes_known = chance(0.1)
  return find_signal(program, kind, function(signal)
    return program.model:will_finish(signal.node) and (takes_known or not signal.node.is_known)
  end)
end

local function wait_for_fence(program)
  local fence = find_awaitable(program, "fence")
  if not fence then return end
  local how = one_of { "wait", "poll", "thread" }
  if how == "poll" then
    program:step("spin_on_fence", fence.id)
  elseif how == "thread" and #program.model.busy == 0 then
    program:in_thread(function()
      program:step("wait_fences", true, fence.id)
    end)
    program:step "join_threads"
  else
    program:step("wait_fences", true, fence.id)
  end
  program.model:learn(Model.up_to(fence.node), true)
end

-- A wait for either fence teaches only what each of them would.
local function wait_for_two_fences(program)
  local first, second, for_all =
    find_awaitable(program, "fence"), find_awaitable(program, "fence"), chance(0.3)
  if not first or not second or first == second then return end
  program:step("wait_fences", for_all, first.id, second.id)
  local done, also_done = Model.up_to(first.node), Model.up_to(second.node)
  if for_all then return program.model:learn(Model.up_to(second.node, done), true) end
  for node in pairs(done) do
    done[node] = also_done[node]
  end
  program.model:learn(done)
end

local function wait_for_timeline(program)
  local point, polls = find_awaitable(program, "timeline"), chance(0.3)
  if not point then return end
  program:step(polls and "spin_on_timeline" or "wait_timeline", point.id, point.value)
  program.model:learn(Model.up_to(point.node), true)
  -- A poll may see a later value than the one that ends it.
  for _, signal in ipairs(polls and program.signals or {}) do
    if signal.kind == "timeline" and signal.id == point.id and program.model:has_begun(signal.node) then
      Model.may_learn(Model.up_to(signal.node))
    end
  end
end

local function poll_event(program)
  local event = find_awaitable(program, "event")
  if not event then return end
  program:step("spin_on_event", event.id)
  program.model:learn(Model.up_to(event.node))
end

-- Lavapipe waits for its whole queue before it gives a query's result.
local function get_query(program)
  local query = not program.model:has_closed_gate() and find_awaitable(program, "query")
  if not query then return end
  program:step("get_query", query.id, chance(0.5))
  program.model:learn(Model.up_to(query.node))
end

local function wait_idle(program)
  if program.model:has_closed_gate() then return end
  if chance(0.3) then return program:wait_for_device() end
  local queue = one_of(program.queues)
  program:step("wait_idle", false, queue.index)
  program.model:learn(Model.up_to(queue.last), true)
end

local function linger(program)
  program:step("linger", 200)
end

-- ---- Choosing ----

local function by_weight(weights)
  local moves = {}
  for _, entry in ipairs(weights) do
    for _ = 1, entry[2] do
      table.insert(moves, entry[1])
    end
  end
  return moves
end

local BESIDE_THREADS = { write, read, submit, submit, flush_block, wait_for_fence, wait_for_timeline }

-- Other threads upload and download, while this one goes on with other bytes.
local function use_threads(program)
  local model = program.model
  for _ = 1, math.random(2, 3) do
    local uploads = chance(0.5)
    local range = (uploads and find_writable or find_downloadable)(program)
    for _ = 1, not range and 0 or uploads and 1 or 2 do
      program:in_thread(function()
        if not uploads then return download(program, range) end
        program:write(range)
        -- The model must not count on this flush for the bytes of other threads.
        program:step("flush", range.block.id, 0, 0)
        model:flush(range)
      end)
    end
    if range then model.busy:add(model:atoms(range)) end
  end
  for _ = 1, 3 do
    one_of(BESIDE_THREADS)(program)
  end
  program:step "join_threads"
  model.busy = Bytes.new()
end

local MOVES = by_weight {
  { submit, 12 },
  { write, 10 },
  { read, 5 },
  { download, 4 },
  { flush_block, 1 },
  { invalidate_block, 1 },
  { remap, 1 },
  { reuse_range, 2 },
  { open_gate, 3 },
  { wait_for_fence, 3 },
  { wait_for_two_fences, 2 },
  { wait_for_timeline, 2 },
  { poll_event, 2 },
  { get_query, 2 },
  { wait_idle, 1 },
  { linger, 1 },
  { use_threads, 1 },
}

return {
  find_writable = find_writable,
  find_copy_target = find_copy_target,
  make = function(program, count)
    for _ = 1, count do
      one_of(MOVES)(program)
    end
  end,
}
