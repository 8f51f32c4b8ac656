-- Carries a program from a worker process to the command, as Lua source that keeps the identity of each ref.
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

local serialize = {}

-- The source gives a table its metatable by calling the function of this name.
local CONSTRUCTORS = { [program.Ref] = "ref", [program.Handler] = "handler", [program.Bytes] = "bytes" }

---@param recording vkchurn.Program
---@return string
function serialize.encode(recording)
  -- Refs and long strings are defined once each, in the list `s` ahead of the program.
  local definitions, variables = {}, {}
  local function custom(value)
    if variables[value] then return variables[value] end
    local class = getmetatable(value)
    local text
    if type(value) == "string" then
      text = ("%q"):format(value)
    else
      text = CONSTRUCTORS[class] .. literal.value(setmetatable(value, nil), custom)
      setmetatable(value, class)
      if class ~= program.Ref then return text end
    end
    variables[value] = "s[" .. #definitions + 1 .. "]"
    definitions[#definitions + 1] = variables[value] .. "=" .. text
    return variables[value]
  end

  local body = literal.value(recording, custom)
  return "local s = {}\n" .. table.concat(definitions, "\n") .. "\nreturn " .. body
end

---@param text string from `encode`
---@return vkchurn.Program
function serialize.decode(text)
  local environment = { churn = require "vkchurn", math = math } ---@type table<string, any>
  for class, name in pairs(CONSTRUCTORS) do
    environment[name] = function(fields)
      if class ~= program.Ref then return setmetatable(fields, class) end
      return program.predefined[fields.expression] or program.ref(fields)
    end
  end
  return assert(load(text, "=recording", "t", environment))()
end

return serialize
