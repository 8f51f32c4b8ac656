-- Draws the README's picture: the sample's last scenario, before and after the job that wins back most memory.
-- Usage: picture.lua SAMPLE OUT.svg
local bytes = require("vkchurn.format").bytes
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
    canvas[#canvas + 1] = ('<path class="%s" d="M%d %dh%dv%dh-%dz"/>'):format(class, x, y, width, height, width)
  end
  function canvas.text(x, y, text, class)
    canvas[#canvas + 1] = ('<text class="%s" x="%d" y="%d">%s</text>'):format(class, x, y + 13, text)
  end
  return canvas
end

local function panel(dev, x, title)
  local canvas, blocks, reserved = new_canvas(), native.blocks(dev), dev:stats().reserved
  canvas.text(x, MARGIN, ("%s: %d blocks"):format(title:format(dev.frame), #blocks), "ink title")
  local box = { x = x, y = MARGIN + heap_map.LINE, width = PANEL, height = HEADING + #blocks * PITCH }
  local _, bottom = heap_map.draw(canvas, classes, box, dev)
  return { svg = table.concat(canvas, "\n"), bottom = bottom, reserved = reserved }
end

local best, before, device = { won = 0 }, nil, nil

seam.wrap("device", "defragment", function(defragment)
  return function(dev, ...)
    device, before = dev, panel(dev, MARGIN, "Before defragmentation, frame %d")
    return defragment(dev, ...)
  end
end)

seam.wrap("job", "end_pass", function(end_pass)
  return function(job)
    if not end_pass(job) then return false end
    local after = panel(device, 3 * MARGIN + PANEL, ("After moving %s, frame %%d"):format(bytes(job:stats().bytes_moved)))
    local won = before.reserved - after.reserved
    if won > best.won then best = { won = won, before = before, after = after } end
    return true
  end
end)

local receive, last = scenario.receive, nil
function scenario.receive(...)
  last = table.pack(...)
end
dofile(arg[1])
receive(table.unpack(last))
assert(best.before, "no job of the sample won back any memory")

local legend = new_canvas()
heap_map.legend(legend, classes, MARGIN, best.before.bottom + 12)
local width, height = 4 * MARGIN + 2 * PANEL, best.before.bottom + 28 + MARGIN
assert(output.write(arg[2], table.concat({
  ('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" shape-rendering="crispEdges">'):format(width, height),
  "<title>The sample's memory blocks before and after defragmentation</title>",
  '<style>text{font:14.5px Menlo,"DejaVu Sans Mono",monospace}.title{font:bold 18px system-ui,sans-serif}',
  ("%s\n@media(prefers-color-scheme:dark){%s}</style>"):format(style(palette.light), style(palette.dark)),
  ('<rect class="page" width="%d" height="%d" rx="8"/>'):format(width, height),
  best.before.svg,
  best.after.svg,
  table.concat(legend, "\n"),
  "</svg>\n",
}, "\n")))
