-- A program's recording ends as its run did, with the same stats and leaks. SEEDS=1000 tries more programs.
local churn = require "vkchurn"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"

local RANDOM = command.build .. "/tests/applications/random"
local QUICK_SEEDS, SEEDS = 12, tonumber(os.getenv "SEEDS") or 100

local OUTPUTS = "--json live.json --record a.lua"

local LIMITS = {
  "peak_used=2MiB",
  "used=700KiB",
  "used=1500KiB",
  "reserved=3MiB",
  "blocks=5",
  "allocations=6",
  "refused=2",
  "driver_allocations=12",
  "waste=0.95",
}

local SCENARIO = [[scenario("a", { profile = %q, leaks = %q }, function(dev, rng)
  local limits = { { used = { max = 1500 << 10 } }, { allocations = { max = 6 } },
    { memory_heaps = { { blocks = { max = 3 } } } } }
  for launch = 1, rng:int(1, 2) do
    for _ in dev:launch({ %q, tostring(rng:int(1, 9999)), frames = "submit" }):frames() do
      if rng:float() < 0.1 then dev:set_budget(0, rng:int(600, 4000) << 10) end
      if rng:float() < 0.05 then dev:expect(rng:pick(limits)) end
      if rng:float() < 0.05 then dev:fail_next(1) end
    end
  end
  dev:fail_next(0)
end)]]

