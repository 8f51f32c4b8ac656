-- What a fault of memory owes itself to, beyond its code. Almost any program can be made to run out of memory or to
-- break a limit, so a shorter one counts as the same only if it keeps these things:
--
-- - Its blocks have the original's size, and no more of them are empty.
-- - Nothing is live that the original had freed.
-- - Each job that cured the original cures it.
-- - The first such job moves allocations with the same names: these are the ones that pin the blocks.
-- - If no job cured the original, and it held memory that cannot move, no job cures it either.
local format = require "vkchurn.format"
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

-- Of the names that pin blocks, the most frequent are kept, up to this many.
local MAX_PIN_NAMES = 4

-- A name that takes this share of all blocks is why memory is short, as in a leak, whatever holes are left.
local DOMINANT_SHARE = 0.9

local STRATEGIES = { "fast", "balanced", "full" }

---Replays a program up to its failing call, and returns what `look` makes of the replay and that call.
---@alias vkchurn.BeforeFailure fun(look: fun(replay: vkchurn.Replay, step: vkchurn.Step): any): any

---@class vkchurn.MemoryCause
---@field cures table[] the options for `dev:defragment` of each job that lets the failing call pass
---@field freed table<vkchurn.Ref, true> what must not be live at the failure
---@field dominant_name string? of the allocations that took nearly all the memory
---@field private device vkchurn.Ref where the jobs run
---@field private block_sizes table<integer, true>
---@field private empty_blocks integer
---@field private holds_immovable boolean? something was live that no job may move
---@field private futile_jobs table[] the jobs that such memory defeated, if it defeated all
---@field private pin_names string[]
---@field private summary string a sentence on the original's memory
local MemoryCause = {}
MemoryCause.__index = MemoryCause

---Scripts often number their objects, so "mesh 17" and "mesh 18" count as one name.
---@param name string?
---@return string?
function MemoryCause.group_name(name)
  return name and (name:gsub("%d+", "N"))
end

---@param weights table<string, number>
---@return string[] keys heaviest first
local function by_weight(weights)
  local keys = literal.keys(weights)
  table.sort(keys, function(a, b)
    return weights[a] > weights[b] or weights[a] == weights[b] and a < b
  end)
  return keys
end

---@param blocks vkchurn.Block[]
---@return fun(): vkchurn.Range?, vkchurn.Block
local function each_range(blocks)
  local block, index = 1, 0
  return function()
    index = index + 1
    while blocks[block] and not blocks[block].ranges[index] do
      block, index = block + 1, 1
    end
    return blocks[block] and blocks[block].ranges[index], blocks[block]
  end
end

---@param blocks vkchurn.Block[]
---@return integer
local function count_empty(blocks)
  local count = 0
  for _, block in ipairs(blocks) do
    if not block.ranges[1] then count = count + 1 end
  end
  return count
end

---Runs a job, and then makes the call that failed.
---@package
---@param replay vkchurn.Replay
---@param step vkchurn.Step
---@param job table options for `dev:defragment`
---@return table<string, integer>? moved how many allocations of each name the job moved, or nil if it is no cure
function MemoryCause:try_cure(replay, step, job)
  local function place(range, block)
    return ("%s at %d+%d"):format(range.name, block.id, range.offset)
  end
  local moved, old_places = {}, {}
  for range, block in each_range(replay:blocks()) do
    old_places[place(range, block)] = true
  end
  local cured = pcall(function()
    replay:resolve(self.device):defragment(replay:resolve(job)):run()
    for range, block in each_range(replay:blocks()) do
      local ref = replay.ref_named[range.name]
      local name = ref and not old_places[place(range, block)] and MemoryCause.group_name(ref.name)
      if name then moved[name] = (moved[name] or 0) + 1 end
    end
    replay:perform(step)
  end)
  return cured and moved or nil
end

---@package
---@param before_failure vkchurn.BeforeFailure of the program to try it on
---@param job table
---@return table<string, integer>? moved as `try_cure` gives it
function MemoryCause:try_cure_on(before_failure, job)
  return before_failure(function(replay, step)
    return self:try_cure(replay, step, job)
  end)
end

