-- The one place where calls to the API can be watched. A method that no hook wraps costs nothing extra.
local methods = require "vkchurn.device.methods"
local types = require("vkchurn.core").types

local seam = {}

---A call passes through the layers in this order, whenever their hooks were added.
---@alias vkchurn.HookLayer
---| "tools" # tests and debuggers, which see a call as the script made it
---| "views" # outside the recorder, so that a job started from the window is recorded
---| "record"
---| "limits" # inside the recorder, so that a broken limit is recorded as the fault of its call
local DEPTH = { tools = 1, views = 2, record = 3, limits = 4 }

---Returns what is to run in place of `call`, or nil to leave the method alone. It is asked again for every method
---whenever a hook is added or removed, so it must keep its state outside the functions that it returns.
---@alias vkchurn.Wrapper fun(call: function, method: vkchurn.Method, type_name: string, name: string): function?

---@class vkchurn.Hook
---@field package depth integer
---@field package wrapper vkchurn.Wrapper
local Hook = {}
Hook.__index = Hook

---@type vkchurn.Hook[] innermost first
local hooks = {}

---@type table<function, function> the method as it was defined, by the outermost function that wraps it
local unwrapped = setmetatable({}, { __mode = "k" })

local function wrap_methods()
  for type_name, functions in next, types do
    for name, current in next, functions do
      local plain, method = unwrapped[current] or current, methods.describe(type_name, name)
      local call = plain
      for _, hook in ipairs(hooks) do
        call = hook.wrapper(call, method, type_name, name) or call
      end
      functions[name], unwrapped[call] = call, call ~= plain and plain or nil
    end
  end
end

---Wraps methods until the hook is removed. Within a layer, a later hook sees a call before an earlier one.
---@param layer vkchurn.HookLayer
---@param wrapper vkchurn.Wrapper
---@return vkchurn.Hook hook which may be a `<close>` variable
function seam.add_hook(layer, wrapper)
  local depth = DEPTH[layer] or error(("there is no layer of hooks named %s"):format(layer), 2)
  local hook, position = setmetatable({ depth = depth, wrapper = wrapper }, Hook), 1
  while hooks[position] and hooks[position].depth >= depth do
    position = position + 1
  end
  table.insert(hooks, position, hook)
  wrap_methods()
  return hook
end

function Hook:remove()
  for position, hook in ipairs(hooks) do
    if hook == self then
      table.remove(hooks, position)
      return wrap_methods()
    end
  end
end
Hook.__close = Hook.remove

return seam
