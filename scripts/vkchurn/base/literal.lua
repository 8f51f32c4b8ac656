-- Writes values as Lua source. Whatever a string holds, it stays a string on one line.
local literal = {}

local LINE_WIDTH = 100

-- A string of at most this many bytes is always written in place.
local SHORT_STRING = 64

local KEYWORDS = {}
for word in
  ([[and break do else elseif end false for function goto if in local nil not or repeat return then true
  until while]]):gmatch "%a+"
do
  KEYWORDS[word] = true
end

-- The keys that a reader looks for come first, in this order. Other strings follow by the alphabet, then the rest.
local KEY_RANKS =
  { name = 1, block = 2, heap = 3, offset = 4, size = 5, width = 6, height = 7, depth = 8, format = 9 }
local OTHER_STRING_RANK, NOT_A_STRING_RANK = 10, 11

local BYTE_KEYS = { offset = true, room = true, max_bytes = true }

local UNITS = { " * churn.KiB", " * churn.MiB", " * churn.GiB" }

local ESCAPES = { ["\n"] = "\\n", ["\t"] = "\\t", ['"'] = '\\"', ["\\"] = "\\\\" }
for byte = 0, 255 do
  ESCAPES[string.char(byte)] = ESCAPES[string.char(byte)] or ("\\x%02x"):format(byte)
end

---Bytes above 127 stay as they are only in valid UTF-8.
---@param text string
---@return string
function literal.string(text)
  return '"' .. text:gsub(utf8.len(text) and '[\0-\31"\\\127]' or '[\0-\31"\\\127-\255]', ESCAPES) .. '"'
end

---Whether a value can be written as a Lua name.
---@param text any
---@return boolean
function literal.is_name(text)
  return type(text) == "string" and not KEYWORDS[text] and text:find "^[A-Za-z_][A-Za-z0-9_]*$" ~= nil
end

---Whether a key's value counts bytes, and so is written in KiB, MiB or GiB where it is a whole number of them.
---@param key any
---@return boolean
function literal.counts_bytes(key)
  return type(key) == "string" and (BYTE_KEYS[key] or key:sub(-4) == "size")
end

---@param a any
---@param b any
---@return boolean
local function key_precedes(a, b)
  local rank = KEY_RANKS[a] or type(a) == "string" and OTHER_STRING_RANK or NOT_A_STRING_RANK
  local other_rank = KEY_RANKS[b] or type(b) == "string" and OTHER_STRING_RANK or NOT_A_STRING_RANK
  if rank ~= other_rank then return rank < other_rank end
  if rank == NOT_A_STRING_RANK then return (tonumber(a) or 0) < (tonumber(b) or 0) end
  return a < b
end

---@param fields table
---@return any[] keys those outside the table's list, in the order that they are written
---@return integer length of the list
function literal.keys(fields)
  local keys, length = {}, 0
  while rawget(fields, length + 1) ~= nil do
    length = length + 1
  end
  for key in next, fields do
    if math.type(key) ~= "integer" or key < 1 or key > length then keys[#keys + 1] = key end
  end
  table.sort(keys, key_precedes)
  return keys, length
end

---@param number integer
---@param key any
---@return string
local function integer_source(number, key)
  if number == math.mininteger then return "math.mininteger" end
  if number <= 0 or number % 1024 ~= 0 then return tostring(number) end
  -- `min` and `max` may limit bytes or a count. A multiple of a MiB is taken for bytes, as a count hardly ever is one.
  local limits_bytes = (key == "min" or key == "max") and number % (1 << 20) == 0
  if not (limits_bytes or literal.counts_bytes(key)) then return tostring(number) end
  local unit = 0
  while number % 1024 == 0 and unit < #UNITS do
    number, unit = number // 1024, unit + 1
  end
  return number .. UNITS[unit]
end

---@param number number
---@return string
local function float_source(number)
  if number ~= number then return "0 / 0" end
  if math.abs(number) == math.huge then return number > 0 and "math.huge" or "-math.huge" end
  if tonumber(tostring(number)) == number then return tostring(number) end
  return (("%.17g"):format(number):gsub("^%-?%d+$", "%0.0"))
end

---Gives the source of a long string or of a table with a metatable, or nil to have it written as usual.
---@alias vkchurn.CustomSource fun(value: string|table): string?

---@param key any
---@param custom vkchurn.CustomSource?
---@return string
local function key_source(key, custom)
  return literal.is_name(key) and key or "[" .. literal.value(key, custom) .. "]"
end

---The keys of a table that has only names for keys, in the order that they are written.
---@class vkchurn.KeySet
---@field keys string[]?
---@field with table<string, vkchurn.KeySet> the sets that have one key more

---A recording repeats a few sets of keys a million times, so each is checked and sorted once.
---@type vkchurn.KeySet
local NO_KEYS = { with = {} }

---@param fields table
---@return string[]? keys nil unless all are names
local function names_in_order(fields)
  local set = NO_KEYS
  for key in next, fields do
    local larger = set.with[key]
    if not larger then
      if not literal.is_name(key) then return nil end
      larger = { with = {} }
      set.with[key] = larger
    end
    set = larger
  end
  set.keys = set.keys or literal.keys(fields)
  return set.keys
end

---@param fields table
---@param custom vkchurn.CustomSource?
---@return string
local function table_source(fields, custom)
  local parts, names = {}, rawget(fields, 1) == nil and names_in_order(fields)
  local keys, length = names, 0
  if not keys then
    keys, length = literal.keys(fields)
  end
  for i = 1, length do
    parts[i] = literal.value(fields[i], custom)
  end
  for i = 1, #keys do
    local key = keys[i]
    parts[length + i] = (names and key or key_source(key, custom))
      .. " = "
      .. literal.value(fields[key], custom, key)
  end
  return parts[1] and "{ " .. table.concat(parts, ", ") .. " }" or "{}"
end

---A value on one line.
---@param value any
---@param custom vkchurn.CustomSource?
---@param key any the key that the value stands under, which decides whether it is written in units
---@return string
function literal.value(value, custom, key)
  local kind = type(value)
  if kind == "number" then
    return math.type(value) == "integer" and integer_source(value, key) or float_source(value)
  end
  if kind == "table" then
    return custom and getmetatable(value) and custom(value) or table_source(value, custom)
  end
  if kind == "string" then
    return custom and #value > SHORT_STRING and custom(value) or literal.string(value)
  end
  return tostring(value)
end

---Like `value`, but breaks tables that would make a long line.
---@param value any
---@param indent string
---@param key any
---@return string
function literal.block(value, indent, key)
  local line = literal.value(value, nil, key)
  if type(value) ~= "table" or #indent + #line <= LINE_WIDTH then return line end
  local inner, lines, keys, length = indent .. "  ", { "{" }, literal.keys(value)
  for i = 1, length do
    lines[#lines + 1] = inner .. literal.block(value[i], inner) .. ","
  end
  for _, name in ipairs(keys) do
    lines[#lines + 1] = ("%s%s = %s,"):format(
      inner,
      key_source(name),
      literal.block(value[name], inner, name)
    )
  end
  return table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

return literal
