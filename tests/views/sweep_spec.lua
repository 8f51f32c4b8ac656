local command = require "tests.support.command"
local page = require "tests.views.report_page"

local browser = page.browser

-- What each point or cross of a chart says of itself, by line.
local function points(title)
  return browser:eval(([[{
    const chart = [...document.querySelectorAll(".chart")].find((each) => each.firstChild.textContent === %q);
    [...chart.querySelectorAll(".line")].map((line) => [...line.querySelectorAll("a")].map((point) => point.ariaLabel));
  }]]):format(title))
end

local function chart_titles()
  return browser:eval "[...document.querySelectorAll('.chart h3')].map((title) => title.textContent)"
end

-- Opens a report of results that are given as { allocator, pool, the metric for each seed... }. `false` fails.
local function open_results(rows)
  local report = require("vkchurn.views.report").new "sweep"
  for _, row in ipairs(rows) do
    for seed = 1, #row - 2 do
      report:add {
        name = "s",
        label = ("%s %s seed %d"):format(row[1], row[2], seed),
        status = row[seed + 2] and "passed" or "failed",
        profile = "native",
        allocator = row[1],
        settings = { pool = { value = row[2], text = tostring(row[2]) } },
        seed = tostring(seed),
        figures = row[seed + 2] and { stalls = row[seed + 2] } or nil,
      }
    end
  end
  browser:open(command.scratch { ["sweep.html"] = table.concat(report:render()) } .. "/sweep.html")
end

describe("the report of a sweep", function()
  after_each(function()
    page.finish_test(assert)
  end)

  it("has a chart for each metric, along whichever setting the reader picks", function()
    for _, width in ipairs { 360, 1280 } do
      browser:resize(width, 900)
      browser:open(page.sweep())
      assert.same({ "stalls", "peak_reserved", "peak_blocks", "bytes_moved" }, chart_titles())
      assert.is_true(browser:eval "document.documentElement.scrollWidth <= innerWidth")
    end
    local lines = points "peak_reserved"
    assert.same({ 3, 2 }, { #lines, #lines[1] })
    assert.matches("^builtin, tiles 5, block_size 4MiB%. median [%d.]+ MiB, from .* 3 runs$", lines[1][1])

    browser:press("main select", "ArrowDown")
    browser:reload()
    lines = points "peak_reserved"
    assert.same({ 2, 3 }, { #lines, #lines[1] })
    assert.matches("^builtin, block_size 16MiB, tiles 5%. median 16 MiB", lines[1][1])
  end)

  it("shows a setting as it was typed, so that a count is no size", function()
    browser:open(page.sweep() .. "#sweep-1?by=tiles")
    assert.matches("^builtin, block_size 16MiB, tiles 1024%. ", points("stalls")[1][3])
  end)

  it("lets a keyboard read each point", function()
    open_results { { "builtin", 2, 4, 5 }, { "builtin", 10, 1, 9 } }
    browser:press("nav a", "Tab")
    assert.equal("builtin, pool 2\nmedian 4.5, from 4 to 5\n2 runs", browser:text "#tip")
    browser:key "ArrowRight"
    assert.matches("^builtin, pool 10\nmedian 5,", browser:text "#tip")
    browser:key "Tab"
    browser:key "ArrowDown"
    assert.matches("^10\t2\t5\n1 to 9", browser:text "#values :focus")
  end)

  it("has each value in a table, from which a tap leads to a failure", function()
    browser:resize(360, 740)
    open_results { { "builtin", 2, 4, 6 }, { "vma", 2, 8, false } }
    assert.matches("^builtin\t2\t5\n4 to 6\n.*\nvma\t2\n1 failed\n\t8\t", browser:text "#values tbody")
    local cell = browser:box "#values tbody tr:last-child td:nth-child(3)"
    assert.is_true(page.in_view "#values tbody tr:last-child td:nth-child(3)")
    browser:tap(cell.x + 5, cell.y + 5)
    browser:wait_until "document.querySelector('h1').textContent === 'vma 2 seed 2'"
  end)

  it("has a line for each allocator, with the spread over the seeds that passed", function()
    open_results {
      { "builtin", 10, 1, 9, 2 },
      { "builtin", 2, 4, 4, 4 },
      { "vma", 10, false, false, false },
      { "vma", 2, 8, false, 6 },
    }
    assert.same({
      { "builtin, pool 2. median 4, from 4 to 4. 3 runs", "builtin, pool 10. median 2, from 1 to 9. 3 runs" },
      {
        "vma, pool 2. median 7, from 6 to 8. 2 runs",
        "vma, pool 2. 1 run failed",
        "vma, pool 10. 3 runs failed",
      },
    }, points "stalls")
    local y =
      browser:eval "[...document.querySelectorAll('.chart circle')].map((point) => point.cy.baseVal.value)"
    assert.near((y[2] - y[1]) / (4 - 2), (y[1] - y[3]) / (7 - 4), 0.01)
    assert.is_true(y[3] < y[1])

    browser:click ".chart .line a:nth-of-type(2) circle"
    assert.equal("builtin 10 seed 2", browser:text "h1")
  end)

  it("puts the allocators along the axis if nothing else differs", function()
    open_results { { "builtin", 1, 3 }, { "vma", 1, -5 } }
    assert.same({ { "allocator builtin. 3. 1 run", "allocator vma. -5. 1 run" } }, points "stalls")
    assert.not_matches("NaN", browser:eval "document.querySelector('main').innerHTML")
  end)

  it("is not made for runs that differ only in their seeds", function()
    open_results { { "builtin", 1, 3, 4 } }
    assert.same({}, chart_titles())
  end)
end)
