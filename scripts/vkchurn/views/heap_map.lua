-- Draws a device's blocks as bars, grouped by heap, on anything that can draw rectangles and text.
local bytes = require("vkchurn.base.format").bytes
local cells = require "vkchurn.summary.cells"
local text = require "vkchurn.views.text"

---Colours are 0xRRGGBB. Text is one line of UTF-8, size_or_pool `heap_map.LINE` pixels high.
---@class vkchurn.Canvas
---@field rect fun(x: integer, y: integer, width: integer, height: integer, colour: integer)
---@field text fun(x: integer, y: integer, text: string, colour: integer)
---@field text_width fun(text: string): integer

---@alias vkchurn.Box { x: integer, y: integer, width: integer, height: integer }

---Where a block was drawn.
---@class vkchurn.Bar
---@field block vkchurn.CellBlock
---@field x integer
---@field y integer
---@field height integer

-- In pixels. A bar has its label on the left and its note on the right. The pitch is from one row to the next.
local LINE <const>, HEADING <const>, LABEL <const>, NOTE <const> = 18, 30, 99, 144
local MAX_PITCH <const>, MIN_PITCH <const> = 34, 5

local heap_map = { LINE = LINE }

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param x integer
---@param y integer
---@param height integer
---@param run vkchurn.CellRun
local function draw_run(canvas, theme, x, y, height, run)
  local filled = (run.range_start or run.range_end) and height
    or math.max(1, height * math.max(run.fill, 2) // cells.FULL)
  canvas.rect(x, y + height - filled, run.count, filled, run.range_start and theme.page or theme[run.colour])
  local band = math.max(1, height // 5)
  if run.leaving and not run.range_start then
    for stripe = band, height - band, 2 * band do
      canvas.rect(x, y + stripe, run.count, band, theme.free)
    end
  end
  if run.aliased then
    -- Slanted stripes, as steps that are two pixels high.
    for row = 0, height - 2, 2 do
      for column = -(x + row) % 8, run.count - 1, 8 do
        canvas.rect(x + column, y + row, math.min(2, run.count - column), 2, theme.ink)
      end
    end
  end
  if run.pinned then canvas.rect(x, y, run.count, band, theme.ink) end
  if run.arriving then canvas.rect(x, y + (height - band) // 2, run.count, band, theme.ink) end
end

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param bar vkchurn.Bar
local function draw_bar(canvas, theme, bar)
  canvas.rect(bar.x, bar.y, bar.block.width, bar.height, theme.free)
  for _, run in ipairs(cells.runs(bar.block)) do
    draw_run(canvas, theme, bar.x + run.first, bar.y, bar.height, run)
  end
end

---@param heap vkchurn.HeapGroup
---@param refused table?
---@return integer rows one for all dedicated blocks and one for the refused request, where the heap has them
local function extra_rows(heap, refused)
  return (heap.dedicated[1] and 1 or 0) + (refused and refused.memory_heap == heap.index and 1 or 0)
end

---Rows shrink first, and then the blocks go into more columns.
---@param heaps vkchurn.HeapGroup[]
---@param box vkchurn.Box
---@param refused table?
---@return integer pitch
---@return integer columns
local function choose_grid(heaps, box, refused)
  local pitch, columns = 0, 0
  while pitch < MIN_PITCH and columns < box.width // 8 do
    columns = columns + 1
    local rows = 0
    for _, heap in ipairs(heaps) do
      rows = rows + math.ceil(#heap.shared / columns) + extra_rows(heap, refused)
    end
    pitch = (box.height - #heaps * HEADING) // math.max(rows, 1)
  end
  return math.max(2, math.min(pitch, MAX_PITCH)), columns
end

---Draws one heap's heading and labels. Its bars go into `layout.bars`, to be drawn once all have been painted.
---@param layout table
---@param heap vkchurn.HeapGroup
local function lay_out_heap(layout, heap)
  local canvas, theme, box = layout.canvas, layout.theme, layout.box
  local name = cells.heap_name(heap)
  local summary = ("%s; %s used of %s, largest hole %s"):format(
    cells.heap_waste(heap),
    bytes(heap.used),
    bytes(heap.reserved),
    bytes(heap.largest_free)
  )
  canvas.text(box.x, layout.y + 6, name, theme.ink)
  canvas.text(box.x + canvas.text_width(name .. "  "), layout.y + 6, summary, theme.faint)
  layout.y = layout.y + HEADING

  local labelled = layout.pitch >= LINE and layout.columns == 1
  local left = box.x + (labelled and LABEL or 0)
  local span = box.width - (labelled and LABEL + NOTE or 0)
  local stride, height = span // layout.columns, layout.pitch - math.max(1, layout.pitch // 6)
  local scale = (stride - (layout.columns > 1 and 3 or 0)) / (heap.widest > 0 and heap.widest or heap.size)

  local function end_row(label, note, colour)
    if labelled then
      local y = layout.y + (height - LINE) // 2 + 1
      canvas.text(box.x, y, label, colour or theme.faint)
      canvas.text(box.x + box.width - canvas.text_width(note), y, note, colour or theme.faint)
    end
    layout.y = layout.y + layout.pitch
  end
  local function add_bar(block, x, width)
    block.width = width
    layout.bars[#layout.bars + 1] = { block = block, x = x, y = layout.y, height = height }
  end

  if layout.refused and layout.refused.memory_heap == heap.index then
    local width = math.ceil(math.min(span, layout.refused.requested * scale))
    canvas.rect(left, layout.y, width, height, theme.fault)
    if width == span then
      canvas.text(left + span - canvas.text_width ">> ", layout.y + (height - LINE) // 2, ">>", theme.page)
    end
    end_row("refused", bytes(layout.refused.requested), theme.fault)
  end
  for i, block in ipairs(heap.shared) do
    add_bar(
      block,
      left + (i - 1) % layout.columns * stride,
      math.max(1, math.floor(block.size * scale + 0.5))
    )
    if i % layout.columns == 0 or i == #heap.shared then
      local size_or_pool = block.pool_name == "gpu" and bytes(block.size) or text.cut(block.pool_name, 10)
      end_row("block " .. block.id, ("%s %3d%%"):format(size_or_pool, block.used * 100 // block.size))
    end
  end
  if heap.dedicated[1] then
    local dedicated_scale, done = math.min(scale, span / heap.dedicated_bytes), 0
    for _, block in ipairs(heap.dedicated) do
      local from, to = math.floor(done * dedicated_scale), math.ceil((done + block.size) * dedicated_scale)
      add_bar(block, left + from, to - from)
      done = done + block.size
    end
    end_row("dedicated", ("%d: %s"):format(#heap.dedicated, bytes(heap.dedicated_bytes)))
  end
end

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param box vkchurn.Box
---@param dev vkchurn.Device
---@param refused { memory_heap: integer, requested: integer }? a request to draw above its heap's blocks
---@return vkchurn.Bar[] bars
---@return integer bottom where the drawing ends
function heap_map.draw(canvas, theme, box, dev, refused)
  local all, paint = cells.by_heap(dev)
  local heaps = {}
  for _, heap in ipairs(all) do
    if #heap.shared + extra_rows(heap, refused) > 0 then heaps[#heaps + 1] = heap end
  end
  local layout = { canvas = canvas, theme = theme, box = box, refused = refused, y = box.y, bars = {} }
  layout.pitch, layout.columns = choose_grid(heaps, box, refused)
  for _, heap in ipairs(heaps) do
    lay_out_heap(layout, heap)
  end
  paint()
  for _, bar in ipairs(layout.bars) do
    draw_bar(canvas, theme, bar)
  end
  return layout.bars, layout.y
end

local LEGEND = {
  { "buffer", colour = "buffer" },
  { "texture", colour = "texture" },
  { "heap", colour = "heap" },
  { "free", colour = "free" },
  { "pinned", colour = "buffer", pinned = true },
  { "moving in", colour = "buffer", arriving = true },
  { "moving out", colour = "leaving", leaving = true },
  { "retired", colour = "leaving" },
  { "aliased", colour = "buffer", aliased = true },
}

---Leaves out the last entries if the window is too narrow for them.
---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param box vkchurn.Box
function heap_map.legend(canvas, theme, box)
  local x = box.x
  for _, entry in ipairs(LEGEND) do
    local width = 16 + canvas.text_width(entry[1])
    if x + width > box.x + box.width then return end
    entry.count, entry.fill = 12, cells.FULL
    draw_run(canvas, theme, x, box.y + 1, 15, entry)
    canvas.text(x + 16, box.y, entry[1], theme.faint)
    x = x + width + 12
  end
end

return heap_map
