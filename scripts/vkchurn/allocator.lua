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
---@param options table the core's options and the allocator's two, which are taken out of it
---@return vkchurn.Device
function allocator.open_device(options)
  if options.allocator ~= nil then allocator.check(options.allocator) end
  if options.allocator_options ~= nil then
    fault.check_options("allocator_options", options.allocator_options)
  end
  options.allocator, options.allocator_options = nil, nil
  local opened, dev = pcall(core.open, options)
  if opened then return dev end
  -- The core's list of valid keys lacks the two that never reach it.
  if fault.is(dev) then
    dev.message = dev.message:gsub("profile, block_size", "allocator, allocator_options, %0", 1)
  end
  error(dev, 0)
end

return allocator
