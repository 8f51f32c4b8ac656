-- Hooks every method, and keeps each call that a script makes as a step of a program.
local allocator = require "vkchurn.allocator"
local churn = require "vkchurn"
local device = require "vkchurn.device"
local fault = require "vkchurn.base.fault"
local program = require "vkchurn.recorder.program"
local record = require "vkchurn.record"
local seam = require "vkchurn.device.seam"
local Values = require "vkchurn.recorder.values"

-- This many calls take about 7 GiB of memory on their way to the file.
local MAX_CALLS = 5000000

-- These options choose the machine or select the scenario, so they are not recorded. All others are, including any that
-- is added later.
local UNRECORDED_OPTIONS =
  { device = true, validate = true, tags = true, default_profile = true, default_vma_options = true }

---@class vkchurn.Recorder
---@field package given vkchurn.RecordSettings
---@field package steps vkchurn.Step[]
---@field package destination vkchurn.Step[]? `steps`, a handler's, or nil inside a call, whose own calls are not kept
---@field package values vkchurn.RecordedValues
---@field package handlers vkchurn.Handler[]
---@field package raised_by table<any, vkchurn.Step> the outermost step that raised each error
---@field package polled table<vkchurn.Ref, table<vkchurn.Ref, integer>> the last poll, by real-timing device and queue
---@field package inline_allocators table<function, string> the source that each was recorded as
---@field package last_open integer the index of the last step that opened a device
---@field package last_loading_step integer the index of the last step that came before the scenario
---@field package options table the scenario's
---@field package calls integer
---@field on_progress fun()? is called as each call begins and ends. Set it between calls
---@field package open_calls any[][] while that is set: for each call that has begun, the arguments that append its step
local Recorder = {}
Recorder.__index = Recorder

---A step that raises an error again, for one that no recorded call raised.
---@param raised any
---@param message string
---@return vkchurn.Step
local function raising_step(raised, message)
  if fault.is(raised) then return program.step(program.RECORD, "raise", nil, raised.code, message) end
  return program.step(program.GLOBALS, "error", nil, message, 0)
end

