-- Performs steps on a fresh device.
local churn = require "vkchurn"
local program = require "vkchurn.recorder.program"
local record = require "vkchurn.record"
local tables = require "vkchurn.base.tables"

-- The types whose descriptions take a name.
local NAMED_TYPES =
  { allocation = true, buffer = true, texture = true, heap = true, pool = true, ring = true }

---@class vkchurn.Replay
---@field dev vkchurn.Device the scenario's
---@field devices vkchurn.Device[] that one, and those that steps have opened
---@field values table<vkchurn.Ref, any>
---@field ref_named table<string, vkchurn.Ref> by the unique name that each object has in faults and snapshots
---@field turn integer of a step that repeats its call: which call was made last
---@field private leaks vkchurn.Leak[]? under `leaks = "fail"`, those of the devices that have been closed
local Replay = {}
Replay.__index = Replay

---A name is made from its ref's id, so all replays can share this.
---@type table<string, vkchurn.Ref>
local ref_named = {}

---Raised by a step that needs what no step has made.
Replay.MISSING = {}

---Stands for what the runner does after a scenario's last call. It writes no line.
Replay.END_OF_SCENARIO = program.step(program.ref { type = "runner", expression = "nil" })

---What the command and its worker both know before the first trial.
Replay.CONSTANTS = { Replay.END_OF_SCENARIO, table.unpack(program.CONSTANTS) }

---How a step ended, as one character.
Replay.MARKS = {
  ran = "r",
  caught = "c", -- It raised what the script caught.
  failed = "f", -- It raised something else, and may have changed the device first.
  impossible = "i", -- It needs what no step has made.
}

---@param options table a scenario's
---@return vkchurn.Replay replay to be held in a `<close>` variable
function Replay.open(options)
  local dev = churn.open(options)
  local values = {
    [program.DEVICE] = dev,
    [program.CHURN] = churn,
    [program.GLOBALS] = _G,
    [program.RECORD] = record,
    [program.ANY_FUNCTION] = print,
    [program.ANY_USERDATA] = io.stdout,
  }
  local self = { dev = dev, devices = { dev }, values = values, ref_named = ref_named, turn = 1 }
  self.leaks = options.leaks == "fail" and {} or nil
  return setmetatable(self, Replay)
end

function Replay:__close()
  for _, dev in ipairs(self.devices) do
    pcall(dev.close, dev)
  end
end

---Appends the list that a device's method returns, unless the device is closed.
---@param all table[]
---@param dev vkchurn.Device
---@param method "snapshot"|"leaks"
local function append_list(all, dev, method)
  local open, list = pcall(dev[method], dev)
  if open then tables.append(all, list) end
end

---@return vkchurn.Block[] blocks of all open devices
---@return table<vkchurn.Range, vkchurn.Block> block_of each of their ranges
function Replay:blocks()
  local all, block_of = {}, {}
  for _, dev in ipairs(self.devices) do
    append_list(all, dev, "snapshot")
  end
  for _, block in ipairs(all) do
    for _, range in ipairs(block.ranges) do
      block_of[range] = block
    end
  end
  return all, block_of
end

---Raises `{ code = "leak", leaks = ... }` where the runner would report leaks, or else what closing a device raises.
---@private
function Replay:end_scenario()
  for _, dev in ipairs(self.leaks and self.devices or {}) do
    append_list(self.leaks, dev, "leaks")
  end
  if self.leaks and self.leaks[1] then error { code = "leak", leaks = self.leaks } end
  for _, dev in ipairs(self.devices) do
    dev:close()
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

---What a step's argument stands for in this replay.
---@param value any
---@return any
function Replay:resolve(value)
  if type(value) ~= "table" then return value end
  local class = getmetatable(value)
  if class == program.Ref then
    if value.inline then return self:call(value.inline) end
    return value.owner and self:resolve(value.owner)[value.field]
      or self.values[value]
      or error(Replay.MISSING)
  elseif class == program.Bytes then
    return value.seed and churn.pattern(value.seed, value.size) or ("\0"):rep(value.size)
  elseif class == program.Handler then
    if value.always then return self:handler(value.always) end
    local handlers = {}
    for i, steps in ipairs(value.turns) do
      handlers[i] = self:handler(steps)
    end
    return record.turns(handlers)
  end
  -- No method changes a description, so one that holds no ref is passed as it is.
  local resolved = value
  for key, field in next, value do
    local meant = type(field) == "table" and self:resolve(field) or field
    if meant ~= field then
      resolved = resolved == value and tables.merged(value) or resolved
      resolved[key] = meant
    end
  end
  return resolved
end

---The opposite of `resolve`, for a table of options that may hold objects.
---@param options table
---@return table
function Replay:with_refs(options)
  local copy = {}
  for key, value in next, options do
    copy[key] = value
    for ref, object in next, type(value) == "userdata" and self.values or {} do
      if object == value then copy[key] = ref end
    end
  end
  return copy
end

---A long program is replayed several times, and most of its arguments hold no ref, so they are the same each time.
---@type table<vkchurn.Step, any[]>
local fixed_arguments = setmetatable({}, { __mode = "k" })

---@private
---@param step vkchurn.Step
---@return any[]
function Replay:arguments(step)
  local arguments, result, is_fixed = {}, step.result, true
  for i = 1, step.n do
    arguments[i] = self:resolve(step[i])
    is_fixed = is_fixed and arguments[i] == step[i]
  end
  if result and NAMED_TYPES[result.type] and type(arguments[1]) == "table" then
    arguments[1] = program.with(arguments[1], "name", "#" .. result.id)
    ref_named[arguments[1].name] = result
  end
  fixed_arguments[step] = is_fixed and arguments or nil
  return arguments
end

---Makes a step's call once.
---@private
---@param step vkchurn.Step
---@return any result
function Replay:call(step)
  local object = self:resolve(step.object)
  local arguments = step.n == 0 and step or fixed_arguments[step] or self:arguments(step)
  if not step.method then return object end
  if self.leaks and step.object.type == "device" and program.method(step).ends_object then
    append_list(self.leaks, object, "leaks")
  end
  if step.object.type ~= "module" then
    return object[step.method](object, table.unpack(arguments, 1, step.n))
  end
  local opened = object[step.method](table.unpack(arguments, 1, step.n))
  self.devices[#self.devices + 1] = opened
  return opened
end

---@param step vkchurn.Step
function Replay:perform(step)
  if step == Replay.END_OF_SCENARIO then return self:end_scenario() end
  for turn = 1, step.times or 1 do
    self.turn = turn
    local value = self:call(step)
    if step.result then self.values[step.result] = value end
  end
end

return Replay
