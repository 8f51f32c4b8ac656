-- Which of two trials is the better advice.
local settings = require "vkchurn.tune.settings"

local ranking = {}

-- It is the peak that makes a program run out of memory, so the mean counts for much less.
local WEIGHT_OF_PEAK, WEIGHT_OF_MEAN = 0.75, 0.25

-- Each price is the share of the memory that something must save to be worth it. Jobs are dear both ways: an engine has
-- to be built for them, and one that has them relies on them when memory is short.
local PRICE_OF_CHANGE = 0.02
local PRICES = { defragment = 0.05, own_jobs = 0.05 }
local PRICE_OF_NO_NAME = 0.01

-- This is for copying as many bytes as the run ever allocates.
local PRICE_OF_MOVES = 0.1

-- The least waste of all comes from a block for each request, which is what an allocator is there to avoid. These are
-- the prices of that, and of holding the most blocks that are allowed.
local PRICE_OF_MAKING_BLOCKS, PRICE_OF_HOLDING_BLOCKS = 0.25, 0.05
local MAX_BLOCKS_AT_ONCE = 256
local BLOCKS_ALWAYS_ALLOWED, MIN_REQUESTS_FOR_A_BLOCK = 32, 10

-- A peak that is higher by no more than this counts as the same.
local SAME_PEAK = 1.01

-- A setting that costs more than this, against the best, has not lost by chance.
local CLOSE_COST = 1.05

---What the user asks of any advice.
---@class vkchurn.TuningTerms
---@field min_block integer?
---@field max_blocks integer?
---@field keep_jobs boolean?

---@class vkchurn.TuningGoal: vkchurn.TuningTerms
---@field original vkchurn.TuningTrial the file as it is

---@param figures vkchurn.Figures
---@return number bytes the memory, with the price of the moves and blocks
function ranking.cost_of_run(figures)
  local price = PRICE_OF_MOVES * figures.bytes_moved / math.max(figures.bytes_served, 1)
    + PRICE_OF_MAKING_BLOCKS * figures.driver_allocations / math.max(figures.served, BLOCKS_ALWAYS_ALLOWED)
    + PRICE_OF_HOLDING_BLOCKS * figures.peak_blocks / MAX_BLOCKS_AT_ONCE
  return (WEIGHT_OF_PEAK * figures.peak_reserved + WEIGHT_OF_MEAN * figures.mean_reserved) * (1 + price)
end

---@param tuning vkchurn.Tuning
---@return number share the lower, the simpler
local function price_of_changes(tuning)
  local price = 0
  for _, change in ipairs(settings.changes(tuning)) do
    price = price + (PRICES[change.kind] or PRICE_OF_CHANGE)
  end
  for _, pool in ipairs(tuning.pools or {}) do
    price = price + (settings.is_named(pool) and 0 or PRICE_OF_NO_NAME)
  end
  return price
end

