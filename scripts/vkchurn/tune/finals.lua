-- A search fits its answer to the runs that it sees. So its finalists meet on other runs and under a tighter budget,
-- and the simplest wins unless another is better by more than noise.
local ranking = require "vkchurn.tune.ranking"
local tables = require "vkchurn.base.tables"

local finals = {}

-- A setting that fails every run under the tighter budget must save this share of the memory.
local PRICE_OF_TIGHT_FAILURES = 0.3

-- A gain counts as real if it is this many times its standard error.
local STANDARD_ERRORS = 2

---@class vkchurn.Finalist
---@field seen vkchurn.TuningTrial on the runs of the search
---@field unseen vkchurn.TuningTrial? on other runs
---@field tight vkchurn.TuningTrial? on those, under a tighter budget

---@class vkchurn.OtherRuns
---@field samples vkchurn.Sample[]
---@field kind "seeds"|"variations"|"same" the last if neither of the others can be had

-- ## The other runs

---@param run vkchurn.MeasuredRun
---@return string text that is the same for runs with the same requests
local function fingerprint(run)
  return ("%d %d %a"):format(run.figures.bytes_served, run.figures.peak_used, run.figures.mean_used)
end

---Runs the scenarios on the seeds that follow theirs.
---@param trials vkchurn.Trials
---@param passing vkchurn.TuningTrial
---@param count integer
---@param is_on_logs boolean
---@return vkchurn.Sample[]? samples nil if the seed makes no difference
local function on_other_seeds(trials, passing, count, is_on_logs)
  local last_seed, entries, samples = 0, {}, {}
  for _, case in ipairs(trials.cases) do
    last_seed, entries[case.entry] = math.max(last_seed, case.seed or 1), case
  end
  local scenarios = tables.distinct(tables.pluck(trials.cases, "entry"))
  for step = 1, math.max(math.ceil(count / #scenarios), 2) do
    for _, entry in ipairs(scenarios) do
      local seed = (last_seed + step) & math.maxinteger
      samples[#samples + 1] = { case = tables.merged(entries[entry], { seed = seed }) }
    end
  end
  local logged = trials:run({ { tuning = passing.tuning, samples = samples, log = true } })[1]

  local seen_before, is_any_new = {}, false
  for _, run in ipairs(passing.runs) do
    seen_before[fingerprint(run)] = true
  end
  for i, sample in ipairs(logged.samples) do
    is_any_new = is_any_new or not (logged.passed[i] and seen_before[fingerprint(logged.runs[i])])
    if not (is_on_logs and logged.passed[i]) then sample.log = nil end
  end
  return is_any_new and logged.samples or nil
end

---@param trials vkchurn.Trials
---@param passing vkchurn.TuningTrial a run of the scenarios themselves, with whose tuning new logs are written
---@param seen vkchurn.Sample[] those of the search
---@param count integer how many runs are wanted
---@return vkchurn.OtherRuns
function finals.other_runs(trials, passing, seen, count)
  local is_on_logs = seen[1].log ~= nil
  local seeded = not trials.is_recording and on_other_seeds(trials, passing, count, is_on_logs)
  if seeded then return { samples = seeded, kind = "seeds" } end
  if not is_on_logs then return { samples = seen, kind = "same" } end
  local varied = {}
  for i = 1, math.max(count, #seen) do
    varied[i] = tables.merged(seen[(i - 1) % #seen + 1], { variation = i })
  end
  return { samples = varied, kind = "variations" }
end

---@param trials vkchurn.Trials
---@param finalists vkchurn.Finalist[] get `unseen` and `tight`
---@param samples vkchurn.Sample[]
function finals.measure(trials, finalists, samples)
  local plans = {}
  for i, finalist in ipairs(finalists) do
    plans[2 * i - 1] = { tuning = finalist.seen.tuning, samples = samples }
    plans[2 * i] = { tuning = finalist.seen.tuning, samples = samples, is_tight = true }
  end
  local results = trials:run(plans)
  for i, finalist in ipairs(finalists) do
    finalist.unseen, finalist.tight = results[2 * i - 1], results[2 * i]
  end
end

-- ## Choosing

---@param a vkchurn.Finalist
---@param b vkchurn.Finalist
---@return vkchurn.MeasuredRun[] runs of `a`, on all the samples where both passed
local function runs_beside(a, b)
  local runs = {}
  for _, part in ipairs { "seen", "unseen" } do
    for i, passed in ipairs(a[part].passed) do
      runs[#runs + 1] = passed and b[part].passed[i] and a[part].runs[i] or nil
    end
  end
  return runs
end

---@param runs vkchurn.MeasuredRun[]
---@param others vkchurn.MeasuredRun[] on the same samples
---@return number share the standard error of the gain from one to the other
local function noise_between(runs, others)
  local sum, squares, count = 0, 0, #runs
  for i, run in ipairs(runs) do
    local ratio = ranking.cost_of_run(run.figures) / math.max(ranking.cost_of_run(others[i].figures), 1)
    sum, squares = sum + ratio, squares + ratio ^ 2
  end
  return math.sqrt(math.max(squares - sum ^ 2 / count, 0) / math.max(count - 1, 1) / count)
end

---@param runs vkchurn.MeasuredRun[]
---@param others vkchurn.MeasuredRun[] on the same samples
---@return boolean is_higher on average, or at its worst
local function has_higher_peak(runs, others)
  local sum, worst, other_sum, other_worst = 0, 0, 0, 0
  for i, run in ipairs(runs) do
    local peak, other = run.figures.peak_reserved, others[i].figures.peak_reserved
    sum, worst = sum + peak, math.max(worst, peak)
    other_sum, other_worst = other_sum + other, math.max(other_worst, other)
  end
  return ranking.is_higher(sum, other_sum) or ranking.is_higher(worst, other_worst)
end

---@param finalist vkchurn.Finalist
---@param runs vkchurn.MeasuredRun[]
---@return number
local function cost_of(finalist, runs)
  local tight = assert(finalist.tight)
  return ranking.cost(finalist.seen.tuning, runs)
    * (1 + PRICE_OF_TIGHT_FAILURES * tight.failed / #tight.samples)
end

---@param challenger vkchurn.Finalist
---@param holder vkchurn.Finalist is no less simple
---@param goal vkchurn.TuningGoal
---@return boolean
local function displaces(challenger, holder, goal)
  local is_sounder = ranking.is_sounder(challenger.seen, holder.seen, goal)
  if is_sounder ~= nil then return is_sounder end
  if not holder.unseen then return ranking.is_better(challenger.seen, holder.seen, goal) end
  if challenger.unseen.failed ~= holder.unseen.failed then
    return challenger.unseen.failed < holder.unseen.failed
  end
  local excess, held_excess =
    ranking.excess_blocks(challenger.unseen, goal), ranking.excess_blocks(holder.unseen, goal)
  if excess ~= held_excess then return excess < held_excess end

  local runs, held = runs_beside(challenger, holder), runs_beside(holder, challenger)
  if not runs[1] or has_higher_peak(runs, held) then return false end
  local margin = STANDARD_ERRORS * noise_between(runs, held)
  return cost_of(challenger, runs) < (1 - margin) * cost_of(holder, held)
end

---@param finalists vkchurn.Finalist[] the file as it is, and then the others from the simplest on
---@param goal vkchurn.TuningGoal
---@return vkchurn.Finalist[] ranked those that are better than the file as it is, the winner first
function finals.rank(finalists, goal)
  local ranked, left = {}, { table.unpack(finalists) }
  while true do
    local holder = 1
    for i = 2, #left do
      if displaces(left[i], left[holder], goal) then holder = i end
    end
    if holder == 1 then return ranked end
    ranked[#ranked + 1] = table.remove(left, holder)
  end
end

return finals
