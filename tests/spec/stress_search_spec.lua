-- The search of --stress and its verdicts, on made-up programs. No process is started.
local Observer = require "vkchurn.stress.observer"
local Search = require "vkchurn.stress.search"
local drivers = require "vkchurn.application.drivers"
local verdict = require "vkchurn.stress.verdict"

local HOW = { late = "late_read", ["late-writes"] = "late_write", dirty = "garbage" }
local COMMAND = { program = "game", outputs = {}, seconds = 9, repeating = drivers.spell }

-- `shows(hits, run, number)` gives a run's stdout, or a table of { stdout, images, failure }. `hits(kind, resource,
-- submission)` says whether the driver was hostile there. Resource N has the identity 7 N and the name "rN".
local function search(shows, options)
  options = options or {}
  local made, submissions = 0, options.submissions or 1
  local function run_once(run)
    made = made + 1
    local function hits(kind, resource, submission)
      local is_chosen = not run.first or run.first <= 7 * resource and 7 * resource <= run.last
      return run.kind == kind and is_chosen and (submission or 1) <= (run.last_submission or math.huge)
    end
    local observer = Observer.new(run, {})
    for resource = 1, HOW[run.kind] and (options.resources or 1000) or 0 do
      for submission = 1, hits(run.kind, resource) and math.min(submissions, 64, run.last_submission or 64) or 0 do
        local exposure =
          { identity = 7 * resource, name = "r" .. resource, kind = "buffer", how = HOW[run.kind] }
        exposure.submission, exposure.frame = submission, submission
        observer:add_exposure(exposure)
      end
    end
    local shown = shows(hits, run, made)
    shown = type(shown) == "string" and { stdout = shown } or shown
    observer:add_stdout(shown.stdout or "")
    observer:finish(shown.failure and "has a " .. shown.failure or "exits with status 0")
    observer.shown.image = shown.images or {}
    local reply = { failure = shown.failure and { code = shown.failure, message = "its stack" } }
    return {
      run = run,
      shown = observer.shown,
      exposed = observer.exposed,
      submissions = submissions,
      reply = reply,
    }
  end
  local self = Search.new(function(runs)
    if made + #runs > (options.time_for or math.huge) then return nil end
    return { run_once(runs[1]), runs[2] and run_once(runs[2]) }
  end, not options.one_at_a_time)
  self:run()
  assert.equal(made, self.runs)
  if self.failed then return self.failed.reply.failure, self end
  return verdict.failure(self, COMMAND), self, table.concat(verdict.notes(self, COMMAND), "\n")
end

local function broken_by(kind, resource, submission)
  return function(hits)
    return hits(kind, resource, submission) and "wrong\n" or "right\n"
  end
end

local function assert_names(code, name, failure)
  assert.same({ code, name }, { failure.code, failure.fault.resource }, failure.message)
end

describe("the search of --stress", function()
  it("passes a legal program in four runs", function()
    local failure, found, notes = search(broken_by "none")
    assert.same({ nil, 4, "" }, { failure, found.runs, notes })
    assert.matches("1 line of stdout.*exposed 1000 resources, and the dirty one 1000", verdict.figures(found))
  end)

  for kind, code in pairs {
    late = "host_hazard",
    ["late-writes"] = "host_hazard",
    dirty = "undefined_contents",
  } do
    it(("finds one of 1,000 resources in 2 log2(n) + 6 runs, if it fails when %s"):format(kind), function()
      for _, resource in ipairs { 1, 334, 667, 1000 } do
        local failure, found = search(function(hits, run)
          -- An early read sees old bytes whenever work is late, whichever resources are chosen.
          return kind == "late-writes" and run.kind == "late" and "wrong\n" or broken_by(kind, resource)(hits)
        end, { one_at_a_time = resource % 2 == 1 })
        assert_names(code, "r" .. resource, failure)
        assert.is_true(found.runs <= 2 * math.log(1000, 2) + 6, found.runs)
        assert.matches(
          ("Found in %d runs.*: %s:%d%%-"):format(found.runs, kind:gsub("%-", "%%-"), 7 * resource),
          failure.message
        )
      end
    end)
  end

  it("finds the first submission that matters, also after the layer has stopped telling of them", function()
    for _, submission in ipairs { 1, 2, 37, 64, 65, 299, 300 } do
      local failure = search(broken_by("late", 2, submission), { resources = 3, submissions = 300 })
      assert.equal(submission, failure.fault.command.submission)
    end
  end)

  it("gives a range of submissions rather than take more runs", function()
    local failure, found = search(broken_by("late", 500, 201), { submissions = 1000, resources = 600 })
    local first, last = failure.message:match "one of submissions (%d+) to (%d+)"
    assert.is_true(tonumber(first) <= 201 and 201 <= tonumber(last) and found.runs <= 25)
  end)

  it("names one of two culprits, and none if it takes both", function()
    local function broken_by_both(needs_both)
      return function(hits)
        local a, b = hits("dirty", 10), hits("dirty", 900)
        return tostring(a and b or not needs_both and (a or b))
      end
    end
    assert_names("undefined_contents", "r10", (search(broken_by_both(false))))
    local failure = search(broken_by_both(true))
    assert_names("inconclusive", nil, failure)
    assert.matches("could not pin that on one resource", failure.message)
  end)

  it("still searches the dirty driver if the late one's difference has no culprit", function()
    local failure = search(function(hits)
      return tostring(hits("late", 1) and hits("late", 1000) or hits("dirty", 5))
    end)
    assert_names("undefined_contents", "r5", failure)
  end)

  it("leaves out unsteady lines, also if their number varies", function()
    local failure, _, notes = search(function(hits, _, number)
      return ("start\n%s%s"):format(("tick " .. number .. "\n"):rep(number), broken_by("late", 3)(hits))
    end)
    assert_names("host_hazard", "r3", failure)
    assert.matches("left out line 2 of stdout", notes)
  end)

  it("sees a line that only a hostile run prints", function()
    local failure = search(function(hits)
      return "start\n" .. (hits("dirty", 3) and "oops" or "")
    end)
    assert.matches('line 2 of stdout is "oops", which is one too many', failure.message)
  end)

  it("does not blame a resource for a count of polls, steady or not", function()
    for _, varies in ipairs { 0, 1 } do
      local failure, _, notes = search(function(_, run, number)
        return ("sum 5\npolls %d\n"):format(run.kind:find "late" and 4 + varies * number or 1)
      end)
      assert.is_nil(failure)
      assert.matches(varies == 0 and "timing alone" or "left out line 2", notes)
    end
  end)

  it("is inconclusive if a driver that is hostile to no resource changes more than late numbers", function()
    for _, case in ipairs {
      { "late", { stdout = "polls 4\ndata WRONG\n", images = { 1 } }, 'line 2 of stdout is "data WRONG"' },
      { "late", { stdout = "polls 1\ndata ok\n", images = { 2 } }, "frame 1 is the first" },
      { "dirty", { stdout = "polls 4\ndata ok\n", images = { 1 } }, 'line 1 of stdout is "polls 4"' },
    } do
      local kind, shown, difference = table.unpack(case)
      local failure = search(function(_, run)
        return run.kind == kind and shown or { stdout = "polls 1\ndata ok\n", images = { 1 } }
      end)
      assert_names("inconclusive", nil, failure)
      assert.matches(difference .. ".*%-%-validate.*: " .. kind .. ":1%-0$", failure.message)
    end
  end)

  it("hardly ever blames a resource for a line that is a coin's toss", function()
    local rng, blamed = require("vkchurn.core").rng(1), 0
    for _ = 1, 300 do
      local failure = search(function()
        return ("sum 5\ntook %d ms\n"):format(rng:int(3, 4))
      end, { resources = 4 })
      blamed = blamed + (failure and failure.code ~= "inconclusive" and 1 or 0)
    end
    assert.is_true(blamed <= 1, blamed)
  end)

  it("compares images over the common count, and names the first that differs", function()
    local failure, found = search(function(hits, _, number)
      return { images = { 1, hits("late", 8) and 0 or 2, 3, number % 2 == 0 and 4 or nil } }
    end)
    assert.matches('"r8" while submission 1 %(frame 1%).*frame 2 is the first', failure.message)
    assert.equal(2, found.lead.result.run.kept_image)
  end)

  it("is inconclusive if only the exit status is steady", function()
    local failure, _, notes = search(function(_, _, number)
      return { images = { number }, stdout = "\n" .. number }
    end)
    assert_names("inconclusive", nil, failure)
    assert.matches("^the frames are not steady.*%-%-output", failure.message)
    assert.matches("fixed time step", notes)
  end)

  for _, code in ipairs { "crash", "timeout" } do
    it(("takes a %s as a difference, and as the verdict if it has no culprit"):format(code), function()
      local pinned = search(function(hits)
        return { failure = hits("dirty", 77) and code or nil }
      end)
      assert_names("undefined_contents", "r77", pinned)
      local unpinned = search(function(_, run)
        return { stdout = "sum 5", failure = run.kind == "late" and code or nil }
      end)
      assert.equal(code, unpinned.code)
    end)
  end

  it("stops at a friendly run that fails, and at a fault that names its own cause", function()
    for kind, code in pairs { friendly = "exit", late = "in_use" } do
      local failure, found = search(function(_, run)
        return { failure = run.kind == kind and code or nil }
      end)
      assert.same({ code, kind == "late" and 4 or 2 }, { failure.code, found.runs })
    end
  end)

  it("says how far it got when the time is up", function()
    local failure = search(broken_by("late", 1), { time_for = 9 })
    assert_names("inconclusive", nil, failure)
    assert.matches(
      "9 s ended the search after 9 runs, with 111 possible resources left.*late:7%-777$",
      failure.message
    )
    assert.matches("before it had compared", search(broken_by "none", { time_for = 2 }).message)
  end)
end)

describe("a run of --stress", function()
  it("is read as it is spelt", function()
    for _, text in ipairs { "friendly", "late:1-0", "late-writes:3-4503599627370496:12", "dirty:5-5" } do
      assert.equal(text, drivers.spell(assert(drivers.parse(text))))
    end
    for _, text in ipairs {
      "",
      "soon",
      "late:",
      "late:1",
      "late:1-",
      "late::3",
      "late:1-2:",
      "late:1-" .. ("9"):rep(30),
    } do
      assert.is_nil(drivers.parse(text), text)
    end
  end)

  it("has the same lines however stdout is cut into pieces, and sees the end of a long one", function()
    local function lines_of(text, size)
      local observer = Observer.new({ kind = "friendly" }, {})
      for start = 1, #text, size do
        observer:add_stdout(text:sub(start, start + size - 1))
      end
      observer:finish ""
      return observer.shown.line
    end
    local text = "a\r\n\n" .. ("x"):rep(500)
    assert.equal(3, #lines_of(text, 1000))
    assert.same(lines_of(text, 1000), lines_of(text, 7))
    assert.are_not.same(lines_of(text .. "y", 7), lines_of(text .. "z", 7))
  end)
end)
