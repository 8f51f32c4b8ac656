-- Carries a program from a worker to the command, as text that keeps each ref's identity.
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

local packing = {}

local CLASSES = { [program.Handler] = "Handler", [program.Bytes] = "Bytes" }

---@param recording vkchurn.Program
---@return string
function packing.pack(recording)
  local lines, sources = {}, {}
  local function special(value)
    if type(value) == "string" and #value < 64 then return nil end
    local class = getmetatable(value)
    if CLASSES[class] then
      return ("as(%s, %s)"):format(
        CLASSES[class],
        literal.value(setmetatable(program.with(value, 0, nil), nil), special)
      )
    end
    if class ~= program.Ref and type(value) ~= "string" then return nil end
    if not sources[value] then
      local definition = class == program.Ref
          and "ref " .. literal.value(setmetatable(program.with(value, "serial", nil), nil), special)
        or literal.string(value)
      sources[value] = ("shared[%d]"):format(#lines + 1)
      lines[#lines + 1] = sources[value] .. " = " .. definition
    end
    return sources[value]
  end
  local body = literal.value(recording, special)
  return table.concat(lines, "\n") .. "\nreturn " .. body
end

---@param text string
---@return vkchurn.Program
function packing.unpack(text)
  local fixed = { dev = program.DEVICE, churn = program.MODULE, _G = program.GLOBALS, e = program.EVENT }
  local environment =
    { shared = {}, math = math, churn = require "vkchurn", Handler = program.Handler, Bytes = program.Bytes }
  function environment.as(class, fields)
    return setmetatable(fields, class)
  end
  function environment.ref(fields)
    return fixed[fields.fixed] or program.ref(fields)
  end
  return assert(load(text, "=recording", "t", environment))()
end

return packing
