-- Turns a call's arguments and result into what a step can hold: copies of tables, and refs in place of objects.
local core = require "vkchurn.core"
local program = require "vkchurn.recorder.program"

local MAX_CONTENT_MIB = 1024

-- No description is nested this deep, so the limit cuts only tables that contain themselves.
local MAX_DEPTH = 5

-- How many results of `churn.pattern` are remembered, so that a recording can hold the call in place of the bytes.
local RECENT_PATTERNS = 8

-- Lua keeps one copy of a string of up to this length, so only longer ones count as contents.
local SHORT_STRING = 40

---@class vkchurn.RecordedValues
---@field refs table<any, vkchurn.Ref> by the object that each stands for
---@field problem string? why the run cannot be recorded
---@field private queues table<vkchurn.Ref, vkchurn.Ref> the queue of each command list and job
---@field private numbers table<vkchurn.Ref, table<integer, vkchurn.Ref>> a queue's fence values, a device's block ids
---@field private patterns { bytes: string, value: vkchurn.Bytes }[] newest first
---@field private strings table<string, string> one copy of each long string
---@field private content_bytes integer the size of those copies
local Values = {}
Values.__index = Values

---@return vkchurn.RecordedValues
function Values.new()
  local refs, queues = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" })
  return setmetatable(
    { refs = refs, queues = queues, numbers = {}, patterns = {}, strings = {}, content_bytes = 0 },
    Values
  )
end

---@param dev vkchurn.Device
---@param ref vkchurn.Ref
function Values:add_device(dev, ref)
  self.refs[dev], self.numbers[ref] = ref, {}
  for _, field in ipairs { "graphics", "compute", "transfer" } do
    local queue = program.ref { type = "queue", owner = ref, field = field }
    self.refs[dev[field]], self.numbers[queue] = queue, {}
  end
end

