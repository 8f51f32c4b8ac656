-- What a worker can find out by replaying a candidate. shrink/trials.lua asks, and gets each answer as plain data.
local core = require "vkchurn.core"
local device = require "vkchurn.device"
local expect = require "vkchurn.device.expect"
local fault = require "vkchurn.base.fault"
local host_memory = require "vkchurn.base.host_memory"
local memory_state = require "vkchurn.shrink.memory_state"
local program = require "vkchurn.recorder.program"
local Replay = require "vkchurn.shrink.replay"
local sameness = require "vkchurn.shrink.sameness"
local wire = require "vkchurn.base.wire"

local MARK = Replay.MARKS

---@type table<string, fun(replay: vkchurn.Replay, steps: vkchurn.Step[], argument: any): any>
local questions = {}

---Performs one step.
---@param replay vkchurn.Replay
---@param step vkchurn.Step
---@return string mark
---@return any fault if the step raised one that the script did not catch
local function attempt(replay, step)
  local ok, raised = pcall(replay.perform, replay, step)
  ---@cast raised any
  if ok then return MARK.ran end
  if raised == Replay.MISSING then
    -- A job's call may have changed the device before one of its handlers missed an object.
    return step.object.type == "job" and replay.values[step.object] and MARK.failed or MARK.impossible
  end
  local code = (fault.is(raised) or type(raised) == "table" and raised.leaks) and raised.code
  if step.caught == true or step.caught == code then return MARK.caught end
  return MARK.failed, code and not step.caught and raised or nil
end

---@class vkchurn.FailureFound
---@field marks string one for each step before the one that failed
---@field turn integer of that step
---@field fault table? if the original was asked for. The objects in its `cure` are refs

---Replays steps until one fails as is wanted.
---@param wanted vkchurn.ReplayFailure|{ code: string } the original's failure, or a code that the last step must raise
---@return vkchurn.FailureFound?
function questions.find_failure(replay, steps, wanted)
  local marks = {}
  for i, step in ipairs(steps) do
    local mark, raised = attempt(replay, step)
    if raised and wanted.fault and sameness.of_failures(wanted, { step = step, fault = raised }) then
      return { marks = table.concat(marks), turn = replay.turn }
    elseif raised and i == #steps and raised.code == wanted.code then
      raised.cure = raised.cure and replay:with_refs(raised.cure)
      return { marks = table.concat(marks), turn = replay.turn, fault = raised }
    end
    marks[i] = mark
  end
end

---Replays all steps, and writes the mark of each to a file at once, so that the marks outlive a crash.
---@param path string
function questions.write_marks(replay, steps, path)
  local file <close> = assert(io.open(path, "ab"))
  file:setvbuf "no"
  core.wait_after_each_submit(replay.dev)
  for _, step in ipairs(steps) do
    assert(file:write((attempt(replay, step))))
  end
end

---Checks the limits after each step.
---@param original vkchurn.ReplayFailure
---@return integer? index of the first step after which one is broken as in the original
function questions.find_crossing(replay, steps, original)
  for i, step in ipairs(steps) do
    pcall(replay.perform, replay, step)
    for _, dev in ipairs(replay.devices) do
      local within, raised = pcall(expect.check_last, dev)
      ---@cast raised any
      if not within and sameness.of_failures(original, { step = step, fault = raised }) then return i end
    end
  end
end

-- The questions of memory_state.lua are about the moment before the last call, so all other calls are replayed first.
for name, look in pairs(memory_state) do
  questions[name] = function(replay, steps, argument)
    local last = steps[#steps]
    for i = 1, #steps - 1 do
      pcall(replay.perform, replay, steps[i])
    end
    if not last.times then return look(replay, last, argument) end
    pcall(replay.perform, replay, program.repeated(last, last.times - 1))
    return look(replay, program.repeated(last, 1), argument)
  end
end

---@type vkchurn.KnownValues?
local known

---@param request vkchurn.ServiceRequest
---@return string? answer nil if the request refers to what a worker that has since died was sent
return function(request)
  if not request.continues then
    known, device.defaults = wire.known(Replay.CONSTANTS), request.defaults
    host_memory.set_limit(request.max_memory)
    -- A replay keeps what it makes until it ends, so the interpreter's generational mode takes a third longer.
    collectgarbage "incremental"
  end
  if not known then return nil end
  local message = wire.decode(request.message, known)
  local opened, replay = pcall(Replay.open, message.options)
  local _ <close> = opened and replay or nil
  local answer = opened and questions[message.question](replay, message, message.argument) or nil
  return wire.encode({ answer = answer }, wire.branch(known))
end
