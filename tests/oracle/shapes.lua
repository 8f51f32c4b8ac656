-- The resources of random programs, cut into cells that no access divides. A buffer's cells are runs of bytes, which
-- each program cuts elsewhere, and some are a single byte. A texture's are boxes of texels of one aspect.
local shapes = {}

shapes.BUFFER_SIZE, shapes.PERIOD, shapes.ROW = 96, 32, 16
shapes.WIDTH, shapes.HEIGHT, shapes.LAYERS = 4, 2, 2

-- A colour texture's first mip has four cells, each half a row. Every other aspect of a subresource is one cell.
shapes.TILE_WIDTH = 2
shapes.TEXTURES = {
  color = { format = "r8g8b8a8_uint", mips = 2 },
  depth = { format = "d32_sfloat_s8_uint", mips = 1 },
}

shapes.LAYOUTS =
  { "undefined", "general", "transfer_src", "transfer_dst", "shader_read", "attachment", "depth_read" }

-- The offsets at which a buffer is cut. They repeat, so that copies can shift by a period. `step` divides a row.
function shapes.cuts(step, odd_byte)
  local cuts = {}
  for offset = 0, shapes.BUFFER_SIZE do
    local at = offset % shapes.PERIOD
    if at % step == 0 or at == odd_byte or at == odd_byte + 1 then cuts[#cuts + 1] = offset end
  end
  return cuts
end

local function buffer_cells(cuts)
  local cells = {}
  for i = 1, #cuts - 1 do
    cells[i] = { offset = cuts[i], size = cuts[i + 1] - cuts[i] }
  end
  return cells
end

local function cells_of_subresource(kind, mip)
  local texels = shapes.WIDTH * shapes.HEIGHT
  if kind == "depth" then
    return {
      { aspect = "depth", x = 0, y = 0, size = 4 * texels },
      { aspect = "stencil", x = 0, y = 0, size = texels },
    }
  end
  local cells = {}
  for y = 0, (shapes.HEIGHT >> mip) - 1 do
    for x = 0, (shapes.WIDTH >> mip) - 1, shapes.TILE_WIDTH do
      cells[#cells + 1] = { aspect = "color", x = x, y = y, size = 4 * shapes.TILE_WIDTH }
    end
  end
  return cells
end

-- The cells come in the order of tightly packed bytes. Those of one mip of one layer share a `subresource`.
local function texture_cells(kind)
  local cells = {}
  for mip = 0, shapes.TEXTURES[kind].mips - 1 do
    for layer = 0, shapes.LAYERS - 1 do
      local subresource =
        { mip = mip, layer = layer, layout = "undefined", cells = cells_of_subresource(kind, mip) }
      for _, cell in ipairs(subresource.cells) do
        cell.subresource, cells[#cells + 1] = subresource, cell
      end
    end
  end
  return cells
end

-- Cells to which nothing has happened yet.
function shapes.new_cells(resource, cuts)
  local cells = resource.texture and texture_cells(resource.texture) or buffer_cells(cuts)
  for _, cell in ipairs(cells) do
    cell.resource, cell.events, cell.aliases = resource, {}, {}
  end
  return cells
end

local function within(value, first, count)
  return first <= value and value < first + count
end

local function contains(region, cell)
  local subresource = cell.subresource
  if subresource then
    return within(subresource.mip, region.mip or 0, region.mips or 1)
      and within(subresource.layer, region.layer or 0, region.layers or 1)
      and within(cell.x, region.x or 0, region.width or shapes.WIDTH)
      and within(cell.y, region.y or 0, region.height or shapes.HEIGHT)
      and cell.aspect == (region.aspect or cell.aspect)
  elseif region.row_stride then
    return within(cell.offset, region.offset, shapes.ROW)
      or within(cell.offset, region.offset + region.row_stride, shapes.ROW)
  end
  return within(cell.offset, region.offset or 0, region.size or shapes.BUFFER_SIZE)
end

-- Without a region, all of them.
function shapes.select(cells, region)
  if not region then return cells end
  local chosen = {}
  for _, cell in ipairs(cells) do
    if contains(region, cell) then chosen[#chosen + 1] = cell end
  end
  return chosen
end

-- The subresources that these cells are of.
function shapes.subresources(cells)
  local found = {}
  for _, cell in ipairs(cells) do
    if cell.subresource ~= found[#found] then found[#found + 1] = cell.subresource end
  end
  return found
end

-- What a resource declares: all that a command may need of it, unless its step says otherwise.
function shapes.usage(step)
  if step.usage then return step.usage end
  local usage = step.texture and { "transfer_src", "transfer_dst", "sampled", step.texture .. "_attachment" }
    or { "transfer_src", "transfer_dst", "uniform", "vertex", "index", "indirect" }
  usage[#usage + 1] = step.storage and "storage" or nil
  return usage
end

function shapes.size(cells)
  local size = 0
  for _, cell in ipairs(cells) do
    size = size + cell.size
  end
  return size
end

-- Returns nil if the bytes of some are not known.
function shapes.contents(cells)
  local pieces = {}
  for i, cell in ipairs(cells) do
    if not cell.bytes then return nil end
    pieces[i] = cell.bytes
  end
  return table.concat(pieces)
end

return shapes