-- The command line that runs a seed's program: under `exec`, or for every third seed from a scenario.
local function command_for(seed, suite)
  local rng = churn.rng(seed)
  local profile = rng:pick { "amd-bar", "nvidia-bar", "steam-deck", "mali", "intel-igpu" }
  local leaks = rng:pick { "fail", "release" }
  if seed % 3 == 0 then
    local text = 'local churn = require "vkchurn" churn.' .. SCENARIO:format(profile, leaks, RANDOM)
    command.write(suite:path(seed .. ".lua"), text)
    return ("run %d.lua --seed %d %s"):format(seed, seed, OUTPUTS)
  end
  local words = { "exec", OUTPUTS, "--profile", profile, "--leaks", leaks }
  for _, option in ipairs {
    { 0.7, "--frames submit" },
    { 0.4, "--max " .. rng:pick(LIMITS) },
    { 0.5, ("--budget 0=%dKiB"):format(rng:int(600, 2400)) },
    { 0.15, "--fail-at " .. rng:int(1, 40) },
  } do
    words[#words + 1] = rng:float() < option[1] and option[2] or nil
  end
  return ("%s -- %s %d"):format(table.concat(words, " "), RANDOM, seed)
end

-- The lines of a `leak` failure as a set with counts, without the places in the program's source.
local function leaks_of(failure)
  local counts = {}
  for line in failure.message:gmatch "\n  ([^\n]*)" do
    local leak, times = line:gsub("^[^']*:%d+: ", ""):match "^(.-)%s*%f[(%z]%(?(%d*)[ times)]*$"
    counts[leak] = (counts[leak] or 0) + (tonumber(times) or 1)
  end
  return counts
end

local function pick(stats, names)
  local picked = {}
  for _, name in ipairs(names) do
    picked[name] = stats[name]
    for i, heap in ipairs(stats.memory_heaps) do
      picked[name .. " of heap " .. i - 1] = heap[name]
    end
  end
  return picked
end

local PEAKS = { "peak_used", "peak_reserved", "peak_blocks", "driver_allocations" }
local AT_THE_END = { "used", "reserved", "blocks", "allocations", "largest_free", "reclaimable", "refused" }

-- The request, the cause, the heap's and the pool's figures, and the block that was asked for.
local function figures_of_refusal(text, recording)
  local message = assert(text:match "no room for [^\n]*", text)
  local figures = { message:match ".* of (.- %(%S+%)%. Memory heap .-;) .- has (.- hole is %S+ %a+)" }
  -- A replay keeps the blocks that hold aliases out of its pools.
  local of_pool = not recording:find "fixed = true" and figures[2]
  return { assert(figures[1], message), of_pool, message:match "A new block of %S+ %a+" }
end

local function assert_alike(live, printed, replayed, recording)
  local code, replayed_code = Suite.endings { live }, Suite.endings { replayed }
  if code == "expectation" then
    -- The program runs on until vkchurn has seen the broken limit, so only that is compared.
    local broken, again = live.failure.fault, replayed.failure.fault
    return assert.same({ code, broken.cause, broken.value }, { replayed_code, again.cause, again.value })
  end
  assert.same(pick(live.stats, PEAKS), pick(replayed.stats, PEAKS))
  -- The replay of a program that gave up stops at the request that it gave up on.
  if recording:find "app:fatal_refusal" then
    assert.same({ "out_of_memory", live.stats.refused }, { replayed_code, replayed.stats.refused })
    local explained = printed:match "ended on this refusal.*"
    return explained
      and assert.same(
        figures_of_refusal(explained, recording),
        figures_of_refusal(replayed.failure.message, recording)
      )
  end
  assert.same({ code, live.timings.frames }, { replayed_code, replayed.timings.frames })
  assert.same(pick(live.stats, AT_THE_END), pick(replayed.stats, AT_THE_END))
  if code == "leak" then assert.same(leaks_of(live.failure), leaks_of(replayed.failure)) end
end

describe("the recording of a random program", function()
  local suite, seen = Suite.new {}, {}

  for seed = 1, SEEDS do
    it("ends as its run did, for seed " .. seed .. (seed > QUICK_SEEDS and " #long" or ""), function()
      local ending = suite:shell("vkchurn " .. command_for(seed, suite))
      assert(ending.status <= 1, ending.output)
      local live = json.decode(command.read(suite:path "live.json")).results[1]
      local recording = command.read(suite:path "a.lua")
      local replayed = suite:results("a.lua")[1]
      assert_alike(live, ending.output, replayed, recording)

      seen[Suite.endings { replayed }] = true
      for call in recording:gmatch "\n  app:([%w_]+)" do
        seen[call] = true
      end
    end)
  end

  it("has met each kind of ending and of call #long", function()
    for word in
      ("passed leak expectation out_of_memory exit inconclusive alias abandon survived_refusal budget"):gmatch "%S+"
    do
      assert.is_true(seen[word], word)
    end
  end)
end)

describe("the refusal that a program ended on", function()
  local suite = Suite.new {}
  local FIGURES = "budget of ([^;\n]*); [^\n]- has ([^,]*) free, and its largest hole is ([%d.]+ %a+)"

  for _, profile in ipairs { "amd-bar", "apple", "mali" } do
    it("has the same figures live and replayed on " .. profile .. ", and speaks of no pool", function()
      local line = "vkchurn exec --profile %s --budget vram=40MiB --record a.lua -- %s"
      local live = suite:shell(line:format(profile, programs.game)).stderr
      assert.matches("; memory type %d has 8 MiB free", live)
      assert.same({ live:match(FIGURES) }, { suite:results("a.lua")[1].failure.message:match(FIGURES) })
    end)
  end
end)

describe("a limit on what a random program uses", function()
  it("is broken exactly if it is below the peak, however briefly a buffer lives", function()
    local suite = Suite.new {}
    local function run(seed, options)
      suite:shell(("vkchurn exec --profile mali --json live.json %s -- %s %d"):format(options, RANDOM, seed))
      return json.decode(command.read(suite:path "live.json")).results[1]
    end
    for _, seed in ipairs { 5, 7 } do
      local peak = run(seed, "").stats.peak_used
      local below, at =
        run(seed, ("--max used=%d"):format(peak - 1)), run(seed, ("--max used=%d"):format(peak))
      assert.equal("expectation passed", Suite.endings { below, at })
    end
  end)
end)

describe("shrinking a program's recording", function()
  for code, options in pairs { leak = "--leaks fail", expectation = "--max peak_used=256KiB" } do
    it("keeps its " .. code, function()
      local suite = Suite.new {}
      suite:shell(("vkchurn exec --profile amd-bar %s --record a.lua -- %s 5"):format(options, RANDOM))
      local shrunk = suite:shell "vkchurn shrink a.lua -o b.lua"
      assert.equal(0, shrunk.status, shrunk.output)
      assert.equal(code .. " " .. code, Suite.endings(suite:results "a.lua b.lua"))
      assert.is_true(tonumber(shrunk.output:match "Wrote b.lua: (%d+) operation") <= 6, shrunk.output)
      local profile = command.read(suite:path "b.lua"):match "profile = ([^ ,]+)"
      assert.equal(code == "expectation" and '"amd-bar"' or nil, profile)
    end)
  end
end)
