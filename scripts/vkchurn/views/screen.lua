-- One picture of the live window: status, heap map, memory plot, keys and what the pointer is on.
local bytes = require("vkchurn.format").bytes
local heap_map = require "vkchurn.views.heap_map"
local native = require("vkchurn.core").views

local GLYPH <const>, LINE <const> = heap_map.GLYPH, heap_map.LINE
local MARGIN <const>, PLOT <const>, MAX_MESSAGE_LINES <const> = 16, 96, 7

---@class vkchurn.Screen
---@field dev vkchurn.Device
---@field samples vkchurn.Samples
---@field name string the scenario's
---@field status string
---@field keys string
---@field notice string?
---@field failure vkchurn.Failure?
---@field pointer { x: integer, y: integer }?

---Breaks text into lines of at most `columns` characters, each one ASCII.
---@param text string
---@param columns integer
---@return string[]
local function wrap(text, columns)
  local lines = {}
  for paragraph in text:gsub("[\xc2-\xf4][\x80-\xbf]+", "?"):gmatch "[^\n]+" do
    while #paragraph > columns and #lines < MAX_MESSAGE_LINES do
      local cut = paragraph:sub(1, columns + 1):match "^.+() " or columns + 1
      lines[#lines + 1], paragraph = paragraph:sub(1, cut - 1), paragraph:sub(cut):gsub("^ ", "")
    end
    lines[#lines + 1] = paragraph
  end
  return table.move(lines, 1, math.min(#lines, MAX_MESSAGE_LINES), 1, {})
end

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param width integer
---@param screen vkchurn.Screen
---@return integer bottom
local function draw_header(canvas, theme, width, screen)
  local columns = (width - 2 * MARGIN) // GLYPH
  canvas.rect(0, 0, width, 36, theme.panel)
  canvas.text(MARGIN, 10, wrap(screen.name, columns - #screen.status - 2)[1] or "", theme.ink)
  canvas.text(
    width - MARGIN - #screen.status * GLYPH,
    10,
    screen.status,
    screen.failure and theme.fault or theme.ink
  )

  local y = 42
  local function banner(text, colour)
    local lines = wrap(text, columns - 2)
    canvas.rect(MARGIN, y, 3, #lines * LINE, colour)
    for i, line in ipairs(lines) do
      canvas.text(MARGIN + 12, y + (i - 1) * LINE + 1, line, i == 1 and colour or theme.ink)
    end
    y = y + #lines * LINE + 8
  end
  local failure = screen.failure
  if failure then
    local place = failure.file and (" at %s:%s"):format(failure.file, failure.line) or ""
    banner(("%s%s\n%s"):format(failure.code, place, failure.message), theme.fault)
  end
  if screen.notice then banner(screen.notice, theme.ink) end
  return y
end

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param box vkchurn.Box
---@param samples vkchurn.Samples
local function draw_plot(canvas, theme, box, samples)
  local count, top = #samples.used, 1
  for _, reserved in ipairs(samples.reserved) do
    top = math.max(top, reserved)
  end
  local bottom, scale, last_hole = box.y + box.height, (box.height - 2) / top, nil
  canvas.rect(box.x, box.y, box.width, box.height, theme.panel)
  for x = 0, box.width - 1 do
    local i = count - (box.width - 1 - x) * count // box.width
    local reserved, used = math.ceil(samples.reserved[i] * scale), math.ceil(samples.used[i] * scale)
    local hole = math.floor(samples.largest_free[i] * scale)
    canvas.rect(box.x + x, bottom - reserved, 1, reserved, theme.rule)
    canvas.rect(box.x + x, bottom - used, 1, used, theme.used)
    last_hole = last_hole or hole
    canvas.rect(
      box.x + x,
      bottom - 2 - math.max(hole, last_hole),
      1,
      math.abs(hole - last_hole) + 2,
      theme.ink
    )
    last_hole = hole
  end

  local x, y = box.x, box.y - LINE - 4
  for _, key in ipairs {
    { "used", samples.used, theme.used, 12 },
    { "reserved", samples.reserved, theme.rule, 12 },
    { "largest hole", samples.largest_free, theme.ink, 2 },
  } do
    local label = ("%s %s"):format(key[1], bytes(key[2][count]))
    canvas.rect(x, y + 8 - key[4] // 2, 12, key[4], key[3])
    canvas.text(x + 18, y, label, theme.faint)
    x = x + 18 + (#key[1] + 12) * GLYPH
  end
end

---@param dev vkchurn.Device
---@param bar vkchurn.Bar
---@param x integer
---@return string
local function describe(dev, bar, x)
  local block = bar.block
  local offset = (x - bar.x) * block.size // block.width
  local range = native.range_at(dev, block.id, offset, math.ceil(block.size / block.width))
  local pool = ("%s, %s"):format(block.pool_name, bytes(block.size))
  if not range then
    return ("free\nblock %d (%s), largest hole %s"):format(block.id, pool, bytes(block.largest_free))
  end
  return ("%s\n%s, %s%s\nblock %d (%s), offset %d\n%s"):format(
    range.name or "unnamed",
    range.kind,
    bytes(range.size),
    range.state and ", " .. range.state or "",
    block.id,
    pool,
    range.offset,
    range.file and ("%s:%d"):format(range.file, range.line) or ""
  )
end

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param window vkchurn.Box
---@param pointer { x: integer, y: integer }
---@param text string
local function draw_tip(canvas, theme, window, pointer, text)
  local lines, columns = wrap(text, window.width // GLYPH - 4), 0
  for _, line in ipairs(lines) do
    columns = math.max(columns, #line)
  end
  local width, height = columns * GLYPH + 16, #lines * LINE + 12
  local x = math.max(2, math.min(pointer.x + 12, window.width - width - 2))
  local y = pointer.y + 20 + height < window.height and pointer.y + 20 or pointer.y - height - 8
  canvas.rect(x - 1, y - 1, width + 2, height + 2, theme.faint)
  canvas.rect(x, y, width, height, theme.page)
  for i, line in ipairs(lines) do
    canvas.text(x + 8, y + 7 + (i - 1) * LINE, line, i == 1 and theme.ink or theme.faint)
  end
end

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param width integer
---@param height integer
---@param screen vkchurn.Screen
return function(canvas, theme, width, height, screen)
  canvas.rect(0, 0, width, height, theme.page)
  local inner, top = width - 2 * MARGIN, draw_header(canvas, theme, width, screen)
  local keys_y = height - LINE - 8
  local plot = { x = MARGIN, y = keys_y - 10 - PLOT, width = inner, height = PLOT }
  local legend_y = plot.y - 2 * LINE - 20

  local fault = screen.failure and screen.failure.fault
  local refused = fault and fault.requested and fault or nil
  local map = { x = MARGIN, y = top, width = inner, height = legend_y - 8 - top }
  local bars = heap_map.draw(canvas, theme, map, screen.dev, refused)
  canvas.rect(0, legend_y - 6, width, height, theme.page)
  heap_map.legend(canvas, theme, MARGIN, legend_y)
  draw_plot(canvas, theme, plot, screen.samples)
  canvas.text(MARGIN, keys_y, screen.keys, theme.faint)

  local pointer = screen.pointer
  for _, bar in ipairs(pointer and bars or {}) do
    ---@cast pointer -?
    local x, y = pointer.x - bar.x, pointer.y - bar.y
    if x >= 0 and x < bar.block.width and y >= 0 and y < bar.height then
      local window = { x = 0, y = 0, width = width, height = height }
      return draw_tip(canvas, theme, window, pointer, describe(screen.dev, bar, pointer.x))
    end
  end
end
