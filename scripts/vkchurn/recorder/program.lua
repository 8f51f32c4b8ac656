-- A run as plain data. The recorder makes one, the shrinker cuts it down, and the writer prints it as Lua.
local methods = require "vkchurn.device.methods"
local tables = require "vkchurn.base.tables"
local wire = require "vkchurn.base.wire"

local program = {}

---@class vkchurn.Program
---@field options table the scenario's
---@field steps vkchurn.Step[]
---@field ending "call"|"script"|nil what raised the error that ended the run: its last call, or the script's own code
---@field given_profile any the profile as the scenario named it, unless that was a file

---One call. Its arguments are the table's list: plain values, refs, handlers and bytes.
---@class vkchurn.Step
---@field [integer] any
---@field n integer how many arguments there are
---@field object vkchurn.Ref
---@field method string? nil when the step calls nothing, and only assigns `object` to `result`
---@field result vkchurn.Ref?
---@field times integer? how often the call is made in a row, if more than once
---@field caught string|true? the fault's code if the script went on after one, or true for a Lua error

---Stands for an object, a fence value or a block id, each of which has another value in another run.
---@class vkchurn.Ref
---@field type string
---@field id integer? counts refs in the order that they are made
---@field name string? from the description that it was made with
---@field owner vkchurn.Ref? with `field`: the ref is that field of its owner, as in `dev.graphics`
---@field field string?
---@field expression string? Lua that gives its value, for a ref that no step makes
---@field inline vkchurn.Step? the call that gives its value, for a ref that is made anew in each place where it is used
---@field unused boolean? no step has used it yet, and the step that makes it can be left out unless one does
---@field is_hole boolean? the shrinker made it only to leave a hole, so it must be freed before the failure
local Ref = {}

---What a move handler did: `always` if it did the same each time that it ran, else one list in `turns` for each time.
---@class vkchurn.Handler
---@field always vkchurn.Step[]?
---@field turns vkchurn.Step[][]?
local Handler = {}

---Contents that a replay can generate: `churn.pattern(seed, size)`, or `size` zeros if there is no seed.
---@class vkchurn.Bytes
---@field seed integer?
---@field size integer
local Bytes = {}

program.Ref, program.Handler, program.Bytes = Ref, Handler, Bytes

local last_id = 0

---@param fields vkchurn.Ref
---@return vkchurn.Ref
function program.ref(fields)
  last_id = last_id + 1
  fields.id = last_id
  return setmetatable(fields, Ref)
end

---A ref that no step makes.
---@param type_name string
---@param expression string
---@return vkchurn.Ref
local function predefine(type_name, expression)
  return program.ref { type = type_name, expression = expression }
end

program.DEVICE = predefine("device", "dev")
program.EVENT = predefine("move", "e")
program.CHURN = predefine("module", "churn")
program.GLOBALS = predefine("module", "_G")
program.RECORD = predefine("module", 'require("vkchurn.record")')

-- These stand in for arguments that no call accepts.
program.ANY_FUNCTION = predefine("foreign", "print")
program.ANY_USERDATA = predefine("foreign", "io.stdout")

---The tables that a program refers to by identity. Each process has its own copies, so base/wire.lua sends them by
---their place in this list.
program.CONSTANTS = {
  Ref,
  Handler,
  Bytes,
  program.DEVICE,
  program.EVENT,
  program.CHURN,
  program.GLOBALS,
  program.RECORD,
  program.ANY_FUNCTION,
  program.ANY_USERDATA,
}

---Carries a program from a worker process to the command, and keeps the identity of each ref.
---@param recording vkchurn.Program
---@return string
function program.encode(recording)
  return wire.encode({ recording, last_id }, wire.known(program.CONSTANTS))
end

---@param bytes string
---@return vkchurn.Program
function program.decode(bytes)
  local recording, its_last_id = table.unpack(wire.decode(bytes, wire.known(program.CONSTANTS)))
  last_id = math.max(last_id, its_last_id)
  return recording
end

---Scripts often number their objects, so "mesh 17" and "mesh 18" count as one name.
---@param name string?
---@return string?
function program.group_name(name)
  return name and (name:gsub("%d+", "N"))
end

---@param object vkchurn.Ref
---@param method string?
---@param result vkchurn.Ref?
---@param ... any
---@return vkchurn.Step
function program.step(object, method, result, ...)
  return { object = object, method = method, result = result, n = select("#", ...), ... }
end

---@param step vkchurn.Step
---@return vkchurn.Method
function program.method(step)
  return methods.describe(step.object.type, step.method)
end

---A shallow copy of a step or a value, with one key changed.
---@generic T: table
---@param original T
---@param key any
---@param value any
---@return T
function program.with(original, key, value)
  local copy = tables.merged(original)
  copy[key] = value
  return setmetatable(copy, getmetatable(original))
end

---A copy of a step that makes its call `times` times in a row.
---@param step vkchurn.Step
---@param times integer
---@return vkchurn.Step
function program.repeated(step, times)
  return program.with(step, "times", times > 1 and times or nil)
end

---@param step vkchurn.Step
---@return boolean plain whether it is a call with no arguments, no result to keep and no error
local function is_bare(step)
  return step.n == 0 and not (step.result or step.caught)
end

---Makes one loop of the last two steps, if they are the same bare call, such as a poll.
---@param steps vkchurn.Step[]
function program.merge_repeat(steps)
  local count = #steps
  local previous, last = steps[count - 1], steps[count]
  if
    previous
    and last.object == previous.object
    and last.method == previous.method
    and is_bare(last)
    and is_bare(previous)
  then
    steps[count] = nil
    steps[count - 1] = program.repeated(previous, (previous.times or 1) + (last.times or 1))
  end
end

---@param value table
---@param visit fun(ref: vkchurn.Ref, in_handler: boolean)
---@param in_handler boolean
local function visit_refs(value, visit, in_handler)
  local class = getmetatable(value)
  if class == Ref and not value.inline then return visit(value.owner or value, in_handler) end
  in_handler = in_handler or class == Handler
  for key, field in next, value do
    if type(field) == "table" and (key ~= "result" or in_handler) then
      visit_refs(field, visit, in_handler)
    end
  end
end

---Visits each ref that a step needs, and each that its handlers need or make.
---@param step vkchurn.Step
---@param visit fun(ref: vkchurn.Ref, in_handler: boolean)
function program.each_ref(step, visit)
  visit_refs(step.object, visit, false)
  for i = 1, step.n do
    if type(step[i]) == "table" then visit_refs(step[i], visit, false) end
  end
end

---Whether two values or steps have the same contents. A ref is equal only to itself.
---@param a any
---@param b any
---@return boolean
function program.same(a, b)
  -- In push constants, 1 and 1.0 have different bits.
  if type(a) == "number" then return a == b and math.type(a) == math.type(b) end
  if type(a) ~= "table" or type(b) ~= "table" or getmetatable(a) == Ref then return a == b end
  for key, value in next, a do
    if not program.same(value, b[key]) then return false end
  end
  for key in next, b do
    if a[key] == nil then return false end
  end
  return true
end

---@param steps vkchurn.Step[]
---@return integer operations every call but those that start and end frames, with a loop counted once
---@return integer frames
function program.count(steps)
  local operations, frames = 0, 0
  for _, step in ipairs(steps) do
    local frame = program.method(step).frame
    if frame == "starts" then
      frames = frames + (step.times or 1)
    elseif step.method and not frame then
      operations = operations + 1
    end
  end
  return operations, frames
end

return program
