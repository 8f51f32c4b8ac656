-- One limit of `dev:expect` or `pool:expect`: how it is written, when it is broken, and what its fault says.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local format = require "vkchurn.base.format"
local roles = require "vkchurn.base.roles"
local shape = require "vkchurn.base.shape"
local tables = require "vkchurn.base.tables"

---The call that took a stat out of its limits.
---@class vkchurn.Crossing
---@field call string? such as "dev:buffer"; nil if the stat was outside when the limit was set
---@field file string?
---@field line integer?
---@field frame integer? nil outside a frame
---@field value number
---@field after_frames boolean? it came after a frame had checked the limit, and outside any frame
---@field frees boolean? the call only frees memory
---@field reported boolean?

---@class vkchurn.Limit
---@field owner vkchurn.Device|vkchurn.Pool
---@field stat string
---@field heap integer? Vulkan's index
---@field role string? by which the limit names that heap
---@field setter string what a fault says has set it
---@field key string the same for a limit that replaces this one
---@field min number?
---@field max number?
---@field position integer among all the limits of its device
---@field calls_before integer how many had run under its device's limits when it was set
---@field finished boolean? its pool is gone, and it has had its last check
---@field private value number as of the latest call, unless `is_outdated`
---@field private is_outdated boolean? calls since `value` was read cannot have taken it across a bound
---@field private changes integer? of `reclaimable`: `core.memory_changes` when `value` was read
---@field private owner_gone boolean?
---@field private frame_checked boolean?
---@field private crossing vkchurn.Crossing? while the stat is outside
---@field private cleaned_up vkchurn.Crossing? one after the last frame, which freeing memory has since undone
local Limit = {}
Limit.__index = Limit

-- While a launched program runs, a `max` on one of these is a *ceiling*, which holds at every moment.
local HAS_CEILING = { used = true, reserved = true, blocks = true }

-- These say nothing about a program once it has freed everything.
local OF_THE_MOMENT = {
  allocations = true,
  free = true,
  largest_free = true,
  reclaimable = true,
  fragmentation = true,
  waste = true,
}

local BOUND = shape.number("a number", -math.huge, math.huge, true)
local BOUNDS = shape.fields { min = BOUND, max = BOUND }

---@param stats table the owner's, or its heap's
---@return vkchurn.Shape shape of the limits on them
local function shape_of(stats)
  local fields = {}
  for name, value in pairs(stats) do
    fields[name] = type(value) == "number" and BOUNDS or nil
  end
  if stats.memory_heaps then
    local of_heap = shape_of(stats.memory_heaps[1])
    fields.memory_heaps = shape.map(of_heap)
    for _, role in ipairs(roles.names) do
      fields[role] = of_heap
    end
  end
  return shape.fields(fields, "stat")
end

