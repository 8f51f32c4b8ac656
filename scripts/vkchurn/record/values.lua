-- Turns a call's arguments and results into what a step can hold: copies, and refs in place of objects.
local core = require "vkchurn.core"
local program = require "vkchurn.record.program"

local getmetatable, math_type, next, rawlen, type = getmetatable, math.type, next, rawlen, type

local MAX_CONTENT_MIB = 1024

-- Deeper than any description, so this cuts only tables that hold themselves.
local MAX_DEPTH = 5

local RECENT_PATTERNS = 8
local SHORT_STRING = 40

-- Stand-ins for arguments that no call accepts.
local FUNCTION = program.ref { type = "foreign", fixed = "print" }
local FOREIGN = program.ref { type = "foreign", fixed = "io.stdout" }

---@class vkchurn.RecordedValues
---@field refs table<any, vkchurn.Ref>
---@field problem string?
---@field private queues table<vkchurn.Ref, vkchurn.Ref> the queue of each list and job
---@field private numbers table<vkchurn.Ref, table<integer, vkchurn.Ref>> a queue's fences, a device's blocks
---@field private patterns { bytes: string, value: vkchurn.Bytes }[]
---@field private strings table<string, string>
---@field private content integer
local Values = {}
Values.__index = Values

---@return vkchurn.RecordedValues
function Values.new()
  local refs, queues = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "k" })
  return setmetatable(
    { refs = refs, queues = queues, numbers = {}, patterns = {}, strings = {}, content = 0 },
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

---@param bytes string
---@param seed number
---@return string bytes
function Values:note_pattern(bytes, seed)
  table.insert(
    self.patterns,
    1,
    { bytes = bytes, value = setmetatable({ seed = seed, size = #bytes }, program.Bytes) }
  )
  self.patterns[RECENT_PATTERNS + 1] = nil
  return bytes
end

---@param event any
function Values:enter_handler(event)
  self.refs[event] = program.EVENT
end

---A script may keep the event past its handler, so it gets a name of its own.
---@param event any
---@param turn vkchurn.Step[]
function Values:leave_handler(event, turn)
  local ref = program.ref { type = "move", idle = true }
  self.refs[event] = ref
  table.insert(turn, 1, program.step(program.EVENT, nil, ref))
end

---@private
---@param bytes string
---@return string|vkchurn.Bytes
function Values:contents(bytes)
  for _, pattern in ipairs(self.patterns) do
    if pattern.bytes == bytes then return pattern.value end
  end
  if not self.strings[bytes] then
    self.content = self.content + #bytes
    if self.content > MAX_CONTENT_MIB << 20 then
      self.problem = ("its contents are above the limit of %d MiB"):format(MAX_CONTENT_MIB)
      return ""
    end
    self.strings[bytes] = bytes
  end
  return self.strings[bytes]
end

---@param value any
---@param depth integer
---@return any
function Values:copy(value, depth)
  local kind = type(value)
  if kind == "string" then return #value > SHORT_STRING and self:contents(value) or value end
  if kind == "number" or kind == "boolean" or kind == "nil" then return value end
  if kind ~= "table" then
    local ref = self.refs[value] or kind == "function" and FUNCTION or FOREIGN
    ref.idle = nil
    return ref
  end
  if depth > MAX_DEPTH then return {} end

  if getmetatable(value) == program.Handler then return value end
  -- The nils reserve room: growing a table costs more than all the rest.
  local copy = rawlen(value) > 0 and { nil } or { size = nil, usage = nil, footprint = nil }
  for key, field in next, value do
    if type(key) ~= "string" then key = self:copy(key, depth + 1) end
    copy[key] = type(field) == "number" and field or self:copy(field, depth + 1)
  end
  return copy
end

---Fence values and block ids change when steps are cut, so an argument refers to the call that gave it.
---@private
---@param step vkchurn.Step
function Values:refer_to_numbers(step)
  ---@type table, integer|string, vkchurn.Ref?
  local holder, key, owner = step, step.n, nil
  if program.method(step).takes then
    owner = step.n > 1 and step[1] or step.object
  elseif step.object.type == "device" and type(step[1]) == "table" then
    holder, key, owner = step[1], "block", step.object
  end
  local numbers = holder[key] ~= nil and self.numbers[owner]
  local ref = numbers and numbers[holder[key]]
  if ref then
    holder[key], ref.idle = ref, nil
  end
end

---@private
---@param step vkchurn.Step
---@param number integer
function Values:name_number(step, number)
  local method, owner = program.method(step), self.queues[step.object] or step.object
  if not method.gives then return end
  step.result = program.ref { type = method.gives, idle = method.observes }
  self.numbers[owner][number] = self.numbers[owner][number] or number > 0 and step.result or nil
end

---@private
---@param step vkchurn.Step
---@param object any
---@param made any
function Values:name_object(step, object, made)
  local description = type(step[1]) == "table" and step[1] or {}
  local name = type(description.name) == "string" and description.name or nil
  local ref = program.ref { type = core.type(made), name = name, serial = 0 }
  step.result, self.refs[made] = ref, ref
  if ref.type == "commands" then self.queues[ref] = step.object end
  if ref.type == "job" then
    self.queues[ref] = self.numbers[description.queue] and description.queue or self.refs[object.compute]
  end
end

---Keeps the driver's size and alignment, so that another driver lays the resource out the same.
---@param dev vkchurn.Device
---@param description table
---@return table?
local function footprint(dev, description)
  local ok, size, alignment = pcall(dev.requirements, dev, description)
  return ok and { size = size, alignment = alignment } or nil
end

---@param ring vkchurn.Ring
---@return vkchurn.Buffer?
local function buffer_of(ring)
  return ring.buffer
end

---Replaces the step's arguments, names its result and appends it.
---@param steps vkchurn.Step[]
---@param step vkchurn.Step
---@param object any
---@param ok boolean
---@param result any
function Values:keep(steps, step, object, ok, result)
  local method, description = program.method(step), step[1]
  for i = 1, step.n do
    step[i] = self:copy(step[i], 0)
  end
  if method.driver_sized and type(description) == "table" and not description.footprint then
    step[1].footprint = footprint(object, description)
  end
  if step.n > 0 then self:refer_to_numbers(step) end
  if step.object.idle then step.object.idle = nil end
  steps[#steps + 1] = step

  local kind = ok and type(result)
  if kind == "number" and math_type(result) == "integer" then
    self:name_number(step, result)
  elseif kind == "userdata" and not self.refs[result] then
    self:name_object(step, object, result)
  end

  -- A ring's buffer is the one object that no call returns.
  if step.object.type ~= "ring" then return end
  local alive, buffer = pcall(buffer_of, object)
  if alive and buffer and not self.refs[buffer] then
    local ref = program.ref { type = "buffer", idle = true }
    self.refs[buffer] = ref
    steps[#steps + 1] =
      program.step(program.ref { type = "buffer", owner = step.object, field = "buffer" }, nil, ref)
  end
end

return Values
