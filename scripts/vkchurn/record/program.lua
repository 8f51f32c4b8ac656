-- A run as plain data: what the recorder and the capture importer make, the shrinker cuts and the writer prints.
local methods = require "vkchurn.methods"

local program = {}

local getmetatable, next, type = getmetatable, next, type

---@class vkchurn.Program
---@field ending string? a comment on how the run ended
---@field raised boolean? the last step ended the run
---@field given_profile any the profile as the scenario named it, unless that was a file
---@field options table the scenario's
---@field stream vkchurn.SourceStream? the steps before `steps`, already written
---@field steps vkchurn.Step[]

---One call. Its arguments are the list part: plain values, refs, handlers and bytes.
---@class vkchurn.Step
---@field [integer] any
---@field n integer
---@field object vkchurn.Ref
---@field method string? nil when the step only gives `object` a name
---@field result vkchurn.Ref?
---@field caught string|true? the fault's code if the script went on after one, or true for a Lua error
---@field line integer? where a stream wrote it, if it may be written again

---Stands for an object, a fence value or a block id: whatever another run may give another value.
---@class vkchurn.Ref
---@field type string
---@field name string?
---@field owner vkchurn.Ref? with `field`: the ref is that field of its owner
---@field field string?
---@field fixed string? the variable that holds it without any step
---@field serial integer? counts refs as they are made
---@field idle boolean? its step matters only if it is used, and so far it is not
---@field line integer? where a stream wrote the step that makes it
---@field variable vkchurn.Variable? where a stream keeps it
---@field idle_call string? its step's call, which a stream holds back until it is used
local Ref = {}

---What a move handler did: `always`, if it did the same each time, else one list for each of its `turns`.
---@class vkchurn.Handler
---@field always vkchurn.Step[]?
---@field turns vkchurn.Step[][]?
local Handler = {}

---Contents that a call makes again: `churn.pattern(seed, size)`, or else `size` zeros.
---@class vkchurn.Bytes
---@field seed integer?
---@field size integer
local Bytes = {}

program.Ref, program.Handler, program.Bytes = Ref, Handler, Bytes

local serial = 0

---@param fields vkchurn.Ref
---@return vkchurn.Ref
function program.ref(fields)
  serial = serial + 1
  fields.serial = serial
  return setmetatable(fields, Ref)
end

program.DEVICE = program.ref { type = "device", fixed = "dev" }
program.MODULE = program.ref { type = "module", fixed = "churn" }
program.GLOBALS = program.ref { type = "module", fixed = "_G" }
program.EVENT = program.ref { type = "move", fixed = "e" }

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
  local copy = {}
  for k, v in pairs(original) do
    copy[k] = v
  end
  copy[key] = value
  return setmetatable(copy, getmetatable(original))
end

---@param handler vkchurn.Handler
---@return vkchurn.Step[][]
function program.bodies(handler)
  return handler.turns or { handler.always }
end

---@param value table
---@param visit fun(ref: vkchurn.Ref, in_handler: boolean)
---@param in_handler boolean
local function visit_refs(value, visit, in_handler)
  for key, field in next, value do
    if type(field) == "table" and (key ~= "result" or in_handler) then
      local class = getmetatable(field)
      if class == Ref then
        visit(field.owner or field, in_handler)
      else
        visit_refs(field, visit, in_handler or class == Handler)
      end
    end
  end
end

---Visits each ref that a step needs, and each that its handlers need or make.
---@param step vkchurn.Step
---@param visit fun(ref: vkchurn.Ref, in_handler: boolean)
function program.each_ref(step, visit)
  visit_refs(step, visit, false)
end

---Whether two values or steps say the same. Refs are equal only to themselves.
---@return boolean
function program.same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" or getmetatable(a) == Ref then return a == b end
  for key, value in pairs(a) do
    if not program.same(value, b[key]) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return true
end

---@param steps vkchurn.Step[]
---@return integer operations every call but those that turn the frame
---@return integer frames
function program.count(steps)
  local operations, frames = 0, 0
  for _, step in ipairs(steps) do
    local frame = program.method(step).frame
    if frame == "starts" then
      frames = frames + 1
    elseif step.method and not frame then
      operations = operations + 1
    end
  end
  return operations, frames
end

return program
