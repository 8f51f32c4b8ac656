-- From a file as it is to advice that has been tried on it. The search replays request logs, which is quick, and the
-- scenario itself has the last word.
local baseline = require "vkchurn.tune.baseline"
local groups = require "vkchurn.tune.groups"
local literal = require "vkchurn.base.literal"
local ranking = require "vkchurn.tune.ranking"
local Search = require "vkchurn.tune.search"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"
local text = require "vkchurn.reporters.text"

---@class vkchurn.Advice
---@field original vkchurn.TuningTrial the file as it is
---@field recorded vkchurn.TuningTrial? an application's recording, at its original places
---@field best vkchurn.TuningTrial? a run of the scenario itself; nil if nothing is better than `original`
---@field without vkchurn.TuningTrial[] the best without each of its changes
---@field others vkchurn.TuningTrial[] the next best
---@field is_cut_short boolean? the time was up before the search had ended
---@field notes string[]

---@class vkchurn.Adviser
---@field search vkchurn.TuningSearch? the one in progress
---@field private trials vkchurn.Trials
---@field private choices table the parts of a vkchurn.SearchSpace that the command line decides
---@field private advice vkchurn.Advice
local Adviser = {}
Adviser.__index = Adviser

---@param trials vkchurn.Trials
---@param choices { block_sizes: integer[]?, option_values: table }
---@return vkchurn.Adviser
function Adviser.new(trials, choices)
  return setmetatable(
    { trials = trials, choices = choices, advice = { notes = {}, without = {}, others = {} } },
    Adviser
  )
end

---@private
---@param message string
---@param ... any
function Adviser:note(message, ...)
  table.insert(self.advice.notes, message:format(...))
end

---@param stored vkchurn.StoredTuning
---@return vkchurn.Tuning
local function tuning_in(stored)
  local tuning = {}
  for _, key in ipairs(settings.TUNING_KEYS) do
    tuning[key] = stored[key]
  end
  return tuning
end

---Runs the file as it is.
---@param subject vkchurn.Subject
---@return vkchurn.TuningTrial original
function Adviser:measure_original(subject)
  local advice, measured = self.advice, baseline.measure(self.trials, subject)
  advice.original, advice.recorded, advice.notes = measured.original, measured.recorded, measured.notes
  table.insert(advice.notes, measured.caveat)
  if advice.original.void then return advice.original end
  advice.original.tuning = tuning_in(advice.original.runs[1].stored)
  return advice.original
end

---@private
---@param logged vkchurn.TuningTrial
---@param can_move boolean
---@return vkchurn.SearchSpace
function Adviser:space_of(logged, can_move)
  local space =
    { groups = {}, own_pools = logged.runs[1].facts.own_pools, figures = logged.figures, can_move = can_move }
  space.block_sizes, space.option_values = self.choices.block_sizes, self.choices.option_values
  local by_source = {}
  for _, run in ipairs(logged.runs) do
    space.has_own_jobs = space.has_own_jobs or run.facts.has_own_jobs
    for _, rated in ipairs(run.facts.groups) do
      local source = literal.value(rated.group)
      local merged = by_source[source] or settings.with(rated, { "promise" }, 0)
      space.groups[#space.groups + 1] = not by_source[source] and merged or nil
      merged.promise, merged.largest = merged.promise + rated.promise, math.max(merged.largest, rated.largest)
      by_source[source] = merged
    end
  end
  table.sort(space.groups, groups.is_more_promising)
  return space
end

---@private
---@param space vkchurn.SearchSpace
---@param replay vkchurn.TuningTrial?
---@param starts vkchurn.Tuning[]
---@return vkchurn.TuningTrial best
function Adviser:run_search(space, replay, starts)
  self.search = Search.new(self.trials, self.advice.original, space, replay)
  return self.search:run(starts)
end

---Searches on logs until the scenario bears out what they predict.
---@private
---@param starts vkchurn.Tuning[] gets each tuning that the logs favoured
---@return vkchurn.TuningTrial? best nil if logs cannot stand in for this scenario
---@return vkchurn.SearchSpace
function Adviser:search_on_logs(starts)
  local logged, can_move = self.advice.original, true
  while true do
    local space = self:space_of(logged, can_move)
    local predicted = self:run_search(space, logged, starts)
    local is_faithful = ranking.agree(self.search:measure({ logged.tuning })[1], logged)
    local is_logged = literal.value(predicted.tuning) == literal.value(logged.tuning)
    local real = is_logged and logged
      or self.trials:run({ { tuning = predicted.tuning, log = logged.failed > 0 } })[1]
    if is_faithful and ranking.agree(real, predicted) then return real, space end

    if real.void and predicted.tuning.defragment and can_move then
      -- Such as a descriptor set that nobody rebuilds, or a race with the copies.
      self:note(
        "Added defragmentation is left out, as the scenario then ends in %s.",
        ((real.failure or {}).fault or {}).cause == "unrepeatable"
            and "a state that differs from run to run: the allocator is not repeatable"
          or (real.failure or {}).code
          or "a skip"
      )
      can_move, starts[2] = false, settings.with(predicted.tuning, { "defragment" }, nil)
    elseif logged.failed > 0 and not real.void and real.figures.served > logged.figures.served then
      -- A log ends where its run failed, and this run got further.
      logged, starts[2] = real, predicted.tuning
    else
      starts[2] = predicted.tuning
      return nil, space
    end
  end
end

---@private
---@param predicted vkchurn.TuningTrial[] replays
---@return vkchurn.TuningTrial[] confirmed those that the scenario itself agrees with
function Adviser:borne_out(predicted)
  local plans, confirmed = {}, {}
  for i, trial in ipairs(predicted) do
    plans[i] = { tuning = trial.tuning }
  end
  for i, real in ipairs(self.trials:run(plans)) do
    confirmed[#confirmed + 1] = ranking.agree(real, predicted[i]) and real or nil
  end
  return confirmed
end

---@return vkchurn.Advice
function Adviser:advise()
  local advice = self.advice
  local starts = { {}, advice.original.tuning }
  local best, space = self:search_on_logs(starts)
  local is_on_logs = best ~= nil
  if not best then
    self:note "A replay of its requests does not match this scenario, so it was run for each setting, which is slower."
    best = self:run_search(space, nil, starts)
  end
  for _, message in ipairs((literal.keys(self.search.unsupported))) do
    self:note("Some settings could not be tried: %s.", text.one_line(message))
  end
  advice.is_cut_short = self.trials.ran_out_of_time
  if not ranking.is_better(best, advice.original, advice.original) then return advice end
  local without = tables.pluck(settings.changes(best.tuning), "without")
  advice.best, advice.without = best, self.search:measure(without)
  advice.others = ranking.alternatives(best, self.search.measured, advice.original)
  -- A recording has no script that could make a difference.
  if is_on_logs and not advice.recorded then advice.others = self:borne_out(advice.others) end
  return advice
end

return Adviser
