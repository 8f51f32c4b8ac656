-- The resources of random programs, cut into cells that no access divides: runs of a buffer's bytes, or a texture's
-- subresources. Each program cuts its buffers elsewhere, and some cells are a single byte.
local shapes = {}

shapes.BUFFER_SIZE, shapes.PERIOD, shapes.ROW = 96, 32, 16
shapes.MIPS, shapes.LAYERS = 2, 3
shapes.TEXTURE =
  { width = 4, height = 2, mips = shapes.MIPS, layers = shapes.LAYERS, format = "r8g8b8a8_uint" }

-- The offsets at which a buffer is cut. They repeat, so that copies can shift by a period.
function shapes.cuts(odd_byte)
  local cuts = {}
  for offset = 0, shapes.BUFFER_SIZE do
    local at = offset % shapes.PERIOD
    if at % shapes.ROW == 0 or at == odd_byte or at == odd_byte + 1 then cuts[#cuts + 1] = offset end
  end
  return cuts
end

function shapes.buffer_cells(cuts)
  local cells = {}
  for i = 1, #cuts - 1 do
    cells[i] = { offset = cuts[i], size = cuts[i + 1] - cuts[i] }
  end
  return cells
end

function shapes.texture_cells()
  local cells = {}
  for mip = 0, shapes.MIPS - 1 do
    for layer = 0, shapes.LAYERS - 1 do
      cells[#cells + 1] = { mip = mip, layer = layer, size = mip == 0 and 32 or 8, layout = "undefined" }
    end
  end
  return cells
end

local function within(value, first, count)
  return first <= value and value < first + count
end

-- Without a region, all of them.
function shapes.select(cells, region)
  if not region then return cells end
  local chosen = {}
  for _, cell in ipairs(cells) do
    local inside
    if cell.mip then
      inside = within(cell.mip, region.mip, region.mips or 1)
        and within(cell.layer, region.layer, region.layers or 1)
    elseif region.row_stride then
      inside = within(cell.offset, region.offset, shapes.ROW)
        or within(cell.offset, region.offset + region.row_stride, shapes.ROW)
    else
      inside = within(cell.offset, region.offset, region.size)
    end
    if inside then chosen[#chosen + 1] = cell end
  end
  return chosen
end

function shapes.size(cells)
  local size = 0
  for _, cell in ipairs(cells) do
    size = size + cell.size
  end
  return size
end

-- nil if some were never written.
function shapes.contents(cells)
  local pieces = {}
  for i, cell in ipairs(cells) do
    if not cell.bytes then return nil end
    pieces[i] = cell.bytes
  end
  return table.concat(pieces)
end

function shapes.store(cells, bytes)
  local at = 0
  for _, cell in ipairs(cells) do
    cell.bytes, at = bytes and bytes:sub(at + 1, at + cell.size), at + cell.size
  end
end

return shapes
