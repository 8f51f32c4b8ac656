-- Questions about a replay's memory just before its failing call. They run in the worker, for memory_cause.lua and
-- layout.lua. Each gets the replay, that call, and an argument.
local program = require "vkchurn.recorder.program"

local memory_state = {}

---@param blocks vkchurn.Block[]
---@return integer
local function count_empty(blocks)
  local count = 0
  for _, block in ipairs(blocks) do
    if not block.ranges[1] then count = count + 1 end
  end
  return count
end

---@class vkchurn.MemoryFacts
---@field blocks integer
---@field empty_blocks integer
---@field block_sizes table<integer, true> of those that are not dedicated
---@field reserved integer
---@field used integer
---@field allocations integer
---@field live table<vkchurn.Ref, true>
---@field bytes_by_name table<string, integer>
---@field holds_immovable boolean? something is live that no job may move

---@param replay vkchurn.Replay
---@return vkchurn.MemoryFacts
function memory_state.facts(replay)
  local bytes_by_name, blocks, block_of = {}, replay:blocks()
  local facts =
    { blocks = #blocks, empty_blocks = count_empty(blocks), reserved = 0, used = 0, allocations = 0 }
  facts.block_sizes, facts.live, facts.bytes_by_name = {}, {}, bytes_by_name
  for _, block in ipairs(blocks) do
    facts.reserved = facts.reserved + block.size
    if not block.dedicated then facts.block_sizes[block.size] = true end
  end
  for range, block in pairs(block_of) do
    local ref = replay.ref_named[range.name]
    local name = ref and program.group_name(ref.name)
    if not block.dedicated and (not range.movable or block.residency ~= "gpu") then
      facts.holds_immovable = true
    end
    facts.allocations, facts.used = facts.allocations + 1, facts.used + range.size
    if ref then facts.live[ref] = true end
    if name then bytes_by_name[name] = (bytes_by_name[name] or 0) + range.size end
  end
  return facts
end

---@class vkchurn.BlockRules
---@field freed table<vkchurn.Ref, true> what must not be live
---@field block_sizes table<integer, true>
---@field empty_blocks integer the most

---@param replay vkchurn.Replay
---@param rules vkchurn.BlockRules
---@return boolean
function memory_state.keeps_rules(replay, _, rules)
  local largest, blocks, block_of = 0, replay:blocks()
  for range in pairs(block_of) do
    local ref = replay.ref_named[range.name]
    if ref and (ref.is_hole or rules.freed[ref]) then return false end
  end
  -- Only the largest is compared, as an allocator makes smaller blocks when memory runs low.
  for _, block in ipairs(blocks) do
    if not block.dedicated then largest = math.max(largest, block.size) end
  end
  return (largest == 0 or rules.block_sizes[largest]) and count_empty(blocks) <= rules.empty_blocks or false
end

---Runs a job, and then makes the call that failed.
---@param replay vkchurn.Replay
---@param step vkchurn.Step
---@param job { device: vkchurn.Ref, options: table }
---@return table<string, integer>? moved how many allocations of each name the job moved, or nil if it is no cure
function memory_state.try_cure(replay, step, job)
  local function place(range, block)
    return ("%s at %d+%d"):format(range.name, block.id, range.offset)
  end
  local moved, old_places = {}, {}
  for range, block in pairs((select(2, replay:blocks()))) do
    old_places[place(range, block)] = true
  end
  local cured = pcall(function()
    replay:resolve(job.device):defragment(replay:resolve(job.options)):run()
    for range, block in pairs((select(2, replay:blocks()))) do
      local ref = replay.ref_named[range.name]
      local name = ref and not old_places[place(range, block)] and program.group_name(ref.name)
      if name then moved[name] = (moved[name] or 0) + 1 end
    end
    replay:perform(step)
  end)
  return cured and moved or nil
end

---@param replay vkchurn.Replay
---@return vkchurn.Piece[]
function memory_state.layout(replay)
  local pieces, open, blocks = {}, pcall(replay.dev.snapshot, replay.dev)
  for _, block in ipairs(open and blocks or {}) do
    ---@cast block vkchurn.LayoutBlock
    block.pool_ref = replay.ref_named[block.pool_name]
    local covered = 0
    local function add_hole(up_to)
      if up_to <= covered then return end
      pieces[#pieces + 1] = { kind = "hole", block = block, offset = covered, size = up_to - covered }
    end
    for _, range in ipairs(block.ranges) do
      add_hole(range.offset)
      local piece =
        { kind = "allocation", block = block, offset = range.offset, size = range.size, range = range }
      piece.name = (replay.ref_named[range.name] or {}).name
      pieces[#pieces + 1], covered = piece, range.offset + range.size
    end
    add_hole(block.size)
  end
  return pieces
end

return memory_state
