-- `vkchurn tune`, through the command. Its figures are checked by running what it writes.
local churn = require "vkchurn"
local command = require "tests.support.command"
local dumps = require "tests.support.dumps"
local format = require "vkchurn.base.format"
local Suite = require "tests.support.suite"

local MiB = churn.MiB

-- A few small allocations of each level stay, and pin blocks that the video's block then has no room beside.
-- OPTIONS, SETUP, LEVEL, STAYING and ENDING stand for what a test varies.
local PINNING = [[
scenario("levels", { profile = "amd-bar", OPTIONS }, function(dev, rng)
  SETUP
  for level in dev:frames(12) do
    local loaded = {}
    for i = 1, 100 do
      loaded[i] = dev:allocate { size = rng:int(2, 4) * churn.MiB, LEVEL }
      if i % 3 == 0 then
        dev:allocate { size = 16 * churn.KiB, STAYING }
      end
    end
    for _, each in ipairs(loaded) do each:release() end
    dev:allocate { size = 300 * churn.MiB }:release()
  end
  ENDING
end)]]

local BUDGET = "dev:set_budget(0, 420 * churn.MiB)"

local function pinning(parts)
  return (PINNING:gsub("%u%u%u%u+", function(name)
    return parts[name] or ""
  end))
end

local function tune(text, arguments, plain)
  local suite = Suite.new({ ["a.lua"] = text }, plain)
  return suite:shell("exec vkchurn tune a.lua -o b.lua " .. (arguments or "")), suite
end

-- The result of the written file, which must pass with the figures of the table's first row.
local function check_written(result, suite, arguments)
  assert.equal(0, result.status, result.output)
  local written = suite:results("b.lua " .. (arguments or ""))[1]
  assert.equal("passed", written.status)
  local peak, moved = result.stdout:match "\n  1 +passes +(%S+ %S+).-%% +%d+ +(%S+ %S+)"
  assert.same(
    { peak, moved },
    { format.bytes(written.stats.peak_reserved), format.bytes(written.stats.bytes_moved) }
  )
  return written, command.read(suite:path "b.lua")
end

local function assert_replayed(result)
  assert.not_matches("does not match", result.stdout)
end