---The worst run counts for as much as all of them together.
---@param tuning vkchurn.Tuning
---@param runs vkchurn.MeasuredRun[]
---@return number bytes
function ranking.cost(tuning, runs)
  local sum, worst = 0, 0
  for _, run in ipairs(runs) do
    local cost = ranking.cost_of_run(run.figures)
    sum, worst = sum + cost, math.max(worst, cost)
  end
  return (sum / #runs + worst) / 2 * (1 + price_of_changes(tuning))
end

---@param peak number
---@param other number
---@return boolean
function ranking.is_higher(peak, other)
  return peak > SAME_PEAK * other
end

---@param trial vkchurn.TuningTrial
---@param terms vkchurn.TuningTerms
---@return number count by how many its worst run passes `max_blocks`
function ranking.excess_blocks(trial, terms)
  return math.max((trial.worst.peak_blocks or 0) - (terms.max_blocks or math.huge), 0)
end

---@param trial vkchurn.TuningTrial
---@param terms vkchurn.TuningTerms
---@return boolean
function ranking.meets_terms(trial, terms)
  local tuning, smallest = trial.tuning, trial.runs[1].options.block_size or math.huge
  for _, pools in ipairs { tuning.pools or {}, tuning.own_pools or {} } do
    for _, pool in pairs(pools) do
      smallest = math.min(smallest, pool.block_size)
    end
  end
  local changes_jobs = tuning.own_jobs ~= nil or tuning.defragment ~= nil
  return smallest >= (terms.min_block or 0)
    and ranking.excess_blocks(trial, terms) == 0
    and not (terms.keep_jobs and changes_jobs)
end

---@param trial vkchurn.TuningTrial
---@param goal vkchurn.TuningGoal
---@return boolean
function ranking.has_too_many_blocks(trial, goal)
  local now, before = trial.figures, goal.original.figures
  local max_made =
    math.max(BLOCKS_ALWAYS_ALLOWED, before.driver_allocations, now.served / MIN_REQUESTS_FOR_A_BLOCK)
  return now.peak_blocks > (goal.max_blocks or math.max(MAX_BLOCKS_AT_ONCE, before.peak_blocks))
    or now.driver_allocations > max_made
end

---@param trial vkchurn.TuningTrial
---@param goal vkchurn.TuningGoal
---@return boolean
local function is_practical(trial, goal)
  local now, before = trial.figures, goal.original.figures
  local needs_more = ranking.is_higher(now.peak_reserved, before.peak_reserved)
    or ranking.is_higher(now.vram, before.vram)
  return not ranking.has_too_many_blocks(trial, goal) and (goal.original.failed > 0 or not needs_more)
end

---@param trial vkchurn.TuningTrial
---@param goal vkchurn.TuningGoal
---@return number[] ranks lower is better, and an earlier one decides before a later one
local function ranks_of(trial, goal)
  if trial.void then return { math.huge } end
  local figures = trial.figures
  local was_short = trial.failed > 0 or figures.refused > 0
  return {
    trial.failed,
    ranking.meets_terms(trial, goal) and 0 or 1,
    -- This leads the search to the user's terms, if it takes several changes to meet them.
    trial.failed == 0 and ranking.excess_blocks(trial, goal) or 0,
    trial.failed == 0 and figures.refused or 0,
    was_short and -figures.served or 0,
    is_practical(trial, goal) and 0 or 1,
  }
end

---Compares what no saving of memory makes up for, such as a failure.
---@param a vkchurn.TuningTrial
---@param b vkchurn.TuningTrial
---@param goal vkchurn.TuningGoal
---@return boolean? a_is_better nil if they are alike in that
function ranking.is_sounder(a, b, goal)
  local ranks_b = ranks_of(b, goal)
  for i, rank in ipairs(ranks_of(a, goal)) do
    if rank ~= ranks_b[i] then return rank < ranks_b[i] end
  end
end

---@param a vkchurn.TuningTrial
---@param b vkchurn.TuningTrial
---@param goal vkchurn.TuningGoal
---@return boolean
function ranking.is_better(a, b, goal)
  local is_sounder = ranking.is_sounder(a, b, goal)
  if is_sounder ~= nil then return is_sounder end
  return not a.void and ranking.cost(a.tuning, a.runs) < ranking.cost(b.tuning, b.runs)
end

---Whether a trial might still beat the best one on other runs.
---@param trial vkchurn.TuningTrial
---@param best vkchurn.TuningTrial
---@return boolean
function ranking.comes_close(trial, best)
  if trial.void or best.void then return false end
  return ranking.cost(trial.tuning, trial.runs) <= CLOSE_COST * ranking.cost(best.tuning, best.runs)
end

---Unlike table.sort, it keeps equal trials in their order.
---@param trials vkchurn.TuningTrial[]
---@param comes_before fun(a: vkchurn.TuningTrial, b: vkchurn.TuningTrial): boolean
---@return vkchurn.TuningTrial[]
local function sorted(trials, comes_before)
  local list = {}
  for _, trial in ipairs(trials) do
    local place = #list + 1
    while place > 1 and comes_before(trial, list[place - 1]) do
      place = place - 1
    end
    table.insert(list, place, trial)
  end
  return list
end

---@param trials vkchurn.TuningTrial[]
---@param goal vkchurn.TuningGoal
---@return vkchurn.TuningTrial[]
function ranking.best_first(trials, goal)
  return sorted(trials, function(a, b)
    return ranking.is_better(a, b, goal)
  end)
end

---Of two settings that are equally easy to make, the one with fewer blocks is the simpler.
---@param trials vkchurn.TuningTrial[] none of them void
---@return vkchurn.TuningTrial[]
function ranking.simplest_first(trials)
  return sorted(trials, function(a, b)
    local price_a, price_b = price_of_changes(a.tuning), price_of_changes(b.tuning)
    if price_a ~= price_b then return price_a < price_b end
    return a.figures.peak_blocks < b.figures.peak_blocks
  end)
end

-- A replay frees what a job was moving a little sooner than the scenario does. If the job waits for work on the GPU,
-- which a replay lacks, it also makes other moves.
local SAME_MEAN, CLOSE_MEAN = 0.001, 0.15

---Whether two ways to run one tuning came near enough for one to stand in for the other.
---@param a vkchurn.TuningTrial
---@param b vkchurn.TuningTrial
---@return boolean are_close
---@return boolean? are_same
function ranking.compare_runs(a, b)
  local x, y = a.figures, b.figures
  if a.void or b.void or a.failed ~= b.failed or x.served ~= y.served then return false end
  local difference = math.abs(x.mean_reserved - y.mean_reserved) / math.max(x.mean_reserved, 1)
  local are_same = x.peak_reserved == y.peak_reserved
    and x.bytes_moved == y.bytes_moved
    and difference <= SAME_MEAN
  return difference <= CLOSE_MEAN, are_same
end

return ranking
