-- Prints the rows of the core's format table from the Vulkan registry. Usage: formats.lua vk.xml
local lom = require "lxp.lom"

---@class RegistryElement
---@field attr table<string, string>

---Whether core Vulkan has the format, and images use it without a YCbCr conversion.
---@param format RegistryElement
---@return boolean
local function is_plain(format)
  local vendor = format.attr.name:match "_(%u+)$"
  local extension = { KHR = true, EXT = true, NV = true, IMG = true, ARM = true }
  return not (format.attr.chroma or lom.find_elem(format, "plane") or extension[vendor])
end

---@param format RegistryElement
---@return string
local function row(format)
  local attr, bits, numeric = format.attr, {}, "FLOAT"
  for component in lom.list_children(format, "component") do
    local name, kind = component.attr.name, component.attr.numericFormat
    bits[name] = tonumber(component.attr.bits)
    if name ~= "S" and (kind == "UINT" or kind == "SINT") then numeric = kind end
  end
  local name = attr.name:gsub("^VK_FORMAT_", ""):lower()
  local width, height = (attr.blockExtent or "1,1"):match "(%d+),(%d+)"
  local padding = name:match "^r%d+x(%d)" or 0
  return ('{"%s", "%s", %s, %s, %s, %s, NUMERIC_%s, {%d, %d, %d, %d}, %d, %d, %s},'):format(
    name,
    attr.class,
    attr.name,
    attr.blockSize,
    width,
    height,
    numeric,
    bits.R or 0,
    bits.G or 0,
    bits.B or 0,
    bits.A or 0,
    bits.D or 0,
    bits.S or 0,
    padding
  )
end

local registry = assert(lom.parse(assert(io.open(arg[1], "rb"))))
local rows = {}
for formats in lom.list_children(registry, "formats") do
  for format in lom.list_children(formats, "format") do
    if is_plain(format) then rows[#rows + 1] = row(format) end
  end
end
assert(#rows > 0, "the registry lists no formats")
-- Sorted by name, for a binary search.
table.sort(rows)
print(table.concat(rows, "\n"))
