-- Encodes Lua values as bytes, to pass them between Lua states and between processes. Unlike JSON it keeps 64-bit
-- integers, and any bytes in a string. Functions, userdata and tables that are nested too deep arrive as nil.
local wire = {}

-- A scenario may have changed the standard library by the time that its result is encoded.
local next, type, math_type, rawget = next, type, math.type, rawget
local pack, unpack, byte, concat = string.pack, string.unpack, string.byte, table.concat

local NIL, FALSE, TRUE, INTEGER, FLOAT, STRING, TABLE, KNOWN = 0, 1, 2, 3, 4, 5, 6, 7
local FORMATS = { [INTEGER] = "j", [FLOAT] = "n", [STRING] = "s4" }
local MAX_DEPTH = 16

-- Lua keeps one copy of a string of up to this length anyway.
local SHORT_STRING = 40

---The tables and long strings that both ends of a connection have. Each is sent once, and from then on as a number, so
---it keeps its identity and must not be changed. A message's outermost table is the exception, and is never kept. With
---known values, tables may be keys, may be nested to any depth, and keep a metatable that is known too.
---@class vkchurn.KnownValues
---@field package count integer
---@field package by_number any[]
---@field package encoded table<any, string>

---@param known vkchurn.KnownValues
---@param value table|string
local function learn(known, value)
  known.count = known.count + 1
  known.by_number[known.count], known.encoded[value] = value, pack("BI4", KNOWN, known.count)
end

---@param constants table[] the other end must list its own copies of these, in the same order
---@return vkchurn.KnownValues
function wire.known(constants)
  local known = { count = 0, by_number = {}, encoded = {} }
  for i = 1, #constants do
    learn(known, constants[i])
  end
  return known
end

---For a message that may refer to known values, but whose own are forgotten after it.
---@param known vkchurn.KnownValues
---@return vkchurn.KnownValues
function wire.branch(known)
  local by_number, encoded = { __index = known.by_number }, { __index = known.encoded }
  return { count = known.count, by_number = setmetatable({}, by_number), encoded = setmetatable({}, encoded) }
end

local KEY_TYPES = { string = true, number = true, boolean = true }

---A table is its metatable, the length of its list, the items, and then the other keys and values up to a nil key.
---@param parts string[]
---@param value any
---@param depth integer
---@param known vkchurn.KnownValues?
local function put(parts, value, depth, known)
  local kind, encoded = type(value), known and known.encoded[value]
  if encoded then
    parts[#parts + 1] = encoded
  elseif kind == "string" then
    parts[#parts + 1] = pack("Bs4", STRING, value)
    if known and #value > SHORT_STRING then learn(known, value) end
  elseif kind == "number" and math_type(value) == "integer" then
    parts[#parts + 1] = pack("Bj", INTEGER, value)
  elseif kind == "number" then
    parts[#parts + 1] = pack("Bn", FLOAT, value)
  elseif kind == "boolean" then
    parts[#parts + 1] = pack("B", value and TRUE or FALSE)
  elseif kind == "table" and (known or depth < MAX_DEPTH) then
    if known and depth > 0 then learn(known, value) end
    local length, metatable = 0, known and known.encoded[getmetatable(value)] or pack("B", NIL)
    while rawget(value, length + 1) ~= nil do
      length = length + 1
    end
    parts[#parts + 1] = pack("B", TABLE) .. metatable .. pack("I4", length)
    for i = 1, length do
      put(parts, value[i], depth + 1, known)
    end
    for key, field in next, value do
      local is_item = math_type(key) == "integer" and key >= 1 and key <= length
      if not is_item and (KEY_TYPES[type(key)] or known and type(key) == "table") then
        put(parts, key, depth + 1, known)
        put(parts, field, depth + 1, known)
      end
    end
    parts[#parts + 1] = pack("B", NIL)
  else
    parts[#parts + 1] = pack("B", NIL)
  end
end

---@param bytes string
---@param at integer
---@param known vkchurn.KnownValues?
---@return any value
---@return integer after
local function take(bytes, at, known)
  local tag = byte(bytes, at)
  if known and tag == KNOWN then
    local number, after = unpack("I4", bytes, at + 1)
    return known.by_number[number], after
  elseif FORMATS[tag] then
    local value, after = unpack(FORMATS[tag], bytes, at + 1)
    if known and tag == STRING and #value > SHORT_STRING then learn(known, value) end
    return value, after
  end
  if tag == NIL then return nil, at + 1 end
  if tag ~= TABLE then return tag == TRUE, at + 1 end

  local metatable, length, key
  local fields = {}
  if known and at > 1 then learn(known, fields) end
  metatable, at = take(bytes, at + 1, known)
  length, at = unpack("I4", bytes, at)
  for i = 1, length do
    fields[i], at = take(bytes, at, known)
  end
  key, at = take(bytes, at, known)
  while key ~= nil do
    fields[key], at = take(bytes, at, known)
    key, at = take(bytes, at, known)
  end
  return setmetatable(fields, metatable), at
end

---@param value any
---@param known vkchurn.KnownValues?
---@return string
function wire.encode(value, known)
  local parts = {}
  put(parts, value, 0, known)
  return concat(parts)
end

---@param bytes string
---@param known vkchurn.KnownValues?
---@return any
function wire.decode(bytes, known)
  return (take(bytes, 1, known))
end

---Puts a message's length before it, for a stream.
---@param bytes string
---@return string
function wire.with_length(bytes)
  return pack("s4", bytes)
end

---Returns a function that takes a stream in pieces of any size, and hands each whole message to `deliver`.
---@param deliver fun(bytes: string)
---@return fun(piece: string)
function wire.reader(deliver)
  local pieces, held, wanted, in_body = {}, 0, 4, false
  return function(piece)
    pieces[#pieces + 1], held = piece, held + #piece
    while held >= wanted do
      local stream = concat(pieces)
      local part = stream:sub(1, wanted)
      pieces, held = { stream:sub(wanted + 1) }, held - wanted
      wanted, in_body = in_body and 4 or unpack("I4", part), not in_body
      if not in_body then deliver(part) end
    end
  end
end

return wire
