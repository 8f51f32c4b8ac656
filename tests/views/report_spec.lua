local churn = require "vkchurn"
local command = require "tests.support.command"
local palette = require "vkchurn.views.palette"

local HOSTILE = '</script><img src=x onerror="window.hacked=1"><!--<script>&amp;'

-- From page/heap_map.js.
local LABEL, NOTE, HEADING, PITCH = 76, 120, 30, 28

describe("the report in a browser", function()
  local browser, folder, cases

  local function write_report(scenarios)
    local path = ("%s/%s.html"):format(folder, scenarios)
    command.run { "run", ("%s/tests/views/%s.lua"):format(command.root, scenarios), "--report", path }
    return path
  end

  -- A point `share` of the way along a row of the first heap, within the map's canvas.
  local function on_map(row, share)
    local box = browser:box ".map"
    return LABEL + math.floor(share * (box.width - LABEL - NOTE)), HEADING + (row - 1) * PITCH + 16, box
  end

  local function tip_at(row, share)
    local x, y, box = on_map(row, share)
    browser:hover(box.x + x, box.y + y)
    return browser:eval "document.getElementById('tip').hidden" and "" or browser:text "#tip"
  end

  local function colour_at(row, share)
    return browser:eval(([[{
      const copy = new OffscreenCanvas(1, 1).getContext("2d");
      copy.drawImage(document.querySelector(".map"), -%d, -%d);
      const [r, g, b] = copy.getImageData(0, 0, 1, 1).data;
      r << 16 | g << 8 | b;
    }]]):format(on_map(row, share)))
  end

  setup(function()
    browser, folder = require "tests.support.browser"(), command.scratch()
    cases = write_report "cases"
  end)

  teardown(function()
    browser:close()
  end)

  after_each(function()
    assert.same({}, browser.console)
    assert.equal(1, #browser.requests)
  end)

  it("lists failures first, and opens the first at its frame", function()
    browser:open(cases)
    local listed = browser:eval "[...document.querySelectorAll('nav a')].map((link) => link.className)"
    assert.same({ "failed", "failed", "failed", "passed", "passed" }, listed)
    assert.equal("out_of_memory in frame 12", browser:text ".fault h2")
    assert.equal("Frame 12", browser:text "#moment")
  end)

  it("draws a refused request beside the holes, to one scale", function()
    browser:open(cases)
    local widths = browser:eval "[...document.querySelectorAll('.track div')].map((bar) => bar.offsetWidth)"
    assert.equal(5, #widths)
    assert.near(widths[1] / 2, widths[2], 1)
    assert.equal(palette.light.fault, colour_at(1, 0.24))
    assert.not_equal(palette.light.fault, colour_at(1, 0.26))
  end)

  it("names what the pointer is on", function()
    browser:open(cases)
    assert.matches("^slot 1\nbuffer, pinned, 1 MiB.*offset 0\n.*cases%.lua:%d+$", tip_at(2, 0.05))
    assert.matches("^slot 5\ntexture, 1 MiB.*offset 4,194,304", tip_at(2, 0.55))
    assert.matches("^Free\n1 MiB", tip_at(2, 0.2))
  end)

  it("moves through the frames with the slider and by a click on the plot", function()
    browser:open(cases)
    for _ = 1, 4 do
      browser:press("#frame", "ArrowLeft")
    end
    assert.equal("Frame 8", browser:text "#moment")
    assert.matches("^slot 2\n", tip_at(1, 0.2))
    assert.equal(palette.light.buffer, colour_at(1, 0.2))
    browser:click ".plot"
    assert.matches("^Frame [456]$", browser:text "#moment")
    assert.equal(palette.light.free, colour_at(1, 0.95))
  end)

  it("zooms in on a double click, and back out", function()
    browser:open(cases)
    local x, y, box = on_map(2, 0.5625)
    browser:click_at(box.x + x, box.y + y, 2)
    assert.matches("^slot 5\n", tip_at(2, 0.33))
    assert.matches("^slot 5\n", tip_at(2, 0.8))
    browser:click "button[title=Fit]"
    assert.matches("^slot 3\n", tip_at(2, 0.33))
  end)

  it("follows the reader's choice of light or dark", function()
    browser:open(cases)
    for _, scheme in ipairs { "dark", "light" } do
      browser:prefer(scheme)
      assert.equal(palette[scheme].texture, colour_at(2, 0.55))
    end
  end)

  it("draws two racing accesses on their queues", function()
    browser:open(cases)
    browser:click "nav a[href='#3']"
    local sides = browser:eval [[[...document.querySelectorAll(".racing")].map((side) => {
      const middle = (element) => element.getBBox().y + element.getBBox().height / 2;
      const lanes = [...document.querySelectorAll(".lanes svg > text")];
      const lane = lanes.find((name) => Math.abs(middle(name) - middle(side)) < 9);
      return `${lane.textContent} ${side.textContent}`;
    })]]
    assert.matches("^transfer .*Earlier: transfer_write.*cases%.lua:%d+frame 6", sides[1])
    assert.matches("^graphics .*Refused: shader_read.*cases%.lua:%d+frame 6", sides[2])
  end)

  it("shows a pass's moves, and the pass on the map", function()
    browser:open(cases .. "#1")
    browser:click "#passes tbody tr"
    assert.equal("Frame 20", browser:text "#moment")
    assert.matches("Pass 1 has 10 moves in flight", browser:text "#state")
    assert.equal(10, browser:eval "document.querySelectorAll('#moves tbody tr').length")
    assert.matches("cases%.lua:%d+.-\t120\t", browser:text "#lines tbody tr")
    assert.matches("Frame times.*Uploads.*Staging", browser:text "main")
  end)

  it("shows a hostile name as text everywhere", function()
    browser:open(cases .. "#4")
    for _, selector in ipairs { "h1", "nav [aria-current]", ".fault pre", "pre.scroll" } do
      assert.matches(HOSTILE, browser:text(selector), 1, true)
    end
    assert.matches(HOSTILE:sub(1, 40), browser:text "#moves", 1, true)
    assert.matches(HOSTILE, tip_at(1, 0.25) .. tip_at(1, 0.75), 1, true)
    assert.same({ 0, false }, browser:eval "[document.images.length, 'hacked' in window]")
  end)

  it("shows a scenario that did nothing", function()
    browser:open(cases .. "#5")
    assert.equal("The end", browser:text "#moment")
  end)

  it("shows a dump before and after each strategy", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = churn.MiB }
    local made = {}
    for i = 1, 16 do
      made[i] = dev:allocate { size = 256 * churn.KiB, name = "part " .. i }
    end
    for i = 2, 16, 2 do
      made[i]:release()
    end
    dev:dump(folder .. "/dump.json")
    local path = folder .. "/dump.html"
    local result =
      command.run { "import", folder .. "/dump.json", "-o", folder .. "/dump.lua", "--report", path }
    assert.equal(0, result.status, result.output)

    browser:open(path)
    assert.matches("as dumped.*fast.*balanced.*full", browser:text "nav")
    assert.matches("^part 1\n", tip_at(1, 0.1))
    browser:click "nav a[href='#3']"
    assert.matches("Blocks\n4 → 2", browser:text ".tiles")
    assert.equal(2, browser:eval "document.querySelectorAll('.map').length")
  end)

  it("draws every scenario of the memory and hazard suites at its first and last step", function()
    local path, suites = folder .. "/suites.html", command.root .. "/scenarios/"
    local result = command.run { "run", suites .. "memory", suites .. "hazards", "--report", path }
    assert.equal(0, result.status, result.output)
    browser:open(path)
    local texts = browser:eval [[entries.map(({ number }) => {
      history.replaceState(null, "", `#${number}`);
      showEntry();
      const slider = document.getElementById("frame");
      slider?.stepDown(slider.max);
      slider?.dispatchEvent(new Event("input"));
      return document.querySelector("main").textContent;
    })]]
    assert.is_true(#texts > 20)
    for _, text in ipairs(texts) do
      assert.is_nil(text:match "NaN" or text:match "%[object" or text:match "left no history", text)
    end
  end)

  it("keeps 100,000 frames of 50,000 live allocations under 20 MB, and says what it sampled", function()
    local path = write_report "long_run"
    assert.is_true(#command.read(path) < 20e6)
    browser:open(path)
    assert.matches(
      "the plots show one step in 64 and the heap map one step in [%d,]+",
      browser:text "#sampling"
    )
    assert.equal("Frame 100,000", browser:text "#moment")
    browser:press("#frame", "ArrowLeft")
    assert.matches("^50,000 allocations", browser:text "#state")
  end)
end)
