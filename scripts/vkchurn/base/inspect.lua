-- Any Lua value as short text for a person. It shows no addresses, so the same run always prints the same.
local format = require "vkchurn.base.format"
local literal = require "vkchurn.base.literal"
local tables = require "vkchurn.base.tables"

local inspect = {}

---@class vkchurn.InspectLimits
---@field depth integer how many levels of tables are opened
---@field fields integer for each table
---@field bytes integer for each string

---@type table<string, vkchurn.InspectLimits>
inspect.limits =
  { brief = { depth = 2, fields = 6, bytes = 60 }, full = { depth = 3, fields = 40, bytes = 1000 } }

---@param text string
---@param most integer
---@return string
local function quote(text, most)
  if #text <= most then return literal.string(text) end
  local length = utf8.len(text) and utf8.offset(text, 0, most + 1) - 1 or most
  return ("%s... (%d bytes)"):format(literal.string(text:sub(1, length)), #text)
end

---@param value any
---@param limits vkchurn.InspectLimits
---@param depth integer? of the tables around it
---@return string
function inspect.value(value, limits, depth)
  local kind, class = type(value), debug.getmetatable(value)
  if kind == "string" then return quote(value, limits.bytes) end
  if kind == "number" or kind == "boolean" or kind == "nil" then return tostring(value) end
  if class and rawget(class, "__tostring") then
    local ok, text = pcall(tostring, value)
    if ok then return (text:gsub(" %(0x%x+%)$", "")) end -- Lua's files show an address.
  end
  if kind ~= "table" then return kind end
  if next(value) == nil then return "{}" end
  if (depth or 0) >= limits.depth then return "{...}" end

  local parts, count = {}, 0
  for key, field in require("vkchurn.base.order").next, value do
    count = count + 1
    if count <= limits.fields then
      local name = literal.is_name(key) and key or ("[%s]"):format(inspect.value(key, limits, limits.depth))
      local prefix = key == count and "" or name .. " = "
      parts[count] = prefix .. inspect.value(field, limits, (depth or 0) + 1)
    end
  end
  parts[#parts + 1] = count > limits.fields and ("and %d more"):format(count - limits.fields) or nil
  return "{ " .. table.concat(parts, ", ") .. " }"
end

-- What a reader looks for first. The other stats follow in order of name.
local LEADING_STATS = { "used", "reserved", "free", "largest_free", "blocks", "allocations" }

---@param stats table of a device, a heap, a pool or a job
---@return string
local function show_stats(stats)
  local parts, names = {}, tables.append({ table.unpack(LEADING_STATS) }, tables.sorted_keys(stats))
  for _, name in ipairs(tables.distinct(names)) do
    local value = type(stats[name]) == "number" and format.stat(name, stats[name]) or stats[name]
    parts[#parts + 1] = value ~= nil and type(value) ~= "table" and ("%s %s"):format(name, value) or nil
  end
  return table.concat(parts, ", ")
end

---@param place vkchurn.Location
---@return string
local function show_location(place)
  return ("%s at offset %d of block %d (memory type %d, heap %d%s%s)"):format(
    format.bytes(place.size),
    place.offset,
    place.block,
    place.memory_type,
    place.memory_heap,
    place.device_local and ", device-local" or "",
    place.host_visible and ", host-visible" or ""
  )
end

---@param object any
---@param type_name string
---@return string
local function name_object(object, type_name)
  return object.name and ('%s "%s"'):format(type_name, object.name) or type_name
end

---What `tostring` gives for vkchurn's objects, stats and locations.
---@param value any
---@param type_name string
---@param has_ended boolean
---@return string
function inspect.own_value(value, type_name, has_ended)
  if type_name == "vkchurn.stats" then return show_stats(value) end
  if type_name == "vkchurn.location" then return show_location(value) end
  if type_name == "device" then
    return has_ended and "device (closed)" or ("device (frame %d)"):format(value.frame)
  end
  if type_name == "move" or value.kind ~= type_name then return type_name end

  local details = { value.size and format.bytes(value.size) }
  details[#details + 1] = value.residency
  details[#details + 1] = value.usage and value.usage[1] and table.concat(value.usage, " + ")
  details[#details + 1] = value.pool and name_object(value.pool, "pool")
  details[#details + 1] = has_ended and "no longer live" or nil
  local name = name_object(value, type_name)
  return details[1] and ("%s (%s)"):format(name, table.concat(details, ", ")) or name
end

return inspect
