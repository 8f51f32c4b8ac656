-- One picture of the live window: status, heap map, memory plot, keys and what the pointer is on.
local bytes = require("vkchurn.base.format").bytes
local heap_map = require "vkchurn.views.heap_map"
local native = require("vkchurn.core").views
local wrap = require("vkchurn.views.text").wrap

local LINE <const> = heap_map.LINE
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

---@param canvas vkchurn.Canvas
---@param theme vkchurn.Theme
---@param width integer
---@param screen vkchurn.Screen
---@return integer bottom
local function draw_header(canvas, theme, width, screen)
  local status_x = width - MARGIN - canvas.text_width(screen.status)
  canvas.rect(0, 0, width, 36, theme.panel)
  canvas.text(MARGIN, 9, wrap(canvas, screen.name, status_x - 2 * MARGIN, 1)[1] or "", theme.ink)
  canvas.text(status_x, 9, screen.status, screen.failure and theme.fault or theme.ink)

  local y = 42
  local function banner(text, colour)
    local lines = wrap(canvas, text, width - 2 * MARGIN - 12, MAX_MESSAGE_LINES)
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
  for _, reserved in ipairs(samples.highest_reserved) do
    top = math.max(top, reserved)
  end
  local bottom, scale, last_hole = box.y + box.height, (box.height - 2) / top, nil
  canvas.rect(box.x, box.y, box.width, box.height, theme.panel)
  for x = 0, box.width - 1 do
    -- A column shows the highest of its samples, so that it hides no spike.
    local first, i = x * count // box.width + 1, count - (box.width - 1 - x) * count // box.width
    local reserved = math.ceil(math.max(table.unpack(samples.highest_reserved, first, i)) * scale)
    local used = math.ceil(math.max(table.unpack(samples.highest_used, first, i)) * scale)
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
  for _, series in ipairs {
    { name = "used", values = samples.used, colour = theme.used, thickness = 12 },
    { name = "reserved", values = samples.reserved, colour = theme.rule, thickness = 12 },
    { name = "largest hole", values = samples.largest_free, colour = theme.ink, thickness = 2 },
  } do
    canvas.rect(x, y + 9 - series.thickness // 2, 12, series.thickness, series.colour)
    canvas.text(x + 18, y, ("%s %s"):format(series.name, bytes(series.values[count])), theme.faint)
    x = x + 18 + canvas.text_width(series.name .. " 000.0 MiB  ")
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
  return ("%s\n%s, %s%s%s\nblock %d (%s), offset %d\n%s"):format(
    range.name or "unnamed",
    range.kind,
    bytes(range.size),
    range.state and ", " .. range.state or "",
    range.aliases > 0 and (", aliased with %d more"):format(range.aliases) or "",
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
  local lines, widest = wrap(canvas, text, window.width - 36, MAX_MESSAGE_LINES), 0
  for _, line in ipairs(lines) do
    widest = math.max(widest, canvas.text_width(line))
  end
  local width, height = widest + 16, #lines * LINE + 12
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
  heap_map.legend(canvas, theme, { x = MARGIN, y = legend_y, width = inner, height = LINE })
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
