-- Which of two trials is the better advice.
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"

local ranking = {}

-- The share of the memory that a change must save to be worth making. Moving resources takes much more work in an
-- engine than any setting does.
local PRICE_OF_CHANGE = 0.01
local PRICES = { defragment = 0.05 }
local PRICE_OF_NO_NAME = 0.005

-- Copying as many bytes as the run ever allocates must save this share of the memory.
local PRICE_OF_MOVES = 0.25

-- The least waste of all comes from a block for each request, which is what an allocator is there to avoid. That has
-- this price, and advice also keeps to the limits below, or to what the scenario did before.
local PRICE_OF_BLOCKS = 0.25
local MAX_BLOCKS_AT_ONCE = 256
local BLOCKS_ALWAYS_ALLOWED, MIN_REQUESTS_FOR_A_BLOCK = 32, 10

---@param trial vkchurn.TuningTrial
---@return number bytes the peak and the mean together, with the price of the changes, moves and blocks
function ranking.cost(trial)
  local figures = trial.figures
  local price = PRICE_OF_MOVES * figures.bytes_moved / math.max(figures.bytes_served, 1)
    + PRICE_OF_BLOCKS * figures.driver_allocations / math.max(figures.served, BLOCKS_ALWAYS_ALLOWED)
  for _, change in ipairs(settings.changes(trial.tuning or {})) do
    price = price + (PRICES[change.kind] or PRICE_OF_CHANGE)
  end
  for _, pool in ipairs((trial.tuning or {}).pools or {}) do
    price = price + (settings.is_named(pool) and 0 or PRICE_OF_NO_NAME)
  end
  return (figures.peak_reserved + figures.mean_reserved) * (1 + price)
end

---@param trial vkchurn.TuningTrial
---@param original vkchurn.TuningTrial the file as it is
---@return boolean
function ranking.is_practical(trial, original)
  local now, before = trial.figures, original.figures
  local max_made =
    math.max(BLOCKS_ALWAYS_ALLOWED, before.driver_allocations, now.served / MIN_REQUESTS_FOR_A_BLOCK)
  return now.peak_blocks <= math.max(MAX_BLOCKS_AT_ONCE, before.peak_blocks)
    and now.driver_allocations <= max_made
    and (original.failed > 0 or now.peak_reserved <= before.peak_reserved)
end

---@param trial vkchurn.TuningTrial
---@param original vkchurn.TuningTrial
---@return number[] ranks lower is better, and an earlier one decides before a later one
local function ranks_of(trial, original)
  if trial.void then return { math.huge } end
  local figures = trial.figures
  local was_short = trial.failed > 0 or figures.refused > 0
  return {
    trial.failed,
    trial.failed == 0 and figures.refused or 0,
    was_short and -figures.served or 0,
    ranking.is_practical(trial, original) and 0 or 1,
    ranking.cost(trial),
  }
end

---@param a vkchurn.TuningTrial
---@param b vkchurn.TuningTrial
---@param original vkchurn.TuningTrial
---@return boolean
function ranking.is_better(a, b, original)
  local ranks_a, ranks_b = ranks_of(a, original), ranks_of(b, original)
  for i, rank in ipairs(ranks_a) do
    if rank ~= ranks_b[i] then return rank < ranks_b[i] end
  end
  return false
end

local MAX_ALTERNATIVES = 4

---The choices that an engineer has beside the best: the best of each other combination of kinds of change.
---@param best vkchurn.TuningTrial
---@param measured vkchurn.TuningTrial[]
---@param original vkchurn.TuningTrial
---@return vkchurn.TuningTrial[]
function ranking.alternatives(best, measured, original)
  local sound, place = {}, {}
  for i, trial in ipairs(measured) do
    place[trial] = i
    local is_sound = trial.failed == 0 and ranking.is_practical(trial, original)
    sound[#sound + 1] = is_sound and ranking.is_better(trial, original, original) and trial or nil
  end
  table.sort(sound, function(a, b)
    return ranking.is_better(a, b, original) or not ranking.is_better(b, a, original) and place[a] < place[b]
  end)
  table.insert(sound, 1, best)

  local chosen, seen, fewest = {}, {}, math.huge
  for _, trial in ipairs(sound) do
    local kinds = tables.pluck(settings.changes(trial.tuning), "kind")
    -- More changes for less gain are no choice.
    local shape = table.concat(kinds, " ")
    if not seen[shape] and #kinds <= fewest then
      chosen[#chosen + 1], seen[shape], fewest = trial, true, #kinds
    end
  end
  return { table.unpack(chosen, 2, math.min(#chosen, MAX_ALTERNATIVES + 1)) }
end

-- A replay frees what a job was moving a little sooner than the scenario does.
local MEAN_TOLERANCE = 0.001

---Whether two ways to run one tuning came to the same.
---@param a vkchurn.TuningTrial
---@param b vkchurn.TuningTrial
---@return boolean
function ranking.agree(a, b)
  if a.void or b.void or a.failed ~= b.failed then return false end
  local x, y = a.figures, b.figures
  return x.served == y.served
    and x.peak_reserved == y.peak_reserved
    and x.bytes_moved == y.bytes_moved
    and math.abs(x.mean_reserved - y.mean_reserved) <= MEAN_TOLERANCE * x.mean_reserved
end

return ranking
