-- What a fault of memory owes itself to, beyond its code. Almost any program can be made to run out of memory or to
-- break a limit, so a shorter one counts as the same only if it keeps these things:
--
-- - Its blocks have the original's size, and no more of them are empty.
-- - Nothing is live that the original had freed.
-- - Each job that cured the original cures it.
-- - The first such job moves allocations with the same names: these are the ones that pin the blocks.
-- - If no job cured the original, and it held memory that cannot move, no job cures it either.
local format = require "vkchurn.base.format"
local literal = require "vkchurn.base.literal"
local program = require "vkchurn.recorder.program"

-- Of the names that pin blocks, the most frequent are kept, up to this many.
local MAX_PIN_NAMES = 4

-- If allocations of one name hold this share of the reserved memory, as in a leak, they are why memory is short, and
-- not the holes between them.
local DOMINANT_SHARE = 0.9

local STRATEGIES = { "fast", "balanced", "full" }

---Replays a program up to its failing call, and asks one of the questions of memory_state.lua.
---@alias vkchurn.BeforeFailure fun(question: string, argument: any): any

---@class vkchurn.MemoryCause
---@field cures table[] the options for `dev:defragment` of each job that lets the failing call pass
---@field freed table<vkchurn.Ref, true> what must not be live at the failure
---@field dominant_name string? of the allocations that took nearly all the memory
---@field private device vkchurn.Ref where the jobs run
---@field private rules vkchurn.BlockRules
---@field private futile_jobs table[] the jobs that such memory defeated, if it defeated all
---@field private pin_names string[]
---@field private summary string a sentence on the original's memory
local MemoryCause = {}
MemoryCause.__index = MemoryCause

---@param weights table<string, number>
---@return string[] keys heaviest first
local function by_weight(weights)
  local keys = literal.keys(weights)
  table.sort(keys, function(a, b)
    return weights[a] > weights[b] or weights[a] == weights[b] and a < b
  end)
  return keys
end

---@package
---@param before_failure vkchurn.BeforeFailure of the program to try it on
---@param job table options for `dev:defragment`
---@return table<string, integer>? moved how many allocations of each name the job moved, or nil if it is no cure
function MemoryCause:try_cure_on(before_failure, job)
  return before_failure("try_cure", { device = self.device, options = job })
end

---The jobs that a user would try: the one that the fault advises, one that makes room, and each strategy.
---@param failure vkchurn.ReplayFailure
---@return table[]
local function jobs_to_try(failure)
  local advised = failure.fault.cure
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
---@param facts vkchurn.MemoryFacts
---@param steps vkchurn.Step[]
function MemoryCause:read_original(facts, steps)
  for _, step in ipairs(steps) do
    if step.result and program.method(step).allocates and not facts.live[step.result] then
      self.freed[step.result] = true
    end
  end
  self.rules = { freed = self.freed, block_sizes = facts.block_sizes, empty_blocks = facts.empty_blocks }

  local largest = by_weight(facts.bytes_by_name)[1]
  local bytes = facts.bytes_by_name[largest]
  if largest and bytes >= DOMINANT_SHARE * facts.reserved then self.dominant_name = largest end
  self.summary = ("The original failed with %s of %s in use (allocations: %d, blocks: %d)%s."):format(
    format.bytes(facts.used),
    format.bytes(facts.reserved),
    facts.allocations,
    facts.blocks,
    largest and ("; %s took %s"):format(literal.string(largest), format.bytes(bytes)) or ""
  )
end

---@param steps vkchurn.Step[] the original's
---@param failure vkchurn.ReplayFailure
---@param before_failure vkchurn.BeforeFailure of the original
---@return vkchurn.MemoryCause? cause nil if the worker died as it looked at the memory
function MemoryCause.find(steps, failure, before_failure)
  local facts = before_failure "facts" ---@type vkchurn.MemoryFacts?
  if not facts then return nil end
  local device = failure.step.object.type == "device" and failure.step.object or program.DEVICE
  local self = setmetatable({ cures = {}, freed = {}, device = device, pin_names = {} }, MemoryCause)
  self:read_original(facts, steps)
  local jobs = jobs_to_try(failure)
  for _, job in ipairs(jobs) do
    local moved = self:try_cure_on(before_failure, job)
    if moved and not self.cures[1] then table.move(by_weight(moved), 1, MAX_PIN_NAMES, 1, self.pin_names) end
    if moved then table.insert(self.cures, job) end
  end
  self.futile_jobs = facts.holds_immovable and not self.cures[1] and jobs or {}
  return self
end

---Whether a program that raises the same fault also has the same cause.
---@param before_failure vkchurn.BeforeFailure of that program
---@return boolean
function MemoryCause:is_kept_by(before_failure)
  if not before_failure("keeps_rules", self.rules) then return false end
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
    local options = literal.value(job, require("vkchurn.recorder.names").word)
    lines[#lines + 1] = ("  dev:defragment(%s):run()"):format(options)
  end
  return lines
end

return MemoryCause
