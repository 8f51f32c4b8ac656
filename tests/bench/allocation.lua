-- Allocation against Vulkan Memory Allocator, in one process.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local replay = require "bench.replay"
local traces = require "tests.bench.lib.traces"
local vma = require "bench.vma"

local gpu = churn.open {}
vma.open(gpu:info().name)

local function from_lua(trace)
  local dev = churn.open { block_size = traces.BLOCK_SIZE }
  local seconds = bench.cpu(function()
    traces.replay(trace, dev)
  end)
  dev:close()
  return seconds
end

traces.each(function(trace, title)
  local function timer(fn)
    return function()
      return fn(trace) / trace.operations * 1e9
    end
  end
  local rounds = trace.operations > 500000 and 3 or 7
  local alone, vma_alone, pooled, vma_pooled, scripted = bench.best(
    rounds,
    timer(replay.placement),
    timer(vma.placement),
    timer(replay.pool),
    timer(vma.pool),
    timer(from_lua)
  )
  local peak, vma_peak = replay.footprint(trace), select(2, vma.pool(trace))

  bench.section(title, "VMA")
  bench.row { what = "an operation, placement alone", ours = alone, other = vma_alone, unit = "ns", faster = 2 }
  bench.row {
    what = "an operation, through a pool",
    ours = pooled,
    other = vma_pooled,
    unit = "ns",
  }
  bench.row {
    what = "an operation from Lua, VMA's from C",
    ours = scripted,
    other = vma_pooled,
    unit = "ns",
  }
  local what = ("peak blocks (fewest possible: %d)"):format(traces.blocks_for(trace.peak_bytes))
  bench.row { what = what, ours = peak, other = vma_peak, at_most = 1 }
end)

bench.section("core memory for each of 1,000,000 live allocations", "limit")
for _, case in ipairs { { "million", "packed" }, { "million_churned", "after 1,000,000 random replacements" } } do
  local _, bytes = replay.footprint(traces.generate(case[1], 1, 1))
  bench.row { what = case[2], ours = bytes / 1e6, other = 128, unit = "B", at_most = 1 }
end

bench.section("placement's host memory for a pool with one allocation", "")
for _, case in ipairs { { "in a block of 4 KiB", 4 * churn.KiB }, { "in a block of 64 MiB", 64 * churn.MiB } } do
  bench.row { what = case[1], ours = replay.small_space(case[2]), unit = "B" }
end

local function at_given_offsets(count)
  local dev, rng, slots = churn.open { profile = "apple" }, churn.rng(1), {}
  local block = dev:add_block { size = 256 * count }
  for i = 1, count do
    local j = rng:int(1, i)
    slots[i] = slots[j]
    slots[j] = i - 1
  end
  local seconds = bench.cpu(function()
    for _, slot in ipairs(slots) do
      dev:allocate { size = 256, block = block, offset = 256 * slot }
    end
  end)
  dev:close()
  return seconds / count * 1e9
end

bench.section("allocating at given offsets in random order, from Lua", "among 10,000")
local many, few = bench.best(3, function()
  return at_given_offsets(100000)
end, function()
  return at_given_offsets(10000)
end)
bench.row { what = "one allocation among 100,000", ours = many, other = few, unit = "ns", at_most = 2 }
gpu:close()
