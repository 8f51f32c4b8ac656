-- Using the report's heap map: by keyboard and touch, through links, and to find things.
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local page = require "tests.views.report_page"
local theme = require("vkchurn.views.palette").light

local browser = page.browser

describe("the report's heap map", function()
  local cases, large

  setup(function()
    cases, large = page.report "cases", page.report "large_cases"
  end)

  after_each(function()
    page.finish_test(assert)
  end)

  describe("as a link", function()
    local function seen()
      local texts = { browser:eval "document.querySelector('.map').toDataURL()" }
      for _, selector in ipairs { "h1", "#moment", "#moves h2", "#zoom", "#found", ".details" } do
        texts[#texts + 1] = browser:text(selector)
      end
      return texts
    end

    it("shows the same after a reload, after Back, and to someone else", function()
      browser:open(cases .. "#1")
      local at_first = seen()
      browser:click "#passes tbody tr:nth-child(2)"
      browser:click "#moves tbody tr:nth-child(3)"
      browser:click "button[title='Zoom in']"
      browser:type("#find", "mesh")
      local chosen = seen()
      assert.not_same(at_first, chosen)

      browser:click "nav a[href='#5']"
      browser:back()
      assert.same(chosen, seen())
      local hash = browser:eval "location.hash"
      browser:reload()
      assert.same(chosen, seen())
      browser:back()
      browser:back()
      assert.same(at_first, seen())
      browser:open(cases .. hash)
      assert.same(chosen, seen())
    end)

    it("puts the slider's frame in the URL once it rests", function()
      browser:open(cases)
      browser:press("#frame", "ArrowLeft")
      browser:wait_until "location.hash.includes('sample=')"
      browser:reload()
      assert.equal("Frame 11", browser:text "#moment")
    end)

    it("has its frame or its selection in view", function()
      for _, size in ipairs { { 1280, 700 }, { 360, 740 } } do
        browser:resize(table.unpack(size))
        browser:open(cases .. "#2?sample=6")
        assert.is_true(page.in_view "#frame" and page.in_view ".map")
        browser:open(large .. "#4?block=70&offset=0")
        assert.is_true(page.in_view "#frame" and page.in_view ".scroll-target" and page.in_view ".details")
        assert.matches("\nblock 70 ", browser:text ".details")
      end
    end)

    it("keeps its selection clear of the details, however long they are", function()
      local path = ("a-folder-with-a-long-name/"):rep(8) .. "level.lua"
      local files =
        command.scratch { [path] = command.read(command.root .. "/tests/views/passing_moments.lua") }
      browser:resize(360, 740)
      browser:open(page.written_by("run --nth 1", files .. "/" .. path) .. "#1")
      browser:click "#moves tbody tr"
      browser:wait_until "location.hash.includes('block=')"
      browser:open(browser:eval "location.href.slice('file://'.length)")
      assert.is_true(page.in_view ".scroll-target" and page.in_view ".details")
      assert.is_true(browser:eval [[document.querySelector(".scroll-target").getBoundingClientRect().bottom
        <= document.querySelector(".details").getBoundingClientRect().top]])
    end)

    it("ignores what makes no sense", function()
      browser:open(
        cases
          .. "#1?sample=1.5&pass=-3&move=x&zoom=NaN&pan=9&block=1&offset=1e99&since=-1&heap=7&find=%28%5B%"
      )
      assert.equal("Frame 40", browser:text "#moment")
      assert.not_matches("NaN", browser:text "main")
    end)
  end)

  it("shows each of 9 passes in 20,000 frames before, in flight and after, with its moves", function()
    browser:open(page.report "passing_moments" .. "#1")
    assert.equal(9, browser:eval "document.querySelectorAll('#passes tbody tr').length")
    for pass = 1, 9 do
      browser:eval(("document.querySelector('#passes tbody tr:nth-child(%d)').click()"):format(pass))
      assert.matches(("Pass %d has 2 moves in flight"):format(pass), browser:text "#state")
    end
    browser:click "#passes tbody tr:nth-child(2)"
    browser:click ".stages [name=before]"
    assert.equal("Frame 3,121, before pass 2", browser:text "#moment")
    assert.matches("^4 allocations in 2 blocks: reclaimable 1 MiB", browser:text "#state")
    assert.matches("^tile 5\n", page.tip_at(2, 0.1))
    browser:click ".stages [name=after]"
    assert.equal("Frame 3,122, after pass 2", browser:text "#moment")
    assert.matches("^4 allocations in 1 block: reclaimable 0 B", browser:text "#state")
    assert.matches("^tile [57]\n", page.tip_at(1, 0.3))
    assert.matches("^tile 5\t256 KiB\t3 → 1\ntile 7", browser:text "#moves tbody")
    assert.equal("After", browser:text "[aria-pressed=true]")
  end)

  it("says when a pass is one of too many to keep, and shows the latest", function()
    browser:open(large .. "#1")
    browser:click "#passes tbody tr:nth-child(2)"
    assert.equal("Moves of pass 2", browser:text "#moves h2")
    assert.matches("^The layout during pass 2 %(frame 13.*was not kept", browser:text "#not-kept")
    assert.not_matches("in flight", browser:text "#state")
    assert.equal(3, browser:eval "document.querySelectorAll('.stages :disabled').length")

    browser:click "#passes tbody tr:last-child"
    assert.matches("Pass 1,000 has 3 moves in flight", browser:text "#state")
    assert.equal("", browser:text "#not-kept")
  end)

  it("keeps the moves beside the map, follows the slider, and marks a move", function()
    browser:open(large .. "#4")
    browser:click "#passes tbody tr:nth-child(2)"
    assert.equal("Moves of pass 2", browser:text "#moves h2")
    assert.equal(0, page.count_colour(".map", theme.mark))
    local name = browser:text "#moves tbody tr:nth-child(3) td"
    browser:click "#moves tbody tr:nth-child(3)"
    assert.is_true(page.count_colour(".map", theme.mark) > 100)
    assert.matches("^" .. name .. "\nbuffer, moving in", browser:text ".details")
    assert.is_true(page.in_view ".scroll-target" and page.in_view "#moves [aria-current]")
    browser:box ".map"
    assert.is_true(page.in_view "#moves" and page.in_view "#frame")

    browser:press("#frame", "End")
    assert.not_equal("Moves of pass 2", browser:text "#moves h2")
    assert.equal(0, page.count_colour(".map", theme.mark))
  end)

  it("labels each of 100 blocks", function()
    browser:open(large .. "#4")
    browser:press("#frame", "Home")
    browser:click "#passes tbody tr"
    local labels = {}
    for _, drawn in ipairs(page.texts ".map") do
      if drawn.text:find "^block %d+$" then
        assert.is_true(#labels == 0 or drawn.y - labels[#labels].y >= 12)
        labels[#labels + 1] = drawn
      end
    end
    assert.equal(100, #labels)
  end)

  describe("by keyboard", function()
    it("selects each range and hole, zooms and pans", function()
      browser:open(cases)
      browser:press(".map", "ArrowRight")
      assert.matches("^slot 1\nbuffer, pinned, 1 MiB.*cases%.lua:%d+$", browser:text ".details")
      browser:key "ArrowRight"
      assert.matches("^Free\n1 MiB", browser:text ".details")
      for _, key in ipairs { "ArrowRight", "+", "+", "+" } do
        browser:key(key)
      end
      assert.matches("^slot 3\n", page.tip_at(2, 0.9))
      for _ = 1, 4 do
        browser:key("ArrowRight", "shift")
      end
      assert.matches("^Free\n", page.tip_at(2, 0.9))
      for _ = 1, 4 do
        browser:key "ArrowRight"
      end
      assert.matches("^slot 7\n", browser:text ".details")
      assert.matches("^slot 7\n", page.tip_at(2, 0.9))
    end)

    it("goes from block to block, and keeps the selection in view", function()
      browser:open(large .. "#4?block=70&offset=0")
      browser:press(".map", "ArrowDown")
      assert.matches("\nblock 71 ", browser:text ".details")
      assert.is_true(page.in_view ".scroll-target" and page.in_view ".details")
    end)

    it("has one tab stop for each list, and keeps the focus on Enter", function()
      browser:open(large .. "#1")
      local stops =
        "[...document.querySelectorAll('nav a, #passes tr')].filter((each) => each.tabIndex >= 0).length"
      assert.equal(2, browser:eval(stops))
      browser:press("#passes tbody tr", "ArrowDown")
      browser:key "Enter"
      assert.equal("Moves of pass 2", browser:text "#moves h2")
      assert.equal("2", browser:text ":focus td")
      assert.equal(2, browser:eval(stops))

      browser:press("nav a", "End")
      browser:key "Enter"
      browser:wait_until "document.querySelector('h1').textContent === 'leaks'"
      assert.matches("leaks", browser:text ":focus")
    end)
  end)

  describe("at a phone's width", function()
    before_each(function()
      browser:resize(360, 740)
    end)

    it("shows the details of what is tapped, under a whole heading", function()
      browser:open(cases)
      local box = browser:box ".map"
      local words, block_y = {}, nil
      for _, drawn in ipairs(page.texts ".map") do
        assert.is_true(drawn.left >= -1 and drawn.right <= box.width + 1, drawn.text)
        words[#words + 1], block_y = drawn.text, drawn.text == "block 1" and drawn.y or block_y
      end
      assert.matches("largest hole 1 MiB", table.concat(words, " "))
      browser:tap(box.x + 64 + 0.55 * (box.width - 104), box.y + block_y)
      assert.matches("^slot 5\n", browser:text ".details")
      assert.is_true(page.in_view ".details")
    end)

    it("finds an allocation that is narrower than a finger", function()
      browser:open(cases .. "#3")
      local box, texts = browser:box ".map", page.texts ".map"
      assert.equal("<1%", texts[#texts].text)
      browser:tap(box.x + 64 + 4, box.y + texts[#texts].y)
      assert.matches("^mesh\n", browser:text ".details")
    end)

    it("has both accesses of a race in view, and no page that scrolls sideways", function()
      browser:open(cases)
      for number = 1, 5 do
        browser:click(("nav a[href='#%d']"):format(number))
        assert.is_true(browser:eval "document.documentElement.scrollWidth <= innerWidth")
      end
      page.choose "races"
      assert.is_true(page.in_view ".racing" and page.in_view ".racing ~ .racing")
    end)
  end)

  it("marks what a search finds, and Enter goes to each", function()
    browser:open(cases)
    browser:type("#find", "SLOT 5")
    assert.equal("1 allocation, 1 MiB, in 1 block", browser:text "#found")
    assert.equal(theme.mark, page.colour_at(2, 0.55))
    assert.not_equal(theme.mark, page.colour_at(2, 0.3))
    browser:type("#find", "slot #")
    assert.equal("4 allocations, 4 MiB, in 1 block", browser:text "#found")
    browser:key "Enter"
    browser:key "Enter"
    assert.matches("^slot 3\n", browser:text ".details")
  end)

  it("finds a leak in the difference between two frames", function()
    browser:open(large .. "#5")
    assert.matches(
      "^particle #\t%+1.25 MiB\t1 → 21\t.*\nmenu\t−256 KiB\t1 → 0\t[^\n]*$",
      browser:text "#difference tbody"
    )
    for _ = 1, 10 do
      browser:press("#since", "ArrowRight")
    end
    assert.matches("Frame 11 → Frame 21", browser:text "#difference")
    assert.matches("^particle #\t%+640 KiB\t11 → 21\t[^\n]*$", browser:text "#difference tbody")
    browser:click "#difference tbody tr"
    assert.matches("^21 allocations", browser:text "#found")
  end)

  it("groups a leak by its name without ids or by its line, and marks exactly that group", function()
    browser:open(page.report "passing_moments" .. "#3")
    assert.matches("^mesh_#\t%+5.438 MiB\t1 → 88\t[^\n]*\nsound z", browser:text "#difference tbody")
    browser:click "#difference tbody tr"
    assert.matches("^88 allocations, 5.5 MiB", browser:text "#found") -- A search would find "old mesh_1" too.

    browser:press("#by", "ArrowDown")
    assert.equal("", browser:text "#found")
    assert.equal(2, browser:eval "document.querySelectorAll('#difference tbody tr').length")
    browser:click "#difference tbody tr:last-child"
    browser:reload()
    assert.matches("^88 allocations, 88 KiB", browser:text "#found")
    assert.matches("^passing_moments%.lua:%d+ ✕$", browser:text "[title='Unmark the group']")
    browser:click "[title='Unmark the group']"
    assert.equal(0, page.count_colour(".map", theme.mark))
  end)

  it("shows ranges that overlap as aliases", function()
    local churn, chronicle = require "vkchurn", require "vkchurn.views.chronicle"
    local dev <close> = churn.open { profile = "nvidia-bar" }
    chronicle.watch(dev)
    dev:allocate { size = 16, pool = dev:pool { block_size = 30 * 1024 } }
    local data = json.decode(chronicle.capture(dev).data)
    data.names = { "shadow map", "bloom", "lights" }
    -- As bindings/chronicle/pack.c writes them: born, life, block, offset, size, flags, file, line and name.
    -- The offsets and sizes are in KiB: 0 to 18, 6 to 12, and 15 to 24.
    local function kib(count)
      return ";;" .. string.char(95 + count)
    end
    local ranges = ""
    for name, range in ipairs { { 0, 18 }, { 6, 6 }, { 15, 9 } } do
      ranges = ranges .. "`_`" .. kib(range[1]) .. kib(range[2]) .. "___" .. string.char(95 + name)
    end
    local report = require("vkchurn.views.report").new "aliases"
    report:add({ label = "aliases", status = "layout" }, { data = json.encode(data), ranges = ranges })
    browser:open(command.scratch { ["aliases.html"] = table.concat(report:render()) } .. "/aliases.html")

    assert.matches("^bloom\n.*\naliased with shadow map: 18 KiB at offset 0$", page.tip_at(1, 0.3))
    assert.matches("^shadow map\n[^\n]*\n[^\n]*$", page.tip_at(1, 0.45))
    assert.matches("^Free\n6 KiB", page.tip_at(1, 0.9))
    for share, striped in pairs { [0.1] = false, [0.3] = true, [0.45] = false, [0.55] = true, [0.7] = false } do
      local x, y = page.on_map(1, share)
      assert.equal(striped, page.count_colour(".map", theme.ink, x, y, 8, 1) > 0)
    end
    local texts = page.texts ".map"
    assert.matches(" 80%%$", texts[#texts].text)
  end)
end)
