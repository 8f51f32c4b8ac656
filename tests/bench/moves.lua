-- Moving and verifying buffers. The targets are for a GPU; on a CPU device the rows show why it keeps to copy commands.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local probe = require "bench.probe"

local KiB, MiB = churn.KiB, churn.MiB
local device <close> = churn.open()
local on_gpu = device:info().type ~= "cpu"
local large = on_gpu and 64 or 4
-- A GPU needs some rounds to raise its clocks and to finish clearing freed memory.
local ROUNDS = on_gpu and 30 or 3

local function filled_buffers(dev, count, size)
  local cmd = dev.graphics:commands()
  for i = 1, count do
    cmd:fill(dev:buffer { size = size }, i)
  end
  dev.graphics:wait(cmd:submit())
end

-- Milliseconds of one pass that moves everything: on the GPU's timestamps, and on the clock from Lua.
local function time_pass(dev)
  local seconds
  for _ in dev:frames(1) do
    local job = dev:defragment { strategy = "all" }
    seconds = bench.wall(function()
      job:begin_pass()
      job:end_pass()
    end)
  end
  local frames = dev:timings().frames
  return frames[#frames].gpu_ms, seconds * 1e3
end

local function best_pass(dev, by_shader)
  probe.use_shaders(dev, by_shader)
  local copying, whole = math.huge, math.huge
  for _ = 1, ROUNDS do
    local gpu_ms, ms = time_pass(dev)
    copying, whole = math.min(copying, gpu_ms), math.min(whole, ms)
  end
  assert(dev:verify() > 0)
  return copying, whole
end

-- Blocks that hold both copies, and stay, leave the driver's allocator out of the time.
local function compare_moves(what, count, size, targets)
  local dev <close> = churn.open { block_size = 128 * MiB }
  for _ = 1, math.ceil(2 * count * size / (128 * MiB)) do
    dev:add_block { size = 128 * MiB, keep = true }
  end
  filled_buffers(dev, count, size)
  local copying, whole = best_pass(dev, true)
  local commands_copying, commands_whole = best_pass(dev, false)
  probe.use_shaders(dev, on_gpu)

  local function rate(ms)
    return count * size / ms / 1e6
  end
  local copy_target, pass_target = on_gpu and targets.copying or nil, on_gpu and targets.pass or nil
  bench.row {
    what = what .. ": copying",
    ours = rate(copying),
    other = rate(commands_copying),
    unit = "GB/s",
    at_least = copy_target,
  }
  bench.row {
    what = what .. ": the whole pass from Lua",
    ours = whole,
    other = commands_whole,
    unit = "ms",
    faster = pass_target,
  }
end

local function time_verify(count, size)
  local dev <close> = churn.open()
  filled_buffers(dev, count, size)
  local before = probe.own_submissions(dev)
  local seconds = bench.best(ROUNDS, function()
    return bench.wall(function()
      assert(dev:verify() == count)
    end)
  end)
  return seconds, (probe.own_submissions(dev) - before) / ROUNDS
end

bench.section("Moves by shader, on " .. device:info().name, "copy commands")
compare_moves("1,600 x 8 KiB", 1600, 8 * KiB, {})
compare_moves("16,000 x 8 KiB", 16000, 8 * KiB, { copying = 100, pass = 4 })
compare_moves("16,000 x 8,191 B", 16000, 8 * KiB - 1, {})
compare_moves(("%d x 32 MiB"):format(large), large, 32 * MiB, { copying = 3 })

bench.section("dev:verify()", "target")
for _, count in ipairs { large, 4 * large } do
  local rate = count * 32 * MiB / time_verify(count, 32 * MiB) / 1e9
  bench.row {
    what = count .. " x 32 MiB",
    ours = rate,
    other = on_gpu and 2000 or nil,
    unit = "GB/s",
    at_least = on_gpu and 1 or nil,
  }
end
for _, count in ipairs { 10000, 100000 } do
  local seconds, submissions = time_verify(count, 256)
  bench.row {
    what = ("%d x 256 B, in %g submissions"):format(count, submissions),
    ours = seconds * 1e3,
    unit = "ms",
  }
end
