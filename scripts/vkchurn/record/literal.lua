-- Values as Lua source. Whatever a string holds, it stays a string on one line.
local native = require "vkchurn.literal"

local literal = {}

---@param text string
---@return string
function literal.string(text)
  return native.quote(text, utf8.len(text))
end

---@type fun(text: any): boolean
literal.is_name = native.is_name

---Whether a key's value counts bytes, and so is written in KiB, MiB or GiB where it is a whole number of them.
---@type fun(key: any): boolean
literal.counts_bytes = native.counts_bytes

---The keys that are not part of a table's list, in the order that they are written, and the list's length.
---@type fun(fields: table): any[], integer
literal.keys = native.keys

---What the native module leaves: other strings, floats, negative numbers, booleans and nil.
---@param value any
---@return string
local function rare(value)
  if type(value) == "string" then return literal.string(value) end
  if math.type(value) ~= "float" then
    return value == math.mininteger and "math.mininteger" or tostring(value)
  end
  if value ~= value then return "0 / 0" end
  if math.abs(value) == math.huge then return value > 0 and "math.huge" or "-math.huge" end
  if tonumber(tostring(value)) == value then return tostring(value) end
  return (("%.17g"):format(value):gsub("^%-?%d+$", "%0.0"))
end

---@param value any
---@param special (fun(value: any): string?)? gives the source of long strings and of tables with a class
---@param key any the value's key
---@return string
function literal.value(value, special, key)
  return native.value(value, key, special, rare)
end

local WIDTH = 100

---Like `value`, but breaks tables that would make a long line.
---@param value any
---@param indent string
---@param key any
---@return string
function literal.block(value, indent, key)
  local line = literal.value(value, nil, key)
  if type(value) ~= "table" or #indent + #line <= WIDTH then return line end
  local inner, lines, keys, length = indent .. "  ", { "{" }, literal.keys(value)
  for i = 1, length do
    lines[#lines + 1] = inner .. literal.block(value[i], inner) .. ","
  end
  for _, name in ipairs(keys) do
    lines[#lines + 1] = ("%s%s = %s,"):format(inner, name, literal.block(value[name], inner, name))
  end
  return table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

return literal
