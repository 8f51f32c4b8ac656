-- churn.scenario: its options, under the runner and without it.
local Suite = require "tests.support.suite"
local churn = require "vkchurn"

describe("a scenario under the runner", function()
  it("must end with the fault that it expects, and no other", function()
    local results = Suite.new({
      ["a.lua"] = [[local released = { expect = "released" }
        scenario("right", released, function(dev) local a = dev:allocate { size = 1 } a:release() a:release() end)
        scenario("none", released, function() end)
        scenario("another", released, function(dev) dev:allocate { size = -1 } end)
        scenario("a look-alike", released, function() error { code = "released" } end)
        scenario("skips", released, function() churn.skip "no" end)
        scenario("never runs", { expect = "invalid_argument", barriers = "some" }, function() end)
        local function exceed(dev) dev:expect { blocks = { max = 0 } } dev:allocate { size = 1 } end
        scenario("as it closes", { expect = "expectation" }, exceed)
        scenario("unexpected as it closes", exceed)]],
    }):results "a.lua"
    local endings = "passed expect invalid_argument error skipped invalid_argument passed expectation"
    assert.equal(endings, Suite.endings(results))
    assert.same({ 3, 7 }, { results[2].failure.line, results[6].failure.line })
    assert.matches("expected the fault released", results[3].failure.message)
  end)

  it("lists what it leaks by line, if it asks to", function()
    local results = Suite.new({
      ["a.lua"] = [[local function leak(dev)
          for _ = 1, 3 do dev:allocate { size = 1 } end
          dev:buffer { name = "camera", size = 1, usage = { "uniform" } }
        end
        scenario("strict", { leaks = "fail" }, leak)
        scenario("lax", leak)
        scenario("tidy", { leaks = "fail" }, function(dev) local _ <close> = dev:allocate { size = 1 } end)
        scenario("closes", { leaks = "fail" }, function(dev) dev:close() end)]],
    }):results "a.lua"
    assert.equal("leak passed passed passed", Suite.endings(results))
    local expected =
      "4 objects were never released:\n  a.lua:2: allocation (3 times)\n  a.lua:3: buffer 'camera'"
    assert.equal(expected, results[1].failure.message)
  end)

  it("finds leaks on every device, open, closed or dropped, but not in what the top level made", function()
    local results = Suite.new({
      ["a.lua"] = [[local strict, shared = { leaks = "fail" }, churn.open()
        shared:allocate { size = 1 }
        scenario("dropped", strict, function() churn.open():allocate { size = 1 } collectgarbage() end)
        scenario("closed", strict, function(dev) dev:allocate { size = 1 } dev:close() end)
        scenario("shared", strict, function() shared:allocate { size = 1 } end)
        scenario("unsubmitted", strict, function(dev) local b <close> = dev:buffer { size = 4 }
          dev.graphics:commands():fill(b, 1) collectgarbage()
        end)
        scenario("tidy", strict, function() churn.open():allocate({ size = 1 }):release() end)]],
    }):results "a.lua"
    assert.equal("leak leak leak leak passed", Suite.endings(results))
    assert.matches("a.lua:7: list, never submitted$", results[4].failure.message)
    assert.equal("1 object was never released:\n  a.lua:5: allocation", results[3].failure.message)
  end)

  it("never takes a failed expect_fault for the fault that it expects", function()
    local results = Suite.new({
      ["a.lua"] = [[
        scenario("none", { expect = "expectation" }, function() churn.expect_fault("in_use", print) end)
        scenario("another", { expect = "invalid_argument" }, function(dev)
          churn.expect_fault("in_use", function() dev:allocate { size = -1 } end)
        end)]],
    }):results "a.lua"
    assert.equal("expectation invalid_argument", Suite.endings(results))
  end)

  it("uses its default_profile only if the command line gives no profile", function()
    local suite = Suite.new {
      ["a.lua"] = 'scenario("a", { default_profile = "mali" }, function(dev) print(#dev:info().profile.types) end)',
      ["b.lua"] = 'scenario("b", function(dev) print(#dev:info().profile.types) end)',
    }
    local default, given = suite:results "a.lua", suite:results ". --profile mali,amd-bar"
    assert.same({ "mali", given[3].output }, { default[1].profile, default[1].output })
    assert.same({ "amd-bar", given[4].output }, { given[2].profile, given[2].output })
    assert.not_equal(given[3].output, given[4].output)
  end)

  it("gets the command line's seed and profile unless it sets its own", function()
    local results = Suite.new({
      ["a.lua"] = [[local function show(dev, rng)
          io.write(rng:int(1, 1 << 40), " ", dev:stats().memory_heaps[1].size)
        end
        scenario("given", show)
        scenario("own", { seed = 5, profile = "apple" }, show)]],
    }):results "a.lua --seed 9 --profile mali"
    for i, options in ipairs { { seed = 9, profile = "mali" }, { seed = 5, profile = "apple" } } do
      local dev = churn.open(options)
      local expected = churn.rng(options.seed):int(1, 1 << 40) .. " " .. dev:stats().memory_heaps[1].size
      dev:close()
      assert.same({ expected, options.seed }, { results[i].output, results[i].seed })
    end
  end)

  it("skips if the device lacks sparse residency, unless it expects that", function()
    local results = Suite.new({
      ["a.lua"] = [[local function body(dev) dev:buffer { size = 1, sparse = true } end
        scenario("a", body) scenario("b", { expect = "in_use" }, body)
        scenario("c", { expect = "unsupported" }, body)]],
    }):results "."
    local dev <close> = churn.open()
    if dev:info().sparse then return assert.equal("passed expect expect", Suite.endings(results)) end
    assert.equal("skipped skipped passed", Suite.endings(results))
    assert.matches("lacks sparse residency.*mesa%-lavapipe", results[1].reason)
  end)

  it("can skip its whole file, but not declare another", function()
    local results, run = Suite.new({
      ["a.lua"] = 'churn.skip "no file"',
      ["b.lua"] = 'scenario("outer", function() scenario("inner", function() end) end)',
    }):results "."
    assert.equal("skipped invalid_state", Suite.endings(results))
    assert.equal("0 passed, 1 failed, 1 skipped", run.totals)
  end)
end)

