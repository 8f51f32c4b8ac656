-- `dev:expect` and `pool:expect`: limits on stats. A limit is checked when a frame ends, and a last time when it is
-- replaced or its device closes. Between the checks it is only followed, to know which call crossed it.
local core = require "vkchurn.core"
local seam = require "vkchurn.device.seam"

local expect = {}

---A device's own limits and those of its pools.
---@class vkchurn.Limits: { [integer]: vkchurn.Limit }
---@field by_owner table<any, vkchurn.Limit[]>
---@field calls integer how many have run under these limits
---@field changes integer? `core.memory_changes` after the latest of them

---@type table<vkchurn.Device, vkchurn.Limits>
local limits_of = setmetatable({}, { __mode = "k" })

---@type table<vkchurn.Device, integer> the last frame that has ended
local ended_frame = setmetatable({}, { __mode = "k" })

---@type table<vkchurn.Device, string> what faults call `dev:expect`, where an option of the command stands for it
expect.setter_names = setmetatable({}, { __mode = "k" })

---@type table<vkchurn.Device, true> its calls replay an application's, so limits are not followed through each one
expect.stands_for_application = setmetatable({}, { __mode = "k" })

---@param dev vkchurn.Device
---@return boolean
local function in_frame(dev)
  return dev.frame > (ended_frame[dev] or 0)
end

---Runs `check` on all the limits before it raises the first fault, so that a script which catches that fault does
---not meet the others when it closes the device.
---@param limits vkchurn.Limit[]?
---@param check "check_frame"|"check_moment"|"check_end"|"check_last"
---@param frame integer
local function check_all(limits, check, frame)
  local first
  for _, limit in ipairs(limits or {}) do
    local broken = limit[check](limit, frame)
    first = first or broken
  end
  if first then error(first) end
end

---The check that closing the device would make. The runner calls it while a debugger can still look at the device.
---@param dev vkchurn.Device
function expect.check_last(dev)
  check_all(limits_of[dev], "check_last", dev.frame)
end

---Checks the running frame now, and not again when it ends.
---@param dev vkchurn.Device
function expect.check_frame(dev)
  if not in_frame(dev) then return end
  ended_frame[dev] = dev.frame
  check_all(limits_of[dev], "check_frame", dev.frame)
end

---Follows the limits after a change that no method of the API has made.
---@param dev vkchurn.Device
---@param cause string what a fault says has crossed a limit
---@param frame integer? the one that the change belongs to
---@param frees boolean? it only freed memory
function expect.follow(dev, cause, frame, frees)
  local limits = limits_of[dev]
  if not limits then return end
  limits.calls = limits.calls + 1
  for _, limit in ipairs(limits) do
    limit:follow(cause, frees, frame or dev.frame, frame ~= nil)
  end
end

---Call this when the ledger says that an application has passed a ceiling.
---@param dev vkchurn.Device
function expect.check_moment(dev)
  expect.follow(dev, "the application", dev.frame > 0 and dev.frame + 1 or nil)
  check_all(limits_of[dev], "check_moment", dev.frame + 1)
end

---Call this when an application has ended.
---@param dev vkchurn.Device
---@param only_freed boolean it has got no memory since its last frame
function expect.check_end(dev, only_freed)
  expect.follow(dev, "the application", nil, only_freed)
  check_all(limits_of[dev], "check_end", dev.frame)
end

