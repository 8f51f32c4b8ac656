-- Checks each field of a profile's table by itself, and copies it.
local fault = require "vkchurn.fault"

local check = {}

---The newest format that this release reads, and the one that it writes.
check.VERSION = 1

check.limits = { "granularity", "atom", "max_allocations", "max_allocation_size", "image_alignment" }

local KEYS = { "version", "description", "base", "heaps", "types", table.unpack(check.limits) }
local FLAGS = { "device_local", "host_visible", "host_coherent", "host_cached", "reserved" }
local IS_ALIGNMENT = { granularity = true, atom = true, image_alignment = true }

-- Vulkan's own limits, then the core's.
local MAX_HEAPS, MAX_TYPES = 16, 32
local MAX_SIZE, MAX_ALIGNMENT = 1 << 48, 1 << 30

---A place in a profile: a key, and in a list the item's position; or a line of its file.
---@alias vkchurn.ProfilePlace { [integer]: any, line: integer? }
---@alias vkchurn.ProfileRefusal fun(place: vkchurn.ProfilePlace, format: string, ...: any): any

---@param locate (fun(place: vkchurn.ProfilePlace): string)? gives a file and line
---@return vkchurn.ProfileRefusal
function check.refusal(locate)
  return function(place, format, ...)
    fault.raise(
      "invalid_argument",
      ("profile%s: %s"):format(locate and " " .. locate(place) or "", format:format(...))
    )
  end
end

---@param value any
---@return string
function check.shown(value)
  if type(value) == "string" then return ('"%s"'):format(value:sub(1, 60)) end
  return (type(value) == "number" or type(value) == "boolean") and tostring(value) or type(value)
end

---One value of a profile, which can say what is wrong with itself.
---@class vkchurn.ProfileValue
---@field value any
---@field label string
---@field place vkchurn.ProfilePlace
---@field refuse vkchurn.ProfileRefusal
local Value = {}
Value.__index = Value

---@param key string|integer
---@return vkchurn.ProfileValue
function Value:at(key)
  local step = type(key) == "number" and ("[%d]"):format(key) or (self.label == "" and "" or ".") .. key
  local place = { table.unpack(self.place) }
  place[#place + 1] = key
  return setmetatable(
    { value = self.value[key], label = self.label .. step, place = place, refuse = self.refuse },
    Value
  )
end

---@param expected string
function Value:wrong(expected)
  self.refuse(self.place, "%s: expected %s, got %s", self.label, expected, check.shown(self.value))
end

---@param value any
---@param valid string[]
---@return boolean
local function is_one_of(value, valid)
  for _, name in ipairs(valid) do
    if name == value then return true end
  end
  return false
end

---@param valid string[]
function Value:keys(valid)
  if type(self.value) ~= "table" then self:wrong(("{ %s }"):format(table.concat(valid, ", "))) end
  for key in pairs(self.value) do
    if not is_one_of(key, valid) then
      local place = self.label == "" and type(key) == "string" and { key } or self.place
      local within = self.label == "" and "" or self.label .. ": "
      self.refuse(place, "%sunknown key %s (valid: %s)", within, check.shown(key), table.concat(valid, ", "))
    end
  end
end

---@param low integer
---@param high integer
---@param expected string
---@return integer?
function Value:integer(low, high, expected)
  local integer = type(self.value) == "number" and math.tointeger(self.value) or nil
  if self.value ~= nil and not (integer and low <= integer and integer <= high) then self:wrong(expected) end
  return integer
end

---@generic T
---@param most integer
---@param read fun(item: vkchurn.ProfileValue): T
---@return T[]?
function Value:list(most, read)
  if self.value == nil then return nil end
  if type(self.value) ~= "table" then self:wrong "a list" end
  local items = {}
  for key in pairs(self.value) do
    if #items == most then self.refuse(self.place, "%s: at most %d are allowed", self.label, most) end
    if math.type(key) ~= "integer" or self.value[#items + 1] == nil then
      self.refuse(
        self.place,
        "%s: expected a list from 1 with no gaps, found the key %s",
        self.label,
        check.shown(key)
      )
    end
    items[#items + 1] = read(self:at(#items + 1))
  end
  return items
end

---@param heap vkchurn.ProfileValue
local function read_heap(heap)
  heap:keys { "size", "device_local" }
  local device_local = heap:at "device_local"
  if device_local.value ~= nil and type(device_local.value) ~= "boolean" then
    device_local:wrong "true or false"
  end
  return {
    size = heap:at("size"):integer(1, MAX_SIZE, "a whole number of bytes from 1 to 2^48"),
    device_local = device_local.value,
  }
end

---@param flag vkchurn.ProfileValue
local function read_flag(flag)
  if not is_one_of(flag.value, FLAGS) then flag:wrong("one of " .. table.concat(FLAGS, ", ")) end
  return flag.value
end

---@param memory_type vkchurn.ProfileValue
local function read_type(memory_type)
  memory_type:keys { "heap", "flags" }
  return {
    heap = memory_type:at("heap"):integer(0, math.maxinteger, "a heap's index, from 0") or 0,
    flags = memory_type:at("flags"):list(#FLAGS, read_flag) or {},
  }
end

---@param limit vkchurn.ProfileValue
local function read_limit(limit)
  if not IS_ALIGNMENT[limit.label] then return limit:integer(1, math.maxinteger, "a whole number from 1") end
  local expected = "a power of two up to 1 GiB"
  local alignment = limit:integer(1, MAX_ALIGNMENT, expected)
  if alignment and alignment & (alignment - 1) ~= 0 then limit:wrong(expected) end
  return alignment
end

---The heaps, types and limits that `given` states. Its base is left to the caller.
---@param given table
---@param refuse vkchurn.ProfileRefusal
---@return table
function check.fields(given, refuse)
  local root = setmetatable({ value = given, label = "", place = {}, refuse = refuse }, Value)
  -- Before the keys, as a newer format may have new ones.
  local version = root:at("version"):integer(1, math.maxinteger, "a whole number from 1")
  if version and version > check.VERSION then
    refuse(
      { "version" },
      "version %d needs a newer vkchurn; this one reads up to version %d",
      version,
      check.VERSION
    )
  end
  root:keys(KEYS)
  if given.description ~= nil and type(given.description) ~= "string" then
    root:at("description"):wrong "a string"
  end

  ---@type table<string, any>
  local own = {
    heaps = root:at("heaps"):list(MAX_HEAPS, read_heap),
    types = root:at("types"):list(MAX_TYPES, read_type),
  }
  for _, key in ipairs { "heaps", "types" } do
    if own[key] and #own[key] == 0 then
      refuse({ key }, "%s: the list is empty; give at least one, or leave it out", key)
    end
  end
  for _, key in ipairs(check.limits) do
    own[key] = read_limit(root:at(key))
  end
  -- Drivers say "no limit" with huge numbers.
  for _, key in ipairs { "max_allocations", "max_allocation_size" } do
    own[key] = own[key] and math.min(own[key], MAX_SIZE)
  end
  return own
end

return check