---Makes the step that raised an error the last. The calls after it only closed variables as the stack unwound.
---@package
---@param steps vkchurn.Step[]
---@param raised any
---@return boolean found false if none of the steps raised it
function Recorder:end_with(steps, raised)
  local step = raised ~= nil and self.raised_by[raised]
  for i = step and #steps or 0, 1, -1 do
    if steps[i] == step then
      step.caught = nil
      table.move({}, 1, #steps - i, i + 1, steps)
      return true
    end
  end
  return false
end

---@package
---@param callback function a script's move handler
---@return function wrapped
---@return vkchurn.Handler handler which gets a list of steps each time that `wrapped` runs
function Recorder:wrap_handler(callback)
  local handler = setmetatable({ turns = {} }, program.Handler)
  self.handlers[#self.handlers + 1] = handler
  local function wrapped(event, ...)
    local outer, steps = self.destination, {}
    table.insert(handler.turns, steps)
    self.destination = steps
    self.values:enter_handler(event)
    local ok, raised = pcall(callback, event, ...)
    self.values:leave_handler(event, steps)
    self.destination = outer
    if ok then return end
    if not self:end_with(steps, raised) then
      steps[#steps + 1] = raising_step(raised, fault.is(raised) and raised.message or tostring(raised))
    end
    error(raised, 0)
  end
  return wrapped, handler
end

---Under real timing, a replay's poll might find less done. So a poll that found something new is turned into a
---wait for that value, and one that found nothing new is left out.
---@package
---@param step vkchurn.Step
---@param value integer what the poll returned
---@return boolean needed
function Recorder:convert_poll(step, value)
  local seen = self.polled[step.object.owner]
  if not seen then return true end
  if value <= (seen[step.object] or 0) then return false end
  seen[step.object], step.method, step.n, step[1] = value, "wait", 1, value
  return true
end

---Keeps a call that has ended, and passes its results or its error on.
---@package
---@param steps vkchurn.Step[]
---@param object any
---@param step vkchurn.Step with the script's own arguments, or a handler in place of a function
---@param method vkchurn.Method
---@param ok boolean
---@param ... any what the call returned or raised
function Recorder:after_call(steps, object, step, method, ok, ...)
  local outcome = ...
  local needed = not ok or not method.read_only or method.gives
  if ok and method.polls then
    needed, method = self:convert_poll(step, outcome), program.method(step)
  end
  if needed and self.calls < MAX_CALLS then
    self.calls = self.calls + 1
    self.values:append(steps, step, method, object, ok and outcome or nil)
    if not ok then
      step.caught = fault.is(outcome) and outcome.code or true
      if outcome ~= nil then self.raised_by[outcome] = step end
    end
    program.merge_repeat(steps)
  end
  self.destination = steps
  if self.on_progress then
    table.remove(self.open_calls)
    self.on_progress()
  end
  if not ok then error(outcome, 0) end
  return ...
end

---@package
---@param name string
---@param call function
---@param method vkchurn.Method
---@return function
function Recorder:wrap_method(name, call, method)
  return function(object, ...)
    local steps, ref = self.destination, self.values.refs[object]
    if not (steps and ref) then return call(object, ...) end
    self.destination = nil
    local count, wrapped = select("#", ...), nil
    local step = { object = ref, method = name, n = count, ... }
    if type(step[count]) == "function" then
      wrapped = { ... }
      wrapped[count], step[count] = self:wrap_handler(step[count])
    end
    if self.on_progress then
      table.insert(self.open_calls, { steps, step, method, object })
      self.on_progress()
    end
    if not wrapped then return self:after_call(steps, object, step, method, pcall(call, object, ...)) end
    return self:after_call(steps, object, step, method, pcall(call, object, table.unpack(wrapped, 1, count)))
  end
end

---@package
---@param choice any the option `allocator`
---@return any stored
function Recorder:add_allocator(choice)
  local stored = allocator.storable(choice)
  if type(choice) == "function" and type(stored) == "table" then
    self.inline_allocators[choice] = stored.source
  end
  return stored
end

---@package
---@param dev vkchurn.Device
---@param options table those that it was opened with
---@param ref vkchurn.Ref
---@return table options to record, with the whole profile written out
function Recorder:add_device(dev, options, ref)
  self.values:add_device(dev, ref)
  self.polled[ref] = options.timing == "real" and {} or nil
  local recorded = {}
  for key, value in next, options do
    if key == "allocator" then value = self:add_allocator(value) end
    if type(value) == "function" then
      self.values.problem = ("its option %s is a function; put it in a file, and give the path"):format(key)
    end
    if not UNRECORDED_OPTIONS[key] then recorded[key] = value end
  end
  recorded.profile, recorded.vma_build = dev:info().profile, allocator.storable_build(options)
  recorded.max_memory = options.max_memory or self.given.max_memory
  return self.values:copy(recorded, 0)
end

---Starts recording this Lua state, so that devices which a file opens as it loads are kept too.
---@param given vkchurn.RecordSettings
---@return vkchurn.Recorder
function Recorder.install(given)
  local self = setmetatable({
    given = given,
    steps = {},
    values = Values.new(),
    handlers = {},
    raised_by = setmetatable({}, { __mode = "k" }),
    polled = {},
    inline_allocators = {},
    calls = 0,
    open_calls = {},
  }, Recorder)
  self.destination = self.steps

  seam.add_hook("record", function(call, method, _, name)
    return not method.unrecorded and self:wrap_method(name, call, method) or nil
  end)
  device.on_open(function(dev, options)
    if not self.destination then return end
    local ref = program.ref { type = "device" }
    table.insert(
      self.destination,
      program.step(program.CHURN, "open", ref, self:add_device(dev, options, ref))
    )
    self.last_open = #self.steps
  end)
  -- The replay of an application calls these for what no method can repeat.
  self.values.refs[record] = program.RECORD
  for _, name in ipairs { "tell", "check_limits" } do
    local plain = record[name]
    local recorded = self:wrap_method(name, function(_, ...)
      return plain(...)
    end, {})
    record[name] = function(...)
      return recorded(record, ...)
    end
  end
  local pattern = churn.pattern
  function churn.pattern(seed, ...)
    local bytes = pattern(seed, ...)
    self.values:add_pattern(bytes, seed)
    return bytes
  end
  return self
end

---Marks the device that was opened last as the scenario's own. Its `open` step is dropped, because the runner opens
---that device for a replay.
---@param dev vkchurn.Device
---@param options table the scenario's
function Recorder:start_scenario(dev, options)
  self.last_loading_step = self.last_open - 1
  table.move({}, 1, #self.steps - self.last_open + 1, self.last_open, self.steps)
  self.options = self:add_device(dev, options, program.DEVICE)
  self.options.timeout = options.timeout or self.given.timeout
end

---@param steps vkchurn.Step[]
---@return vkchurn.Step[]
local function without_unused(steps)
  local kept = {}
  for _, step in ipairs(steps) do
    if not (step.result and step.result.unused) then kept[#kept + 1] = step end
  end
  return kept
end

---Drops a handler's unused steps, and keeps one list of them if it did the same each time.
---@param handler vkchurn.Handler
local function finish_handler(handler)
  local turns, all_same = assert(handler.turns), true
  for i, steps in ipairs(turns) do
    turns[i] = without_unused(steps)
    all_same = all_same and program.same(turns[i], turns[1])
  end
  if all_same then
    handler.always, handler.turns = turns[1] or {}, nil
  end
end

---Makes the recording end as the run did.
---@package
---@param outcome vkchurn.Outcome
---@return "call"|"script"|nil ending
function Recorder:add_ending(outcome)
  local raised, failure = outcome.raised, outcome.failure
  -- A failed `expect_fault` never satisfies `expect`, but a replay would raise the same code in a way that does.
  if failure and failure.code == self.options.expect then self.options.expect = nil end
  -- The layer is not installed everywhere, so a recording asks for it only if its ending depends on it.
  if (failure and failure.code or self.options.expect) == "validation" then self.options.validate = true end
  -- What the file's top level made is made inside the scenario in a replay, where it would count as a leak.
  if self.last_loading_step > 0 and not (failure and failure.code == "leak") then self.options.leaks = nil end
  if self:end_with(self.steps, raised) then return "call" end
  if raised == nil and not (failure and failure.code == "error") then return nil end

  local message = fault.is(raised) and raised.message or assert(failure).message
  if failure and failure.line then message = ("%s:%d: %s"):format(failure.file, failure.line, message) end
  table.insert(self.steps, raising_step(raised, message))
  return "script"
end

---The recording so far, for a process that is about to crash. It ends with the call that has begun, if one has.
---@return vkchurn.Program? recording
---@return string? problem
function Recorder:finish_early()
  self.destination, self.on_progress = nil, nil
  for _, call in ipairs(self.open_calls) do
    self.values:append(table.unpack(call, 1, 4))
  end
  return self:finish { status = "failed" }
end

---Stops recording.
---@param outcome vkchurn.Outcome
---@return vkchurn.Program? recording nil if the run cannot be recorded
---@return string? problem
function Recorder:finish(outcome)
  self.destination = nil
  if self.calls >= MAX_CALLS then return nil, ("it is above the limit of %d calls"):format(MAX_CALLS) end
  if self.values.problem then return nil, self.values.problem end
  for open, source in next, self.inline_allocators do
    if require "vkchurn.allocator.inline"(open) ~= source then
      return nil,
        "a variable that its allocator uses changed during the run; use allocator_options for settings"
    end
  end

  local ending = self:add_ending(outcome)
  for _, handler in ipairs(self.handlers) do
    finish_handler(handler)
  end
  return { options = self.options, steps = without_unused(self.steps), ending = ending }
end

return Recorder
