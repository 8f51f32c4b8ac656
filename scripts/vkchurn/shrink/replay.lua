-- Performs steps on a fresh device.
local churn = require "vkchurn"
local program = require "vkchurn.record.program"
local record = require "vkchurn.record"

local Ref, Handler, Bytes = program.Ref, program.Handler, program.Bytes

local NAMED = { allocation = true, buffer = true, texture = true, heap = true, pool = true, ring = true }

---@class vkchurn.Replay
---@field dev vkchurn.Device
---@field values table<vkchurn.Ref, any>
---@field named table<string, vkchurn.Ref> objects are named after their refs, so that faults and snapshots lead back
---@field private devices vkchurn.Device[]
local Replay = {}
Replay.__index = Replay

---Raised by a step that needs what no step has made.
Replay.MISSING = {}

---@param options table
---@return vkchurn.Replay
function Replay.open(options)
  local dev = churn.open(options)
  local values = { [program.DEVICE] = dev, [program.MODULE] = churn, [program.GLOBALS] = _G }
  return setmetatable({ dev = dev, values = values, named = {}, devices = { dev } }, Replay)
end

function Replay:__close()
  for _, dev in ipairs(self.devices) do
    pcall(dev.close, dev)
  end
end

---@private
---@param steps vkchurn.Step[]
---@return function
function Replay:handler(steps)
  return function(event)
    self.values[program.EVENT] = event
    for _, step in ipairs(steps) do
      if step.caught then
        assert(not pcall(self.perform, self, step))
      else
        self:perform(step)
      end
    end
  end
end

---@param value any
---@return any
function Replay:resolve(value)
  if type(value) ~= "table" then return value end
  local class = getmetatable(value)
  if class == Ref then
    if value.type == "foreign" then return value.fixed == "print" and print or io.stdout end
    return value.owner and self:resolve(value.owner)[value.field]
      or self.values[value]
      or error(Replay.MISSING)
  elseif class == Bytes then
    return value.seed and churn.pattern(value.seed, value.size) or ("\0"):rep(value.size)
  elseif class == Handler then
    local handlers = {}
    for i, steps in ipairs(program.bodies(value)) do
      handlers[i] = self:handler(steps)
    end
    return value.always and handlers[1] or record.turns(handlers)
  end
  local copy = {}
  for key, field in pairs(value) do
    copy[key] = self:resolve(field)
  end
  return copy
end

---@param step vkchurn.Step
function Replay:perform(step)
  local object, result, arguments = self:resolve(step.object), step.result, {}
  for i = 1, step.n do
    arguments[i] = self:resolve(step[i])
  end
  if result and NAMED[result.type] and type(arguments[1]) == "table" then
    arguments[1].name = "#" .. result.serial
    self.named[arguments[1].name] = result
  end

  local value = object
  if step.object.type == "module" then
    value = object[step.method](table.unpack(arguments, 1, step.n))
    self.devices[#self.devices + 1] = value
  elseif step.method then
    value = object[step.method](object, table.unpack(arguments, 1, step.n))
  end
  if result then self.values[result] = value end
end

return Replay
