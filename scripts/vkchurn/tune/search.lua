-- Searches tunings by changing one thing at a time for as long as that helps. Candidates are measured in batches,
-- so that the result does not depend on the number of workers.
local literal = require "vkchurn.base.literal"
local proposals = require "vkchurn.tune.proposals"
local ranking = require "vkchurn.tune.ranking"

---@class vkchurn.TuningSearch
---@field best vkchurn.TuningTrial?
---@field measured vkchurn.TuningTrial[] those whose figures mean something
---@field unsupported table<string, true> the messages of what the allocator could not do
---@field private trials vkchurn.Trials
---@field private original vkchurn.TuningTrial
---@field private space vkchurn.SearchSpace
---@field private replay vkchurn.TuningTrial?
---@field private known table<string, vkchurn.TuningTrial> by the tuning's source
local Search = {}
Search.__index = Search

---@param trials vkchurn.Trials
---@param original vkchurn.TuningTrial the file as it is
---@param space vkchurn.SearchSpace
---@param replay vkchurn.TuningTrial? whose logs to replay; without it, the scenarios themselves are run
---@return vkchurn.TuningSearch
function Search.new(trials, original, space, replay)
  local self =
    { trials = trials, original = original, space = space, replay = replay, known = {}, measured = {} }
  self.unsupported = {}
  return setmetatable(self, Search)
end

---@private
---@param a vkchurn.TuningTrial?
---@param b vkchurn.TuningTrial?
---@return vkchurn.TuningTrial better `b`, if they are equal
function Search:better_of(a, b)
  return (not b or a and ranking.is_better(a, b, self.original)) and a or b --[[@as vkchurn.TuningTrial]]
end

---@param tunings vkchurn.Tuning[]
---@param optional boolean? they are left out once the time is up
---@return table<integer, vkchurn.TuningTrial> trials by tuning
function Search:measure(tunings, optional)
  local plans, keys, planned = {}, {}, {}
  for i, tuning in ipairs(tunings) do
    keys[i] = literal.value(tuning)
    if not (planned[keys[i]] or self.known[keys[i]]) then
      plans[#plans + 1] = { tuning = tuning, replay = self.replay, optional = optional }
      planned[keys[i]] = #plans
    end
  end

  local results, trials = self.trials:run(plans), {}
  for i, key in ipairs(keys) do
    local trial = not self.known[key] and results[planned[key]]
    if trial then
      self.known[key], self.best = trial, self:better_of(trial, self.best)
      self.measured[#self.measured + 1] = not trial.void and trial or nil
      if trial.failure and trial.failure.code == "unsupported" then
        self.unsupported[trial.failure.message] = true
      end
    end
    trials[i] = self.known[key]
  end
  return trials
end

---@private
---@param current vkchurn.TuningTrial
---@param propose vkchurn.Proposal
---@param even_if_late boolean?
---@return vkchurn.TuningTrial
function Search:improve(current, propose, even_if_late)
  local tunings = propose(current.tuning, self.space)
  local trials = self:measure(tunings, not even_if_late)
  for i = 1, #tunings do
    current = self:better_of(trials[i], current)
  end
  return current
end

---@private
---@param current vkchurn.TuningTrial
---@param respects vkchurn.Proposal[]
---@param even_if_late boolean?
---@return vkchurn.TuningTrial
function Search:descend(current, respects, even_if_late)
  repeat
    local before = current
    for _, propose in ipairs(respects) do
      current = self:improve(current, propose, even_if_late)
    end
  until current == before
  return current
end

local POOL_STARTS = 2

local SETTINGS = {
  proposals.block_size,
  proposals.new_pool,
  proposals.pool_sizes,
  proposals.named_pools,
  proposals.own_pools,
  proposals.own_jobs,
  proposals.allocator_options,
  proposals.fewer_changes,
}
local SETTINGS_AND_JOBS = { proposals.defragment, table.unpack(SETTINGS) }

---@param starts vkchurn.Tuning[] the first changes nothing
---@return vkchurn.TuningTrial best
function Search:run(starts)
  local untuned = self:measure(starts)[1]
  self:descend(self.best, SETTINGS)
  -- Small blocks hide what a pool would win, and one pool what another would, so each of these is a start too.
  local with_a_pool = proposals.new_pool({}, self.space)
  for i = 1, math.min(#with_a_pool, POOL_STARTS) do
    local start = not self.trials:time_is_up() and self:measure({ with_a_pool[i] })[1]
    if start then
      self:descend(self:descend(start, { proposals.pool_sizes, proposals.block_size }), SETTINGS)
    end
  end
  self:descend(self.best, SETTINGS_AND_JOBS)
  if self.best.failed > 0 then
    self:descend(self:improve(untuned, proposals.last_resorts), SETTINGS_AND_JOBS)
  end
  -- This also measures what each change wins.
  return self:descend(self.best, { proposals.fewer_changes }, true)
end

return Search
