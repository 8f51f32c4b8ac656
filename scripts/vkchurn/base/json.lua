-- JSON through lua-cjson, with what it lacks: exact integers, a stable key order and valid UTF-8.
local cjson = require("cjson").new()

cjson.decode_invalid_numbers(false)

local json = { null = cjson.null }

local OBJECT = {}

-- Above this, a double no longer holds every integer.
local EXACT = 2 ^ 53

---Replaces each byte that is not part of valid UTF-8 with U+FFFD.
---@param bytes string
---@return string
function json.text(bytes)
  local parts, from = {}, 1
  while true do
    local _, bad = utf8.len(bytes, from)
    if not bad then return from == 1 and bytes or table.concat(parts) .. bytes:sub(from) end
    parts[#parts + 1] = bytes:sub(from, bad - 1) .. "\u{FFFD}"
    from = bad + 1
  end
end

---Marks a table to be encoded as an object. Without that, an empty table is encoded as a list.
---@param fields table
---@return table
function json.object(fields)
  return setmetatable(fields, OBJECT)
end

---@param value any
---@return string
function json.encode(value)
  local kind = math.type(value) or type(value)
  if kind == "integer" then return ("%d"):format(value) end
  if kind == "float" then
    if value - value ~= 0 then return "null" end
    local integer = math.tointeger(value)
    return integer and ("%d"):format(integer) or cjson.encode(value)
  end
  if kind == "string" then return cjson.encode(json.text(value)) end
  if kind ~= "table" then return cjson.encode(value) end

  local parts = {}
  if getmetatable(value) ~= OBJECT and (value[1] ~= nil or next(value) == nil) then
    for i = 1, #value do
      parts[i] = json.encode(value[i])
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, field in pairs(value) do
    parts[#parts + 1] = json.encode(tostring(key)) .. ":" .. json.encode(field)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

---Decodes every number as a float. For a large document that is faster than `decode`, which walks it a second time.
---@param text string
---@return any value nil if the text is not JSON
---@return string? problem ends with "at character N"
function json.decode_floats(text)
  local ok, value = pcall(cjson.decode, text)
  if ok then return value end
  return nil, value
end

---@param value any
---@return any
local function with_integers(value)
  if type(value) == "number" then return math.abs(value) < EXACT and math.tointeger(value) or value end
  if type(value) == "table" then
    for key, field in pairs(value) do
      value[key] = with_integers(field)
    end
  end
  return value
end

---Whole numbers below 2^53 come back as integers. Larger ones stay floats, as they may have been rounded.
---@param text string
---@return any value nil if the text is not JSON
---@return string? problem
function json.decode(text)
  local value, problem = json.decode_floats(text)
  return with_integers(value), problem
end

return json
