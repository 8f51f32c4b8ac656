-- What a tuning is compared with: the file as it is, and for a recording also what the program really did.
--
-- A recording does not say how the program set up its allocator. If the replay differs from it, the usual settings are
-- tried, and those that reproduce it count as the program's own.
local format = require "vkchurn.base.format"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"

local MIB = 1 << 20
local USUAL_BLOCK_SIZES = { 16 * MIB, 32 * MIB, 64 * MIB, 128 * MIB, 256 * MIB, 512 * MIB }

-- How far each figure of a replay may be from the recorded one, if the replay is still to stand for the program.
local TOLERANCES =
  { peak_reserved = 0.01, mean_reserved = 0.05, peak_blocks = 0.1, driver_allocations = 0.25 }

---@class vkchurn.TuningBaseline
---@field original vkchurn.TuningTrial the file as it is, with request logs
---@field recorded vkchurn.TuningTrial? an application's recording, at its original places
---@field caveat string? says that the replay is not the program
---@field notes string[]
---@field replays vkchurn.TuningTrial[] the tunings that have been measured on the original's logs

local baseline = {}

---@param trial vkchurn.TuningTrial
---@param recorded vkchurn.TuningTrial
---@return number distance 0 if the figures are the same, and at most 1 if all are within their tolerances
local function distance(trial, recorded)
  if trial.void or trial.failed ~= recorded.failed then return math.huge end
  local worst = 0
  for name, tolerance in pairs(TOLERANCES) do
    local wanted = recorded.figures[name]
    worst = math.max(worst, math.abs(trial.figures[name] - wanted) / math.max(wanted, 1) / tolerance)
  end
  return worst
end

---VMA starts with an eighth of its block size, so a short run may never have had a full block.
---@param recorded vkchurn.TuningTrial
---@return vkchurn.Tuning[]
local function other_block_sizes(recorded)
  local common, tunings = recorded.runs[1].common_block_size, {}
  local sizes = common and { common, 2 * common, 4 * common, 8 * common } or {}
  for i, size in ipairs(tables.distinct(tables.append(sizes, USUAL_BLOCK_SIZES))) do
    tunings[i] = { block_size = size }
  end
  return tunings
end

