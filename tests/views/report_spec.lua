local command = require "tests.support.command"
local page = require "tests.views.report_page"
local palette = require "vkchurn.views.palette"

local HOSTILE = '</script><img src=x onerror="window.hacked=1"><!--<script>&amp;'

local browser, on_map, tip_at, colour_at = page.browser, page.on_map, page.tip_at, page.colour_at

describe("the report in a browser", function()
  local folder, cases

  setup(function()
    folder, cases = command.scratch(), page.report "cases"
  end)

  after_each(function()
    page.finish_test(assert)
  end)

  it("lists failures first, and opens the first at its frame", function()
    browser:open(cases)
    local listed = browser:eval "[...document.querySelectorAll('nav a')].map((link) => link.className)"
    assert.same({ "failed", "failed", "failed", "passed", "passed" }, listed)
    assert.equal("out_of_memory in frame 12", browser:text ".fault h2")
    assert.equal("Frame 12, at a refusal", browser:text "#moment")
    assert.matches("profile nvidia-bar · allocator builtin", browser:text "main header", 1, true)
  end)

  it("leads with what is reclaimable, and the waste", function()
    browser:open(page.report "large_cases" .. "#4")
    assert.matches("^Reclaimable at the end\n0 B\nWaste at the end\n", browser:text ".tiles")
    browser:click "#passes tbody tr"
    browser:press("#frame", "ArrowLeft")
    assert.equal("Frame 1, before pass 1", browser:text "#moment")
    assert.matches("^300 allocations in 100 blocks: reclaimable 25 MiB, waste 25%%", browser:text "#state")
  end)

  it("names the entry in the tab's title", function()
    browser:open(cases)
    assert.matches("^finds no room: failed", browser:eval "document.title")
    page.choose "does nothing"
    assert.matches("^does nothing: passed", browser:eval "document.title")
  end)

  it("filters by verdict, by code, and by the name of a failing file", function()
    local files = command.scratch {
      ["level.lua"] = 'local churn = require "vkchurn"\nchurn.scenario("one", (require "shared_part"))\n'
        .. 'churn.scenario("two", function() end)\nchurn.scenario("three", function(dev) dev:allocate {} end)',
      ["shared_part.lua"] = 'return function() error "no" end',
    }
    command.run({ "run", "level.lua", "--report", "out.html" }, { cwd = files })
    browser:open(files .. "/out.html")
    for words, expected in pairs {
      Failed = "one three",
      passed = "two",
      ["level.lua"] = "one three two",
      shared_part = "one",
      ["invalid_argument level"] = "three",
    } do
      browser:type("#filter", words)
      assert.equal(
        expected,
        browser:eval "[...document.querySelectorAll('nav a')].map((a) => a.children[1].innerText).join(' ')"
      )
    end
  end)

  it("keeps the filter from page to page, and after a reload", function()
    browser:open(cases)
    browser:type("#filter", "passed")
    page.choose "does nothing"
    browser:reload()
    assert.equal("does nothing", browser:text "h1")
    assert.equal("passed", browser:eval "document.getElementById('filter').value")
    assert.equal(2, browser:eval "document.querySelectorAll('nav a').length")
  end)

  it("goes back to where the reader had scrolled", function()
    browser:open(cases .. "#1")
    browser:eval "scrollTo(0, 500)"
    local link = browser:eval "document.querySelector('nav a').getBoundingClientRect().toJSON()"
    browser:click_at(link.x + 5, link.y + 5)
    assert.equal(0, browser:eval "scrollY")
    browser:back()
    assert.equal(500, browser:eval "scrollY")
    browser:reload()
    assert.equal(500, browser:eval "scrollY")
  end)

  it("scrolls under a finger on a plot, and changes the frame only for a tap or a sideways drag", function()
    browser:resize(360, 740)
    browser:open(cases .. "#1")
    local box = browser:box ".plot"
    local x, y, scrolled = box.x + 150, box.y + 120, browser:eval "scrollY"
    browser:swipe(x, y, 6, -100)
    assert.is_true(browser:eval "scrollY" > scrolled + 50)
    assert.equal("Frame 40", browser:text "#moment")

    y = browser:box(".plot").y + 120
    browser:tap(x, y)
    local tapped = tonumber(browser:text("#moment"):match "%d+")
    assert.is_true(tapped < 20)
    browser:swipe(x, y, 100, 6)
    assert.is_true(tonumber(browser:text("#moment"):match "%d+") > tapped + 10)
  end)

  it("shows the holes at a refusal that is raised again after a clean-up", function()
    browser:open(page.report "passing_moments")
    assert.equal("out_of_memory in frame 1", browser:text ".fault h2")
    assert.matches("4 MiB free in 4 holes", browser:text ".fault figure")
    assert.equal("Frame 1, at a refusal", browser:text "#moment")
    assert.matches("^tile 3\n", tip_at(2, 0.3))
  end)

  it("keeps the layout at each heap's peak", function()
    browser:open(page.report "passing_moments" .. "#1?heap=1")
    browser:click "#memory button[title^='Peak used: 1 KiB']"
    assert.equal("Frame 7,003, at a peak", browser:text "#moment")
    browser:type("#find", "upload")
    assert.matches("^1 allocation,", browser:text "#found")
  end)

  for number, how_long in pairs { [2] = "for a frame", [3] = "within a frame" } do
    it("plots and marks a peak that lasts " .. how_long .. ", and a click shows it", function()
      browser:open(page.report "large_cases" .. "#" .. number)
      assert.matches("Peak used\n208 MiB", browser:text ".tiles")
      local marker = browser:box "#memory button[title^='Peak used: 208 MiB']"
      local plot = browser:eval "document.querySelector('.plot').getBoundingClientRect().toJSON()"
      assert.is_true(marker.y < plot.y + 20)
      -- The lesser spike is half as high, and no sample has it.
      assert.is_true(
        page.count_colour(".plot", palette.light.used, math.floor(marker.x - plot.x) + 40, 90, 600, 1) > 0
      )
      browser:click "#memory button[title^='Peak used']"
      assert.matches("^Frame 4,32[12]", browser:text "#moment")
      assert.matches("^screenshot\n.* 200 MiB", tip_at(2, 0.5))
    end)
  end

  it("goes to the frame that the plot's tooltip names", function()
    for _, path in ipairs { cases .. "#1", page.report "large_cases" .. "#3" } do
      browser:open(path)
      local box = browser:box ".plot"
      for x = box.x + 300, box.x + 327, 9 do
        browser:hover(x, box.y + 60)
        local named = browser:text "#tip div"
        browser:click_at(x, box.y + 60)
        assert.equal(named, browser:text "#moment")
      end
    end
  end)

  it("shows the file and line of a long path, at any width", function()
    local path = ("a-folder-with-a-long-name/"):rep(12) .. "streaming.lua"
    local files = command.scratch {
      [path] = 'require("vkchurn").scenario("s", function(dev)\ndev:allocate { size = 16 } error "no" end)',
    }
    command.run { "run", files .. "/" .. path, "--report", files .. "/out.html" }
    for _, width in ipairs { 1280, 360 } do
      browser:resize(width, 800)
      browser:open(files .. "/out.html")
      assert.is_true(browser:eval "document.documentElement.scrollWidth <= innerWidth")
      browser:box "#lines"
      assert.equal("streaming.lua:2", browser:text ".site > :last-child")
      assert.is_true(page.in_view ".site > :last-child")
      assert.equal(files .. "/" .. path .. ":2", browser:eval "document.querySelector('.site').title")
    end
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
    assert.matches(HOSTILE:sub(-40), browser:text "#moves", 1, true)
    assert.matches(HOSTILE, tip_at(1, 0.25) .. tip_at(1, 0.75), 1, true)
    assert.same({ 0, false }, browser:eval "[document.images.length, 'hacked' in window]")
  end)

  it("shows a scenario that did nothing", function()
    browser:open(cases .. "#5")
    assert.equal("The end", browser:text "#moment")
  end)

  it("draws every scenario of the memory and hazard suites at its first and last step", function()
    local path, suites = folder .. "/suites.html", command.root .. "/scenarios/"
    local result = command.run { "run", suites .. "memory", suites .. "hazards", "--report", path }
    assert.equal(0, result.status, result.output)
    browser:open(path)
    local texts = browser:eval [[[...document.querySelectorAll("nav a")].map((link) => {
      history.replaceState(null, "", link.hash);
      dispatchEvent(new Event("hashchange"));
      const slider = document.getElementById("frame");
      slider?.stepDown(slider.max);
      slider?.dispatchEvent(new Event("input"));
      return document.querySelector("main").textContent;
    })]]
    assert.is_true(#texts > 20)
    for _, text in ipairs(texts) do
      assert.is_nil(text:match "NaN" or text:match "%[object" or text:match "left no maps or plots", text)
    end
  end)

  it("keeps 100,000 frames of 50,000 live allocations under 20 MB, and says what it sampled", function()
    local path = page.report "long_run"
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
