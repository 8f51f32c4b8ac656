-- Encodes Lua values as bytes, to pass them between Lua states and between processes. Unlike JSON it keeps 64-bit
-- integers, and any bytes in a string. Functions, userdata and tables that are nested too deep arrive as nil.
local wire = {}

-- A scenario may have changed the standard library by the time that its result is encoded.
local next, type, math_type = next, type, math.type
local pack, unpack, byte, concat = string.pack, string.unpack, string.byte, table.concat

local NIL, FALSE, TRUE, INTEGER, FLOAT, STRING, TABLE = 0, 1, 2, 3, 4, 5, 6
local FORMATS = { [INTEGER] = "j", [FLOAT] = "n", [STRING] = "s4" }
local MAX_DEPTH = 16

---@param parts string[]
---@param value any
---@param depth integer
local function put(parts, value, depth)
  local kind = type(value)
  if kind == "string" then
    parts[#parts + 1] = pack("Bs4", STRING, value)
  elseif kind == "number" and math_type(value) == "integer" then
    parts[#parts + 1] = pack("Bj", INTEGER, value)
  elseif kind == "number" then
    parts[#parts + 1] = pack("Bn", FLOAT, value)
  elseif kind == "boolean" then
    parts[#parts + 1] = pack("B", value and TRUE or FALSE)
  elseif kind == "table" and depth < MAX_DEPTH then
    parts[#parts + 1] = pack("B", TABLE)
    for key, field in next, value do
      if type(key) == "string" or type(key) == "number" then
        put(parts, key, depth + 1)
        put(parts, field, depth + 1)
      end
    end
    parts[#parts + 1] = pack("B", NIL)
  else
    parts[#parts + 1] = pack("B", NIL)
  end
end

---@param bytes string
---@param at integer
---@return any value
---@return integer after
local function take(bytes, at)
  local tag = byte(bytes, at)
  if FORMATS[tag] then return unpack(FORMATS[tag], bytes, at + 1) end
  if tag == NIL then return nil, at + 1 end
  if tag ~= TABLE then return tag == TRUE, at + 1 end
  local fields = {}
  local key, after = take(bytes, at + 1)
  while key do
    fields[key], after = take(bytes, after)
    key, after = take(bytes, after)
  end
  return fields, after
end

---@param value any
---@return string
function wire.encode(value)
  local parts = {}
  put(parts, value, 0)
  return concat(parts)
end

---@param bytes string
---@return any
function wire.decode(bytes)
  return (take(bytes, 1))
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
