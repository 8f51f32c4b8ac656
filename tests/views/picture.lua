-- Draws the README's picture: the sample's last scenario, stopped where a job finds most memory unused, before
-- and after defragmentation. The job then runs to its end with no churn, so both sides hold the same resources.
-- Usage: picture.lua SAMPLE OUT.svg
local heap_map = require "vkchurn.views.heap_map"
local native = require("vkchurn.core").views
local output = require "vkchurn.output"
local palette = require "vkchurn.views.palette"
local scenario = require "vkchurn.scenario"
local seam = require "vkchurn.seam"

local MARGIN, PANEL, PITCH, HEADING = 20, 600, 14, 30

-- Each colour is a CSS class, so that one file serves light and dark.
local classes = {}
for name in pairs(palette.light) do
  classes[name] = name
end

local function style(theme)
  local rules = {}
  for name, colour in pairs(theme) do
    rules[#rules + 1] = (".%s{fill:#%06x}"):format(name, colour)
  end
  table.sort(rules)
  return table.concat(rules)
end

local function new_canvas()
  local canvas = {}
  function canvas.rect(x, y, width, height, class)
    canvas[#canvas + 1] = ('<path class="%s" d="M%d %dh%dv%dh-%dz"/>'):format(
      class,
      x,
      y,
      width,
      height,
      width
    )
  end
  function canvas.text_width(text)
    return 9 * #text
  end
  function canvas.text(x, y, text, class)
    canvas[#canvas + 1] = ('<text class="%s" x="%d" y="%d">%s</text>'):format(class, x, y + 13, text)
  end
  return canvas
end

local function panel(dev, x, title)
  local canvas, blocks = new_canvas(), native.blocks(dev)
  canvas.text(x, MARGIN, ("%s: %d blocks"):format(title, #blocks), "ink title")
  local box = { x = x, y = MARGIN + heap_map.LINE, width = PANEL, height = HEADING + #blocks * PITCH }
  local bars, bottom = heap_map.draw(canvas, classes, box, dev)
  for _, bar in ipairs(bars) do
    if bar.block.pool_name ~= "gpu" then
      canvas.text(x + 8, bar.y - 3, "mapped memory, which never moves", "faint small")
    end
  end
  return { svg = table.concat(canvas, "\n"), bottom = bottom }
end

local declared, on_job
local run, defragment = scenario.receive, require("vkchurn.core").types.device.defragment
function scenario.receive(...)
  declared = table.pack(...)
end
dofile(arg[1])
seam.add_hook("tools", function(call, method)
  if not method.starts_job then return nil end
  return function(dev, ...)
    on_job(dev)
    return call(dev, ...)
  end
end)

local worst = { free = 0 }
function on_job(dev)
  if dev:stats().free > worst.free then worst = { free = dev:stats().free, frame = dev.frame } end
end
run(table.unpack(declared))

local before, after
function on_job(dev)
  if dev.frame ~= worst.frame then return end
  before = panel(dev, MARGIN, ("The sample at frame %d"):format(dev.frame))
  local job = defragment(dev, { strategy = "balanced" }):run()
  after = panel(dev, 3 * MARGIN + PANEL, ("After defragmentation, in %d moves"):format(job.moves))
  scenario.skip "the picture is drawn"
end
run(table.unpack(declared))

local legend = new_canvas()
heap_map.legend(legend, classes, { x = MARGIN, y = before.bottom + 12, width = 2 * PANEL })
local width, height = 4 * MARGIN + 2 * PANEL, before.bottom + 28 + MARGIN
assert(output.write(
  arg[2],
  table.concat({
    ('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" shape-rendering="crispEdges">'):format(
      width,
      height
    ),
    "<title>The sample's memory blocks before and after defragmentation</title>",
    '<style>text{font:14.5px Menlo,"DejaVu Sans Mono",monospace}.title{font:bold 18px system-ui,sans-serif}',
    ".small{font-size:10px}",
    ("%s\n@media(prefers-color-scheme:dark){%s}</style>"):format(style(palette.light), style(palette.dark)),
    ('<rect class="page" width="%d" height="%d" rx="8"/>'):format(width, height),
    before.svg,
    after.svg,
    table.concat(legend, "\n"),
    "</svg>\n",
  }, "\n")
))
