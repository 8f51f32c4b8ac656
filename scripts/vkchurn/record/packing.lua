-- Carries a program from a worker to the command, as Lua that keeps each ref's identity.
local program = require "vkchurn.record.program"

local packing = {}

local getmetatable, math_type, next, type = getmetatable, math.type, next, type

local CLASSES = { [program.Ref] = "ref", [program.Handler] = "handler", [program.Bytes] = "bytes" }

---@param recording vkchurn.Program
---@return string
function packing.pack(recording)
  -- Refs and strings are defined once each, ahead of the program.
  local lines, shared = {}, {}
  local function share(value, definition)
    local name = "s[" .. #lines + 1 .. "]"
    shared[value], lines[#lines + 1] = name, name .. "=" .. definition
    return name
  end

  local function source(value)
    local kind = type(value)
    if kind == "string" then return share(value, ("%q"):format(value)) end
    if kind ~= "table" then
      return math_type(value) == "integer" and value >= 0 and value or ("%q"):format(value)
    end
    local parts, count = {}, 0
    for key, field in next, value do
      count = count + 1
      parts[count] = "[" .. (shared[key] or source(key)) .. "]=" .. (shared[field] or source(field))
    end
    local class = getmetatable(value)
    local text = (CLASSES[class] or "") .. "{" .. table.concat(parts, ",") .. "}"
    return class == program.Ref and share(value, text) or text
  end

  local body = source(recording)
  return "local s = {}\n" .. table.concat(lines, "\n") .. "\nreturn " .. body
end

---@param text string
---@return vkchurn.Program
function packing.unpack(text)
  local fixed = { dev = program.DEVICE, churn = program.MODULE, _G = program.GLOBALS, e = program.EVENT }
  local makers = {}
  for class, name in pairs(CLASSES) do
    makers[name] = function(fields)
      return class == program.Ref and (fixed[fields.fixed] or program.ref(fields))
        or setmetatable(fields, class)
    end
  end
  return assert(load(text, "=recording", "t", makers))()
end

return packing
