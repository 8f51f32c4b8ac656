-- From a file as it is to advice that has been tried on it. The search replays request logs, which is quick. Its
-- finalists are then compared on runs that it has not seen, and the scenario itself has the last word.
local baseline = require "vkchurn.tune.baseline"
local finals = require "vkchurn.tune.finals"
local groups = require "vkchurn.tune.groups"
local literal = require "vkchurn.base.literal"
local proposals = require "vkchurn.tune.proposals"
local ranking = require "vkchurn.tune.ranking"
local Search = require "vkchurn.tune.search"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"
local text = require "vkchurn.reporters.text"

-- Up to so many block sizes reach the finals, since which of them is best is partly luck.
local BLOCK_SIZE_FINALISTS = 3

-- The finals have fewer runs if the time is up, or if the runs are long, since those are slow and differ less.
local OTHER_RUNS, OTHER_RUNS_IF_LATE, OTHER_RUNS_IF_LONG = 6, 2, 1
local REQUESTS_IN_LONG_RUN = 100000

---@class vkchurn.Advice: vkchurn.TuningBaseline, vkchurn.TuningGoal
---@field as_it_is vkchurn.Finalist
---@field ranked vkchurn.Finalist[] those that are better than that, the winner first
---@field best vkchurn.TuningTrial? the winner, run as the scenario itself
---@field without vkchurn.TuningTrial[] the winner without each of its changes
---@field other_runs vkchurn.OtherRuns? nil if there were no finals
---@field is_approximate boolean? the replays only come close to the scenario
---@field nearest vkchurn.TuningTrial the best of the search, whether or not it keeps to the terms
---@field is_cut_short boolean? the time was up before the search had ended
---@field is_interrupted boolean? the user ended the search

---@class vkchurn.Adviser
---@field search vkchurn.TuningSearch? the one in progress
---@field private trials vkchurn.Trials
---@field private choices vkchurn.SearchChoices
---@field private advice vkchurn.Advice
local Adviser = {}
Adviser.__index = Adviser

---@param trials vkchurn.Trials
---@param choices vkchurn.SearchChoices
---@return vkchurn.Adviser
function Adviser.new(trials, choices)
  return setmetatable({ trials = trials, choices = choices }, Adviser)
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
  local advice = tables.merged(baseline.measure(self.trials, subject), self.choices.terms)
  self.advice = advice
  if advice.original.void then return advice.original end
  advice.original.tuning = tuning_in(advice.original.runs[1].stored)
  return advice.original
end

