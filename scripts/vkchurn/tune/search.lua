-- Searches tunings by taking each kind of change in turn, and keeping it if it wins its price. Candidates are measured
-- in batches, so that the result does not depend on the number of workers.
local literal = require "vkchurn.base.literal"
local proposals = require "vkchurn.tune.proposals"
local ranking = require "vkchurn.tune.ranking"

---@class vkchurn.TuningSearch
---@field best vkchurn.TuningTrial?
---@field unsupported table<string, true> the messages of what the allocator could not do
---@field samples vkchurn.Sample[] what each tuning is measured on
---@field space vkchurn.SearchSpace
---@field private trials vkchurn.Trials
---@field private goal vkchurn.TuningGoal
---@field private known table<string, vkchurn.TuningTrial> by the tuning's source
---@field private spare table<string, vkchurn.TuningTrial> likewise; these count only once the search asks for them
local Search = {}
Search.__index = Search

---@param trials vkchurn.Trials
---@param goal vkchurn.TuningGoal
---@param space vkchurn.SearchSpace
---@param samples vkchurn.Sample[]
---@return vkchurn.TuningSearch
function Search.new(trials, goal, space, samples)
  local self = {
    trials = trials,
    goal = goal,
    space = space,
    samples = samples,
    known = {},
    spare = {},
    unsupported = {},
  }
  return setmetatable(self, Search)
end

---Takes in trials that were measured before the search, so that they are not measured again.
---@param trials vkchurn.TuningTrial[] on the search's samples
function Search:reuse(trials)
  for _, trial in ipairs(trials) do
    self.spare[literal.value(trial.tuning)] = trial
  end
end

---@param tunings vkchurn.Tuning[]
---@param optional boolean? they are left out once the time is up
---@return vkchurn.TuningTrial[] trials in the order of the tunings
function Search:measure(tunings, optional)
  local plans, keys, planned = {}, {}, {}
  for i, tuning in ipairs(tunings) do
    keys[i] = literal.value(tuning)
    if not (planned[keys[i]] or self.known[keys[i]] or self.spare[keys[i]]) then
      plans[#plans + 1] = { tuning = tuning, samples = self.samples, optional = optional }
      planned[keys[i]] = #plans
    end
  end

  local results, trials = self.trials:run(plans), {}
  for _, key in ipairs(keys) do
    local trial = not self.known[key] and (self.spare[key] or results[planned[key]])
    if trial then
      self.known[key] = trial
      if not self.best or ranking.is_better(trial, self.best, self.goal) then self.best = trial end
      if trial.failure and trial.failure.code == "unsupported" then
        self.unsupported[trial.failure.message] = true
      end
    end
    trials[#trials + 1] = self.known[key]
  end
  return trials
end

---@param from vkchurn.Tuning
---@param propose vkchurn.Proposal
---@return vkchurn.TuningTrial[] trials the best first
function Search:try(from, propose)
  return ranking.best_first(self:measure(propose(from, self.space), true), self.goal)
end

---Steps to the best neighbour for as long as that is better.
---@param current vkchurn.TuningTrial
---@param propose vkchurn.Proposal
---@return vkchurn.TuningTrial
function Search:climb(current, propose)
  local neighbour = self:try(current.tuning, propose)[1]
  if not neighbour or not ranking.is_better(neighbour, current, self.goal) then return current end
  return self:climb(neighbour, propose)
end

---A first pool that loses may win once the other blocks suit it, so it is fitted before it is judged. A further pool
---takes little from those blocks, so it has to win at once.
---@private
---@param from vkchurn.Tuning
function Search:add_pool(from)
  local pooled = self:try(from, proposals.new_pool)[1]
  if not pooled or pooled.void or from.pools and pooled ~= self.best then return end
  pooled = self:climb(self:climb(pooled, proposals.pool_size), proposals.block_size)
  if not self.space.is_long then self:try(pooled.tuning, proposals.named_pool) end
end

local AFTER_POOLS = { proposals.own_jobs, proposals.defragment, proposals.allocator_options }

---@private
function Search:take_each_change()
  self:climb(self.best, proposals.own_pools)
  repeat
    local before = assert(self.best)
    self:add_pool(before.tuning)
    -- The best pool comes first, so after one that wins little, the next is not worth a long run's time.
    local wins_little = self.space.is_long and before.failed == 0 and ranking.comes_close(before, self.best)
  until self.best == before or wins_little
  for _, propose in ipairs(AFTER_POOLS) do
    self:climb(self.best, propose)
  end
  self:climb(self.best, proposals.block_size)
end

---@param starts vkchurn.Tuning[] are measured even if the time is up
---@return vkchurn.TuningTrial best
function Search:run(starts)
  self:measure(starts)
  local sized = self:try({}, proposals.block_size)[1]
  if sized then self:climb(sized, proposals.block_size) end
  if not self.space.is_long then
    -- Small blocks hide what a pool would win, so pools are also tried beside the blocks that the file has.
    self:add_pool(self.best.tuning)
    self:add_pool {}
  end
  self:take_each_change()
  if self.best.failed > 0 then
    self:try({}, proposals.last_resorts)
    self:take_each_change()
  end
  return self:climb(self.best, proposals.fewer_changes)
end

return Search
