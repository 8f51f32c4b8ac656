-- The command, timed whole: its start-up, what each scenario adds, and what a second job gains.
local Suite = require "tests.support.suite"
local bench = require "tests.bench.lib.bench"
local command = require "tests.support.command"

local SMALL = [[function(dev, rng)
  for _ in dev:frames(3) do dev:buffer { size = rng:int(1, 4096), usage = { "storage" }, lifetime = 1 } end
end]]

local function declarations(count)
  local lines = {}
  for i = 1, count do
    lines[i] = ('scenario("small %d", %s)'):format(i, SMALL)
  end
  return table.concat(lines, "\n")
end

local files = {
  ["one.lua"] = declarations(1),
  ["thousand.lua"] = declarations(1000),
  ["host.lua"] = [[scenario("churns", function(dev, rng)
    for _ in dev:frames(1000) do
      for _ = 1, 100 do dev:allocate { size = rng:size(256, 1 << 20), lifetime = rng:int(1, 100) } end
    end
  end)]],
}
for i = 1, 100 do
  files[("folder/%d.lua"):format(i)] = declarations(10)
end
local suite = Suite.new(files)

-- A function that runs the program, and returns its milliseconds.
local function timed(words)
  return function()
    return 1000
      * bench.wall(function()
        local result = command.exec(words, { cwd = suite.folder })
        assert(result.status == 0, result.output)
      end)
  end
end

local function run(arguments)
  local words = { command.path, "run" }
  for word in arguments:gmatch "%S+" do
    words[#words + 1] = word
  end
  return timed(words)
end

local one, bare = bench.best(20, run "one.lua", timed { command.build .. "/tests/bench/lib/bare_device" })
bench.section("Starting", "bare device")
bench.row { what = "a file of one small scenario", ours = one, other = bare, unit = "ms", at_most = 1.5 }

bench.section("Small scenarios, one job", "a device each")
for _, case in ipairs {
  { "1,000 in 100 files", 1000, "folder" },
  { "1,000 in one file", 1000, "thousand.lua" },
  { "1,000 seeds", 1000, "one.lua --seeds 1..1000" },
  { "10,000 seeds", 10000, "one.lua --seeds 1..10000" },
  { "1,000 seeds, with JUnit and JSON", 1000, "one.lua --seeds 1..1000 --junit a.xml --json a.json" },
} do
  local each = bench.best(3, run(case[3] .. " --jobs 1")) / case[2]
  bench.row { what = "each of " .. case[1], ours = each, other = bare, unit = "ms", faster = 20 }
end

local two_jobs, one_job =
  bench.best(3, run "host.lua --seeds 1..40 --jobs 2", run "host.lua --seeds 1..40 --jobs 1")
bench.section("Two jobs", "one job")
bench.row {
  what = "40 scenarios bound by the host",
  ours = two_jobs,
  other = one_job,
  unit = "ms",
  faster = 1.7,
}