describe("vkchurn tune", function()
  it("cures a failure with a pool for what outlives the rest", function()
    local result, suite = tune(pinning { SETUP = BUDGET, STAYING = 'name = "shader " .. level .. i' })
    assert.equal("out_of_memory", Suite.endings(suite:results "a.lua"))
    local written, text = check_written(result, suite)
    assert.matches('prefix = "shader "', text)
    assert.matches("cures the failure", result.stdout)
    assert.is_true(written.stats.peak_reserved < 400 * MiB)
    assert_replayed(result)
  end)

  it("finds a group by its line, and keeps that right in each file that it writes", function()
    local result, suite = tune(pinning { SETUP = BUDGET })
    local _, text = check_written(result, suite)
    local lines = {}
    for line in text:gmatch "([^\n]*)\n" do
      lines[#lines + 1] = line
    end
    assert.matches("dev:allocate", lines[tonumber(text:match "line = (%d+)")])

    local again = suite:shell "vkchurn tune b.lua -o c.lua"
    assert.matches("Nothing helps", again.stdout)
    assert.equal(text, command.read(suite:path "c.lua"))
  end)

  it("keeps a name text", function()
    local result, suite =
      tune(pinning { SETUP = BUDGET, STAYING = [=[name = "\"]]\n\27[2J os.exit() %s\\"]=] })
    local _, text = check_written(result, suite)
    assert.matches("{ name = ", text)
    assert.not_matches("\27", result.stdout)
  end)

  it("meets a limit of dev:expect, and leaks nothing of its own", function()
    local result, suite = tune(pinning {
      OPTIONS = 'leaks = "fail"',
      SETUP = "dev:expect { peak_reserved = { max = 400 * churn.MiB } }",
      STAYING = "lifetime = 100",
    })
    check_written(result, suite)
    assert.matches("ends in expectation", result.stdout)
    assert_replayed(result)
  end)

  it("runs the scenario for each setting if a replay cannot show its failure", function()
    local result, suite = tune(pinning { ENDING = "assert(dev:stats().peak_reserved < 400 * churn.MiB)" })
    check_written(result, suite)
    assert.matches("does not match", result.stdout)
  end)

  it("gives the same advice with any number of jobs #long", function()
    local text = pinning { SETUP = BUDGET }
    assert.equal(tune(text, "--jobs 1").stdout, tune(text, "--jobs 3").stdout)
  end)

  it("says so if nothing helps #long", function()
    local full = [[
      scenario("a", function(dev)
        for _ = 1, 64 do dev:allocate { size = churn.MiB } end
        for _ in dev:frames(20) do end
      end)]]
    local result, suite = tune(full)
    assert.equal(0, result.status)
    assert.matches("Nothing helps", result.stdout)
    assert.equal("passed", Suite.endings(suite:results "b.lua"))

    result, suite = tune(pinning { SETUP = "dev:set_budget(0, 200 * churn.MiB)" })
    assert.equal(1, result.status)
    assert.matches("Nothing helps", result.stdout)
    assert.is_nil(io.open(suite:path "b.lua"))
  end)

  -- Nothing tells the survivors apart, so only moving them helps.
  local SURVIVORS = [[
    scenario("a", { profile = "amd-bar" }, function(dev, rng)
      dev:set_budget(0, 130 * churn.MiB)
      local live = {}
      for i = 1, 400 do live[i] = dev:buffer { size = 256 * churn.KiB, usage = { "storage" } } end
      rng:shuffle(live)
      for _ = 1, 200 do table.remove(live):release() end
      local set = dev:descriptor_set(live)
      for _ in dev:frames(FRAMES) do end
      dev:allocate { size = 64 * churn.MiB }
      USE
    end)]]

  it("defragments where no setting will do", function()
    for frames, advice in pairs { [0] = "on_refusal = true", [30] = "every = " } do
      local result, suite = tune((SURVIVORS:gsub("%u%u%u+", { FRAMES = frames, USE = "" })))
      local written, text = check_written(result, suite)
      assert.matches(advice, text)
      assert.is_true(written.stats.bytes_moved > 0)
    end
  end)

  it("does not advise moves that the scenario cannot take", function()
    local use = "local cmd = dev.compute:commands() cmd:read(set) cmd:submit()"
    local result = tune((SURVIVORS:gsub("%u%u%u+", { FRAMES = 30, USE = use })))
    assert.equal(1, result.status, result.output)
    assert.matches("defragmentation is left out.*stale_descriptor", result.stdout)
  end)

  it("resizes the scenario's own pool", function()
    local result, suite = tune [[
      scenario("a", { profile = "amd-bar" }, function(dev, rng)
        local pool = dev:pool { name = "meshes", block_size = 256 * churn.MiB }
        for _ in dev:frames(100) do
          dev:allocate { size = rng:size(1024, churn.MiB), pool = pool, lifetime = 60 }
        end
      end)]]
    local written, text = check_written(result, suite)
    assert.matches("own_pools = { meshes = ", text)
    assert.is_true(written.stats.peak_reserved < 32 * MiB)
    assert_replayed(result)
  end)

  it("writes what the command line chose into the file, for the selected scenario alone", function()
    local budget = 'dev:set_budget(0, churn.param("budget", 1))'
    local other = '\nscenario("other", function(dev) dev:allocate { size = 1 } end)'
    local text = pinning({ SETUP = budget }):gsub('profile = "amd%-bar", ', "") .. other
    local result, suite = tune(text, "--filter levels --profile nvidia-bar --set budget=420MiB")
    assert.equal("nvidia-bar", check_written(result, suite).profile)
    assert.equal(64 * MiB, suite:results("b.lua")[2].stats.peak_reserved)
  end)

  it("finds one setting for a range of seeds", function()
    local result, suite = tune(pinning { SETUP = BUDGET }, "--seeds 1..3")
    assert.matches("1 +3/3 pass", result.stdout)
    assert.equal("passed passed", Suite.endings(suite:results "b.lua --seeds 7..8"))
  end)

  it("tries only the block sizes that --set lists", function()
    local result, suite =
      tune('scenario("a", function(dev) dev:allocate { size = 1 } end)', "--set block_size=5MiB,7MiB")
    assert.equal(5 * MiB, check_written(result, suite).stats.peak_reserved)
  end)

  it("writes a file whose recording needs no tuning", function()
    local _, suite = tune(pinning { SETUP = BUDGET })
    local tuned = suite:results("b.lua --record c.lua")[1]
    assert.not_matches("vkchurn.tune", command.read(suite:path "c.lua"))
    assert.equal(tuned.stats.peak_reserved, suite:results("c.lua")[1].stats.peak_reserved)
  end)

  it("takes a file with a byte-order mark, a #! line and CRLF", function()
    local text =
      '\u{FEFF}#!/usr/bin/env lua5.4\nlocal churn = require "vkchurn"\nlocal scenario = churn.scenario\n'
    local suite = Suite.new({}, { ["a.lua"] = (text .. pinning { SETUP = BUDGET }):gsub("\n", "\r\n") })
    check_written(suite:shell "vkchurn tune a.lua -o b.lua", suite)
  end)

  it("says when the written file has lost the files beside it", function()
    local suite = Suite.new({ ["in/a.lua"] = 'require "helper" ' .. pinning {} }, { ["in/helper.lua"] = "" })
    local result = suite:shell "vkchurn tune in/a.lua -o b.lua"
    assert.equal(2, result.status)
    assert.matches("keep it in the same folder.*helper", result.stderr)
  end)

  it("tunes a capture, and writes it as a scenario", function()
    local capture = dumps.capture(function(app)
      app.allocate(1, 64 * MiB)
      for i = 1, 4 do
        app.buffer(10 + i, 1, i * MiB, MiB // 2)
      end
    end)
    local suite = Suite.new({}, { ["a.jsonl"] = capture })
    local result = suite:shell "vkchurn tune a.jsonl -o b.lua"
    assert.matches("as recorded +passes +64 MiB", result.stdout)
    assert.is_true(check_written(result, suite).stats.peak_reserved <= 4 * MiB)
  end)

  it("claims no gain over a program that wastes nothing", function()
    local capture = dumps.capture(function(app)
      app.allocate(1, 4 * MiB)
      app.buffer(10, 1, 0, 4 * MiB - 4096)
      app.buffer(11, 1, 4 * MiB - 4096, 4096)
    end)
    local suite = Suite.new({}, { ["a.jsonl"] = capture })
    local result = suite:shell "vkchurn tune a.jsonl --set block_size=64MiB"
    assert.matches("Nothing is won", result.stdout)
  end)

  it("claims no gain over a setting that is worse than the file as it is", function()
    -- All fits in the one large block, so a pool beside that only adds to it.
    local parts = { OPTIONS = "block_size = churn.GiB", LEVEL = 'name = "mesh"', STAYING = 'name = "save"' }
    local result = tune(pinning(parts), "--min-block 32MiB --keep-jobs")
    assert.matches("block size %d+ MiB: without it the peak rises to 1.031 GiB", result.stdout)
  end)

  it("claims no cure for a recorded leak, or for a block that was refused on purpose", function()
    for file, cause in pairs { leak = "leak", vma_refusal = "a refusal that was made on purpose" } do
      local recording = command.read(("%s/tests/fixtures/format3/%s.lua"):format(command.root, file))
      local result = Suite.new({}, { ["a.lua"] = recording }):shell "vkchurn tune a.lua"
      assert.matches(("The program failed (%s). No setting cures that"):format(cause), result.stdout, 1, true)
      assert.not_matches("cures the failure", result.stdout)
      assert.not_matches("fewer refusals", result.stdout)
    end
  end)

  it("says what an allocator cannot do", function()
    local bump = command.root .. "/examples/allocators/bump.lua"
    assert.matches(
      "could not be tried: .* does not support dev:pool",
      tune(pinning {}, "--allocator " .. bump).stdout
    )
  end)

  it("stops searching when the time is up", function()
    local result = tune(pinning {}, "--time 0.001")
    assert.equal(0, result.status, result.output)
    assert.matches("the time was up", result.stdout)
  end)

  it("refuses what it cannot tune", function()
    local REFUSALS = {
      { 'scenario("a", function() end)', "", 2, "nothing to tune" },
      { 'scenario("a", function() churn.skip "no" end)', "", 2, "is skipped" },
      { "scenario(", "", 2, "cannot load a.lua" },
      { 'scenario("a", function(dev) dev:allocate {} end)', "", 1, "another reason.*invalid_argument" },
      { pinning {}, "--profile mali,apple", 2, "one %-%-profile" },
      { pinning {}, "--set n=1,2", 2, "one value for %-%-set n" },
      { pinning {}, "--set typo=1", 2, "typo" },
      { pinning {}, "--seeds 1..1000", 2, "at most 100 runs" },
      { pinning {}, "-o a.lua", 2, "a.lua" },
    }
    for _, refusal in ipairs(REFUSALS) do
      local result = tune(refusal[1], refusal[2])
      assert.equal(refusal[3], result.status, result.output)
      assert.matches(refusal[4], result.stderr)
    end
  end)
end)

describe("a tuning that was edited", function()
  it("names what is wrong with it", function()
    local MISTAKES = {
      ["{ blocksize = 1 }"] = "blocksize: unknown key",
      ["{ pools = { { name = 'a' } } }"] = "tuning: pools[1] needs a block_size",
      ["{ pools = { { block_size = 0.5 } } }"] = "tuning: pools[1].block_size: expected a whole number",
      ["{ pools = { block_size = 1 } }"] = "tuning: pools: expected a list from 1",
      ["{ defragment = { strategy = 'fast' } }"] = "either `every` or `on_refusal`",
    }
    for tuning, message in pairs(MISTAKES) do
      local suite = Suite.new { ["a.lua"] = ('require("vkchurn.tune").apply %s'):format(tuning) }
      local failure = suite:results("a.lua")[1].failure
      assert.same({ "invalid_argument", 1 }, { failure.code, failure.line })
      assert.matches(message, failure.message, 1, true)
    end
  end)
end)
