-- Opening a device, and the device's methods that are written in Lua.
local core = require "vkchurn.core"
local fault = require "vkchurn.fault"
local signature = require "vkchurn.signature"

local device = {}

---Options for every `open` that does not give them.
---@type table<string, any>
device.defaults = {}

---@type fun(dev: vkchurn.Device, options: table)[]
local observers = {}

---Calls `observer` with each device that is opened from now on, and its options.
---@param observer fun(dev: vkchurn.Device, options: table)
function device.on_open(observer)
  observers[#observers + 1] = observer
end

---@param ... table<string, any>
---@return table<string, any>
local function merged(...)
  local all = {}
  for _, each in ipairs { ... } do
    for key, value in pairs(each) do
      all[key] = value
    end
  end
  return all
end

---@param options table?
---@return vkchurn.Device
function device.open(options)
  if options ~= nil then fault.check_options("churn.open", options) end
  options = merged(device.defaults, options)
  local resolved = merged(options)
  -- These are the runner's, so that a scenario can open a second device with its own options.
  resolved.tags, resolved.timeout, resolved.expect, resolved.leaks = nil, nil, nil, nil
  if options.profile == "native" then resolved.profile = nil end
  if resolved.profile ~= nil then resolved.profile = require("vkchurn.profile").resolve(options.profile) end

  local dev = core.open(resolved)
  for _, observer in ipairs(observers) do
    observer(dev, options)
  end
  return dev
end

local methods = core.types.device

---@param dev any
local function check_self(dev)
  if core.type(dev) ~= "device" then
    fault.raise("invalid_argument", "self (call methods with ':'): expected device, got " .. type(dev))
  end
end

---Ends the last frame however the loop is left.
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
  check_self(dev)
  if count ~= nil and not (type(count) == "number" and math.tointeger(count) and count >= 0) then
    fault.raise("invalid_argument", ("dev:frames: expected a whole number from 0, got %s"):format(count))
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
---@param limits table
function methods.expect(dev, limits)
  check_self(dev)
  return require "vkchurn.expect"(dev, limits)
end

---@param dev vkchurn.Device
---@param path string
function methods.dump(dev, path)
  check_self(dev)
  return require "vkchurn.dump"(dev, path)
end

signature.enforce("device:", methods)

return device
