-- Sits on the seam and keeps each call that a script makes as a step.
local Stream = require "vkchurn.record.stream"
local Values = require "vkchurn.record.values"
local churn = require "vkchurn"
local device = require "vkchurn.device"
local fault = require "vkchurn.fault"
local program = require "vkchurn.record.program"
local seam = require "vkchurn.seam"

local pcall, select, type = pcall, select, type

-- About 2 GiB of source, with its copies on the way to the file.
local MAX_STEPS = 5000000

-- Few enough to be still in the cache when they are written.
local STEPS_IN_BATCH = 64

local DEVICE_OPTIONS = { "block_size", "frames_in_flight", "barriers", "timing", "seed" }

---@class vkchurn.Recorder
---@field package steps vkchurn.Step[]
---@field package into vkchurn.Step[]? where calls go: nil inside a call, whose inner calls are its own business
---@field package values vkchurn.RecordedValues
---@field package handlers vkchurn.Handler[]
---@field package errors table<any, vkchurn.Step> the outermost step that raised each error
---@field package polled table<vkchurn.Ref, table<vkchurn.Ref, integer>> by device with real timing, and by queue
---@field package thrown any the last error that a handler raised by itself
---@field package opened integer the index of the last step that opened a device
---@field package options table
---@field package count integer
---@field package most_held number of steps, before they go to the stream
---@field package stream vkchurn.SourceStream? takes the steps of a long run as they come
local Recorder = {}
Recorder.__index = Recorder