---@private
---@param logged vkchurn.TuningTrial
---@param can_move boolean
---@return vkchurn.SearchSpace
function Adviser:space_of(logged, can_move)
  local space = tables.merged(self.choices, logged.runs[1].facts)
  space.groups, space.figures, space.can_move = {}, logged.figures, can_move
  space.is_long = logged.figures.served >= REQUESTS_IN_LONG_RUN
  local by_source = {}
  for _, run in ipairs(logged.runs) do
    space.has_own_jobs = space.has_own_jobs or run.facts.has_own_jobs
    for _, rated in ipairs(run.facts.groups) do
      local source = literal.value(rated.group)
      local merged = by_source[source] or settings.with(rated, { "promise" }, 0)
      -- The lines of a recording are stretches of time, which no program can test for.
      local is_usable = rated.by ~= "site" or not self.trials.is_recording
      space.groups[#space.groups + 1] = is_usable and not by_source[source] and merged or nil
      merged.promise, merged.largest = merged.promise + rated.promise, math.max(merged.largest, rated.largest)
      by_source[source] = merged
    end
  end
  table.sort(space.groups, groups.is_more_promising)
  return space
end

---@private
---@param space vkchurn.SearchSpace
---@param samples vkchurn.Sample[]
---@param starts vkchurn.Tuning[]
---@return vkchurn.TuningTrial best
function Adviser:run_search(space, samples, starts)
  self.search = Search.new(self.trials, self.advice, space, samples)
  if samples == self.advice.original.samples then self.search:reuse(self.advice.replays) end
  return self.search:run(starts)
end

---@private
---@param real vkchurn.TuningTrial
---@param predicted vkchurn.TuningTrial
---@return boolean
function Adviser:bears_out(real, predicted)
  local are_close, are_same = ranking.compare_runs(real, predicted)
  self.advice.is_approximate = self.advice.is_approximate
    or are_close and not are_same and predicted.samples[1].log ~= nil
  return are_close
end

---A recording has no script that could make a difference, so a long one is not played again.
---@private
---@param predicted vkchurn.TuningTrial
---@param log boolean? write new logs
---@return vkchurn.TuningTrial
function Adviser:run_for_real(predicted, log)
  if self.trials.is_recording and self.search.space.is_long and not log then return predicted end
  return self.trials:run({ { tuning = predicted.tuning, log = log } })[1]
end

---Searches on logs until the scenario bears out what they predict, and on the scenario itself if it never does.
---@private
---@return vkchurn.TuningTrial leader a run of the scenario itself
function Adviser:find_leader()
  local logged, can_move = self.advice.original, not self.advice.keep_jobs
  local starts = { logged.tuning, {} }
  while true do
    local space = self:space_of(logged, can_move)
    local predicted = self:run_search(space, logged.samples, starts)
    local replayed = self.search:measure({ logged.tuning })[1]
    local is_faithful = self:bears_out(logged, replayed)
    -- The finals may well choose another setting, so they come first, unless they need a cure to write their logs.
    if is_faithful and self.advice.original.failed == 0 then predicted = self:hold_finals(logged) end
    local is_logged = literal.value(predicted.tuning) == literal.value(logged.tuning)
    local real = is_logged and logged or self:run_for_real(predicted, logged.failed > 0)
    starts[3] = predicted.tuning

    if real.void and predicted.tuning.defragment and can_move then
      -- Such as a descriptor set that nobody rebuilds, or a race with the copies.
      self:note(
        "Added defragmentation is left out, as the scenario then ends in %s.",
        ((real.failure or {}).fault or {}).cause == "unrepeatable"
            and "a state that differs from run to run: the allocator is not repeatable"
          or (real.failure or {}).code
          or "a skip"
      )
      can_move, starts[3] = false, settings.with(predicted.tuning, { "defragment" }, nil)
    elseif is_faithful and self:bears_out(real, predicted) then
      return real
    elseif logged.failed > 0 and not real.void and real.figures.served > logged.figures.served then
      -- A log ends where its run failed, and this run got further.
      logged = real
    else
      self.advice.is_approximate, self.advice.ranked = nil, nil
      self:note "A replay does not match this scenario, so it was run for each setting, which is slower."
      return self:run_search(space, self.trials.samples, starts)
    end
  end
end

---The best of the search, that without each of its changes, and the best block sizes alone. Leaving out one change
---may make another useless, and then that goes too.
---@private
---@param is_slow boolean only those that come close are worth the time, beside the best block size
---@return vkchurn.TuningTrial[]
function Adviser:shortlist(is_slow)
  local search = assert(self.search)
  local block_sizes = search:try({}, proposals.block_size)
  local listed = { search.best, block_sizes[1] }
  local others = search:try(search.best.tuning, proposals.fewer_changes)
  for _, trial in ipairs(tables.append(others, { table.unpack(block_sizes, 2, BLOCK_SIZE_FINALISTS) })) do
    if not is_slow or ranking.comes_close(trial, search.best) then
      table.insert(listed, search:climb(trial, proposals.fewer_changes))
    end
  end
  return tables.distinct(listed)
end

---@private
---@param shortlist vkchurn.TuningTrial[]
---@return vkchurn.Finalist[] finalists the file as it is, and then those that beat it, from the simplest on
function Adviser:pick_finalists(shortlist)
  local advice = self.advice
  local as_it_is = self.search:measure({ advice.original.tuning })[1]
  local gains, finalists = {}, { { seen = as_it_is } }
  for _, trial in ipairs(shortlist) do
    local is_allowed = trial.failed == 0 and ranking.meets_terms(trial, advice)
    gains[#gains + 1] = is_allowed and ranking.is_better(trial, as_it_is, advice) and trial or nil
  end
  for i, trial in ipairs(ranking.simplest_first(gains)) do
    finalists[i + 1] = { seen = trial }
  end
  return finalists
end

---Ranks the best settings of the search on runs that it has not seen.
---@private
---@param passing vkchurn.TuningTrial a run whose tuning writes the new logs, since a log ends where its run fails
---@return vkchurn.TuningTrial winner as the search measured it
function Adviser:hold_finals(passing)
  local advice, is_long, is_late = self.advice, self.search.space.is_long, self.trials.ran_out_of_time == true
  local finalists = self:pick_finalists(self:shortlist(is_long or is_late))
  advice.is_cut_short, advice.nearest, advice.other_runs = self.trials.ran_out_of_time, self.search.best, nil
  advice.is_interrupted = self.trials.interrupted
  if finalists[2] and not advice.is_interrupted then
    local count = is_long and OTHER_RUNS_IF_LONG or is_late and OTHER_RUNS_IF_LATE or OTHER_RUNS
    advice.other_runs = finals.other_runs(self.trials, passing, self.search.samples, count)
    finals.measure(self.trials, finalists, advice.other_runs.samples)
  end
  advice.as_it_is, advice.ranked = finalists[1], finals.rank(finalists, advice)
  return (advice.ranked[1] or advice.as_it_is).seen
end

---Takes the first of the ranked settings that the scenario itself bears out.
---@private
---@param leader vkchurn.TuningTrial
function Adviser:confirm_winner(leader)
  local advice = self.advice
  while advice.ranked[1] do
    local predicted = advice.ranked[1].seen
    local is_leader = literal.value(predicted.tuning) == literal.value(leader.tuning)
    local real = is_leader and leader or self:run_for_real(predicted)
    if self:bears_out(real, predicted) and ranking.is_better(real, advice.original, advice) then
      advice.best = real
      advice.without = self.search:measure(tables.pluck(settings.changes(real.tuning), "without"))
      return
    end
    table.remove(advice.ranked, 1)
  end
end

---@return vkchurn.Advice
function Adviser:advise()
  local advice, leader = self.advice, self:find_leader()
  for _, message in ipairs((literal.keys(self.search.unsupported))) do
    self:note("Some settings could not be tried: %s.", text.one_line(message))
  end
  if not advice.ranked then self:hold_finals(advice.original.failed == 0 and advice.original or leader) end
  self:confirm_winner(leader)
  return advice
end

return Adviser
