-- Turns the binds of a captured vkQueueBindSparse into runs of pages, as core/mirror/pages.c takes them.
local fields = require "vkchurn.import.fields"

---@class vkchurn.CapturedRun
---@field address integer in its resource: an image has its opaque offsets, then its metadata, and then its tiles
---@field size integer
---@field offset integer from the start of the bind's memory

local sparse = {}

local FIRST_METADATA, FIRST_TILE = 2 * fields.MAX_SIZE, 4 * fields.MAX_SIZE
local METADATA_BIT = 1
local ASPECT_BITS =
  { COLOR = 1, DEPTH = 2, STENCIL = 4, METADATA = 8, PLANE_0 = 16, PLANE_1 = 32, PLANE_2 = 64 }
local MAX_ROWS = 1 << 20

---@param flags any a number, a hexadecimal string, or names
---@param bits table<string, integer> by a part of their names
---@return integer
local function read_bits(flags, bits)
  local value = math.tointeger(tonumber(flags)) or 0
  for name, bit in pairs(bits) do
    if tostring(flags):find(name, 1, true) then value = value | bit end
  end
  return value
end

---@param resource vkchurn.CapturedResource
---@param needs vkchurn.AppRequest
---@param bind table a VkSparseMemoryBind
---@param where string
---@return vkchurn.CapturedRun[] runs
---@return boolean replaces_all also the image's tiles
function sparse.bytes(resource, needs, bind, where)
  local address, size = fields.integer(bind, "resourceOffset", where), fields.integer(bind, "size", where)
  if read_bits(bind.flags, { METADATA = METADATA_BIT }) ~= 0 then address = address + FIRST_METADATA end
  local replaces_all = resource.type == "image" and address == 0 and size == needs.size
  return { { address = address, size = size, offset = 0 } }, replaces_all
end

---@param image vkchurn.CapturedResource
---@param subresource table
---@param where string
---@return integer aspect counted from 0
---@return table tile a VkExtent3D
local function tile_of(image, subresource, where)
  for i, answer in ipairs(image.sparse_requirements or {}) do
    answer = fields.table(answer, "memoryRequirements", where, answer)
    local format = fields.table(answer, "formatProperties", where)
    if read_bits(format.aspectMask, ASPECT_BITS) & read_bits(subresource.aspectMask, ASPECT_BITS) ~= 0 then
      return i - 1, fields.table(format, "imageGranularity", where)
    end
  end
  return 0, fields.refuse("%s binds tiles whose size the application never asked for", where)
end

---Each row of tiles is a run.
---@param image vkchurn.CapturedResource
---@param needs vkchurn.AppRequest
---@param bind table a VkSparseImageMemoryBind
---@param where string
---@return vkchurn.CapturedRun[]
function sparse.tiles(image, needs, bind, where)
  local subresource = fields.table(bind, "subresource", where)
  local aspect, tile = tile_of(image, subresource, where)
  local function tiles_along(axis, dimension)
    local side = math.max(fields.integer(tile, dimension, where), 1)
    local function in_tiles(parent, key, member)
      return (fields.integer(fields.table(parent, key, where), member, where) + side - 1) // side
    end
    return {
      first = in_tiles(bind, "offset", axis),
      count = in_tiles(bind, "extent", dimension),
      in_image = in_tiles(image.info, "extent", dimension),
    }
  end
  local x, y, z = tiles_along("x", "width"), tiles_along("y", "height"), tiles_along("z", "depth")
  local mip = aspect * fields.integer(image.info, "mipLevels", where)
    + fields.integer(subresource, "mipLevel", where)
  local layer = mip * fields.integer(image.info, "arrayLayers", where)
    + fields.integer(subresource, "arrayLayer", where)

  -- The limits are checked in floats, which do not wrap around.
  local reach = (layer + 1.0) * (z.in_image + z.first + z.count) * (y.in_image + y.first + y.count)
  reach = reach * (x.in_image + x.first + x.count) * needs.alignment
  if layer < 0 or reach > 2 ^ 62 or 1.0 * y.count * z.count > MAX_ROWS then
    fields.refuse("%s binds more tiles than an image can have", where)
  end
  local runs, size = {}, x.count * needs.alignment
  for i = 0, y.count * z.count - 1 do
    local row = (layer * z.in_image + z.first + i // y.count) * y.in_image + y.first + i % y.count
    local address = FIRST_TILE + (row * x.in_image + x.first) * needs.alignment
    runs[i + 1] = { address = address, size = size, offset = i * size }
  end
  return runs
end

return sparse
