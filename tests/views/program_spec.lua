-- The report on an application: its refusals, its races, and what was checked.
local command = require "tests.support.command"
local page = require "tests.views.report_page"
local programs = require "tests.support.applications"
local theme = require("vkchurn.views.palette").light

local browser = page.browser

local function texts(selector)
  return browser:eval(("[...document.querySelectorAll(%q)].map((each) => each.innerText)"):format(selector))
end

-- Each row of the timeline in an element: a character for each piece of a bar, and then its first line.
local function timeline(selector)
  return browser:eval(([=[{
    const symbol = (piece) => ({ starts: "o", runs: "|", ends: "'" })[piece.classList[0]] ?? " ";
    [...document.querySelector(%q).querySelectorAll(".events li")].map((row) =>
      `${[...row.querySelectorAll("i")].map(symbol).join("")} ${row.lastChild.firstChild.textContent}`);
  }]=]):format(selector))
end

-- The timeline of a made-up race with this submission. Lavapipe has only one queue.
local function timeline_of_race(submission, events)
  local report = require("vkchurn.views.report").new "race"
  local fault = { code = "in_use", cause = "destroyed", frame = 1, stack = {}, timeline = events }
  fault.command = { name = "vkCmdDraw", submission = submission, frame = 1 }
  report:add { label = "game", status = "failed", failure = { code = fault.code, message = "", fault = fault } }
  browser:open(command.scratch { ["race.html"] = table.concat(report:render()) } .. "/race.html")
  return timeline ".fault"
end

-- Opens the fault of this resource among those that were kept going past, and gives a selector for it.
local function open_finding(resource)
  browser:eval(([[[...document.querySelectorAll("summary strong")].find((name) => name.textContent === %q)
    .closest("details").id = %q]]):format(resource, resource))
  browser:click(("#%s summary"):format(resource))
  return "#" .. resource
end

local function kept_going()
  return page.written_by("exec --profile mali --keep-going --", programs.race_twins, "host_hazard")
end

