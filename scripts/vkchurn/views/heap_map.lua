-- Draws a device's blocks as bars, grouped by heap, on anything that can draw rectangles and text.
local bytes = require("vkchurn.format").bytes
local cells = require "vkchurn.views.cells"

---Colours are 0xRRGGBB. Text is ASCII in cells of `heap_map.GLYPH` by `heap_map.LINE` pixels.
---@class vkchurn.Canvas
---@field rect fun(x: integer, y: integer, width: integer, height: integer, colour: integer)
---@field text fun(x: integer, y: integer, text: string, colour: integer)

---@alias vkchurn.Box { x: integer, y: integer, width: integer, height: integer }

---Where a block was drawn.
---@class vkchurn.Bar
---@field block vkchurn.CellBlock
---@field x integer
---@field y integer
---@field height integer

local GLYPH <const>, LINE <const> = 9, 18
local HEADING <const>, LABEL <const>, NOTE <const> = 30, 11 * GLYPH, 16 * GLYPH
local MAX_PITCH <const>, MIN_PITCH <const> = 34, 5

local heap_map = { GLYPH = GLYPH, LINE = LINE }

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param x integer
---@param y integer
---@param height integer
---@param run vkchurn.CellRun
local function draw_run(canvas, theme, x, y, height, run)
  local filled = (run.edge or run.tail) and height
    or math.max(1, height * math.max(run.fill, 2) // cells.FULL)
  canvas.rect(x, y + height - filled, run.count, filled, run.edge and theme.page or theme[run.colour])
  local band = math.max(1, height // 5)
  if run.leaving and not run.edge then
    for stripe = band, height - band, 2 * band do
      canvas.rect(x, y + stripe, run.count, band, theme.free)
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
  for run in cells.runs(bar.block) do
    draw_run(canvas, theme, bar.x + run.first, bar.y, bar.height, run)
  end
end

---@param heap vkchurn.HeapGroup
---@param refused table?
---@return integer rows above and beside the shared blocks': the dedicated ones', and the request's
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

---Draws one heap's words, and adds its bars to `pen.bars` for drawing once they are painted.
---@param pen table
---@param heap vkchurn.HeapGroup
local function lay_out(pen, heap)
  local canvas, theme, box = pen.canvas, pen.theme, pen.box
  local name = cells.heap_name(heap)
  local summary = ("%s used of %s, largest hole %s"):format(
    bytes(heap.used),
    bytes(heap.reserved),
    bytes(heap.largest_free)
  )
  canvas.text(box.x, pen.y + 6, name, theme.ink)
  canvas.text(box.x + (#name + 2) * GLYPH, pen.y + 6, summary, theme.faint)
  pen.y = pen.y + HEADING

  local labelled = pen.pitch >= LINE and pen.columns == 1
  local left = box.x + (labelled and LABEL or 0)
  local span = box.width - (labelled and LABEL + NOTE or 0)
  local stride, height = span // pen.columns, pen.pitch - math.max(1, pen.pitch // 6)
  local scale = (stride - (pen.columns > 1 and 3 or 0)) / (heap.widest > 0 and heap.widest or heap.size)

  local function end_row(label, note, colour)
    if labelled then
      local y = pen.y + (height - LINE) // 2 + 1
      canvas.text(box.x, y, label, colour or theme.faint)
      canvas.text(box.x + box.width - #note * GLYPH, y, note, colour or theme.faint)
    end
    pen.y = pen.y + pen.pitch
  end
  local function add_bar(block, x, width)
    block.width = width
    pen.bars[#pen.bars + 1] = { block = block, x = x, y = pen.y, height = height }
  end

  if pen.refused and pen.refused.memory_heap == heap.index then
    local width = math.ceil(math.min(span, pen.refused.requested * scale))
    canvas.rect(left, pen.y, width, height, theme.fault)
    if width == span then
      canvas.text(left + span - 3 * GLYPH, pen.y + (height - LINE) // 2, ">>", theme.page)
    end
    end_row("refused", bytes(pen.refused.requested), theme.fault)
  end
  for i, block in ipairs(heap.shared) do
    add_bar(block, left + (i - 1) % pen.columns * stride, math.max(1, math.floor(block.size * scale + 0.5)))
    if i % pen.columns == 0 or i == #heap.shared then
      local about = block.pool_name == "gpu" and bytes(block.size) or block.pool_name:sub(1, 10)
      end_row("block " .. block.id, ("%s %3d%%"):format(about, block.used * 100 // block.size))
    end
  end
  if heap.dedicated[1] then
    local fitted, done = math.min(scale, span / heap.dedicated_bytes), 0
    for _, block in ipairs(heap.dedicated) do
      local from, to = math.floor(done * fitted), math.ceil((done + block.size) * fitted)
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
  local all, paint = cells.survey(dev)
  local heaps = {}
  for _, heap in ipairs(all) do
    if #heap.shared + extra_rows(heap, refused) > 0 then heaps[#heaps + 1] = heap end
  end
  local pen = { canvas = canvas, theme = theme, box = box, refused = refused, y = box.y, bars = {} }
  pen.pitch, pen.columns = choose_grid(heaps, box, refused)
  for _, heap in ipairs(heaps) do
    lay_out(pen, heap)
  end
  paint()
  for _, bar in ipairs(pen.bars) do
    draw_bar(canvas, theme, bar)
  end
  return pen.bars, pen.y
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
}

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param x integer
---@param y integer
function heap_map.legend(canvas, theme, x, y)
  for _, entry in ipairs(LEGEND) do
    entry.count, entry.fill = 12, cells.FULL
    draw_run(canvas, theme, x, y, 15, entry)
    canvas.text(x + 16, y, entry[1], theme.faint)
    x = x + 28 + #entry[1] * GLYPH
  end
end

return heap_map
