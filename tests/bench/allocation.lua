-- Allocation against Vulkan Memory Allocator, in one process.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local replay = require "bench.replay"
local traces = require "tests.bench.lib.traces"
local vma = require "bench.vma"

local gpu = churn.open {}
vma.open(gpu:info().name)

local function from_lua(allocator)
  return function(trace)
    local dev <close>, pool = traces.open_pool(allocator)
    return bench.cpu(function()
      traces.replay(trace, dev, nil, pool)
    end)
  end
end

traces.each(function(trace, title)
  local function timer(fn)
    return function()
      return fn(trace) / trace.operations * 1e9
    end
  end
  local rounds = trace.operations > 500000 and 3 or 7
  local alone, vma_alone, pooled, vma_pooled, scripted, vma_scripted = bench.best(
    rounds,
    timer(replay.placement),
    timer(vma.placement),
    timer(replay.pool),
    timer(vma.pool),
    timer(from_lua "builtin"),
    timer(from_lua "vma")
  )
  local peak, vma_peak = replay.footprint(trace), select(2, vma.pool(trace))

  bench.section(title, "VMA")
  bench.row { what = "an operation, placement alone", ours = alone, other = vma_alone, unit = "ns", faster = 2 }
  bench.row {
    what = "an operation, through a pool from C; only ours is checked",
    ours = pooled,
    other = vma_pooled,
    unit = "ns",
  }
  bench.row {
    what = "an operation from Lua; both are checked",
    ours = scripted,
    other = vma_scripted,
    unit = "ns",
  }
  local what = ("peak blocks (fewest possible: %d)"):format(traces.blocks_for(trace.peak_bytes))
  bench.row { what = what, ours = peak, other = vma_peak, at_most = 1 }
end)

bench.section("core memory for each of 1,000,000 live allocations", "")
for _, case in ipairs { { "million", "packed" }, { "million_churned", "after 1,000,000 random replacements" } } do
  local _, bytes = replay.footprint(traces.generate(case[1], 1, 1))
  bench.row { what = case[2], ours = bytes / 1e6, unit = "B" }
end

bench.section("placement's host memory for a pool with one allocation", "")
for _, case in ipairs { { "in a block of 4 KiB", 4 * churn.KiB }, { "in a block of 64 MiB", 64 * churn.MiB } } do
  bench.row { what = case[1], ours = replay.small_space(case[2]), unit = "B" }
end
gpu:close()
