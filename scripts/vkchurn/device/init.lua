-- Opening a device, and the device's methods that are written in Lua.
local allocator = require "vkchurn.allocator"
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local host_memory = require "vkchurn.base.host_memory"
local signature = require "vkchurn.base.signature"
local tables = require "vkchurn.base.tables"

core.set_formatter(function(...)
  return require("vkchurn.base.inspect").own_value(...)
end)

local device = {}

---Options for every `open` that does not give them.
---@type table<string, any>
device.defaults = {}

---The options that a scenario passes on to `open`.
device.scenario_options = {
  "profile",
  "allocator",
  "allocator_options",
  "vma_build",
  "audit",
  "block_size",
  "frames_in_flight",
  "barriers",
  "flush",
  "uninitialized",
  "timing",
  "seed",
  "validate",
  "max_memory",
}

---The options of a scenario that only the runner reads. `open` ignores them, so that a scenario can open a second
---device with its own table of options.
device.runner_options = { "default_profile", "default_vma_options", "tags", "timeout", "expect", "leaks" }

---@type table<vkchurn.Device, table> the options that each device was opened with
device.options_of = setmetatable({}, { __mode = "k" })

---@type table<vkchurn.Device, fun(launch: vkchurn.Launch)[]>
device.launch_listeners = setmetatable({}, { __mode = "k" })

---Calls `listener` with each program that is launched on the device from now on.
---@param dev vkchurn.Device
---@param listener fun(launch: vkchurn.Launch)
function device.on_launch(dev, listener)
  tables.add_to(device.launch_listeners, dev, listener)
end

---@type fun(dev: vkchurn.Device, options: table)[]
local listeners = {}

---Calls `listener` with each device that is opened from now on, and its options.
---@param listener fun(dev: vkchurn.Device, options: table)
function device.on_open(listener)
  listeners[#listeners + 1] = listener
end

---@param options table?
---@return vkchurn.Device
function device.open(options)
  if options ~= nil then fault.check_options("churn.open", options) end
  options = tables.merged(device.defaults, options)
  local resolved = tables.merged(options)
  for _, name in ipairs(device.runner_options) do
    resolved[name] = nil
  end
  if resolved.max_memory == nil then resolved.max_memory = host_memory.limit() end
  if options.profile == "native" then resolved.profile = nil end
  if resolved.profile ~= nil then resolved.profile = require("vkchurn.profile").resolve(options.profile) end

  local dev = options.audit and require("vkchurn.device.audit").open(resolved, options.audit)
    or allocator.open_device(resolved)
  device.options_of[dev] = options
  for _, listener in ipairs(listeners) do
    listener(dev, options)
  end
  return dev
end

local methods, pool_methods = core.types.device, core.types.pool

---@param self any
---@param type_name string
local function check_self(self, type_name)
  if core.type(self) == type_name then return end
  local given = core.type(self) or type(self)
  fault.refuse("self (call methods with ':'): expected %s, got %s", type_name, given)
end

---The closing value of a `dev:frames` loop, which ends the last frame however the loop is left.
local Loop = {
  __close = function(loop, raised)
    if raised == nil then return loop.dev:end_frame() end
    -- A limit of dev:expect that is broken too must not hide the error.
    pcall(loop.dev.end_frame, loop.dev)
  end,
}

---@param dev vkchurn.Device
---@param count integer?
function methods.frames(dev, count)
  check_self(dev, "device")
  if count ~= nil and not (type(count) == "number" and math.tointeger(count) and count >= 0) then
    fault.refuse("dev:frames: expected a whole number from 0, got %s", count)
  end
  local frame = 0
  local function advance()
    if frame == count then return nil end
    dev:next_frame()
    frame = frame + 1
    return frame
  end
  return advance, nil, nil, setmetatable({ dev = dev }, Loop)
end

---@param dev vkchurn.Device
---@return vkchurn.AllocatorInfo
function methods.allocator(dev)
  check_self(dev, "device")
  local given = device.options_of[dev]
  local options =
    { allocator = given.allocator, allocator_options = given.allocator_options, vma_build = given.vma_build }
  return { options = options, variants = allocator.variants(dev) }
end

local create_shader = methods.shader

---@param dev vkchurn.Device
---@param description vkchurn.ShaderDescription
---@return vkchurn.Shader
function methods.shader(dev, description)
  check_self(dev, "device")
  return create_shader(dev, require("vkchurn.device.shader").resolve(description))
end

for _, type_name in ipairs { "device", "pool" } do
  core.types[type_name].expect = function(owner, limits)
    check_self(owner, type_name)
    require("vkchurn.device.expect").set_limits(owner, limits)
  end
end

---@param added table<string, fun(dev: vkchurn.Device, argument: any): any>
function device.add_methods(added)
  for name, method in pairs(signature.enforce("device:", added)) do
    methods[name] = method
  end
end

device.check_self = check_self

signature.enforce("device:", methods)
signature.enforce("pool:", pool_methods)

-- Its hook must be in place before a script can keep `dev.next_frame` in a variable, and sit outside the checks above.
require "vkchurn.device.expect"

return device
