-- The report of `vkchurn import`.
local churn = require "vkchurn"
local page = require "tests.views.report_page"

local browser = page.browser

describe("the report on a dump", function()
  after_each(function()
    page.finish_test(assert)
  end)

  it("names the best strategies, and shows what decides between them on a phone", function()
    browser:resize(360, 740)
    browser:open(page.uneven_dump())
    assert.matches('^It is a tie: "fast" and "balanced" each free 32 MiB', browser:text ".conclusion")
    assert.is_true(page.in_view ".conclusion")
    assert.matches(
      "\nas dumped\t.*\nfast best\t32 MiB\t8 MiB\t.*\nfull\t32 MiB\t12 MiB\t",
      browser:text "#strategies tbody"
    )
    browser:box "#strategies"
    assert.is_true(page.in_view "#strategies tr:last-child td:nth-child(3)")
  end)

  it("says when no strategy helps", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    dev:allocate { size = churn.MiB }
    browser:open(page.dump(dev))
    assert.equal("No strategy frees any memory.", browser:text ".conclusion")
    assert.not_matches("best", browser:text "#strategies")
  end)

  it("lists no moves under a heap in which nothing moved, and rounds as the terminal does", function()
    local dev <close> = churn.open { profile = "steam-deck", block_size = 4 * churn.MiB }
    dev:allocate { size = churn.MiB, residency = "upload" }
    local made = {}
    for i = 1, 4 do
      made[i] = dev:allocate { size = 1600 * churn.KiB }
    end
    made[1]:release()
    made[3]:release()
    browser:open(page.dump(dev))
    local moved = require("vkchurn.base.format").bytes(1600 * churn.KiB)
    assert.equal("1.562 MiB", moved)
    assert.matches("fast best\t4 MiB\t" .. moved, browser:text "#strategies", 1, true)
    assert.not_matches("host", browser:text "#strategies")
  end)

  it("gives what a strategy has freed, which may be less than was reclaimable", function()
    browser:open(page.uneven_dump())
    assert.matches("^Reclaimable\n64 MiB\n", browser:text ".tiles")
    page.choose "full"
    assert.matches("^Freed\n32 MiB\nStill reclaimable\n0 B\n", browser:text ".tiles")
  end)

  it("keeps the focus on a strategy's link, and the link where it is", function()
    browser:resize(360, 740)
    browser:open(page.uneven_dump())
    local before = browser:box "#strategies a[href='#3']"
    browser:press("#strategies a[href='#3']", "Enter")
    browser:wait_until "document.querySelector('h1').textContent === 'balanced'"
    assert.equal("balanced", browser:text "#strategies :focus")
    assert.near(before.y, browser:eval "document.activeElement.getBoundingClientRect().y", 1)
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
    browser:open(page.dump(dev))
    assert.matches("as dumped.*fast.*balanced.*full", browser:text "nav")
    assert.matches("^part 1\n[^\n]*\nblock 1 [^\n]*$", page.tip_at(1, 0.1)) -- No line made it.
    browser:click "nav a[href='#3']"
    assert.matches("^Freed\n2 MiB\nStill reclaimable\n0 B\nWaste\n50%% → 0%%", browser:text ".tiles")
    assert.matches("Blocks\n4 → 2", browser:text ".tiles")
    assert.equal(2, browser:eval "document.querySelectorAll('.map').length")
  end)

  it("draws 135 blocks and what is left of them to one scale, with one table of all strategies", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = churn.MiB }
    local made = {}
    for i = 1, 540 do
      made[i] = dev:allocate { size = 256 * churn.KiB }
    end
    for i = 1, 540, 3 do
      made[i]:release()
    end
    dev:allocate { size = churn.KiB, residency = "readback" }
    browser:open(page.dump(dev))
    local rows = browser:text "#strategies tbody"
    assert.matches("^Heap 0 .-\nfull[ best]*\t45 MiB\t[^\t]*\t45\t", rows)

    page.choose "full"
    local function labels(selector)
      local found, next_heap = {}, nil
      for _, drawn in ipairs(page.texts(selector)) do
        if drawn.text:find "^Heap 1" then next_heap = drawn.y end
        if drawn.text:find "^block" and drawn.y < next_heap then found[#found + 1] = drawn.y end
      end
      return found, next_heap
    end
    local before, next_heap_before = labels ".pair > :first-child .map"
    local after, next_heap_after = labels ".pair > :last-child .map"
    assert.same({ 135, 90 }, { #before, #after })
    assert.equal(before[90], after[90])
    assert.equal(next_heap_before, next_heap_after)
  end)
end)
