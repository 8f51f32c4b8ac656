-- Makes functions that are written in Lua refuse extra arguments, as those in C do (bindings/signature.h).
local core = require "vkchurn.core"

local signature = {}

---@param name string as the message shows it, such as "device:frames"
---@param call function
---@return function
local function checked(name, call)
  local count, parameters = debug.getinfo(call, "u").nparams, {}
  for index = name:find ":" and 2 or 1, count do
    parameters[#parameters + 1] = debug.getlocal(call, index)
  end
  local shown = ("%s(%s)"):format(name, table.concat(parameters, ", "))
  return function(...)
    core.refuse_extra(shown, select(count + 1, ...))
    return call(...)
  end
end

---Replaces each of a table's functions with one that refuses arguments past its named parameters. Those that take
---`...`, as all C functions do, stay as they are.
---@generic T: table
---@param prefix string "churn." for a module's functions, "device:" for a type's methods
---@param functions T
---@return T functions
function signature.enforce(prefix, functions)
  for name, value in next, functions do
    if type(value) == "function" and not debug.getinfo(value, "u").isvararg then
      functions[name] = checked(prefix .. name, value)
    end
  end
  return functions
end

return signature