---@param bytes string what `churn.pattern` returned
---@param seed number
function Values:add_pattern(bytes, seed)
  local value = setmetatable({ seed = seed, size = #bytes }, program.Bytes)
  table.insert(self.patterns, 1, { bytes = bytes, value = value })
  self.patterns[RECENT_PATTERNS + 1] = nil
end

---@param event any
function Values:enter_handler(event)
  self.refs[event] = program.EVENT
end

---A script may keep the event after its handler has returned, so the handler's first step saves it in a variable.
---@param event any
---@param steps vkchurn.Step[] the handler's
function Values:leave_handler(event, steps)
  local ref = program.ref { type = "move", unused = true }
  self.refs[event] = ref
  table.insert(steps, 1, program.step(program.EVENT, nil, ref))
end

---@private
---@param bytes string
---@return string|vkchurn.Bytes
function Values:copy_long_string(bytes)
  for _, pattern in ipairs(self.patterns) do
    if pattern.bytes == bytes then return pattern.value end
  end
  if not self.strings[bytes] then
    self.content_bytes = self.content_bytes + #bytes
    if self.content_bytes > MAX_CONTENT_MIB << 20 then
      self.problem = ("its contents are above the limit of %d MiB"):format(MAX_CONTENT_MIB)
      return ""
    end
    self.strings[bytes] = bytes
  end
  return self.strings[bytes]
end

---@param value any
---@param depth integer how many tables lie around it
---@return any
function Values:copy(value, depth)
  local kind = type(value)
  if kind == "string" then return #value > SHORT_STRING and self:copy_long_string(value) or value end
  if kind == "number" or kind == "boolean" or kind == "nil" then return value end
  if kind ~= "table" then
    local ref = self.refs[value] or kind == "function" and program.ANY_FUNCTION or program.ANY_USERDATA
    ref.unused = nil
    return ref
  end
  if depth > MAX_DEPTH then return {} end
  if getmetatable(value) == program.Handler then return value end

  local copy = {}
  for key, field in next, value do
    if type(field) ~= "number" then field = self:copy(field, depth + 1) end
    copy[type(key) == "string" and key or self:copy(key, depth + 1)] = field
  end
  return copy
end

---Fence values and block ids change when steps are dropped, so such an argument becomes a ref to the call that gave it.
---@private
---@param step vkchurn.Step
---@param method vkchurn.Method
function Values:replace_numbers(step, method)
  ---@type table, integer|string, vkchurn.Ref?
  local container, key, owner = step, step.n, nil
  if method.takes then
    owner = step.n > 1 and step[1] or step.object
  elseif step.object.type == "device" and type(step[1]) == "table" then
    container, key, owner = step[1], "block", step.object
  end
  local numbers = container[key] ~= nil and self.numbers[owner]
  local ref = numbers and numbers[container[key]]
  if ref then
    container[key], ref.unused = ref, nil
  end
end

---Makes a ref for a fence value or a block id that a step gave.
---@private
---@param step vkchurn.Step
---@param method vkchurn.Method
---@param number integer
function Values:add_number(step, method, number)
  local numbers = self.numbers[self.queues[step.object] or step.object]
  step.result = program.ref { type = method.gives, unused = method.read_only }
  numbers[number] = numbers[number] or number > 0 and step.result or nil
end

---Makes a ref for an object that a step made.
---@private
---@param step vkchurn.Step
---@param object any the one that was called
---@param made any
function Values:add_object(step, object, made)
  local description = type(step[1]) == "table" and step[1] or {}
  local name = type(description.name) == "string" and description.name or nil
  local ref = program.ref { type = core.type(made), name = name }
  step.result, self.refs[made] = ref, ref
  if ref.type == "commands" then self.queues[ref] = step.object end
  if ref.type == "job" then
    self.queues[ref] = self.numbers[description.queue] and description.queue or self.refs[object.compute]
  end
end

---The driver's size and alignment for a resource. With them, another driver lays the resource out the same.
---@param dev vkchurn.Device
---@param description table
---@return table?
local function footprint(dev, description)
  if description.sparse then return nil end
  local ok, size, alignment = pcall(dev.requirements, dev, description)
  return ok and { size = size, alignment = alignment } or nil
end

---A ring's buffer is the one object that no call returns, so a step of its own saves each new one in a variable.
---@private
---@param steps vkchurn.Step[]
---@param ring vkchurn.Ring
function Values:add_ring_buffer(steps, ring)
  local alive, buffer = pcall(function()
    return ring.buffer
  end)
  if not (alive and buffer) or self.refs[buffer] then return end
  local field = program.ref { type = "buffer", owner = self.refs[ring], field = "buffer" }
  self.refs[buffer] = program.ref { type = "buffer", unused = true }
  steps[#steps + 1] = program.step(field, nil, self.refs[buffer])
end

---Replaces a step's arguments with copies, gives it a ref for its result, and appends it.
---@param steps vkchurn.Step[]
---@param step vkchurn.Step with the script's own arguments
---@param method vkchurn.Method
---@param object any the one that was called
---@param result any nil if the call raised an error
function Values:append(steps, step, method, object, result)
  local description = step[1]
  if method.compiles then
    -- A description that gives no SPIR-V is kept as it is, so that a replay is refused alike.
    local resolves, resolved = pcall(require("vkchurn.device.shader").resolve, description)
    if resolves then step[1] = resolved end
  end
  for i = 1, step.n do
    step[i] = self:copy(step[i], 0)
  end
  if method.driver_sized and type(description) == "table" and not description.footprint then
    step[1].footprint = footprint(object, description)
  end
  if step.n > 0 then self:replace_numbers(step, method) end
  if step.object.unused then step.object.unused = nil end
  steps[#steps + 1] = step

  if method.gives and math.type(result) == "integer" then
    self:add_number(step, method, result)
  elseif type(result) == "userdata" and not self.refs[result] then
    self:add_object(step, object, result)
  end
  if step.object.type == "ring" then self:add_ring_buffer(steps, object) end
end

return Values
