-- What a tuning is compared with: the file as it is, and for a recording also what the program really did.
local format = require "vkchurn.base.format"

---@class vkchurn.TuningBaseline
---@field original vkchurn.TuningTrial the file as it is, with request logs
---@field recorded vkchurn.TuningTrial? an application's recording, at its original places
---@field caveat string? says that the replay is not the program
---@field notes string[]

local baseline = {}

---A recording does not say how the application set up its allocator, but its blocks suggest a block size.
---@param trials vkchurn.Trials
---@param measured vkchurn.TuningBaseline
local function match_recording(trials, measured)
  local params, recorded = trials.cases[1].params, assert(measured.recorded)
  local function matches(trial)
    return trial.failed == recorded.failed and trial.figures.peak_reserved == recorded.figures.peak_reserved
  end
  if matches(measured.original) then return end
  local guess = not params.block_size and recorded.runs[1].common_block_size
  if guess then
    params.block_size = guess
    local again = trials:run({ { log = true } })[1]
    if not again.void and matches(again) then
      local note = "A block size of %s gives the recorded peak, so that is taken to be the program's."
      measured.original, measured.notes[1] = again, note:format(format.bytes(guess))
      return
    end
    params.block_size = nil
  end
  measured.caveat = "The replay differs from the recording, so the program has another allocator, other settings or "
    .. "pools.\nThe figures are for a program without those. --allocator and --set can name what it uses."
end

---@param trials vkchurn.Trials
---@param subject vkchurn.Subject
---@return vkchurn.TuningBaseline
function baseline.measure(trials, subject)
  -- A recording that was tuned before names its allocator, so it has no original places any more.
  local has_places = subject.is_recording and not subject.cases[1].entry.allocator
  local runs = trials:run { { log = true }, has_places and { as_recorded = true } or nil }
  local measured = { original = runs[1], recorded = runs[2] and not runs[2].void and runs[2] or nil, notes = {} }
  if measured.recorded and not measured.original.void then match_recording(trials, measured) end
  return measured
end

return baseline
