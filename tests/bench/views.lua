-- What the views cost: collecting a chronicle, writing the files, and opening a report.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local command = require "tests.support.command"
local native = require("vkchurn.core").views
local workloads = require "vkchurn.workloads"

local LONG_RUN = command.root .. "/tests/views/long_run.lua"
local SAMPLE = command.root .. "/scenarios/defrag/frame_loop.lua"

-- Allocations with no resource on them are the core's cheapest work, and so the chronicle's worst case.
local function replace_allocations(count, frames)
  return function(dev, rng)
    local live = {}
    for i = 1, count do
      live[i] = dev:allocate { size = rng:size(256, 256 * churn.KiB) }
    end
    for _ in dev:frames(frames) do
      for _ = 1, 10 do
        local i = rng:int(1, count)
        live[i]:release()
        live[i] = dev:allocate { size = rng:size(256, 256 * churn.KiB) }
      end
    end
  end
end

local function idle(dev)
  for _ in dev:frames(1000000) do
  end
end

local function collecting(what, work)
  local function timer(watched)
    return function()
      local dev <close> = churn.open { profile = "nvidia-bar" }
      if watched then native.watch(dev) end
      return 1000 * bench.cpu(function()
        work(dev, churn.rng(1))
      end)
    end
  end
  local watched, plain = bench.best(7, timer(true), timer(false))
  bench.row { what = what, ours = watched, other = plain, unit = "ms", at_most = 1.2 }
end

bench.section("Collecting a chronicle, CPU time", "no view")
collecting("5,000 live allocations, 10,000 frames", replace_allocations(5000, 10000))
collecting("50,000 live allocations, 100,000 frames", replace_allocations(50000, 100000))
collecting("a new peak before each of 200,000 frees", function(dev, rng)
  for _ in dev:frames(200000) do
    dev:allocate { size = rng:size(256, 64 * churn.KiB) }
    dev:allocate({ size = 256 }):release()
  end
end)
collecting("buffers with random lifetimes, 20,000 frames", function(dev, rng)
  workloads.random_lifetimes(dev, rng, { frames = 20000 })
end)
collecting("1,000,000 frames that do nothing", idle)

local folder = command.scratch()
local runs = {
  { "the sample", SAMPLE },
  { "5,000 live, 10,000 frames", LONG_RUN, { LIVE = "5000", FRAMES = "10000" } },
  { "50,000 live, 100,000 frames", LONG_RUN, { LIVE = "50000", FRAMES = "100000" } },
}

bench.section("The whole command, which also writes the file", "no view")
for i, run in ipairs(runs) do
  local function timer(...)
    local arguments = { "run", run[2], ... }
    return function()
      return 1000
        * bench.wall(function()
          local result = command.run(arguments, { env = run[3] })
          assert(result.status == 0, result.output)
        end)
    end
  end
  run.report = ("%s/%d.html"):format(folder, i)
  local report, trace, plain =
    bench.best(3, timer("--report", run.report), timer("--trace", folder .. "/trace.json"), timer())
  bench.row { what = "--report, " .. run[1], ours = report, other = plain, unit = "ms" }
  bench.row { what = "--trace, " .. run[1], ours = trace, other = plain, unit = "ms" }
end

bench.section("The report", "limit")
for _, run in ipairs(runs) do
  bench.row {
    what = "size, " .. run[1],
    ours = #command.read(run.report) / 1e6,
    other = 20,
    unit = "MB",
    at_most = 1,
  }
end
local found, browser = pcall(require "tests.support.browser")
if not found then return print("opening is not timed: " .. browser) end
for _, run in ipairs(runs) do
  local seconds = bench.best(3, function()
    return browser:open(run.report)
  end)
  bench.row { what = "opening in Chromium, " .. run[1], ours = seconds, other = 3, unit = "s", at_most = 1 }
end
browser:close()
