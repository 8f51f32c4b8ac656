-- Passes for faults that come from the state of memory. Dropping any step of a churn moves all that follows, so
-- these drop the history instead: they build the last state directly, with only the holes that matter.
local Search = require "vkchurn.shrink.search"
local program = require "vkchurn.record.program"

local rebuild = {}

local DEVICE = program.DEVICE

---Part of a block: a hole, one allocation that a `room` job would move (`pin`), or everything between.
---@class vkchurn.Piece
---@field offset integer
---@field size integer
---@field hole boolean?
---@field pin boolean?
---@field name string?
---@field kept boolean? a hole that stays one

---@param replay vkchurn.Replay
---@return table[] blocks as in a snapshot, with `pieces`, and a ref for `pool` unless it is a default one
local function read_blocks(replay)
  local blocks = replay.dev:snapshot() --[[@as table[] ]]
  for _, block in ipairs(blocks) do
    local pieces, at = {}, 0
    for _, range in ipairs(block.ranges) do
      if range.offset > at then
        pieces[#pieces + 1] = { offset = at, size = range.offset - at, hole = true }
      end
      local ref = replay.named[range.name]
      pieces[#pieces + 1] =
        { offset = range.offset, size = range.size, name = ref and ref.name, id = range.name }
      at = range.offset + range.size
    end
    if at < block.size then pieces[#pieces + 1] = { offset = at, size = block.size - at, hole = true } end
    block.pieces, block.pool = pieces, replay.named[block.pool_name]
  end
  return blocks
end

---Marks what a `room` job moved, the holes beside it and the holes that it went to.
---@param blocks table[]
---@param after table[] the snapshot after the job
local function mark_cure(blocks, after)
  local ranges_of = {}
  for _, block in ipairs(after) do
    ranges_of[block.id] = block.ranges
  end
  for _, block in ipairs(blocks) do
    local pieces, ranges, next_range = block.pieces, ranges_of[block.id] or {}, 1
    for _, piece in ipairs(pieces) do
      while ranges[next_range] and ranges[next_range].offset + ranges[next_range].size <= piece.offset do
        next_range = next_range + 1
      end
      local range = ranges[next_range]
      local taken = range and range.offset < piece.offset + piece.size
      piece.kept = piece.hole and taken
      piece.pin = not piece.hole and not (taken and range.name == piece.id)
    end
    for i, piece in ipairs(pieces) do
      piece.kept = piece.kept or piece.hole and ((pieces[i - 1] or piece).pin or (pieces[i + 1] or piece).pin)
    end
  end
end

---@param blocks table[]
---@param count number of the largest holes
---@param heap integer?
---@return integer bytes in them
local function mark_largest(blocks, count, heap)
  local holes, bytes = {}, 0
  for _, block in ipairs(blocks) do
    for _, piece in ipairs(block.pieces) do
      if piece.hole and block.memory_heap == (heap or block.memory_heap) then holes[#holes + 1] = piece end
    end
  end
  table.sort(holes, function(a, b)
    return a.size > b.size
  end)
  for i = 1, math.min(count, #holes) do
    holes[i].kept, bytes = true, bytes + holes[i].size
  end
  return bytes
end

---@param block table
---@return vkchurn.Piece[] pieces with all that is neither a pin nor a kept hole joined
local function joined(block)
  local pieces, filler = {}, nil
  for _, piece in ipairs(block.pieces) do
    if piece.kept or piece.pin then
      pieces[#pieces + 1], filler = piece, nil
    elseif filler then
      filler.size = filler.size + piece.size
    else
      filler = { offset = piece.offset, size = piece.size, name = "others" }
      pieces[#pieces + 1] = filler
    end
  end
  return pieces
end

---@param steps vkchurn.Step[]
---@param block table
---@param description table
---@return vkchurn.Ref
local function allocate(steps, block, description)
  if not description.block then
    description.pool = block.pool
    description.residency = not block.pool and block.residency ~= "gpu" and block.residency or nil
  end
  local ref = program.ref { type = "allocation", name = description.name }
  steps[#steps + 1] = program.step(DEVICE, "allocate", ref, description)
  return ref
end

---Fills the blocks in order and then releases the holes, as a script would.
---@param steps vkchurn.Step[]
---@param blocks table[]
local function by_releasing(steps, blocks)
  local holes, full = {}, {}
  for _, block in ipairs(blocks) do
    local pieces = joined(block)
    if #pieces == 1 and not pieces[1].kept then
      full[#full + 1], pieces = block, {}
    end
    for _, piece in ipairs(pieces) do
      -- More than half a block would get a block of its own.
      local half = not block.pool and piece.size > block.size // 2 and block.size // 2
      for _, size in ipairs(half and { half, piece.size - half } or { piece.size }) do
        local ref = allocate(steps, block, { name = piece.name, size = size })
        if piece.kept then
          holes[#holes + 1], ref.name = ref, "gap"
        end
      end
    end
  end
  for _, block in ipairs(full) do
    allocate(steps, block, { name = "others", size = block.size, dedicated = not block.pool or nil })
  end
  for _, hole in ipairs(holes) do
    steps[#steps + 1] = program.step(hole, "release")
  end
end

---Places each piece itself, for blocks of a size that the allocator would not choose now.
---@param steps vkchurn.Step[]
---@param blocks table[]
local function by_placing(steps, blocks)
  for _, block in ipairs(blocks) do
    local id = program.ref { type = "block" }
    local description = { size = block.size, pool = block.pool, residency = block.residency }
    description.memory_type, description.dedicated = block.memory_type, block.dedicated or nil
    steps[#steps + 1] = program.step(DEVICE, "add_block", id, description)
    for _, piece in ipairs(joined(block)) do
      if not piece.kept then
        allocate(steps, block, { name = piece.name, block = id, offset = piece.offset, size = piece.size })
      end
    end
  end
end

---@param step vkchurn.Step
---@param size integer?
---@return vkchurn.Step request the same call for `size` bytes
local function resized(step, size)
  if not size then return step end
  local old = step[1]
  if step.method ~= "texture" then
    return program.with(step, 1, program.with(program.with(old, "footprint", nil), "size", size))
  end
  return program.step(
    DEVICE,
    "allocate",
    nil,
    { name = old.name, size = size, pool = old.pool, spill = old.spill }
  )
end

---@param search vkchurn.Search
---@param blocks table[]
---@param size integer? of the request
---@param build fun(steps: vkchurn.Step[], blocks: table[])
local function try_layout(search, blocks, size, build)
  local steps, budgets, last = {}, {}, search.steps[#search.steps]
  for _, step in ipairs(search.steps) do
    local method = program.method(step)
    if method.configures then table.insert(method.bytes_argument and budgets or steps, step) end
  end
  if program.method(last).frame then steps[#steps + 1] = program.step(DEVICE, "next_frame") end
  -- A budget shapes the blocks that the allocator chooses, but may refuse the ones placed for it.
  if build == by_placing then build(steps, blocks) end
  table.move(budgets, 1, #budgets, #steps + 1, steps)
  if build == by_releasing then build(steps, blocks) end
  steps[#steps + 1] = resized(last, size)
  if #steps < #search.steps then search:try(steps) end
end

---Each marks holes and pins, and returns the size to ask for. False means that it does not apply.
---@type (fun(blocks: table[], replay: vkchurn.Replay, step: vkchurn.Step, fault: vkchurn.Fault): integer|false|nil)[]
local PLANS = {}

for _, least in ipairs { false, true } do
  PLANS[#PLANS + 1] = function(blocks, replay, step, fault)
    if fault.cause ~= "fragmented" then return false end
    -- The smallest request that fails needs the fewest moves.
    local size = least and math.min(fault.largest_free + 1, fault.requested) or fault.requested
    if not pcall(Search.make_room, replay, step, size) then return false end
    mark_cure(blocks, replay.dev:snapshot())
    return size
  end
end

for _, count in ipairs { 0, 2, 4, 8, math.huge } do
  PLANS[#PLANS + 1] = function(blocks, _, _, fault)
    local bytes = mark_largest(blocks, count, fault.memory_heap)
    if fault.cause ~= "fragmented" then return fault.requested end
    return count > 0 and math.min(bytes, fault.requested)
  end
end

---@param search vkchurn.Search
---@param enough integer so few steps are best left as the script's own
---@param how "releasing"|"placing"
function rebuild.layout(search, enough, how)
  for _, plan in ipairs(PLANS) do
    local last = search.steps[#search.steps]
    if #search.steps <= enough or search.fault.requested and not program.method(last).allocates then
      return
    end
    local blocks, size = {}, false ---@type table[], integer|false|nil
    search:inspect(function(replay, step, fault)
      blocks = read_blocks(replay)
      size = plan(blocks, replay, step, fault)
    end)
    if size ~= false then
      try_layout(search, blocks, size, how == "placing" and by_placing or by_releasing)
    end
  end
end

---@param step vkchurn.Step
---@param key string
---@return integer?
local function number_in(step, key)
  return step.result and type(step[1]) == "table" and math.tointeger(step[1][key] or 0.5) or nil
end

---Tries the steps without one, and with a number of an earlier one changed to make up for it.
---@param search vkchurn.Search
---@param dropped integer
---@param changed integer
---@param key string
---@param value integer
---@return boolean taken
local function trade(search, dropped, changed, key, value)
  local steps = table.move(search.steps, 1, #search.steps, 1, {})
  steps[changed] = program.with(steps[changed], 1, program.with(steps[changed][1], key, value))
  table.remove(steps, dropped)
  return search:try(steps)
end

---Makes one request of two neighbours, or takes a request away with the block of its pool that it filled.
---@param search vkchurn.Search
function rebuild.join(search)
  local index = #search.steps - 1
  while index > 1 do
    local steps, size = search.steps, number_in(search.steps[index], "size")
    local before, taken = size and number_in(steps[index - 1], "size"), false
    if before then taken = trade(search, index, index - 1, "size", before + size) end
    for i = 1, size and not taken and steps[index][1].pool and index - 1 or 0 do
      local most = steps[i].result == steps[index][1].pool and number_in(steps[i], "max_blocks")
      if most and most > 1 then trade(search, index, i, "max_blocks", most - 1) end
    end
    index = math.min(index, #search.steps) - 1
  end
end

return rebuild