---The options of VMA that might turn a trial into the recording. Only the budget changes the number of blocks by many.
---@param trial vkchurn.TuningTrial
---@param recorded vkchurn.TuningTrial
---@param in_force table the `allocator_options` of the file as it is
---@return [string, any][] options each a key and its value
local function options_worth_trying(trial, recorded, in_force)
  local options, wanted =
    { { "memory_budget", in_force.memory_budget == false } }, recorded.figures.peak_blocks
  local is_near = trial.void or math.abs(trial.figures.peak_blocks - wanted) <= math.max(wanted / 4, 4)
  if not is_near then return options end
  options[#options + 1] = { "old_usages", not in_force.old_usages }
  for _, strategy in ipairs { "min_memory", "min_time", "min_offset" } do
    options[#options + 1] = { "strategy", strategy }
  end
  return options
end

---Adds the tunings that differ from one in a single option, but not in those that the user has set.
---@param tunings vkchurn.Tuning[]
---@param from vkchurn.Tuning
---@param options [string, any][]
---@param params table
local function add_each_option(tunings, from, options, params)
  for _, option in ipairs(options) do
    local key, value = table.unpack(option)
    if params["allocator." .. key] == nil then
      tunings[#tunings + 1] = settings.with(from, { "allocator_options", key }, value)
    end
  end
end

---@param trials vkchurn.Trials
---@param measured vkchurn.TuningBaseline
---@param is_vma boolean
---@return vkchurn.Tuning? tuning the closest to the recording, if that is closer than the file as it is
local function find_own_settings(trials, measured, is_vma)
  local original, recorded, params = measured.original, assert(measured.recorded), trials.cases[1].params
  local tried = { { tuning = {}, trial = original, distance = distance(original, recorded), order = 0 } }
  local function try(tunings)
    local plans = {}
    for i, tuning in ipairs(tried[1].distance > 0 and tunings or {}) do
      -- A log ends where its run failed, which may be sooner than the program did.
      plans[i] = { tuning = tuning, samples = original.failed == 0 and original.samples or nil }
    end
    for i, trial in ipairs(trials:run(plans)) do
      if plans[i].samples then table.insert(measured.replays, trial) end
      table.insert(
        tried,
        { tuning = tunings[i], trial = trial, distance = distance(trial, recorded), order = #tried }
      )
    end
    table.sort(tried, function(a, b)
      return a.distance < b.distance or a.distance == b.distance and a.order < b.order
    end)
  end

  if not params.block_size then try(other_block_sizes(recorded)) end
  -- An option may be all that keeps a block size from matching, so it is tried with the two closest.
  for _ = 1, is_vma and 2 or 0 do
    local tunings, closest = {}, tried[1]
    for _, from in ipairs { tried[1], tried[2] } do
      if not from.is_varied then
        from.is_varied = true
        local in_force = original.runs[1].options.allocator_options or {}
        add_each_option(tunings, from.tuning, options_worth_trying(from.trial, recorded, in_force), params)
      end
    end
    try(tunings)
    if tried[1] == closest then break end
  end
  return tried[1].order > 0 and tried[1].distance <= 1 and tried[1].tuning or nil
end

---Makes the settings those of the file as it is, as if `--set` had named them.
---@param trials vkchurn.Trials
---@param measured vkchurn.TuningBaseline
---@param own vkchurn.Tuning
local function adopt(trials, measured, own)
  for _, case in ipairs(trials.cases) do
    case.params.block_size = own.block_size or case.params.block_size
    for key, value in pairs(own.allocator_options or {}) do
      case.params["allocator." .. key] = value
    end
  end
  measured.original, measured.replays = trials:run({ { log = true } })[1], {}
  local changes = table.concat(tables.pluck(settings.changes(own), "text"), ", ")
  measured.notes[1] = ("The replay has the recorded figures with %s, so that is taken to be the program's."):format(
    changes
  )
end

---@param measured vkchurn.TuningBaseline
---@param is_vma boolean
---@return string
local function caveat(measured, is_vma)
  local function describe(trial)
    local figures = trial.figures
    return ("%s at the peak, %s in the mean and up to %s"):format(
      format.bytes(figures.peak_reserved),
      format.bytes(figures.mean_reserved),
      format.plural(math.floor(figures.peak_blocks + 0.5), "block")
    ) .. (trial.failed > 0 and ", and then a failure" or "")
  end
  return table.concat({
    "No usual setting of this allocator reproduces the recording, so the program places its memory in another way.",
    ("The program had %s."):format(describe(measured.recorded)),
    ("The replay has %s."):format(describe(measured.original)),
    "The settings below are for a program that changes over to this allocator."
      .. (is_vma and "" or " If it uses VMA, add --allocator vma."),
  }, "\n")
end

---@param trials vkchurn.Trials
---@param subject vkchurn.Subject
---@return vkchurn.TuningBaseline
function baseline.measure(trials, subject)
  -- A recording that was tuned before names its allocator, so it has no original places any more.
  local has_places = subject.is_recording and not subject.cases[1].entry.allocator
  local runs = trials:run { { log = true }, has_places and { as_recorded = true } or nil }
  local measured = {
    original = runs[1],
    recorded = runs[2] and not runs[2].void and runs[2] or nil,
    notes = {},
    replays = {},
  }
  if not measured.recorded or measured.original.void then return measured end

  local own = find_own_settings(trials, measured, subject.is_vma)
  if own then adopt(trials, measured, own) end
  if distance(measured.original, measured.recorded) > 1 then
    measured.caveat = caveat(measured, subject.is_vma)
  end
  return measured
end

return baseline
