-- A program for tests/applications/races/player.c, as it is being written. Each method adds steps and tells the model.
local Bytes = require "tests.race_oracle.bytes"
local Model = require "tests.race_oracle.model"

local Program = {}
Program.__index = Program

-- Every device can bind a buffer, or a descriptor, at a multiple of this.
Program.ALIGNMENT = 256

function Program.chance(probability)
  return math.random() < probability
end

function Program.one_of(list)
  return list[math.random(math.max(#list, 1))]
end

local chance, one_of = Program.chance, Program.one_of

function Program:step(name, ...)
  local words = { name }
  for _, argument in ipairs { ... } do
    table.insert(words, argument == true and 1 or argument or 0)
  end
  table.insert(self.steps, table.concat(words, " "))
  self.tally[name] = (self.tally[name] or 0) + 1
end

-- The next number for an object of this kind.
function Program:number(kind)
  self.numbers[kind] = (self.numbers[kind] or 0) + 1
  return self.numbers[kind]
end

function Program:semaphore(is_timeline)
  local id = self:number "semaphore"
  self:step("create_semaphore", id, is_timeline)
  return id
end

-- `device` is { queues, atom, non_coherent }.
function Program.new(seed, device)
  math.randomseed(seed)
  local self = setmetatable({
    seed = seed,
    device = device,
    model = Model.new(device.atom),
    steps = {},
    tally = {},
    numbers = {},
    blocks = {},
    buffers = {},
    recent = {},
    queues = {},
    -- Each signal is { node, kind, id, value }: a fence, a timeline, a binary semaphore, an event or a query.
    signals = {},
    output_size = 0,
  }, Program)
  self:step("seed", seed)
  self.gate = self:semaphore(true)
  for i = 1, device.queues do
    self.queues[i] =
      { index = i - 1, timeline = self:semaphore(true), value = 0, last = self.model:add_node({}, {}) }
  end
  return self
end

-- ---- Memory ----

function Program:allocate(size, non_coherent)
  local block = { id = self:number "block", size = size, non_coherent = non_coherent }
  block.all = Bytes.range(block, 0, size)
  self:step("allocate", block.id, size, non_coherent)
  return block
end

-- A buffer is a range with a number.
function Program:bind(range)
  local buffer = Bytes.range(range.block, range.first, range.after)
  buffer.id = self:number "buffer"
  self:step("bind_buffer", buffer.id, range.block.id, range.first, range.after - range.first)
  return buffer
end

function Program:name_of(buffer)
  return ("buffer %d of seed %d"):format(buffer.id, self.seed)
end

-- Some bytes of a buffer, in whole units. They are often the same as recent ones, or right beside those.
function Program:some_bytes(unit, size)
  local recent = chance(0.6) and self.recent[#self.recent - math.random(0, 5)]
  local buffer = recent and not recent.buffer.is_destroyed and recent.buffer or one_of(self.buffers)
  local fitting = buffer.after - buffer.first
  local wanted = size
    or math.random(math.min(one_of { 8, 100, 1000, 3 * Model.PAGE, 3 * Model.PAGE }, fitting))
  local first = buffer.first + math.random(0, fitting)
  if recent and recent.buffer == buffer then
    if not size and chance(0.5) then wanted = recent.after - recent.first end
    first = one_of { recent.first, recent.first, recent.after, recent.first - wanted }
  end
  wanted = size or math.max(wanted // unit * unit, unit)
  if wanted > fitting then return nil end
  first = math.max(math.min(first, buffer.after - wanted), buffer.first) // unit * unit
  local range = Bytes.range(buffer.block, first, first + wanted)
  range.buffer = buffer
  return range
end

-- Such bytes for which `is_wanted` holds, or nil if some tries find none.
function Program:find_bytes(unit, size, is_wanted)
  for _ = 1, 12 do
    local range = self:some_bytes(unit, size)
    if range and is_wanted(range) then
      table.insert(self.recent, range)
      return range
    end
  end
end

-- ---- The CPU ----

function Program:on_range(name, range, ...)
  self:step(name, range.block.id, range.first, range.after - range.first, ...)
end

-- There are few values, so that many a write changes nothing. Each of their bytes is below 128.
function Program.some_value()
  return one_of { 0, 0, 1, 7, 1000, math.random(256, 1 << 20) }
end

function Program:write(range, value)
  self:on_range("cpu_write", range, value or Program.some_value())
  self.model:write(range)
end

function Program:read(range, step)
  self:on_range(step or "cpu_read", range, self.output_size)
  self.output_size = self.output_size + range.after - range.first
end

function Program:maintain_cache(name, range)
  if range == range.block.all then
    self:step(name, range.block.id, 0, 0)
  else
    self:on_range(name, range)
  end
  self.model[name](self.model, range)
end

function Program:flush(range)
  self:maintain_cache("flush", range)
end

function Program:invalidate(range)
  self:maintain_cache("invalidate", range)
end

-- A new thread takes the steps that `write_steps` adds.
function Program:in_thread(write_steps)
  self:step "start_thread"
  local start = #self.steps
  write_steps()
  self.steps[start] = "start_thread " .. #self.steps - start
end

-- ---- The GPU ----

-- Starts a submission, which may wait for a signal of other work, and for a gate.
function Program:record(queue, awaited, gate)
  self:step("record", queue.index, chance(0.2))
  if awaited then self:step("add_wait", awaited.id, awaited.value) end
  if gate then self:step("add_wait", self.gate, gate) end
  queue.last = self.model:add_node({ queue.last, awaited and awaited.node }, {}, gate)
end

function Program:command(queue, accesses, ...)
  self:step(...)
  queue.last = self.model:add_node({ queue.last }, accesses)
end

-- The access that a command makes to a buffer's range.
function Program.access(range, writes)
  return {
    block = range.block,
    first = range.first,
    after = range.after,
    buffer = range.buffer,
    writes = writes,
  }
end

function Program.offset_in_buffer(range)
  return range.first - range.buffer.first
end

function Program:copy(queue, source, target)
  local from, to = Program.offset_in_buffer(source), Program.offset_in_buffer(target)
  local accesses = { Program.access(source), Program.access(target, true) }
  self:command(
    queue,
    accesses,
    "copy",
    source.buffer.id,
    from,
    target.buffer.id,
    to,
    source.after - source.first
  )
end

-- The queue's latest node gives a signal.
function Program:signal(queue, kind, id, value)
  table.insert(self.signals, { node = queue.last, kind = kind, id = id, value = value or 0 })
  return id
end

function Program:submit(queue)
  queue.last = self.model:add_node({ queue.last }, {})
  if chance(0.5) then
    -- The timeline goes up in twos, and a wait may be for the odd value that it skips.
    queue.value = queue.value + 2
    self:step("add_signal", queue.timeline, queue.value)
    self:signal(queue, "timeline", queue.timeline, queue.value - math.random(0, 1))
  end
  if chance(0.2) then self:step("add_signal", self:signal(queue, "binary", self:semaphore(false)), 0) end
  self:step("submit_work", chance(0.6) and self:signal(queue, "fence", self:number "fence"))
end

-- The accesses of the work that opening the gates up to this one lets begin.
function Program:held_by(gate)
  return self.model:pending(function(_, node)
    return node.gate <= gate and not self.model:has_begun(node)
  end)
end

function Program:flush_for(accesses)
  for _, access in ipairs(accesses) do
    if self.model.unflushed:meets(self.model:atoms(access)) then self:flush(access) end
  end
end

function Program:open_gate(gate)
  self:step("signal_from_host", self.gate, gate)
  self.model.opened_gate = gate
end

function Program:wait_for_device()
  if self.model:has_closed_gate() then
    self:flush_for(self:held_by(self.model.last_gate))
    self:open_gate(self.model.last_gate)
  end
  self:step("wait_idle", true, 0)
  for _, queue in ipairs(self.queues) do
    self.model:learn(Model.up_to(queue.last), true)
  end
end

return Program
