-- A device's blocks, grouped by heap and painted as rows of cells by bindings/history/cells.c.
local native = require("vkchurn.core").views

local cells = { FULL = 8 }

local IMAGE <const>, HEAP <const>, PINNED <const> = 1, 2, 4
local LEAVING <const>, ARRIVING <const>, RETIRED <const> = 8, 16, 32
local TAIL <const>, EDGE <const> = 64, 128

---@class vkchurn.CellBlock
---@field id integer
---@field size integer
---@field used integer
---@field memory_heap integer
---@field pool integer
---@field pool_name string a default pool's is its residency
---@field dedicated boolean
---@field width integer? how many cells to paint
---@field cells string once painted
---@field largest_free integer once painted

---@class vkchurn.HeapGroup
---@field index integer Vulkan's, from 0
---@field device_local boolean
---@field size integer
---@field budget integer
---@field used integer
---@field reserved integer
---@field largest_free integer
---@field shared vkchurn.CellBlock[]
---@field dedicated vkchurn.CellBlock[]
---@field dedicated_bytes integer
---@field widest integer the size of the largest shared block, or 0

---@param dev vkchurn.Device
---@return vkchurn.HeapGroup[] heaps all of them, also the empty ones
---@return fun() paint paints every block, as wide as its `width` then says
function cells.survey(dev)
  local heaps, blocks = native.heaps(dev), native.blocks(dev)
  for _, heap in ipairs(heaps) do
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
    native.paint(dev, blocks)
  end
end

---@param heap vkchurn.HeapGroup
---@return string
function cells.heap_name(heap)
  return ("heap %d (%s)"):format(heap.index, heap.device_local and "device-local" or "host")
end

---@class vkchurn.CellRun
---@field first integer from 0
---@field count integer
---@field fill integer from 1 to `cells.FULL`
---@field colour "buffer"|"texture"|"heap"|"leaving" a key of a theme
---@field pinned boolean
---@field arriving boolean
---@field leaving boolean
---@field edge boolean a wide range begins here
---@field tail boolean a wide range ends here

---@param look integer
---@return string
local function colour_of(look)
  if look & (LEAVING | RETIRED) ~= 0 then return "leaving" end
  return look & HEAP ~= 0 and "heap" or look & IMAGE ~= 0 and "texture" or "buffer"
end

---Iterates over the runs of like cells that are not free. Every turn reuses one table.
---@param block vkchurn.CellBlock
---@return fun(): vkchurn.CellRun?
function cells.runs(block)
  local painted, at, run = block.cells, 1, {}
  local function next_run()
    if at > #painted then return nil end
    local from, look, fill, marks = at, painted:byte(at, at + 2)
    repeat
      at = at + 3
      local next_look, next_fill, next_marks = painted:byte(at, at + 2)
    until next_look ~= look or next_fill ~= fill or next_marks ~= marks
    if fill == 0 then return next_run() end
    run.first, run.count, run.fill, run.colour = from // 3, (at - from) // 3, fill, colour_of(look)
    run.pinned, run.edge, run.tail = marks & PINNED ~= 0, marks & EDGE ~= 0, marks & TAIL ~= 0
    run.arriving, run.leaving = marks & ARRIVING ~= 0, marks & LEAVING ~= 0
    return run
  end
  return next_run
end

return cells
