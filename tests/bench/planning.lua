-- Defragmentation against Vulkan Memory Allocator. One script drives both through the allocator interface, in a
-- pool of the same blocks, and times each job from its start to its end. Figures are summed over a workload's jobs.
-- On "small", VMA's balanced and full take half a minute each, so only THOROUGH=1 runs them there.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local traces = require "tests.bench.lib.traces"

local MiB = churn.MiB

local gpu = churn.open {} -- keeps Vulkan open between the devices

local function timed_job(dev, options)
  local stats
  local seconds = bench.cpu(function()
    stats = dev:defragment(options):run()
  end)
  return seconds * 1e3, stats
end

-- Milliseconds, and the blocks left and MiB moved.
local function defragment(trace, allocator, strategy)
  local dev, pool = traces.open_pool(allocator)
  local ms, result = 0, { blocks = 0, mib = 0 }
  traces.replay(trace, dev, function()
    local job_ms, job = timed_job(dev, { strategy = strategy, pool = pool })
    local stats = dev:stats()
    -- VMA may keep an empty block, which is not held against it.
    local spare = stats.largest_free == traces.BLOCK_SIZE and 1 or 0
    ms, result.blocks, result.mib =
      ms + job_ms, result.blocks + stats.blocks - spare, result.mib + job.bytes_moved / MiB
  end, pool)
  dev:close()
  return ms, result
end

-- The fewest bytes that lie in any window of that size.
local function cheapest_window(dev, size)
  local cheapest = math.huge
  for _, block in ipairs(dev:snapshot()) do
    local ranges, start, after, cost = block.ranges, 0, 1, 0
    for first = 1, #ranges + 1 do
      if start + size > block.size then break end
      while ranges[after] and ranges[after].offset < start + size do
        cost, after = cost + ranges[after].size, after + 1
      end
      cheapest = math.min(cheapest, cost)
      if ranges[first] then
        start, cost = ranges[first].offset + ranges[first].size, cost - ranges[first].size
      end
    end
  end
  return cheapest
end

-- Asks for 4 to 32 MiB at each trough, or more if that is free already, and returns the worst case.
local function room(trace)
  local dev, worst, turn = traces.open "builtin", nil, 0
  traces.replay(trace, dev, function()
    dev:defragment({ strategy = "fast", max_bytes = 1 }):run() -- moves nothing, and drops the spare block
    local stats = dev:stats()
    local size = math.min(math.max(stats.largest_free * 3 // 2, 4 * MiB << turn % 4), traces.BLOCK_SIZE)
    local cheapest = cheapest_window(dev, size)
    turn = turn + 1
    if cheapest == 0 or size > stats.free // 2 then return end
    local job = dev:defragment({ room = size }):run()
    local moved = job.reached and job.bytes_moved or math.huge
    if not worst or moved / cheapest > worst.moved / worst.cheapest then
      worst = { moved = moved, cheapest = cheapest }
    end
  end)
  dev:close()
  return worst
end

traces.each(function(trace, title, name)
  local ours, theirs = {}, {}
  local function timer(allocator, strategy, results)
    return function()
      local ms
      ms, results[strategy] = defragment(trace, allocator, strategy)
      return ms
    end
  end
  local balanced_ms, vma_fast_ms, fast_ms = bench.best(
    name == "small" and 2 or 7,
    timer("builtin", "balanced", ours),
    timer("vma", "fast", theirs),
    timer("builtin", "fast", ours)
  )
  local vma_balanced_ms
  if name ~= "small" or os.getenv "THOROUGH" then
    vma_balanced_ms = timer("vma", "balanced", theirs)()
    timer("vma", "full", theirs)()
  end

  local fewest, vma_best = 0, math.huge
  for _, bytes in ipairs(trace.trough_bytes) do
    fewest = fewest + traces.blocks_for(bytes)
  end
  for _, result in pairs(theirs) do
    vma_best = math.min(vma_best, result.blocks)
  end
  local rival = theirs.balanced and "balanced" or "fast"

  bench.section(title, "VMA")
  local what = ("balanced: blocks left, against its best (fewest: %d)"):format(fewest)
  bench.row { what = what, ours = ours.balanced.blocks, other = vma_best, at_most = 1 }
  what = "balanced: moved, against its " .. rival
  bench.row { what = what, ours = ours.balanced.mib, other = theirs[rival].mib, unit = "MiB", at_most = 1 }
  bench.row {
    what = "balanced: whole job, against its fast",
    ours = balanced_ms,
    other = vma_fast_ms,
    unit = "ms",
    faster = 1,
  }
  bench.row { what = "balanced: whole job", ours = balanced_ms, other = vma_balanced_ms, unit = "ms" }
  bench.row { what = "fast: blocks left", ours = ours.fast.blocks, other = theirs.fast.blocks }
  bench.row { what = "fast: moved", ours = ours.fast.mib, other = theirs.fast.mib, unit = "MiB" }
  bench.row { what = "fast: whole job", ours = fast_ms, other = vma_fast_ms, unit = "ms" }
  local worst = room(trace)
  if worst then
    what = "room: moved at worst, against the cheapest window"
    bench.row {
      what = what,
      ours = worst.moved / MiB,
      other = worst.cheapest / MiB,
      unit = "MiB",
      at_most = 1.25,
    }
  end
end)

-- `live` allocations in about 16 blocks, with a third as many freed among them. The room is a whole block.
local function ms_among(live, options)
  local block_size = live * 50
  local dev, rng, all = churn.open { block_size = block_size }, churn.rng(1), {}
  repeat
    all[#all + 1] = dev:allocate { size = rng:size(64, 2048), alignment = 64 }
  until #all == live * 4 // 3
  for i = 1, #all do
    if rng:int(1, 4) == 1 then all[i]:release() end
  end
  options.room = options.room and block_size
  local ms, stats = timed_job(dev, options)
  dev:close()
  assert(stats.moves > 0)
  return ms
end

local function n_log_n(n)
  return n * math.log(n)
end

-- Only the smallest layout fits the processor's cache, which alone can halve its time for each allocation.
bench.section("a whole job, as the live allocations grow", "n log n")
for _, case in ipairs {
  { "balanced, 10 moves a pass", { max_moves = 10 } },
  { "full, 10 moves a pass", { strategy = "full", max_moves = 10 } },
  { "room, 10 moves a pass", { room = true, max_moves = 10 } },
} do
  local last, last_ms
  for _, live in ipairs { 100000, 1000000, 2000000 } do
    local ms = bench.best(2, function()
      return ms_among(live, case[2])
    end)
    if last then
      local what = ("%s: %d from %d"):format(case[1], live, last)
      bench.row {
        what = what,
        ours = ms,
        other = last_ms * n_log_n(live) / n_log_n(last),
        unit = "ms",
        at_most = 1,
      }
    end
    last, last_ms = live, ms
  end
end
gpu:close()
