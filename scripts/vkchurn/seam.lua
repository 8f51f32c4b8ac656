-- The one place where calls to the API can be watched. A method costs nothing extra until it is wrapped.
local types = require("vkchurn.core").types

local seam = {}

---Replaces a method, for the rest of this Lua state, with what `wrapper` makes of it.
---@param type_name string
---@param method string
---@param wrapper fun(call: function): function
function seam.wrap(type_name, method, wrapper)
  types[type_name][method] = wrapper(types[type_name][method])
end

---Does the same for every method of every type. Where `wrapper` returns nothing, the method stays.
---@param wrapper fun(type_name: string, method: string, call: function): function?
function seam.wrap_all(wrapper)
  for type_name, methods in pairs(types) do
    for method, call in pairs(methods) do
      methods[method] = wrapper(type_name, method, call) or call
    end
  end
end

return seam