describe("a scenario without the runner", function()
  it("runs at once, and closes every device that it opened", function()
    local outside, opened = churn.open(), nil
    churn.scenario("opens another", function(dev)
      opened = { dev, churn.open() }
    end)
    for _, dev in ipairs(opened) do
      assert.has_error(function()
        dev:allocate { size = 1 }
      end)
    end
    assert.equal(1, outside:allocate({ size = 1 }).size)
    outside:close()
  end)

  it("fails the script under lua5.4", function()
    local suite = Suite.new { ["a.lua"] = 'scenario("a", function() print "ran" end)\nscenario("b", error)' }
    local result = suite:shell "lua5.4 a.lua"
    assert.same({ 1, "ran\n" }, { result.status, result.stdout })
    assert.matches("a.lua:2: b: ", result.stderr)
  end)

  for _, case in ipairs {
    { { profil = "mali" }, "profil: unknown key (valid: allocator, " },
    { { tags = "slow" }, "tags: expected a list" },
    { { tags = { 1 } }, "tags[1]: expected a string" },
    { { timeout = 0 / 0 }, "timeout: expected a number" },
    { { expect = "queue_hazzard" }, "queue_hazard" },
    { { leaks = true }, "one of fail, release" },
    { "mali", "expected { allocator, " },
    { setmetatable({}, { __index = { seed = 2 } }), "__index" },
  } do
    it("refuses bad options: " .. case[2], function()
      local fault = churn.expect_fault("invalid_argument", function()
        churn.scenario("x", case[1], print)
      end)
      assert.matches(case[2], fault.message, 1, true)
      assert.matches("scenario_spec.lua$", fault.file)
    end)
  end
end)
