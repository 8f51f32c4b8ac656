-- `dev:expect`: limits on a device's stats, checked as each frame ends.
local fault = require "vkchurn.fault"
local seam = require "vkchurn.seam"

---@class vkchurn.Limit
---@field stat string
---@field heap integer? Vulkan's index
---@field min number?
---@field max number?

---Each device's limits, and the last frame that was checked against them.
---@type table<vkchurn.Device, { [integer]: vkchurn.Limit, frame: integer? }>
local watched = setmetatable({}, { __mode = "k" })

---@param format string
---@param ... any
local function refuse(format, ...)
  fault.raise("invalid_argument", "expect: " .. format:format(...))
end

---@param stats table
---@return string[] names in order
local function numeric(stats)
  local names = {}
  for name, value in pairs(stats) do
    if type(value) == "number" then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---@param stat string
---@param bounds any
local function check_bounds(stat, bounds)
  if type(bounds) ~= "table" then refuse("%s must be a table such as { max = 4 }", stat) end
  for key, bound in pairs(bounds) do
    if key ~= "min" and key ~= "max" then
      refuse("unknown key %s in %s; valid: min, max", tostring(key), stat)
    end
    if type(bound) ~= "number" or bound ~= bound then refuse("%s.%s must be a number", stat, key) end
  end
  if bounds.min and bounds.max and bounds.min > bounds.max then
    refuse("the min of %s is above its max", stat)
  end
end

---@param list vkchurn.Limit[]
---@param limits any
---@param stats table
---@param heap integer?
local function collect(list, limits, stats, heap)
  if type(limits) ~= "table" then refuse "limits must be a table such as { blocks = { max = 4 } }" end
  local names = numeric(stats)
  for name in pairs(limits) do
    if type(stats[name]) ~= "number" and (heap or name ~= "memory_heaps") then
      refuse(
        "unknown stat %s; valid: %s%s",
        tostring(name),
        table.concat(names, ", "),
        heap and "" or ", memory_heaps"
      )
    end
  end
  for _, name in ipairs(names) do
    if limits[name] ~= nil then
      check_bounds(name, limits[name])
      list[#list + 1] = { stat = name, heap = heap, min = limits[name].min, max = limits[name].max }
    end
  end
end

---@param dev vkchurn.Device
local function check(dev)
  local limits = watched[dev]
  local stats = dev:stats()
  limits.frame = dev.frame
  for _, limit in ipairs(limits) do
    local value = (limit.heap and stats.memory_heaps[limit.heap + 1] or stats)[limit.stat]
    local side = limit.max and value > limit.max and "max" or limit.min and value < limit.min and "min"
    if side then
      local stat = limit.heap and ("%s of heap %d"):format(limit.stat, limit.heap) or limit.stat
      local message = ("%s is %s in frame %d, but dev:expect set a %s of %s"):format(
        stat,
        value,
        dev.frame,
        side,
        limit[side]
      )
      local fields = { cause = limit.stat, memory_heap = limit.heap, value = value, frame = dev.frame }
      fields[side] = limit[side]
      fault.raise("expectation", message, fields)
    end
  end
end

seam.add_hook("limits", function(call, method)
  if not method.checks_limits then return nil end
  if method.frame then
    return function(dev, ...)
      if watched[dev] and watched[dev].frame ~= dev.frame and dev.frame > 0 then check(dev) end
      return call(dev, ...)
    end
  end
  -- Limits that no frame has checked would otherwise be a check that cannot fail.
  return function(dev, ...)
    local ok, problem = true, nil
    if watched[dev] and not watched[dev].frame then
      ok, problem = pcall(check, dev)
    end
    call(dev, ...)
    watched[dev] = nil
    if not ok then error(problem, 0) end
  end
end)

---A later call replaces the limits of the stats that it names, and `{}` lifts one.
---@param dev vkchurn.Device
---@param limits table
return function(dev, limits)
  local list, stats = {}, dev:stats()
  collect(list, limits, stats)
  local heaps = limits.memory_heaps or {}
  if type(heaps) ~= "table" then refuse "memory_heaps must be a list of limits" end
  for index in pairs(heaps) do
    if not stats.memory_heaps[index] then
      refuse("memory_heaps has no entry %s; valid: 1 to %d", tostring(index), #stats.memory_heaps)
    end
  end
  for index, heap in ipairs(stats.memory_heaps) do
    if heaps[index] ~= nil then collect(list, heaps[index], heap, index - 1) end
  end

  for _, old in ipairs(watched[dev] or {}) do
    local named = old.heap and (heaps[old.heap + 1] or {}) or limits
    if named[old.stat] == nil then list[#list + 1] = old end
  end
  watched[dev] = list
end