---The jobs that a user would try: the one that the fault advises, one that makes room, and each strategy.
---@param failure vkchurn.ReplayFailure
---@param advised table?
---@return table[]
local function jobs_to_try(failure, advised)
  local jobs, description = { advised }, failure.step[1]
  local room =
    { room = failure.fault.requested, pool = type(description) == "table" and description.pool or nil }
  if room.room and not program.same(room, advised) then jobs[#jobs + 1] = room end
  for _, strategy in ipairs(STRATEGIES) do
    if not program.same({ strategy = strategy }, advised) then jobs[#jobs + 1] = { strategy = strategy } end
  end
  return jobs
end

---Notes the original's blocks, and what is live in them.
---@package
---@param replay vkchurn.Replay
---@param steps vkchurn.Step[]
function MemoryCause:read_original(replay, steps)
  local blocks, live, bytes_by_name = replay:blocks(), {}, {}
  local count, used, reserved = 0, 0, 0
  for _, block in ipairs(blocks) do
    reserved = reserved + block.size
    if not block.dedicated then self.block_sizes[block.size] = true end
  end
  for range, block in each_range(blocks) do
    local ref = replay.ref_named[range.name]
    local name = ref and MemoryCause.group_name(ref.name)
    if not block.dedicated and (not range.movable or block.residency ~= "gpu") then
      self.holds_immovable = true
    end
    count, used = count + 1, used + range.size
    if ref then live[ref] = true end
    if name then bytes_by_name[name] = (bytes_by_name[name] or 0) + range.size end
  end
  for _, step in ipairs(steps) do
    if step.result and program.method(step).allocates and not live[step.result] then
      self.freed[step.result] = true
    end
  end
  self.empty_blocks = count_empty(blocks)

  local largest = by_weight(bytes_by_name)[1]
  if largest and bytes_by_name[largest] >= DOMINANT_SHARE * reserved then self.dominant_name = largest end
  local share = largest
    and ("; %s took %s"):format(literal.string(largest), format.bytes(bytes_by_name[largest]))
  local sentence = "The original failed with %s of %s in use (allocations: %d, blocks: %d)%s."
  self.summary = sentence:format(format.bytes(used), format.bytes(reserved), count, #blocks, share or "")
end

---@param steps vkchurn.Step[] the original's
---@param failure vkchurn.ReplayFailure
---@param advised table? the job that the fault advises, with refs in place of objects
---@param before_failure vkchurn.BeforeFailure of the original
---@return vkchurn.MemoryCause
function MemoryCause.find(steps, failure, advised, before_failure)
  local device = failure.step.object.type == "device" and failure.step.object or program.DEVICE
  local self =
    setmetatable({ cures = {}, freed = {}, device = device, block_sizes = {}, pin_names = {} }, MemoryCause)
  before_failure(function(replay)
    self:read_original(replay, steps)
  end)
  local jobs = jobs_to_try(failure, advised)
  for _, job in ipairs(jobs) do
    local moved = self:try_cure_on(before_failure, job)
    if moved and not self.cures[1] then table.move(by_weight(moved), 1, MAX_PIN_NAMES, 1, self.pin_names) end
    if moved then table.insert(self.cures, job) end
  end
  self.futile_jobs = self.holds_immovable and not self.cures[1] and jobs or {}
  return self
end

---@private
---@param replay vkchurn.Replay
---@return boolean
function MemoryCause:has_same_blocks(replay)
  local blocks, largest = replay:blocks(), 0
  for range in each_range(blocks) do
    if self.freed[replay.ref_named[range.name]] then return false end
  end
  -- Only the largest is compared, as an allocator makes smaller blocks when memory runs low.
  for _, block in ipairs(blocks) do
    if not block.dedicated then largest = math.max(largest, block.size) end
  end
  return (largest == 0 or self.block_sizes[largest]) and count_empty(blocks) <= self.empty_blocks or false
end

---Whether a program that raises the same fault also has the same cause.
---@param before_failure vkchurn.BeforeFailure of that program
---@return boolean
function MemoryCause:is_kept_by(before_failure)
  local same = before_failure(function(replay)
    return self:has_same_blocks(replay)
  end)
  if not same then return false end
  for i, job in ipairs(self.cures) do
    local moved = self:try_cure_on(before_failure, job)
    if not moved then return false end
    for _, name in ipairs(i == 1 and self.pin_names or {}) do
      if not moved[name] then return false end
    end
  end
  for _, job in ipairs(self.futile_jobs) do
    if self:try_cure_on(before_failure, job) then return false end
  end
  return true
end

---@return string[] lines for the comment at the top of the shrunk file
function MemoryCause:describe()
  local lines = { self.summary }
  if self.cures[1] then
    lines[2] = "Any of these jobs, run just before the failure, cures both this and the original:"
  end
  for _, job in ipairs(self.cures) do
    local options = literal.value(job, require("vkchurn.record.names").word)
    lines[#lines + 1] = ("  dev:defragment(%s):run()"):format(options)
  end
  return lines
end

return MemoryCause
