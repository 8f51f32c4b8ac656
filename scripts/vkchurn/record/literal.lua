-- Values as Lua source. Whatever a string holds, it stays a string on one line.
local literal = {}

local concat, getmetatable, math_type, next, type = table.concat, getmetatable, math.type, next, type

---A string of at most this many bytes is always written in place.
literal.SHORT = 64

local KEYWORDS = {}
for word in
  ([[and break do else elseif end false for function goto if in local nil not or repeat return then true
  until while]]):gmatch "%a+"
do
  KEYWORDS[word] = true
end

local ESCAPES = {}
for byte = 0, 255 do
  ESCAPES[string.char(byte)] = ("\\x%02x"):format(byte)
end
ESCAPES["\n"], ESCAPES["\t"], ESCAPES['"'], ESCAPES["\\"] = "\\n", "\\t", '\\"', "\\\\"

-- Keys that a reader looks for first. The rest follow by the alphabet.
local RANKS = {}
for rank, key in ipairs { "name", "block", "heap", "offset", "size", "width", "height", "depth", "format" } do
  RANKS[key] = rank
end

local UNITS = { { "GiB", 1 << 30 }, { "MiB", 1 << 20 }, { "KiB", 1 << 10 } }

---@param text string
---@return string
function literal.string(text)
  local unsafe = utf8.len(text) and '[\0-\31\127"\\]' or '[\0-\31\127-\255"\\]'
  return '"' .. text:gsub(unsafe, ESCAPES) .. '"'
end

---@param text any
---@return boolean
function literal.is_name(text)
  return type(text) == "string" and text:find "^[%a_][%w_]*$" ~= nil and not KEYWORDS[text]
end

---@param number number
---@return string
function literal.number(number)
  if math_type(number) == "integer" then
    return number == math.mininteger and "math.mininteger" or number .. ""
  end
  if number ~= number then return "0 / 0" end
  if math.abs(number) == math.huge then return number > 0 and "math.huge" or "-math.huge" end
  return tonumber(tostring(number)) == number and tostring(number) or ("%.17g"):format(number)
end

---A whole number of KiB, MiB or GiB as that, where it is the easier to read.
---@param number number
---@return string
function literal.bytes(number)
  if math_type(number) == "integer" and number > 0 and number & 1023 == 0 then
    for _, unit in ipairs(UNITS) do
      if number % unit[2] == 0 then return ("%d * churn.%s"):format(number // unit[2], unit[1]) end
    end
  end
  return literal.number(number)
end

---A table that works out each entry once. A long recording repeats few keys and words many times.
---@param compute fun(key: any): any
---@return table
local function cache(compute)
  return setmetatable({}, {
    __mode = "kv",
    __index = function(known, key)
      known[key] = compute(key)
      return known[key]
    end,
  })
end

---Whether each key's value counts bytes.
---@type table<any, boolean>
literal.COUNTS_BYTES = cache(function(key)
  return key == "room" or key == "max_bytes" or key == "offset" or tostring(key):sub(-4) == "size"
end)

local ORDER = cache(function(key)
  return tostring(RANKS[key] or ("z" .. tostring(key)))
end)

local LABELS = cache(function(key)
  return literal.is_name(key) and key .. " = "
end)

local WORDS = cache(literal.string)

---The keys that are not part of a table's list, in the order that they are written.
---@param fields table
---@return any[] keys
---@return integer length of the list
function literal.keys(fields)
  local keys, count, length = {}, 0, 0
  while fields[length + 1] ~= nil do
    length = length + 1
  end
  for key in next, fields do
    if length == 0 or math_type(key) ~= "integer" or key < 1 or key > length then
      -- There are only a few, so each is sorted in as it comes.
      local at, order = count, ORDER[key]
      while at > 0 and ORDER[keys[at]] > order do
        keys[at + 1], at = keys[at], at - 1
      end
      keys[at + 1], count = key, count + 1
    end
  end
  return keys, length
end

---@param value any
---@param special (fun(value: any): string?)? gives the source of long strings and of tables with a class
---@param key any the value's key
---@return string
function literal.value(value, special, key)
  local kind = type(value)
  if kind == "number" then
    return key and literal.COUNTS_BYTES[key] and literal.bytes(value) or literal.number(value)
  elseif kind == "string" then
    return #value <= literal.SHORT and WORDS[value] or special and special(value) or literal.string(value)
  elseif kind ~= "table" then
    return tostring(value)
  end
  local source = special and getmetatable(value) and special(value)
  if source then return source end

  local parts, length = literal.keys(value)
  for i = #parts, 1, -1 do
    local name = parts[i]
    local label = LABELS[name] or ("[%s] = "):format(literal.value(name, special))
    parts[length + i] = label .. literal.value(value[name], special, name)
  end
  for i = 1, length do
    parts[i] = literal.value(value[i], special)
  end
  return parts[1] and "{ " .. concat(parts, ", ") .. " }" or "{}"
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
