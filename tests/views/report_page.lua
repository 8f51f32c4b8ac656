-- What the report's specs share: one browser for them all, and ways to look at a heap map.
local command = require "tests.support.command"
local programs = require "tests.support.applications"
local tables = require "vkchurn.base.tables"

-- From page/map_layout.js: the space beside the bars, and between the rows of a small map.
local LABEL, NOTE, PITCH = 76, 120, 28

-- busted loads this module anew for each spec file, and the registry outlasts that.
local shared = debug.getregistry()["vkchurn report specs"]
if shared then return shared end

local page = {}
debug.getregistry()["vkchurn report specs"] = page

local browser = require "tests.support.browser"()
page.browser = browser
require("busted").subscribe({ "exit" }, function()
  browser:close()
  return nil, true
end)

-- Each canvas remembers the text of its latest drawing, which starts with a call to scale().
browser:call("Page.addScriptToEvaluateOnNewDocument", {
  source = [[{
    const { fillText, scale } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.scale = function (x, y) {
      this.canvas.texts = [];
      scale.call(this, x, y);
    };
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
      const { actualBoundingBoxLeft, actualBoundingBoxRight } = this.measureText(text);
      this.canvas.texts.push({ text, y, left: x - actualBoundingBoxLeft, right: x + actualBoundingBoxRight });
      fillText.call(this, text, x, y);
    };
  }]],
})

local written = {}

-- The path of the report that a command writes, which is run once. `options` are its first words, with spaces.
function page.written_by(options, ...)
  local key = table.concat({ options, ... }, " ")
  if not written[key] then
    written[key] = command.scratch() .. "/report.html"
    local words = {}
    for word in options:gmatch "%S+" do
      tables.append(words, #words == 0 and { word, "--report", written[key] } or { word })
    end
    local result = command.run(tables.append(words, { ... }))
    assert(result.status <= 1, result.output)
  end
  return written[key]
end

-- The report on tests/views/NAME.lua.
function page.report(name, ...)
  return page.written_by("run", ("%s/tests/views/%s.lua"):format(command.root, name), ...)
end

function page.sweep()
  return page.report(
    "sweep_cases",
    "--set",
    "block_size=16MiB,4MiB",
    "--set",
    "tiles=5,10,1024",
    "--seeds",
    "1..3"
  )
end

function page.race()
  return page.written_by("exec --profile nvidia-bar --frames submit --", programs.race_twins, "ring_overrun")
end

-- The report on a dump of the device.
function page.dump(dev)
  local path = command.scratch() .. "/dump.json"
  dev:dump(path)
  return page.written_by("import", path)
end

-- Its blocks have 64 and 32 MiB, and either could hold all. Each strategy empties the smaller.
function page.uneven_dump()
  if written.uneven_dump then return written.uneven_dump end
  local churn = require "vkchurn"
  local dev <close> = churn.open { profile = "nvidia-bar" }
  local memory_type = dev:info().residencies.gpu.memory_type
  for _, count in ipairs { 4, 2 } do
    local block =
      dev:add_block { size = count * 16 * churn.MiB, memory_type = memory_type, residency = "gpu" }
    for i = 0, count - 1 do
      dev:allocate { block = block, offset = i * 8 * churn.MiB, size = 4 * churn.MiB }
    end
  end
  written.uneven_dump = page.dump(dev)
  return written.uneven_dump
end

-- A point `share` of the way along a row of the first heap, within the map's canvas, and the canvas's box.
function page.on_map(row, share)
  local box = browser:box ".map"
  local first_label =
    browser:eval "document.querySelector('.map').texts.find(({ text }) => /^(block|refused|dedicated)/.test(text))"
  return LABEL + math.floor(share * (box.width - LABEL - NOTE)), first_label.y + (row - 1) * PITCH + 3, box
end

function page.tip_at(row, share)
  local x, y, box = page.on_map(row, share)
  browser:hover(box.x + x, box.y + y)
  return browser:eval "document.getElementById('tip').hidden" and "" or browser:text "#tip"
end

-- The colours of a rectangle of a canvas, row by row. By default it is the whole canvas.
local PIXELS = [[((selector, x = 0, y = 0, width, height) => {
  const canvas = document.querySelector(selector);
  const copy = new OffscreenCanvas(width ?? canvas.width, height ?? canvas.height).getContext("2d");
  copy.drawImage(canvas, -x, -y);
  const { data } = copy.getImageData(0, 0, copy.canvas.width, copy.canvas.height);
  return Array.from({ length: data.length / 4 }, (_, i) => data[4 * i] << 16 | data[4 * i + 1] << 8 | data[4 * i + 2]);
})]]

function page.colour_at(row, share)
  return browser:eval(PIXELS .. ("('.map', %d, %d, 1, 1)[0]"):format(page.on_map(row, share)))
end

-- An expression for how many pixels of a canvas have a colour. The rest of the arguments may be a rectangle.
function page.counting(selector, colour, ...)
  local arguments = table.concat({ ("%q"):format(selector), ... }, ", ")
  return PIXELS .. ("(%s).filter((pixel) => pixel === %d).length"):format(arguments, colour)
end

function page.count_colour(...)
  return browser:eval(page.counting(...))
end

-- What is written on a canvas, as a list of { text, y, left, right }.
function page.texts(selector)
  return browser:eval(("document.querySelector(%q).texts"):format(selector))
end

-- Whether all of an element is within the window, as it is scrolled now.
function page.in_view(selector)
  return browser:eval(([[{
    const { left, top, right, bottom, width } = document.querySelector(%q).getBoundingClientRect();
    width > 0 && left >= 0 && top >= 0 && right <= document.documentElement.clientWidth && bottom <= innerHeight;
  }]]):format(selector))
end

-- Clicks the entry of the list whose label is this.
function page.choose(label)
  local href = browser:eval(([[[...document.querySelectorAll("nav a")]
    .find((link) => link.children[1].textContent === %q).getAttribute("href")]]):format(label))
  browser:click(("nav a[href='%s']"):format(href))
end

-- Call this after each test: the page must not log anything or ask for anything but itself.
function page.finish_test(assert)
  browser:resize(1280, 900)
  assert.same({}, browser.console)
  for _, url in ipairs(browser.requests) do
    assert.equal(browser.requests[1], url)
  end
end

return page
