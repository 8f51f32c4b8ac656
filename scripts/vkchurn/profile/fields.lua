-- Reads a profile's table: that its keys are known and its values are of the right type. What the values may be, and
-- how they combine, is the core's to say.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local shape = require "vkchurn.base.shape"
local tables = require "vkchurn.base.tables"

local fields = {}

---The newest format that this release reads, and the one that it writes.
fields.VERSION = 1

fields.limits = { "granularity", "atom", "max_allocations", "max_allocation_size", "image_alignment" }

local ALIGNMENT = shape.number("a power of two", 1, math.maxinteger)
local HEAP = shape.fields {
  size = shape.number("a whole number of bytes from 1", 1, math.maxinteger),
  device_local = shape.BOOLEAN,
}
local TYPE = shape.fields {
  heap = shape.number("a heap's index, from 0", 0, 0xFFFFFFFF),
  flags = shape.list(shape.one_of(core.memory_flags), #core.memory_flags),
}
local PROFILE = shape.fields {
  version = shape.COUNT,
  description = shape.TEXT,
  base = shape.ANY,
  heaps = shape.list(HEAP, core.max_heaps),
  types = shape.list(TYPE, core.max_types),
  granularity = ALIGNMENT,
  atom = ALIGNMENT,
  image_alignment = ALIGNMENT,
  max_allocations = shape.COUNT,
  max_allocation_size = shape.COUNT,
}

---A place in a profile: a key, and in a list the item's position; or a line of its file.
---@alias vkchurn.ProfilePlace { [integer]: any, line: integer? }
---@alias vkchurn.ProfileRefusal fun(place: vkchurn.ProfilePlace, format: string, ...: any): any

---@param locate (fun(place: vkchurn.ProfilePlace): string)? gives a file and line
---@return vkchurn.ProfileRefusal
function fields.refusal(locate)
  return function(place, format, ...)
    fault.refuse("profile%s: %s", locate and " " .. locate(place) or "", format:format(...))
  end
end

---The heaps, types and limits that `given` states. Its base is left to the caller.
---@param given table
---@param refuse vkchurn.ProfileRefusal
---@return table
function fields.read(given, refuse)
  -- The version is checked before the keys, since a newer format may have keys that are unknown here.
  if type(given.version) == "number" and given.version > fields.VERSION then
    local message = "version %s needs a newer vkchurn; this one reads up to version %d"
    refuse({ "version" }, message, given.version, fields.VERSION)
  end
  PROFILE(given, {}, function(path, message)
    refuse(path, "%s", shape.describe(path, message))
  end)
  for _, key in ipairs { "heaps", "types" } do
    if given[key] and #given[key] == 0 then
      refuse({ key }, "%s: the list is empty; give at least one, or leave it out", key)
    end
  end
  local own = tables.merged(given)
  own.version, own.description, own.base = nil, nil, nil
  return own
end

return fields