---@param owner vkchurn.Device|vkchurn.Pool
---@param description any the argument of `expect`
---@param frame integer
---@param setter string
---@return vkchurn.Limit[] limits with those that `{}` lifts, which have no `min` or `max`
function Limit.parse(owner, description, frame, setter)
  local list, stats = {}, owner:stats() --[[@as vkchurn.Stats]]
  local what = setter:match "[^:]*$"
  shape.check(what, description, shape_of(stats))
  local function add_limits(given, values, heap, role)
    for _, name in ipairs(tables.sorted_keys(given)) do
      if type(values[name]) == "number" then
        local min, max = given[name].min, given[name].max
        if min and max and min > max then fault.refuse("expect: the min of %s is above its max", name) end
        -- Where two roles are one heap, neither's limit replaces the other's.
        local limit = { owner = owner, stat = name, heap = heap, role = role }
        limit.key, limit.min, limit.max, limit.value =
          name .. " " .. (role or heap or ""), min, max, values[name]
        list[#list + 1] = setmetatable(limit, Limit)
      end
    end
  end
  add_limits(description, stats)
  for _, role in ipairs(roles.names) do
    if description[role] then
      add_limits(description[role], stats[role], core.heap_index(owner, role), role)
    end
  end
  local heaps = description.memory_heaps or {}
  for index in pairs(heaps) do
    if not stats.memory_heaps[index] then
      fault.refuse(
        "expect: memory_heaps has no entry %s; valid: 1 to %d. A role goes beside it, as in { vram = { ... } }",
        index,
        #stats.memory_heaps
      )
    end
  end
  for _, index in ipairs(tables.sorted_keys(heaps)) do
    add_limits(heaps[index], stats.memory_heaps[index], index - 1)
  end
  for _, limit in ipairs(list) do
    limit.setter = setter
    if limit:side_broken(limit.value) then limit.crossing = limit:crossing_here(nil, frame) end
  end
  return list
end

---@private
---@param value number
---@return "min"|"max"|nil
function Limit:side_broken(value)
  return self.max and value > self.max and "max" or self.min and value < self.min and "min" or nil
end

---@private
---@param call string?
---@param frame integer?
---@return vkchurn.Crossing
function Limit:crossing_here(call, frame)
  local file, line = core.caller()
  return { call = call, file = file, line = line, frame = frame, value = self.value }
end

---Reads the stat again. A released pool keeps the value that it last had.
---@private
---@return boolean changed
function Limit:refresh()
  local value, old = core.read_stat(self.owner, self.stat, self.heap), self.value
  self.value, self.owner_gone, self.is_outdated = value or old, value == nil, false
  if self.stat == "reclaimable" then self.changes = core.memory_changes(self.owner) end
  return self.value ~= old
end

---Reading `reclaimable` repacks all blocks on paper, so it is not read while it cannot have come near a bound.
---@private
---@return boolean
function Limit:is_far_from_bounds()
  if not self.changes then return false end
  local changes, step = core.memory_changes(self.owner)
  if not changes then return false end
  local reach = (changes - self.changes) * (step + 0.0)
  return self:side_broken(math.max(self.value - reach, 0)) == self:side_broken(self.value + reach)
end

---Call this after each call that may have changed the stat.
---@param call string
---@param frees boolean?
---@param frame integer
---@param in_frame boolean
function Limit:follow(call, frees, frame, in_frame)
  if self.owner_gone then return end
  local crossing, was_outdated = self.crossing, self.is_outdated
  local ends_clean_up = crossing and crossing.frees and crossing.after_frames and not frees
  self.is_outdated = not ends_clean_up and self:is_far_from_bounds()
  if self.is_outdated or not self:refresh() then return end
  if not self:side_broken(self.value) then
    if crossing and crossing.after_frames and frees and not crossing.frees then
      self.cleaned_up = self.cleaned_up or crossing
    end
    self.crossing = nil
  elseif not crossing or (ends_clean_up and not was_outdated) then
    crossing = self:crossing_here(call, in_frame and frame or nil)
    crossing.after_frames, crossing.frees = self.frame_checked and not in_frame, frees
    self.crossing = crossing
  end
end

---@private
---@return string
function Limit:subject()
  if self.role then return ("%s.%s"):format(self.role, self.stat) end
  if self.heap then return ("%s of heap %d"):format(self.stat, self.heap) end
  if core.type(self.owner) == "device" then return self.stat end
  return ("%s of %s"):format(
    self.stat,
    self.owner.name and ('pool "%s"'):format(self.owner.name) or "the pool"
  )
end

---The fault blames the line of the call that crossed the limit, where that is known.
---@private
---@param value number
---@param frame integer
---@param when string
---@param crossing vkchurn.Crossing?
---@return vkchurn.Fault
function Limit:fault(value, frame, when, crossing)
  local side = assert(self:side_broken(value))
  local shown, bound = format.stat_pair(self.stat, value, self[side])
  local cause = ""
  if crossing and crossing.call then
    cause = ("; %s crossed it%s"):format(
      crossing.call,
      crossing.frame and " in frame " .. crossing.frame or ""
    )
  elseif crossing then
    cause = "; it was broken already when it was set"
  end
  local message = "%s is %s %s, but %s set a %s of %s%s"
  local raised = core.new_fault(
    "expectation",
    message:format(self:subject(), shown, when, self.setter, side, bound, cause)
  )
  raised.cause, raised.memory_heap, raised.value, raised.frame = self.stat, self.heap, value, frame
  raised[side] = self[side]
  if crossing then
    crossing.reported = true
    raised.file, raised.line = crossing.file, crossing.line
  end
  return raised
end

---The check at the end of a frame. Only the value at that moment counts.
---@param frame integer
---@return vkchurn.Fault?
function Limit:check_frame(frame)
  if self.finished then return nil end
  self:refresh()
  self.frame_checked, self.cleaned_up, self.finished = true, nil, self.owner_gone
  if not self:side_broken(self.value) then return nil end
  self.crossing = self.crossing or self:crossing_here("a call before this one", frame)
  return self:fault(self.value, frame, "in frame " .. frame, self.crossing)
end

---@return boolean
function Limit:is_ceiling()
  return self.max ~= nil and HAS_CEILING[self.stat] == true and core.type(self.owner) == "device"
end

---@return boolean
function Limit:needs_frames()
  return OF_THE_MOMENT[self.stat] == true and core.type(self.owner) == "device"
end

---The check of a ceiling, after `follow`.
---@param frame integer the one that is running
---@return vkchurn.Fault?
function Limit:check_moment(frame)
  if not self:is_ceiling() or self.value <= self.max then return nil end
  local when = frame > 1 and "in frame " .. frame or "before any frame had ended"
  return self:fault(self.value, frame, when, self.crossing)
end

---The check at the end of a launched program, after `follow`. A `min` may yet be met by what the script does next.
---@param frame integer
---@return vkchurn.Fault?
function Limit:check_end(frame)
  return self:side_broken(self.value) == "max" and self:check_last(frame) or nil
end

---The check of what happened since the last frame ended. Freeing memory after the last frame is a script's
---clean-up, so it neither breaks a limit nor hides that an earlier call did.
---@param frame integer
---@return vkchurn.Fault?
function Limit:check_last(frame)
  if self.finished then return nil end
  self:refresh()
  if self:side_broken(self.value) then
    local crossing = self.crossing or self:crossing_here("a call before this one", nil)
    self.crossing = crossing
    if not (crossing.reported or crossing.after_frames and crossing.frees) then
      return self:fault(self.value, frame, "when last checked", crossing)
    end
  end
  local hidden = self.cleaned_up
  if hidden and not hidden.reported then
    return self:fault(hidden.value, frame, "after the last frame", hidden)
  end
end

return Limit
