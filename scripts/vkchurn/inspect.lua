-- Any Lua value as short text for a person. It shows no addresses, so the same run always prints the same.
local core = require "vkchurn.core"
local format = require "vkchurn.format"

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
  local start = text:sub(1, most)
  local unsafe = utf8.len(text) and '[%c"\\]' or '[%c"\\\128-\255]'
  if #text > most and utf8.len(text) then start = text:sub(1, utf8.offset(text, 0, most + 1) - 1) end
  local escaped = start:gsub(unsafe, function(character)
    return character == "\n" and "\\n"
      or character:find '["\\]' and "\\" .. character
      or ("\\x%02X"):format(character:byte())
  end)
  return #text > most and ('"%s"... (%d bytes)'):format(escaped, #text) or '"' .. escaped .. '"'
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
    if ok then return core.type(value) and text or (text:gsub(" %(0x%x+%)$", "")) end
  end
  if kind ~= "table" then return kind end
  if next(value) == nil then return "{}" end
  if (depth or 0) >= limits.depth then return "{...}" end

  local parts, count = {}, 0
  for key, field in require("vkchurn.order").next, value do
    count = count + 1
    if count <= limits.fields then
      local name = type(key) == "string" and key:match "^[%a_][%w_]*$"
        or ("[%s]"):format(inspect.value(key, limits, limits.depth))
      local prefix = key == count and "" or name .. " = "
      parts[count] = prefix .. inspect.value(field, limits, (depth or 0) + 1)
    end
  end
  parts[#parts + 1] = count > limits.fields and ("and %d more"):format(count - limits.fields) or nil
  return "{ " .. table.concat(parts, ", ") .. " }"
end

-- What a reader looks for first. The other stats follow in order of name.
local LEADING_STATS = { "used", "reserved", "free", "largest_free", "blocks", "allocations" }

---What `tostring` gives for the stats of a device, a heap, a pool or a job.
---@param stats table
---@return string
function inspect.stats(stats)
  local parts, shown = {}, {}
  local function add(name)
    if shown[name] or type(stats[name]) ~= "number" then return end
    parts[#parts + 1], shown[name] = name .. " " .. format.stat(name, stats[name]), true
  end
  for _, name in ipairs(LEADING_STATS) do
    add(name)
  end
  for name in require("vkchurn.order").next, stats do
    add(name)
  end
  return table.concat(parts, ", ")
end

---What `tostring` gives for a location.
---@param place vkchurn.Location
---@return string
function inspect.location(place)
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

return inspect
