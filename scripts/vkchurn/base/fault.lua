-- Faults that are raised from Lua, in the same form as the core's.
local core = require "vkchurn.core"
local tables = require "vkchurn.base.tables"

-- Faults and allocations are blamed on the script, never on one of vkchurn's own files.
core.set_own_files(debug.getinfo(1, "S").source:match "^(.*)base/fault%.lua$")

local fault = {}

function core.fault_metatable.__tostring(raised)
  local place = raised.file and ("%s:%s: "):format(raised.file, raised.line) or ""
  return ("%s%s: %s"):format(place, raised.code, raised.message)
end

function core.access_metatable.__tostring(side)
  local place = side.file and (", %s:%s"):format(side.file, side.line) or ""
  return ("%s on %s (frame %s%s)"):format(side.access, side.queue, side.frame, place)
end

local function concatenate(a, b)
  return tostring(a) .. tostring(b)
end
core.fault_metatable.__concat, core.access_metatable.__concat = concatenate, concatenate

---Every code that a scenario can end with.
---@type string[]
fault.codes = tables.append({ table.unpack(core.codes) }, { "expectation", "inconclusive", "crash" })

---Raises a fault that blames the nearest line outside vkchurn's own files.
---@param code string
---@param message string
---@param fields table<string, any>?
function fault.raise(code, message, fields)
  local raised = core.new_fault(code, message)
  for key, value in pairs(fields or {}) do
    raised[key] = value
  end
  error(raised)
end

---Raises invalid_argument.
---@param format string
---@param ... any
---@return any # nothing: it raises
function fault.refuse(format, ...)
  fault.raise("invalid_argument", format:format(...))
end

---@param value any
---@return boolean
function fault.is(value)
  return getmetatable(value) == core.fault_metatable
end

---Calls `action`, and catches a fault with this code. Any other error goes on.
---@param code string
---@param action function
---@param ... any
---@return any result nil after such a fault
---@return vkchurn.Fault? caught
function fault.catch(code, action, ...)
  local ok, result = pcall(action, ...)
  if ok then return result end
  ---@cast result any
  if not (fault.is(result) and result.code == code) then error(result, 0) end
  return nil, result
end

---Raises invalid_argument unless the value is one of the choices.
---@param what string
---@param value any
---@param choices string[]
function fault.check_choice(what, value, choices)
  if tables.find(choices, value) then return end
  local shown = type(value) == "string" and ('"%s"'):format(value) or type(value)
  fault.refuse("%s: %s is not one of %s", what, shown, table.concat(choices, ", "))
end

fault.INHERITED_KEYS = "keys inherited through __index are not read; copy them into a plain table"

---Raises invalid_argument unless the options are a table that inherits no keys.
---@param what string
---@param options any
function fault.check_options(what, options)
  if type(options) ~= "table" then fault.refuse("%s: expected a table, got %s", what, type(options)) end
  local class = debug.getmetatable(options)
  if class and class.__index then fault.raise("invalid_argument", what .. ": " .. fault.INHERITED_KEYS) end
end

---The faults that a failed `expect_fault` has raised.
---@type table<vkchurn.Fault, true>
local from_failed_expect_fault = setmetatable({}, { __mode = "k" })

---Whether a fault says that `expect_fault` did not get what it asked for. That is a failed test, so it never counts
---as the fault that a scenario's `expect` option names.
---@param raised any
---@return boolean
function fault.is_failed_expect_fault(raised)
  return from_failed_expect_fault[raised] == true
end

---Calls `action`, and returns the fault that it raises. It is an error if it raises none, or another.
---@param code string
---@param action fun()
---@return vkchurn.Fault
function fault.expect(code, action)
  fault.check_choice("expect_fault", code, fault.codes)
  if type(action) ~= "function" then
    fault.refuse("expect_fault: expected a function, got %s", type(action))
  end
  local succeeded, raised = pcall(action)
  if succeeded then
    raised = core.new_fault("expectation", ("expected the fault %s, but none was raised"):format(code))
  elseif not fault.is(raised) then
    error(raised, 0)
  elseif raised.code == code then
    return raised
  else
    raised.message = ("%s (the fault %s was expected instead)"):format(raised.message, code)
  end
  from_failed_expect_fault[raised] = true
  error(raised)
end

return fault
