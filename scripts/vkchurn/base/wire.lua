-- Encodes Lua values as bytes, to pass them between Lua states and between processes. Unlike JSON it keeps 64-bit
-- integers, and any bytes in a string. Functions, userdata and tables that are nested too deep arrive as nil.
local isolate = require "vkchurn.isolate"

local wire = {}

local pack, unpack, concat = string.pack, string.unpack, table.concat

---The tables and strings that both ends of a connection have. Each is sent once, and from then on as a number, so it
---keeps its identity and must not be changed. A message's outermost table is the exception, and is never kept. With
---known values, tables may be keys, may contain themselves, and keep a metatable that is known too.
---
---It maps each value to its number and each number to its value. The count is at 0.
---@alias vkchurn.KnownValues table

---@param constants table[] the other end must list its own copies of these, in the same order
---@return vkchurn.KnownValues
function wire.known(constants)
  ---@type table<any, any>
  local known = { [0] = #constants }
  for number, constant in ipairs(constants) do
    known[number], known[constant] = constant, number
  end
  return known
end

---For a message that may refer to known values, but whose own are forgotten after it.
---@param known vkchurn.KnownValues
---@return vkchurn.KnownValues
function wire.branch(known)
  return setmetatable({ [0] = known[0] }, { __index = known })
end

---@type fun(value: any, known: vkchurn.KnownValues?): string
wire.encode = isolate.encode

---@type fun(bytes: string, known: vkchurn.KnownValues?): any
wire.decode = isolate.decode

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
