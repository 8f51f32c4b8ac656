-- Carries a program from a worker to the command, as Lua that keeps each ref's identity.
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

local packing = {}

local CLASSES = { [program.Ref] = "ref", [program.Handler] = "handler", [program.Bytes] = "bytes" }

---@param recording vkchurn.Program
---@return string
function packing.pack(recording)
  -- Refs and long strings are defined once each, ahead of the program.
  local lines, shared = {}, {}
  local function special(value)
    if shared[value] then return shared[value] end
    local class = getmetatable(value)
    local text
    if type(value) == "string" then
      text = ("%q"):format(value)
    else
      text = CLASSES[class] .. literal.value(setmetatable(value, nil), special)
      setmetatable(value, class)
      if class ~= program.Ref then return text end
    end
    shared[value] = "s[" .. #lines + 1 .. "]"
    lines[#lines + 1] = shared[value] .. "=" .. text
    return shared[value]
  end

  local body = literal.value(recording, special)
  return "local s = {}\n" .. table.concat(lines, "\n") .. "\nreturn " .. body
end

---@param text string
---@return vkchurn.Program
function packing.unpack(text)
  local fixed = { dev = program.DEVICE, churn = program.MODULE, _G = program.GLOBALS, e = program.EVENT }
  local makers = { churn = require "vkchurn", math = math } ---@type table<string, any>
  for class, name in pairs(CLASSES) do
    makers[name] = function(fields)
      return class == program.Ref and (fixed[fields.fixed] or program.ref(fields))
        or setmetatable(fields, class)
    end
  end
  return assert(load(text, "=recording", "t", makers))()
end

return packing
