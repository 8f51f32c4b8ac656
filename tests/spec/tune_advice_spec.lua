-- Whether the advice of `vkchurn tune` is wise: it holds on other runs, is simple, and keeps to the user's terms.
local Adviser = require "vkchurn.tune.advise"
local churn = require "vkchurn"
local command = require "tests.support.command"
local finals = require "vkchurn.tune.finals"
local format = require "vkchurn.base.format"
local Search = require "vkchurn.tune.search"
local Suite = require "tests.support.suite"

local MiB = churn.MiB

local function tune(text, arguments)
  local suite = Suite.new { ["a.lua"] = text }
  return suite:shell("vkchurn tune a.lua -o b.lua " .. (arguments or "")), suite
end

-- The average peak, the worst peak and the result under a tighter budget, from a row of the second table.
local function other_runs(result, label)
  local pattern = "tighter budget.-\n  " .. label .. " +%d+/%d+ pass +(%S+ %S+) +(%S+ %S+) +(%d+/%d+) pass"
  return { result.stdout:match(pattern) }
end

-- A generator whose seed is fixed makes the same requests on every run.
local function streaming(rng)
  return ([[
    scenario("a", { profile = "amd-bar", block_size = churn.param("block_size", 256 * churn.MiB) }, function(dev, rng)
      rng = %s
      dev:allocate { size = 3 * churn.MiB, residency = "upload", dedicated = true }
      for _ in dev:frames(150) do
        dev:allocate { size = rng:int(100000, 1000000), lifetime = rng:int(1, 80) }
      end
    end)]]):format(rng)
end

