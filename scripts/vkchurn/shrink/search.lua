-- The shortest failing program so far, and the test that a candidate must pass to take its place.
local MemoryCause = require "vkchurn.shrink.memory_cause"
local Replay = require "vkchurn.shrink.replay"
local expect = require "vkchurn.expect"
local fault = require "vkchurn.fault"
local program = require "vkchurn.record.program"
local signature = require "vkchurn.shrink.signature"

---@class vkchurn.Search: vkchurn.Program
---@field original vkchurn.ReplayFailure
---@field memory vkchurn.MemoryCause? for a fault that comes from the state of memory
---@field trials integer counts replays
---@field improvements integer
---@field should_stop fun(): boolean asked now and then during replays
---@field private stopped boolean
local Search = {}
Search.__index = Search

---What any method raises once `should_stop` has returned true. The best program so far is left whole.
Search.STOPPED = {}

---@param steps vkchurn.Step[] the last one fails
---@param options table
---@param should_stop fun(): boolean
---@return vkchurn.Search
function Search.new(steps, options, should_stop)
  local self = { steps = steps, options = options, trials = 0, improvements = 0, should_stop = should_stop }
  return setmetatable(self, Search)
end

---Calls `action` on a fresh replay, and closes that.
---@private
---@param options table
---@param action fun(replay: vkchurn.Replay): ...
---@return any ... what it returned, or nothing if the options are refused
function Search:with_replay(options, action)
  self.trials = self.trials + 1
  local opened, replay = pcall(Replay.open, options, function()
    self.stopped = self.stopped or self.should_stop()
    if self.stopped then error(Search.STOPPED) end
  end)
  if not opened then return end
  local _ <close> = replay
  local results = table.pack(action(replay))
  -- The action may have caught the error, and taken it for the failure of a step.
  if self.stopped then error(Search.STOPPED) end
  return table.unpack(results, 1, results.n)
end

---Replays steps until one fails in a way that `is_wanted` accepts. Those that cannot run or fail otherwise are
---left out.
---@private
---@param steps vkchurn.Step[]
---@param options table
---@param is_wanted fun(failure: vkchurn.ReplayFailure, replay: vkchurn.Replay): boolean
---@return vkchurn.Step[]? kept nil if there was no such failure
---@return boolean? exact false if a step that was left out may have changed something first
function Search:run_until(steps, options, is_wanted)
  return self:with_replay(options, function(replay)
    local kept, exact = {}, true
    for _, step in ipairs(steps) do
      local ok, raised = pcall(replay.perform, replay, step)
      ---@cast raised any
      local code = (fault.is(raised) or type(raised) == "table" and raised.leaks) and raised.code
      if ok then
        kept[#kept + 1] = step.caught and program.with(step, "caught", nil) or step
      elseif self.stopped then
        return nil
      elseif raised == Replay.MISSING then
        -- A job's call may have got as far as a handler.
        exact = exact and not (step.object.type == "job" and replay.values[step.object])
      elseif step.caught == true or step.caught == code then
        kept[#kept + 1] = step
      elseif code and not step.caught and is_wanted({ step = step, fault = raised }, replay) then
        kept[#kept + 1] = step.times and program.repeated(step, math.min(replay.turn, step.times)) or step
        return kept, exact
      else
        exact = false
      end
    end
  end)
end

---@param steps vkchurn.Step[] which are known to run as they are, up to the last
---@param options table
---@return vkchurn.BeforeFailure
function Search:before_failure(steps, options)
  local last = steps[#steps]
  return function(look)
    return self:with_replay(options, function(replay)
      for i = 1, #steps - 1 do
        pcall(replay.perform, replay, steps[i])
        if self.stopped then return nil end
      end
      if not last.times then return look(replay, last) end
      pcall(replay.perform, replay, program.repeated(last, last.times - 1))
      return look(replay, program.repeated(last, 1))
    end)
  end
end

---A peak may be long past when its limit is checked, and the memory then says nothing of its cause. This finds the
---call that crossed the limit, by checking after each one.
---@private
---@return vkchurn.Step[]? steps up to that call, and then the end of the scenario
function Search:steps_to_peak()
  return self:with_replay(self.options, function(replay)
    for i, step in ipairs(self.steps) do
      pcall(replay.perform, replay, step)
      for _, dev in ipairs(replay.devices) do
        local within, raised = pcall(expect.check_last, dev)
        ---@cast raised any
        if not within and signature.same(self.original, { step = step, fault = raised }) then
          return table.move(self.steps, 1, i, 1, { [i + 1] = Replay.END_OF_SCENARIO })
        end
      end
      if self.stopped then return nil end
    end
  end)
end

---Replays the original, and notes what a candidate must keep of its failure.
---@param code string that the run failed with
---@return boolean reproduced
function Search:start(code)
  local advised
  local steps = self:run_until(self.steps, self.options, function(failure, replay)
    self.original, advised = failure, failure.fault.cure and replay:with_refs(failure.fault.cure)
    return failure.step == self.steps[#self.steps] and failure.fault.code == code
  end)
  if not steps then return false end
  self.steps = steps
  if code == "expectation" and self.original.fault.cause:find "^peak_" then
    local to_peak = self:steps_to_peak()
    self.steps = to_peak and self:reproduces(to_peak, self.options) or steps
  end
  if signature.kind(self.original.fault).of_memory then
    self.memory =
      MemoryCause.find(self.steps, self.original, advised, self:before_failure(self.steps, self.options))
  end
  return true
end

---Tests a candidate, without taking it.
---@param steps vkchurn.Step[]
---@param options table
---@return vkchurn.Step[]? steps that fail as the original did: these, or fewer
function Search:reproduces(steps, options)
  local kept, exact = self:run_until(steps, options, function(failure)
    return signature.same(self.original, failure)
  end)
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
  local kept = self:reproduces(steps, options or self.options)
  if kept then self:take(kept, options or self.options) end
  return kept ~= nil
end

---Tries the steps with one of them replaced.
---@param index integer
---@param step vkchurn.Step
---@return boolean taken
function Search:try_step(index, step)
  return self:try(program.with(self.steps, index, step))
end

return Search
