-- The options `allocator` and `allocator_options`: which allocator decides where a device's memory goes.
local core = require "vkchurn.core"
local fault = require "vkchurn.fault"

local allocator = {}

allocator.DEFAULT = "builtin"

---Raises invalid_argument unless `choice` names an allocator. It needs no device.
---@param choice any
function allocator.check(choice)
  fault.check_choice("allocator", choice, { allocator.DEFAULT })
end

---Opens a device with the allocator that its options name.
---@param options table with the profile resolved
---@return vkchurn.Device
function allocator.open_device(options)
  if options.allocator ~= nil then allocator.check(options.allocator) end
  if options.allocator_options ~= nil then
    fault.check_options("allocator_options", options.allocator_options)
  end
  return core.open(options)
end

return allocator
