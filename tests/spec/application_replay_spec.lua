-- A program's recording ends as its run did, with the same stats and leaks. SEEDS=1000 tries more programs.
local Suite = require "tests.support.suite"
local churn = require "vkchurn"
local command = require "tests.support.command"
local json = require "vkchurn.json"

local RANDOM = command.build .. "/tests/applications/random"
local QUICK_SEEDS, SEEDS = 12, tonumber(os.getenv "SEEDS") or 100

local LIMITS = {
  "peak_used=2MiB",
  "used=1500KiB",
  "reserved=3MiB",
  "blocks=5",
  "allocations=6",
  "refused=2",
  "driver_allocations=12",
  "waste=0.95",
}

local function arguments_for(seed)
  local rng = churn.rng(seed)
  local words = { "--profile", rng:pick { "amd-bar", "nvidia-bar", "steam-deck", "mali", "intel-igpu" } }
  for _, option in ipairs {
    { 0.7, "--frames submit" },
    { 0.5, "--leaks fail" },
    { 0.4, "--max " .. rng:pick(LIMITS) },
    { 0.5, ("--budget 0=%dKiB"):format(rng:int(600, 2400)) },
    { 0.15, "--fail-at " .. rng:int(1, 8) },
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
local AT_THE_END = { "used", "reserved", "blocks", "allocations", "largest_free", "refused" }

local function assert_alike(live, replayed, recording)
  local code, replayed_code = Suite.endings { live }, Suite.endings { replayed }
  if code == "expectation" then
    -- The program runs on until vkchurn has seen the broken limit, so only that is compared.
    local broken, again = live.failure.fault, replayed.failure.fault
    return assert.same({ code, broken.cause, broken.value }, { replayed_code, again.cause, again.value })
  end
  assert.same(pick(live.stats, PEAKS), pick(replayed.stats, PEAKS))
  -- The replay of a program that gave up stops at the request that it gave up on.
  if recording:find "app:fatal_refusal" then return assert.equal("out_of_memory", replayed_code) end
  assert.same({ code, live.timings.frames }, { replayed_code, replayed.timings.frames })
  assert.same(pick(live.stats, AT_THE_END), pick(replayed.stats, AT_THE_END))
  if code == "leak" then assert.same(leaks_of(live.failure), leaks_of(replayed.failure)) end
end

describe("the recording of a random program", function()
  local suite, seen = Suite.new {}, {}

  for seed = 1, SEEDS do
    local arguments = arguments_for(seed)
    it("replays like exec " .. arguments .. (seed > QUICK_SEEDS and " #long" or ""), function()
      local ending = suite:shell("vkchurn exec --json live.json --record a.lua " .. arguments)
      assert(ending.status <= 1, ending.output)
      local live = json.decode(command.read(suite:path "live.json")).results[1]
      local recording = command.read(suite:path "a.lua")
      local replayed = suite:results("a.lua")[1]
      assert_alike(live, replayed, recording)

      seen[Suite.endings { replayed }] = true
      for call in recording:gmatch "\n  app:([%w_]+)" do
        seen[call] = true
      end
    end)
  end

  it("has met each kind of ending and of call #long", function()
    for word in
      ("passed leak expectation out_of_memory exit alias abandon survived_refusal budget"):gmatch "%S+"
    do
      assert.is_true(seen[word], word)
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
    end)
  end
end)
