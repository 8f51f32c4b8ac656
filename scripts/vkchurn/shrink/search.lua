-- The shortest failing program so far, and the test that a candidate must pass to take its place.
local MemoryCause = require "vkchurn.shrink.memory_cause"
local program = require "vkchurn.recorder.program"
local Replay = require "vkchurn.shrink.replay"
local sameness = require "vkchurn.shrink.sameness"

local MARK = Replay.MARKS

---Any of its methods may raise `Trials.STOPPED`, which leaves the best program so far whole.
---@class vkchurn.Search: vkchurn.Program
---@field original vkchurn.ReplayFailure
---@field memory vkchurn.MemoryCause? for a fault that comes from the state of memory
---@field trials vkchurn.ShrinkTrials
---@field improvements integer
---@field private marks_path string a file for the marks of a replay that crashes
local Search = {}
Search.__index = Search

---@param recording vkchurn.Program whose last step fails
---@param trials vkchurn.ShrinkTrials
---@param scratch_path string a file that the search may overwrite
---@return vkchurn.Search
function Search.new(recording, trials, scratch_path)
  local self = { steps = recording.steps, options = recording.options, trials = trials }
  self.improvements, self.marks_path = 0, scratch_path
  return setmetatable(self, Search)
end

---The steps that a replay made before its failure, without those that could not run or failed otherwise.
---@param steps vkchurn.Step[]
---@param marks string
---@param last vkchurn.Step the one that failed
---@return vkchurn.Step[] kept
---@return boolean exact false if a step that was left out may have changed something first
local function steps_that_ran(steps, marks, last)
  local kept = {}
  for i = 1, #marks do
    local step, mark = steps[i], marks:sub(i, i)
    if mark == MARK.ran and step.caught then step = program.with(step, "caught", nil) end
    if mark == MARK.ran or mark == MARK.caught then kept[#kept + 1] = step end
  end
  kept[#kept + 1] = last
  return kept, not marks:find(MARK.failed, 1, true)
end

---@private
---@param candidate vkchurn.Program
---@param wanted vkchurn.ReplayFailure|{ code: string }
---@return vkchurn.Step[]? kept nil if no step fails so
---@return boolean? exact
---@return table? fault
function Search:run_to_fault(candidate, wanted)
  local found = self.trials:ask("find_failure", candidate, wanted) ---@type vkchurn.FailureFound?
  if not found then return nil end
  local last = candidate.steps[#found.marks + 1]
  if last.times then last = program.repeated(last, math.min(found.turn, last.times)) end
  local kept, exact = steps_that_ran(candidate.steps, found.marks, last)
  return kept, exact, found.fault
end

---@private
---@param candidate vkchurn.Program
---@param wanted vkchurn.Death
---@return vkchurn.Step[]? kept nil if the worker does not die so
---@return boolean? exact
function Search:run_to_crash(candidate, wanted)
  local file <close> = assert(io.open(self.marks_path, "w+b"))
  local was_fresh = self.trials:is_fresh()
  local _, died = self.trials:ask("write_marks", candidate, self.marks_path)
  if not (died and sameness.of_deaths(wanted, died)) then return nil end
  -- An earlier candidate may have damaged the worker's heap, so only a crash in a new worker counts.
  if not was_fresh then return self:run_to_crash(candidate, wanted) end
  local marks = file:read "a"
  local last = candidate.steps[#marks + 1]
  return steps_that_ran(
    candidate.steps,
    marks,
    last and program.with(last, "caught", nil) or Replay.END_OF_SCENARIO
  )
end

---@param steps vkchurn.Step[] which are known to run as they are, up to the last
---@param options table
---@return vkchurn.BeforeFailure
function Search:before_failure(steps, options)
  return function(question, argument)
    return (self.trials:ask(question, { steps = steps, options = options }, argument))
  end
end

---A peak may be long past when its limit is checked, and the memory then says nothing of its cause. This ends the
---program after the call that crossed the limit.
---@private
function Search:end_at_peak()
  local crossing = self.trials:ask("find_crossing", self, self.original)
  local steps = crossing
    and table.move(self.steps, 1, crossing, 1, { [crossing + 1] = Replay.END_OF_SCENARIO })
  self.steps = steps and self:reproduces(steps, self.options) or self.steps
end

---Replays the original, and notes what a candidate must keep of its failure.
---@param failure vkchurn.Failure the run's
---@return boolean reproduced
function Search:start(failure)
  local steps, _, fault
  if failure.died then
    steps, fault = self:run_to_crash(self, failure.died), { code = failure.code, died = failure.died }
  else
    steps, _, fault = self:run_to_fault(self, { code = failure.code })
  end
  if not (steps and fault) then return false end
  self.steps, self.original = steps, { step = steps[#steps], fault = fault }
  if sameness.kind(fault).of_memory then
    if fault.code == "expectation" and fault.cause:find "^peak_" then self:end_at_peak() end
    self.memory = MemoryCause.find(self.steps, self.original, self:before_failure(self.steps, self.options))
  end
  self.trials:adapt_timeout()
  return true
end

---Tests a candidate, without taking it.
---@param steps vkchurn.Step[]
---@param options table
---@return vkchurn.Step[]? steps that fail as the original did: these, or fewer
function Search:reproduces(steps, options)
  local candidate, died = { steps = steps, options = options }, self.original.fault.died
  local kept, exact
  if died then
    kept, exact = self:run_to_crash(candidate, died)
  else
    kept, exact = self:run_to_fault(candidate, self.original)
  end
  if not kept then return nil end
  if not exact then return self:reproduces(kept, options) end
  if self.memory and not self.memory:is_kept_by(self:before_failure(kept, options)) then return nil end
  return kept
end

---Makes a candidate that reproduces the failure the best so far.
---@param steps vkchurn.Step[]
---@param options table
function Search:take(steps, options)
  self.steps, self.options, self.improvements = steps, options, self.improvements + 1
end

---Takes a candidate if it reproduces the failure. The caller sees to it that the candidate is simpler.
---@param steps vkchurn.Step[]
---@param options table?
---@return boolean taken
function Search:try(steps, options)
  self.trials:start_timing()
  local kept = self:reproduces(steps, options or self.options)
  if not kept then return false end
  self:take(kept, options or self.options)
  self.trials:adapt_timeout()
  return true
end

---Tries the steps with one of them replaced.
---@param index integer
---@param step vkchurn.Step
---@return boolean taken
function Search:try_step(index, step)
  return self:try(program.with(self.steps, index, step))
end

return Search