describe("the report on a program", function()
  after_each(function()
    page.finish_test(assert)
  end)

  describe("that is refused a block, and then frees everything,", function()
    local path

    setup(function()
      path = page.written_by(
        "exec --profile nvidia-bar --frames submit --budget 0=9MiB --",
        programs.habits,
        "gives_up"
      )
    end)

    it("opens at the refusal, beside the holes", function()
      browser:open(path)
      assert.matches("no room for a block of 2 MiB.*4 MiB free in 4 holes", browser:text "#refusal")
      assert.is_true(page.in_view "#refusal")
      assert.equal("Frame 1, at a refusal", browser:text "#moment")
      assert.matches("Heap 0 (vram) had 1 MiB of its budget left", browser:text "#refusal", 1, true)
      assert.matches("Waste at the refusal\n50%%", browser:text ".tiles")
      browser:click "#refusal button"
      assert.is_true(page.in_view ".map")
      assert.equal(theme.fault, page.colour_at(1, 0.2))
      assert.matches("^tile\n", page.tip_at(2, 0.3))
    end)

    it("is listed by its name and its code alone", function()
      browser:open(path)
      assert.equal("exit", browser:text "nav small")
      assert.equal("habits gives_up [nvidia-bar]", browser:text "h1")
      assert.equal("failed · profile nvidia-bar", browser:text "h1 + p")
    end)
  end)

  it("opens at the peak if it has freed everything, and --fail-each makes no sweep", function()
    browser:open(
      page.written_by(
        "exec --profile nvidia-bar --fail-each --",
        programs.race_twins,
        "ring_overrun",
        "fixed"
      )
    )
    assert.equal(0, browser:eval "document.querySelectorAll('nav .sweep, .chart').length")
    assert.matches("refused on purpose.*The pool had no hole", browser:text "#refusal")
    assert.matches("What it does when one block is refused", browser:text "#checks ul")

    browser:open(page.written_by("exec --profile nvidia-bar --frames submit --", programs.habits, "spike"))
    assert.matches("^3 allocations in 1 block", browser:text "#state")
    assert.matches("Blocks at the peak\n1", browser:text ".tiles")
  end)

  it("keeps a long command line from filling a phone's screen", function()
    browser:resize(360, 740)
    local script = '"$0" ring_overrun # ' .. ("--an-option "):rep(20)
    browser:open(page.written_by("exec -- sh -c", script, programs.race_twins))
    assert.is_true(page.in_view ".fault h2")
  end)

  it("claims no time on the GPU", function()
    browser:open(page.race())
    assert.matches("CPU: median.*GPU: not measured", browser:text ".pair.small")
  end)

  it("draws a race on its frames and submissions, with the bytes in their resource", function()
    for _, width in ipairs { 1280, 360 } do
      browser:resize(width, 900)
      browser:open(page.race())
      assert.same({
        "o   Submission 1, with vkCmdCopyBuffer",
        "|o  Submission 2",
        "||  By now, the CPU has written bytes 0 to 255",
        "||o Submission 3, which reads the new bytes",
      }, timeline ".fault")
      assert.same({ "Frame 1", "Frame 2", "Frame 3", "" }, texts ".events li > span")
      assert.matches("^ring_overrun at learning%.c:%d+$", browser:text ".events small")
      local whole, marked = browser:box ".bytes .track", browser:box ".bytes .marked"
      assert.near(whole.x, marked.x, 1)
      assert.near(whole.width / 2, marked.width, 1)
      assert.is_true(browser:eval "document.documentElement.scrollWidth <= innerWidth")
    end
  end)

  it("ends a submission's bar at the wait for it", function()
    browser:open(kept_going())
    local rows = timeline(open_finding "fence_waited")
    local last = table.concat(rows, "\n", #rows - 3):gsub("%d+", "N")
    assert.equal(
      "o  Submission N\n|o Submission N, with vkCmdCopyBuffer\n'| vkWaitForFences: submission N is finished\n"
        .. " | By now, the CPU has written bytes N to N",
      last
    )
  end)

  it("keeps queues apart, and leaves out the middle of a long timeline", function()
    local events = { { frame = 1, submission = 2, queue = 1 } }
    for number = 3, 12 do
      table.insert(events, { frame = 1, submission = number, queue = 2 })
      table.insert(events, { frame = 1, submission = number, queue = 2, wait = "vkQueueWaitIdle" })
    end
    local rows = timeline_of_race(2, events)
    assert.same({
      "o  Submission 2 on queue 1, with vkCmdDraw",
      "|o Submission 3 on queue 2",
      "|' vkQueueWaitIdle: submission 3 on queue 2 is finished",
    }, { table.unpack(rows, 1, 3) })
    assert.same(
      { "|  11 more submissions and waits", "|  The CPU destroys the resource" },
      { rows[6], rows[#rows] }
    )

    rows = timeline_of_race(1, events) -- The layer no longer remembers this one.
    assert.same(
      { "o   Submission 1, with vkCmdDraw", "|   More submissions and waits" },
      { rows[1], rows[2] }
    )
  end)

  it("groups the faults that it was kept going past, and draws each", function()
    browser:open(kept_going())
    local count = #texts ".findings summary"
    assert.is_true(count > 50)
    assert.matches(("kept going past %d distinct faults$"):format(count), browser:text ".findings h2")
    assert.matches(
      ("^host_hazard · %d faults, %%d+ times in all$"):format(count),
      browser:text ".findings h3"
    )
    assert.matches("^ring_overrun · 10 times · vkCmdCopyBuffer in", browser:text ".findings summary")
    assert.equal(1, #texts ".events")

    browser:eval "for (const each of document.querySelectorAll('details')) each.open = true"
    browser:wait_until(("document.querySelectorAll('.events').length === %d"):format(count))
    -- Both sides of each race are marked, and the submission's bar is still running at the CPU's access.
    assert.is_true(browser:eval [[[...document.querySelectorAll(".events")].every((list) => {
      const sides = [...list.querySelectorAll("li:has(.bad)")];
      return sides.length === 2 && sides[0].querySelector(".starts.marked") && sides[1].querySelector(".runs.marked");
    })]])
    assert.is_nil(browser:text(".findings"):match "undefined" or browser:text(".findings"):match "NaN")
  end)

  it("draws each other kind of race, and lists stray writes and suppressions apart", function()
    local known = command.scratch { known = "host_hazard ring_overrun\n" } .. "/known"
    browser:open(
      page.written_by(
        "exec --profile mali --keep-going --suppress",
        known,
        "--",
        programs.race_twins,
        "ring_overrun",
        "no_flush",
        "no_invalidate",
        "source_destroyed_in_flight",
        "past_the_end"
      )
    )
    assert.same({ "in_use", "missing_flush", "missing_invalidate" }, texts ".findings h3 code")
    assert.matches("^| +The CPU destroys the resource$", table.remove(timeline ".findings"))
    assert.matches(
      "has not flushed its write of bytes 0 to 4,095$",
      table.remove(timeline(open_finding "no_flush"))
    )
    -- The program had waited, so no bar is left.
    assert.matches("^ +The CPU reads .* no invalidate$", table.remove(timeline(open_finding "no_invalidate")))
    assert.matches("^cpu_read at ", table.remove(texts "#no_invalidate small"))

    open_finding "past_the_end"
    local resource, marked = browser:box "#strays .track div", browser:box "#strays .marked"
    assert.near(resource.x + resource.width, marked.x, 1)
    assert.matches(
      "ring_overrun”, which is suppressed at .*known:1 and came 10 times",
      browser:text "#checks"
    )
  end)

  it("says what was checked, and what was not and how to have it checked", function()
    browser:open(page.race())
    local checked, unchecked = table.unpack(texts "#checks ul")
    assert.matches("^Races between the CPU and the GPU, in 3 submissions and 768 B", checked)
    assert.matches("%-%-keep%-going.*%-%-profile mali.*%-%-validate.*%-%-stress", unchecked)

    browser:open(kept_going())
    unchecked = texts("#checks ul")[2]
    assert.matches("that could not be watched", unchecked)
    assert.is_nil(unchecked:match "%-%-keep%-going" or unchecked:match "%-%-profile")
  end)
end)