---Makes the step that raised `problem` the last, if there is one: what follows it is only unwinding.
---@package
---@param steps vkchurn.Step[]
---@param problem any
---@return boolean found
function Recorder:end_with(steps, problem)
  local step = problem ~= nil and self.errors[problem]
  if step and step.line and steps == self.steps then
    self.stream:end_with(step)
    return true
  end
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
---@param callback function
---@return function wrapped
---@return vkchurn.Handler
function Recorder:handler(callback)
  local handler = setmetatable({ turns = {} }, program.Handler)
  self.handlers[#self.handlers + 1] = handler
  return function(event, ...)
    local outer, turn = self.into, {}
    table.insert(handler.turns, turn)
    self.into = turn
    self.values:enter_handler(event)
    local ok, problem = pcall(callback, event, ...)
    self.values:leave_handler(event, turn)
    self.into = outer
    if ok then return end
    if not self:end_with(turn, problem) then
      turn[#turn + 1] = program.step(program.GLOBALS, "error", nil, tostring(problem), 0)
      self.thrown = problem
    end
    error(problem, 0)
  end,
    handler
end

---Under real timing a replay's poll might find less done, so a poll that found something new becomes a wait.
---@package
---@param step vkchurn.Step
---@param value integer
---@return boolean idle
function Recorder:idle_poll(step, value)
  local seen = self.polled[step.object.owner]
  if not seen then return false end
  if value <= (seen[step.object] or 0) then return true end
  seen[step.object], step.method, step.n, step[1] = value, "wait", 1, value
  return false
end

---Hands the steps to the stream.
---@package
function Recorder:drain()
  local steps, stream = self.steps, self.stream or Stream.new()
  self.stream, self.most_held = stream, STEPS_IN_BATCH
  for i = 1, #steps do
    stream:add(steps[i])
    steps[i] = nil
  end
end

---@package
---@param into vkchurn.Step[]
---@param object any
---@param step vkchurn.Step with the script's own arguments, or handlers in their place
---@param ok boolean
---@param ... any what the call returned or raised
function Recorder:after(into, object, step, ok, ...)
  local outcome = ...
  local method = program.method(step)
  local idle = ok and (method.observes and not method.gives or method.polls and self:idle_poll(step, outcome))
  if self.count < MAX_STEPS and not idle then
    self.count = self.count + 1
    self.values:keep(into, step, object, ok, outcome)
    if not ok then
      step.caught = outcome ~= self.thrown and fault.is(outcome) and outcome.code or true
      if outcome ~= nil then self.errors[outcome] = step end
    end
    if into == self.steps and #into > self.most_held then self:drain() end
  end
  self.into = into
  if not ok then error(outcome, 0) end
  return ...
end

---@package
---@param method string
---@param call function
---@return function
function Recorder:wrap(method, call)
  return function(object, ...)
    local into = self.into
    local ref = self.values.refs[object]
    if not (into and ref) then return call(object, ...) end
    self.into = nil
    local step = { object = ref, method = method, n = select("#", ...), ... }
    if type(step[step.n]) ~= "function" then
      return self:after(into, object, step, pcall(call, object, ...))
    end

    local arguments = { ... }
    arguments[step.n], step[step.n] = self:handler(step[step.n])
    return self:after(into, object, step, pcall(call, object, table.unpack(arguments, 1, step.n)))
  end
end

---@package
---@param dev vkchurn.Device
---@param options table
---@param ref vkchurn.Ref
---@return table options with the whole profile in them
function Recorder:add_device(dev, options, ref)
  self.values:add_device(dev, ref)
  self.polled[ref] = options.timing == "real" and {} or nil
  local kept = { profile = dev:info().profile }
  for _, key in ipairs(DEVICE_OPTIONS) do
    kept[key] = options[key]
  end
  return self.values:copy(kept, 0)
end

---Starts recording this Lua state.
---@return vkchurn.Recorder
function Recorder.install()
  local steps = {}
  local self =
    setmetatable({ steps = steps, into = steps, values = Values.new(), handlers = {}, count = 0 }, Recorder)
  self.errors, self.polled, self.most_held = setmetatable({}, { __mode = "k" }), {}, math.huge

  seam.add_hook("record", function(call, method, _, name)
    return not method.unrecorded and self:wrap(name, call) or nil
  end)
  device.on_open(function(dev, options)
    if not self.into then return end
    local ref = program.ref { type = "device" }
    table.insert(self.into, program.step(program.MODULE, "open", ref, self:add_device(dev, options, ref)))
    self.opened = #steps
  end)
  local pattern = churn.pattern
  churn.pattern = function(seed, ...)
    return self.values:note_pattern(pattern(seed, ...), seed)
  end
  return self
end

---Makes the device that was opened last the scenario's own.
---@param dev vkchurn.Device
---@param options table the scenario's
---@param most_held number of steps: a longer run keeps only its source
function Recorder:begin(dev, options, most_held)
  self.most_held = most_held
  table.move({}, 1, #self.steps - self.opened + 1, self.opened, self.steps)
  self.options = self:add_device(dev, options, program.DEVICE)
  self.options.expect, self.options.leaks, self.options.timeout =
    options.expect, options.leaks, options.timeout
end

---@param steps vkchurn.Step[]
---@return vkchurn.Step[]
local function without_idle(steps)
  local kept = {}
  for _, step in ipairs(steps) do
    if not (step.result and step.result.idle) then kept[#kept + 1] = step end
  end
  return kept
end

---@param handler vkchurn.Handler
local function fold(handler)
  local turns = handler.turns --[[@as vkchurn.Step[][] ]]
  for _, turn in ipairs(turns) do
    if not program.same(turn, turns[1]) then return end
  end
  handler.always, handler.turns = turns[1] or {}, nil
end

---Stops recording.
---@param raised any the error that ended the scenario
---@return vkchurn.Program? recording nil past a limit
---@return string? problem
function Recorder:finish(raised)
  self.into = nil
  if self.count >= MAX_STEPS then return nil, ("it is above the limit of %d calls"):format(MAX_STEPS) end
  if self.values.problem then return nil, self.values.problem end

  if self.stream then self:drain() end
  local recording =
    { options = self.options, stream = self.stream, raised = self:end_with(self.steps, raised) }
  if raised ~= nil and not recording.raised then
    recording.ending, recording.options.expect =
      "Here the script raised an error of its own, which is no call.", nil
    recording.options.leaks = nil
  end
  recording.steps = without_idle(self.steps)
  for _, handler in ipairs(self.handlers) do
    for i, turn in ipairs(handler.turns) do
      handler.turns[i] = without_idle(turn)
    end
    fold(handler)
  end
  return recording
end

return Recorder
