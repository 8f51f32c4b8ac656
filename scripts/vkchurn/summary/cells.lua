-- A device's blocks, grouped by heap and painted as rows of cells by bindings/chronicle/cells.c.
local bytes = require("vkchurn.base.format").bytes
local core = require "vkchurn.core"
local roles = require "vkchurn.base.roles"

local cells = { FULL = 8 }

-- The bits of span_flag in bindings/chronicle/spans.h, and of cell_mark in paint.h.
local IMAGE <const>, HEAP <const>, PINNED <const> = 1, 2, 4
local LEAVING <const>, ARRIVING <const>, RETIRED <const> = 8, 16, 32
local RANGE_START <const>, RANGE_END <const>, ALIASED <const> = 1, 2, 4

local CELL_BYTES <const> = 4

---@class vkchurn.CellBlock
---@field id integer
---@field size integer
---@field used integer
---@field largest_free integer
---@field memory_heap integer
---@field pool integer
---@field pool_name string a default pool's is its residency
---@field dedicated boolean
---@field width integer? how many cells to paint
---@field cells string once painted

---@class vkchurn.HeapGroup: vkchurn.HeapStats
---@field index integer Vulkan's, from 0
---@field shared vkchurn.CellBlock[]
---@field dedicated vkchurn.CellBlock[]
---@field dedicated_bytes integer
---@field widest integer the size of the largest shared block, or 0

---@param dev vkchurn.Device
---@return vkchurn.HeapGroup[] heaps all of them, also the empty ones
---@return fun() paint paints every block, as wide as its `width` then says
function cells.by_heap(dev)
  local heaps, blocks = core.stats_of(dev).memory_heaps, core.views.blocks(dev)
  for i, heap in ipairs(heaps) do
    heap.index = i - 1
    heap.shared, heap.dedicated, heap.dedicated_bytes, heap.widest = {}, {}, 0, 0
  end
  for _, block in ipairs(blocks) do
    local heap = heaps[block.memory_heap + 1]
    if block.dedicated then
      table.insert(heap.dedicated, block)
      heap.dedicated_bytes = heap.dedicated_bytes + block.size
    else
      table.insert(heap.shared, block)
      heap.widest = math.max(heap.widest, block.size)
    end
  end
  return heaps, function()
    core.views.paint(dev, blocks)
  end
end

---@param heap vkchurn.HeapGroup
---@return string
function cells.heap_name(heap)
  return ("heap %d (%s)"):format(heap.index, roles.describe(heap))
end

---@param heap vkchurn.HeapGroup
---@return string
function cells.heap_waste(heap)
  return ("%s reclaimable, waste %.0f%%"):format(bytes(heap.reclaimable), 100 * heap.waste)
end

---@class vkchurn.CellRun
---@field first integer from 0
---@field count integer
---@field fill integer from 1 to `cells.FULL`
---@field colour "buffer"|"texture"|"heap"|"leaving" a key of a theme
---@field pinned boolean
---@field arriving boolean
---@field leaving boolean
---@field aliased boolean
---@field range_start boolean a wide range begins here
---@field range_end boolean a wide range ends here

---@param flags integer
---@return string
local function colour_of(flags)
  if flags & (LEAVING | RETIRED) ~= 0 then return "leaving" end
  return flags & HEAP ~= 0 and "heap" or flags & IMAGE ~= 0 and "texture" or "buffer"
end

---Joins neighbouring cells that look the same, and leaves out the free ones.
---@param block vkchurn.CellBlock
---@return vkchurn.CellRun[]
function cells.runs(block)
  local runs, previous = {}, nil
  for index = 0, #block.cells // CELL_BYTES - 1 do
    local at = index * CELL_BYTES + 1
    local cell = string.unpack("I4", block.cells, at)
    local main_flags, all_flags, fill, marks = block.cells:byte(at, at + CELL_BYTES - 1)
    if fill > 0 and cell == previous then
      runs[#runs].count = runs[#runs].count + 1
    elseif fill > 0 then
      runs[#runs + 1] = {
        first = index,
        count = 1,
        fill = fill,
        colour = colour_of(main_flags),
        pinned = all_flags & PINNED ~= 0,
        arriving = all_flags & ARRIVING ~= 0,
        leaving = all_flags & LEAVING ~= 0,
        aliased = marks & ALIASED ~= 0,
        range_start = marks & RANGE_START ~= 0,
        range_end = marks & RANGE_END ~= 0,
      }
    end
    previous = cell
  end
  return runs
end

return cells
