-- Keeps the calls of a device that reach its allocator, and makes them again on another device. No GPU work is kept
-- and no handler of the script's runs again, so a replay has no effect that the script could see.
local allocator = require "vkchurn.allocator"
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local seam = require "vkchurn.device.seam"

-- A longer run is replayed only this far.
local MAX_CALLS = 200000

---Besides those that allocate, free, or concern a job or a frame.
local KEPT_METHODS =
  { pool = true, set_budget = true, fail_next = true, fail_next_map = true, add_block = true }

---@class vkchurn.LoggedCall
---@field call function
---@field name string
---@field method vkchurn.Method
---@field arguments table with the object first
---@field result any
---@field site { file: string?, line: integer? }

---@class vkchurn.CallLog
---@field dev vkchurn.Device
---@field options table those that the device was opened with
---@field calls vkchurn.LoggedCall[]
---@field declines table<any, true> the objects that have skipped a move
---@field misbehaved boolean? a call has shown that the allocator has a bug
---@field on_close fun(log: vkchurn.CallLog)

local call_log = {}

---@type table<any, vkchurn.CallLog> by the device, and by each object that it has made
local log_of = setmetatable({}, { __mode = "k" })

---Copies tables, as a script may change one after the call.
---@param value any
---@param twins table<any, any>? what stands for each object
---@return any
local function copy(value, twins)
  if type(value) == "userdata" and twins then return twins[value] or value end
  if type(value) ~= "table" then return value end
  local made = {}
  for key, field in next, value do
    made[key] = copy(field, twins)
  end
  return made
end

---@param raised any
---@return boolean
local function is_misbehaviour(raised)
  return fault.is(raised) and (raised.code == "bad_placement" or raised.code == "allocator_failed")
end

---@param log vkchurn.CallLog
---@param logged vkchurn.LoggedCall
---@param ... any the call's arguments
local function keep(log, logged, ...)
  local succeeded, result = pcall(logged.call, ...)
  -- What a wrong call was given may be anything, such as a table that holds itself.
  if succeeded or fault.is(result) and result.code == "out_of_memory" then
    logged.arguments, logged.site = copy { ... }, core.new_fault("expectation", "")
    log.calls[#log.calls + 1] = logged
  end
  log.misbehaved = log.misbehaved or is_misbehaviour(result)
  if not succeeded then error(result, 0) end
  if type(result) == "userdata" then
    logged.result, log_of[result] = result, log
  end
  return result
end

seam.add_hook("limits", function(call, method, type_name, name)
  if type_name == "move" and name == "skip" then
    return function(move, ...)
      call(move, ...)
      if log_of[move.resource] then log_of[move.resource].declines[move.resource] = true end
    end
  elseif type_name == "device" and name == "close" then
    return function(dev, ...)
      local log = log_of[dev]
      log_of[dev] = nil
      call(dev, ...)
      if log then log.on_close(log) end
    end
  end
  local concerns_job = method.starts_job or type_name == "job" and not method.read_only
  if not (method.allocates or method.frees or method.frame or concerns_job or KEPT_METHODS[name]) then
    return nil
  end
  return function(...)
    local log = log_of[...]
    if not log or #log.calls >= MAX_CALLS then return call(...) end
    return keep(log, { call = call, name = name, method = method } --[[@as any]], ...)
  end
end)

---@param dev vkchurn.Device a new one
---@param options table those that it was opened with
---@param on_close fun(log: vkchurn.CallLog) is called once it has closed with no fault
function call_log.start(dev, options, on_close)
  log_of[dev] = { dev = dev, options = options, calls = {}, declines = {}, on_close = on_close }
end

---@class vkchurn.LogReplay
---@field dev vkchurn.Device
---@field log vkchurn.CallLog
---@field twins table<any, any> by the original objects
local Replay = {}
Replay.__index = Replay

---@param log vkchurn.CallLog
---@param heap_fill vkchurn.HeapFill
---@return vkchurn.LogReplay replay to be held in a `<close>` variable
function call_log.replay(log, heap_fill)
  -- An allocator that draws its choices from math.random is repeatable too.
  math.randomseed(1)
  local dev = allocator.open_device(log.options, heap_fill)
  return setmetatable({ dev = dev, log = log, twins = { [log.dev] = dev } }, Replay)
end

function Replay:__close()
  pcall(self.dev.close, self.dev)
end

local function decline(move)
  move:skip()
end

---Makes the call again. Only a bug of the allocator's is raised.
---@param logged vkchurn.LoggedCall
---@return boolean succeeded
---@return any result or the fault
function Replay:perform(logged)
  local succeeded, result = pcall(logged.call, table.unpack(copy(logged.arguments, self.twins)))
  if is_misbehaviour(result) then error(result) end
  if succeeded and logged.result then
    self.twins[logged.result] = result
    if self.log.declines[logged.result] then result:on("prepare_move", decline) end
  end
  return succeeded, result
end

return call_log
