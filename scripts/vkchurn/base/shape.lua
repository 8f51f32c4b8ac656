-- Checks a table that a user wrote against its shape: which keys it may have, and what each may hold.
local fault = require "vkchurn.base.fault"
local tables = require "vkchurn.base.tables"

local shape = {}

---The keys that lead from the outermost table to a value.
---@alias vkchurn.KeyPath any[]

---Raises an error about the value at a path.
---@alias vkchurn.Complaint fun(path: vkchurn.KeyPath, message: string): any

---Calls `refuse` unless the value has the shape.
---@alias vkchurn.Shape fun(value: any, path: vkchurn.KeyPath, refuse: vkchurn.Complaint)

---A value as a message shows it.
---@param value any
---@return string
function shape.shown(value)
  if type(value) == "string" then return ('"%s"'):format(value:sub(1, 60)) end
  return (type(value) == "number" or type(value) == "boolean") and tostring(value) or type(value)
end

---@param expected string
---@param accepts fun(value: any): any
---@return vkchurn.Shape
function shape.rule(expected, accepts)
  return function(value, path, refuse)
    if not accepts(value) then refuse(path, ("expected %s, got %s"):format(expected, shape.shown(value))) end
  end
end

---@param expected string
---@param ... string Lua's names of the types that will do
---@return vkchurn.Shape
function shape.typed(expected, ...)
  local types = { ... }
  return shape.rule(expected, function(value)
    return tables.find(types, type(value))
  end)
end

---@param expected string
---@param least number
---@param most number
---@param may_have_fraction boolean?
---@return vkchurn.Shape
function shape.number(expected, least, most, may_have_fraction)
  return shape.rule(expected, function(value)
    local is_number = type(value) == "number" and (may_have_fraction or math.tointeger(value))
    return is_number and least <= value and value <= most
  end)
end

---@param choices any[]
---@return vkchurn.Shape
function shape.one_of(choices)
  return shape.rule("one of " .. table.concat(choices, ", "), function(value)
    return tables.find(choices, value)
  end)
end

shape.ANY = function() end
shape.TEXT = shape.typed("a string", "string")
shape.BOOLEAN = shape.typed("true or false", "boolean")
shape.TABLE = shape.typed("a table", "table")
shape.COUNT = shape.number("a whole number from 1", 1, math.maxinteger)
shape.SHARE = shape.number("a share from 0 to 1", 0, 1, true)

---A table with any keys.
---@param each vkchurn.Shape of its values
---@return vkchurn.Shape
function shape.map(each)
  return function(value, path, refuse)
    shape.TABLE(value, path, refuse)
    if (debug.getmetatable(value) or {}).__index then refuse(path, fault.INHERITED_KEYS) end
    for key, field in next, value do
      each(field, tables.append({ table.unpack(path) }, { key }), refuse)
    end
  end
end

---A table with any of these keys, and no others.
---@param fields table<string, vkchurn.Shape>
---@param noun string? what a message calls a key
---@return vkchurn.Shape
function shape.fields(fields, noun)
  local function valid()
    return table.concat(tables.sorted_keys(fields), ", ")
  end
  local check_fields = shape.map(function(value, path, refuse)
    local field = fields[path[#path]]
      or refuse(path, ("unknown %s (valid: %s)"):format(noun or "key", valid()))
    field(value, path, refuse)
  end)
  return function(value, path, refuse)
    if type(value) ~= "table" then shape.typed("{ " .. valid() .. " }", "table")(value, path, refuse) end
    check_fields(value, path, refuse)
  end
end

---@param item vkchurn.Shape
---@param most integer?
---@return vkchurn.Shape
function shape.list(item, most)
  return function(value, path, refuse)
    shape.typed("a list", "table")(value, path, refuse)
    local count = 0
    for key in next, value do
      count = count + 1
      if math.type(key) ~= "integer" or value[count] == nil then
        refuse(path, "expected a list from 1 with no gaps, found the key " .. shape.shown(key))
      end
    end
    if count > (most or count) then refuse(path, ("at most %d are allowed"):format(most)) end
    shape.map(item)(value, path, refuse)
  end
end

---Puts a path before a message about its value, as in "heaps[2].size: ...".
---@param path vkchurn.KeyPath
---@param message string
---@return string
function shape.describe(path, message)
  local text = ""
  for i, key in ipairs(path) do
    text = text .. (type(key) == "string" and (i > 1 and "." or "") .. key or "[" .. shape.shown(key) .. "]")
  end
  return path[1] ~= nil and text .. ": " .. message or message
end

---Raises invalid_argument unless the value has the shape.
---@param what string the function that was given it
---@param value any
---@param wanted vkchurn.Shape
function shape.check(what, value, wanted)
  wanted(value, {}, function(path, message)
    fault.raise("invalid_argument", what .. ": " .. shape.describe(path, message))
  end)
end

return shape