describe("the advice of tune", function()
  it("has the true figures of each role, and of seeds that the search did not see", function()
    local result, suite = tune(streaming "rng", "--seeds 1..2")
    assert.equal("", result.stderr)
    local seen, sum, worst = suite:results "b.lua --seeds 1..2", 0, 0
    local vram = (seen[1].stats.vram.peak_reserved + seen[2].stats.vram.peak_reserved) / 2
    local roles = { result.stdout:match "\n  1 +2/2 pass +%S+ %S+ +(%S+ %S+) +(%S+ %S+) +(%S+ %S+)" }
    assert.same({ format.bytes(vram), "0 B", "3 MiB" }, roles)

    for _, run in ipairs(suite:results "b.lua --seeds 3..8") do
      sum, worst = sum + run.stats.peak_reserved, math.max(worst, run.stats.peak_reserved)
    end
    assert.matches("On 6 runs with seeds", result.stdout)
    assert.same({ format.bytes(sum / 6), format.bytes(worst), "6/6" }, other_runs(result, "1"))
  end)

  it("is tried on varied copies of a run that no seed changes", function()
    local result = tune(streaming "churn.rng(1)", "--set block_size=1MiB,2MiB")
    assert.matches("On 6 copies of the run", result.stdout)
    local average, worst = table.unpack(other_runs(result, "1"))
    assert.not_equal(average, worst)
  end)

  it("is not a setting that suits one seed alone", function()
    -- Only seed 1 fills a block of 10 MiB exactly, and the others need two of those.
    local lucky = [[
      scenario("a", { profile = "amd-bar" }, function(dev, rng)
        for _ = 1, rng:float() == churn.rng(1):float() and 10 or 11 do dev:allocate { size = churn.MiB } end
      end)]]
    local result, suite = tune(lucky, "--seed 1 --set block_size=10MiB,11MiB")
    assert.matches("Setting 1: +block size 11 MiB", result.stdout)
    assert.equal(11 * MiB, suite:results("b.lua --seed 2")[1].stats.peak_reserved)
  end)

  it("keeps to --min-block and --max-blocks", function()
    local _, suite = tune(streaming "rng")
    local free = suite:results("b.lua")[1].stats
    assert.is_true(free.peak_blocks > 2 and free.peak_reserved < 64 * MiB)
    _, suite = tune(streaming "rng", "--min-block 64MiB")
    assert.matches("block_size = 64 %* churn.MiB", command.read(suite:path "b.lua"))
    _, suite = tune(streaming "rng", "--max-blocks 2")
    local limited = suite:results("b.lua")[1].stats
    assert.is_true(limited.peak_blocks == 2 and limited.peak_reserved < 256 * MiB)
  end)

  it("is withheld if no setting keeps to the terms", function()
    local result, suite = tune(streaming "rng", "--max-blocks 1")
    assert.equal(1, result.status, result.output)
    assert.matches("No setting that was tried both passes and keeps to your terms", result.stdout)
    assert.matches("The nearest holds 2 blocks", result.stdout)
    assert.not_matches("Setting 1", result.stdout)
    assert.is_nil(io.open(suite:path "b.lua"))
  end)

  it("finds terms that take two changes to meet", function()
    local two_kinds = [[
      scenario("a", { profile = "amd-bar", block_size = churn.MiB }, function(dev)
        local pool = dev:pool { name = "own", block_size = churn.MiB }
        for _ = 1, 20 do
          dev:allocate { size = 400 * churn.KiB }
          dev:allocate { size = 400 * churn.KiB, pool = pool }
        end
      end)]]
    local result, suite = tune(two_kinds, "--max-blocks 2")
    assert.equal(0, result.status, result.output)
    assert.equal(2, suite:results("b.lua")[1].stats.peak_blocks)
  end)

  it("drops jobs that win nothing, unless --keep-jobs is given", function()
    local futile = [[
      scenario("a", { profile = "amd-bar", block_size = 8 * churn.MiB }, function(dev, rng)
        for _ in dev:frames(12) do
          local live = {}
          for i = 1, 256 do live[i] = dev:allocate { size = churn.MiB } end
          while live[1] do
            for _ = 1, 4 do table.remove(live, rng:int(1, #live)):release() end
            dev:defragment { strategy = "full" }:run()
          end
        end
      end)]]
    local result, suite = tune(futile)
    assert.matches("Setting 1: +drop its own defragmentation", result.stdout)
    assert.equal(0, suite:results("b.lua")[1].stats.bytes_moved)
    result, suite = tune(futile, "--keep-jobs")
    assert.not_matches("defragment", result.stdout)
    assert.is_true(suite:results("b.lua")[1].stats.bytes_moved > 0)
  end)

  it("comes from replays, although other blocks give a stepped job more passes", function()
    local result = tune(
      [[
      scenario("a", { profile = "amd-bar" }, function(dev, rng)
        local job
        for frame in dev:frames(200) do
          for _ = 1, 4 do dev:allocate { size = rng:int(100000, 500000), lifetime = rng:int(1, 60) } end
          if not job and frame % 50 == 0 then job = dev:defragment { max_bytes = churn.MiB } end
          if job and job:step() then job = nil end
        end
      end)]],
      "--keep-jobs"
    )
    assert.matches("Setting 1 wins", result.stdout)
    assert.not_matches("does not match", result.stdout)
  end)
end)

describe("the finals of tune", function()
  local function trial(tuning, peaks, mean)
    local made = { tuning = tuning, runs = {}, passed = {}, samples = peaks, failed = 0 }
    for i, peak in ipairs(peaks) do
      local figures = { peak_reserved = peak, vram = peak, mean_reserved = mean or peak, peak_blocks = 1 }
      figures.driver_allocations, figures.served, figures.bytes_served = 1, 100, 100
      figures.bytes_moved, figures.refused = 0, 0
      made.runs[i], made.passed[i] = { figures = figures, options = {} }, true
    end
    made.figures, made.worst = made.runs[1].figures, made.runs[1].figures
    return made
  end

  -- The first peak is that of the search, and the others are of unseen runs.
  local function finalist(tuning, peaks, mean)
    local unseen = { table.unpack(peaks, 2) }
    local seen = trial(tuning, { peaks[1] }, mean)
    return { seen = seen, unseen = trial(tuning, unseen, mean), tight = trial(tuning, unseen, mean) }
  end

  local SIMPLE, POOLED =
    { block_size = MiB }, { block_size = MiB, pools = { { name = "a", block_size = MiB } } }

  local function winner_against(pooled, max_blocks)
    local as_it_is = finalist({}, { 200, 200, 200, 200 })
    local finalists = { as_it_is, finalist(SIMPLE, { 100, 100, 100, 100 }), pooled }
    return finals.rank(finalists, { original = as_it_is.seen, max_blocks = max_blocks })[1].seen.tuning
  end

  it("go to more changes only for a gain beyond noise", function()
    assert.equal(POOLED, winner_against(finalist(POOLED, { 92, 92, 92, 92 })))
    assert.equal(SIMPLE, winner_against(finalist(POOLED, { 68, 100, 100, 100 })))
  end)

  it("do not trade the peak for the mean", function()
    assert.equal(SIMPLE, winner_against(finalist(POOLED, { 90, 90, 90, 105 }, 10)))
  end)

  it("go to the setting that keeps to --max-blocks on other runs too", function()
    local crowded = finalist(POOLED, { 50, 50, 50, 50 })
    crowded.unseen.worst.peak_blocks = 3
    assert.equal(POOLED, winner_against(crowded, 3))
    assert.equal(SIMPLE, winner_against(crowded, 2))
  end)

  it("are not open to a setting with a change that wins nothing", function()
    -- The option helps only beside the block size.
    local trials = {}
    function trials.run(_, plans)
      local made = {}
      for i, plan in ipairs(plans) do
        local tuning = plan.tuning
        local sized = tuning.block_size and (tuning.allocator_options and 20 or 10) or 0
        made[i] = trial(tuning, { 200 - sized - (tuning.pools and 80 or 0) })
      end
      return made
    end
    local space = { block_sizes = { MiB } }
    local adviser = Adviser.new(trials, space)
    adviser.search = Search.new(trials, { original = trial({}, { 200 }) }, space, {})
    adviser.search:measure { { block_size = MiB, pools = POOLED.pools, allocator_options = { a = 1 } } }
    local has_pool_alone = false
    for _, listed in ipairs(adviser:shortlist(false)) do
      local tuning = listed.tuning
      assert.is_truthy(tuning.block_size or not tuning.allocator_options)
      has_pool_alone = has_pool_alone or tuning.pools ~= nil and not tuning.block_size
    end
    assert.is_true(has_pool_alone)
  end)

  it("go to the setting that fails least, on other runs and under a tighter budget", function()
    for _, part in ipairs { "unseen", "tight" } do
      local fragile = finalist(POOLED, { 92, 92, 92, 92 })
      fragile[part].failed, fragile[part].passed[1] = 1, false
      assert.equal(SIMPLE, winner_against(fragile))
    end
  end)
end)
