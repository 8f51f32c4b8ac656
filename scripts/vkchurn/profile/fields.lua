-- Reads a profile's table: that its keys are known and its values are of the right type. What the values may be, and
-- how they combine, is the core's to say.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"

local fields = {}

---The newest format that this release reads, and the one that it writes.
fields.VERSION = 1

fields.limits = { "granularity", "atom", "max_allocations", "max_allocation_size", "image_alignment" }

local KEYS = { "version", "description", "base", "heaps", "types", table.unpack(fields.limits) }
local IS_ALIGNMENT = { granularity = true, atom = true, image_alignment = true }

---A place in a profile: a key, and in a list the item's position; or a line of its file.
---@alias vkchurn.ProfilePlace { [integer]: any, line: integer? }
---@alias vkchurn.ProfileRefusal fun(place: vkchurn.ProfilePlace, format: string, ...: any): any

---@param locate (fun(place: vkchurn.ProfilePlace): string)? gives a file and line
---@return vkchurn.ProfileRefusal
function fields.refusal(locate)
  return function(place, format, ...)
    fault.raise(
      "invalid_argument",
      ("profile%s: %s"):format(locate and " " .. locate(place) or "", format:format(...))
    )
  end
end

---@param value any
---@return string
function fields.shown(value)
  if type(value) == "string" then return ('"%s"'):format(value:sub(1, 60)) end
  return (type(value) == "number" or type(value) == "boolean") and tostring(value) or type(value)
end

---One value of a profile, with its place there for error messages.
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
  self.refuse(self.place, "%s: expected %s, got %s", self.label, expected, fields.shown(self.value))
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
      self.refuse(place, "%sunknown key %s (valid: %s)", within, fields.shown(key), table.concat(valid, ", "))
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
        fields.shown(key)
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
    size = heap:at("size"):integer(1, math.maxinteger, "a whole number of bytes from 1"),
    device_local = device_local.value,
  }
end

---@param flag vkchurn.ProfileValue
local function read_flag(flag)
  if not is_one_of(flag.value, core.memory_flags) then
    flag:wrong("one of " .. table.concat(core.memory_flags, ", "))
  end
  return flag.value
end

---@param memory_type vkchurn.ProfileValue
local function read_type(memory_type)
  memory_type:keys { "heap", "flags" }
  return {
    heap = memory_type:at("heap"):integer(0, 0xFFFFFFFF, "a heap's index, from 0") or 0,
    flags = memory_type:at("flags"):list(#core.memory_flags, read_flag) or {},
  }
end

---The heaps, types and limits that `given` states. Its base is left to the caller.
---@param given table
---@param refuse vkchurn.ProfileRefusal
---@return table
function fields.read(given, refuse)
  local root = setmetatable({ value = given, label = "", place = {}, refuse = refuse }, Value)
  -- The version is checked before the keys, since a newer format may have keys that are unknown here.
  local version = root:at("version"):integer(1, math.maxinteger, "a whole number from 1")
  if version and version > fields.VERSION then
    refuse(
      { "version" },
      "version %d needs a newer vkchurn; this one reads up to version %d",
      version,
      fields.VERSION
    )
  end
  root:keys(KEYS)
  if given.description ~= nil and type(given.description) ~= "string" then
    root:at("description"):wrong "a string"
  end

  ---@type table<string, any>
  local own = {
    heaps = root:at("heaps"):list(core.max_heaps, read_heap),
    types = root:at("types"):list(core.max_types, read_type),
  }
  for _, key in ipairs { "heaps", "types" } do
    if own[key] and #own[key] == 0 then
      refuse({ key }, "%s: the list is empty; give at least one, or leave it out", key)
    end
  end
  for _, key in ipairs(fields.limits) do
    local expected = IS_ALIGNMENT[key] and "a power of two" or "a whole number from 1"
    own[key] = root:at(key):integer(1, math.maxinteger, expected)
  end
  return own
end

return fields