---@param dev vkchurn.Device
---@return vkchurn.Limit[] limits those on the device's own stats that have not been lifted
function expect.in_force(dev)
  local list = {}
  for _, limit in ipairs(limits_of[dev] and limits_of[dev].by_owner[dev] or {}) do
    list[#list + 1] = (limit.min or limit.max) and limit or nil
  end
  return list
end

---The ledger watches the ceilings, as asking after each of an application's requests would be slow from here.
---@param dev vkchurn.Device
local function set_ceilings(dev)
  local ceilings = {}
  for _, limit in ipairs(expect.in_force(dev)) do
    if limit:is_ceiling() and limit.max < math.maxinteger then
      local position = limit.heap and limit.heap + 1 or 0
      local own, most = ceilings[position] or {}, math.floor(math.max(assert(limit.max), 0))
      ceilings[position], own[limit.stat] = own, math.min(own[limit.stat] or most, most)
    end
  end
  core.set_ceilings(dev, ceilings)
end

---@param call function `next_frame` or `end_frame`
---@return function
local function check_frame_first(call)
  return function(dev, ...)
    if core.type(dev) == "device" then expect.check_frame(dev) end
    return call(dev, ...)
  end
end

---@param close function
---@return function
local function check_before_close(close)
  return function(dev, ...)
    local held, broken = true, nil
    if limits_of[dev] then
      held, broken = pcall(expect.check_last, dev)
    end
    close(dev, ...)
    limits_of[dev] = nil
    if not held then error(broken, 0) end
  end
end

seam.add_hook("limits", function(call, method)
  if not method.checks_limits then return nil end
  return method.frame and check_frame_first(call) or check_before_close(call)
end)

---@type vkchurn.Wrapper
local function follow_limits(call, method, type_name, name)
  if method.read_only or method.unrecorded or name == "expect" then return nil end
  local title = ("%s:%s"):format(type_name == "device" and "dev" or type_name, name)
  local function follow_all(limits, dev)
    for i = 1, limits and #limits or 0 do
      limits[i]:follow(title, method.frees, dev.frame, in_frame(dev))
    end
  end
  local function follow(object, succeeded, ...)
    local dev = core.device_of(object)
    local limits = limits_of[dev]
    if limits and not expect.stands_for_application[dev] then
      -- A script may limit thousands of pools. Making or releasing one object concerns only its own pool, and most
      -- other calls concern none.
      local subject = succeeded
        and (method.allocates and ... or method.frees and method.ends_object and object)
      local changes = core.memory_changes(dev)
      if subject or changes == limits.changes then
        follow_all(limits.by_owner[dev], dev)
        follow_all(subject and limits.by_owner[subject.pool or subject], dev)
      else
        follow_all(limits, dev)
      end
      limits.calls, limits.changes = limits.calls + 1, changes
    end
    if not succeeded then error((...), 0) end
    return ...
  end
  return function(object, ...)
    return follow(object, pcall(call, object, ...))
  end
end

---@type vkchurn.Hook? added with the first limit, so that a script without limits pays nothing for each call
local following

---A later call replaces the limits of the stats that it names, and `{}` lifts one.
---@param owner vkchurn.Device|vkchurn.Pool
---@param description table
function expect.set_limits(owner, description)
  local dev = core.device_of(owner)
  local setter = owner == dev and (expect.setter_names[dev] or "dev:expect") or "pool:expect"
  local new = require("vkchurn.device.limit").parse(owner, description, dev.frame, setter)
  local limits = limits_of[dev] or { by_owner = {}, calls = 0 }
  local own, position_of = limits.by_owner[owner] or {}, {}
  for position, limit in ipairs(own) do
    position_of[limit.key] = position
  end

  local replaced = {}
  for _, limit in ipairs(new) do
    local old = own[position_of[limit.key]]
    -- A limit that is lifted before any call has run under it was never in force.
    if old and (limit.min or limit.max or old.calls_before < limits.calls) then
      replaced[#replaced + 1] = old
    end
  end
  check_all(replaced, "check_last", dev.frame)

  -- A lifted limit keeps its place, with no bounds to break.
  for _, limit in ipairs(new) do
    local position = position_of[limit.key] or #own + 1
    limit.position = own[position] and own[position].position or #limits + 1
    limit.calls_before = limits.calls
    own[position], limits[limit.position] = limit, limit
  end
  limits.by_owner[owner], limits_of[dev] = own, limits
  if owner == dev then set_ceilings(dev) end
  following = following or seam.add_hook("limits", follow_limits)
end

return expect
