-- Filling, summing, verifying and moving textures from Lua, against plain copy commands between the same images and a
-- device-local buffer. The targets are for a GPU; a CPU device runs a sixteenth of the work.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local floor = require "bench.floor"
local probe = require "bench.probe"

local device <close> = churn.open()
local on_gpu = device:info().type ~= "cpu"
local ROUNDS = on_gpu and 10 or 3

-- `reads` and `writes` are how many times faster than the copy a shader should be, where it may reach the exact bits.
-- stylua: ignore
local CASES = {
  { count = 60, side = 2048, format = "r8g8b8a8_unorm", usage = "sampled", reads = 5 },
  { count = 60, side = 2048, format = "r8g8b8a8_unorm", usage = "storage", reads = 5, writes = 5 },
  { count = 60, side = 2048, format = "r8g8b8a8_srgb", usage = "sampled" },
  { count = 30, side = 2048, format = "r16g16b16a16_sfloat", usage = "storage", reads = 5, writes = 5 },
  { count = 240, side = 2048, format = "r8_unorm", usage = "sampled", reads = 5 },
  { count = 60, side = 2048, format = "d32_sfloat", usage = "depth_attachment" },
  { count = 200, side = 2048, mips = 12, format = "bc7_unorm_block", usage = "sampled" },
  { count = 2000, side = 256, mips = 9, format = "bc7_unorm_block", usage = "sampled" },
  { count = 4000, side = 64, format = "r8g8b8a8_unorm", usage = "sampled", reads = 10 },
  { count = 4000, side = 64, format = "r8g8b8a8_unorm", usage = "storage", reads = 10, writes = 10 },
}

-- The action runs once untimed, so that none meets caches that another has left.
local function timer(action)
  return function()
    action()
    return 1e3 * bench.wall(action)
  end
end

local function row(what, ours, plain, faster)
  local figures = { what = what, ours = ours, other = plain, unit = "ms" }
  if on_gpu then
    figures.faster, figures.at_most = faster, not faster and 1.25 or nil
  end
  bench.row(figures)
end

-- A timer of a job that moves everything, in milliseconds on the GPU's timestamps or else on the clock.
local function move_timer(dev, by_shader, gpu_only)
  return function()
    probe.use_shaders(dev, by_shader)
    local seconds = bench.wall(function()
      for _ in dev:frames(1) do
        dev:defragment({ strategy = "all", queue = dev.graphics }):run()
      end
    end)
    probe.use_shaders(dev, on_gpu)
    local frames = dev:timings().frames
    return gpu_only and frames[#frames].gpu_ms or 1e3 * seconds
  end
end

local function measure(case)
  local dev <close> = churn.open()
  local textures = {}
  for i = 1, on_gpu and case.count or math.ceil(case.count / 16) do
    textures[i] = dev:texture {
      width = case.side,
      height = case.side,
      mips = case.mips,
      format = case.format,
      usage = { case.usage },
    }
  end
  local function fill()
    local cmd = dev.graphics:commands()
    for seed, texture in ipairs(textures) do
      cmd:fill(texture, seed)
    end
    dev.graphics:wait(cmd:submit())
  end
  fill()

  bench.section(("%d %s of %d, %s"):format(#textures, case.format, case.side, case.usage), "plain copy")
  local first = textures[1]
  do
    local link <close> = floor.link(dev, first.size * #textures, true)
    -- stylua: ignore
    local copy_in, copy_one_in, fill_one, fill_all, verify, copy_out, checksum, copy_one_out = bench.best(ROUNDS,
      timer(function() link:copy_textures("in", textures) end),
      timer(function() link:copy_textures("in", { first }) end),
      timer(function() first:fill(1) end),
      timer(fill),
      timer(function() assert(dev:verify() == #textures) end),
      timer(function() link:copy_textures("out", textures) end),
      timer(function() first:checksum() end),
      timer(function() link:copy_textures("out", { first }) end))
    row("fill all in one list", fill_all, copy_in, case.writes)
    row("verify all", verify, copy_out, case.reads)
    row("fill one", fill_one, copy_one_in)
    row("checksum one", checksum, copy_one_out)
  end
  if on_gpu and case.writes then
    local by_shader, by_commands =
      bench.best(ROUNDS, move_timer(dev, true, true), move_timer(dev, false, true))
    row("move all, GPU time, against vkCmdCopyImage", by_shader, by_commands, case.writes)
    by_shader, by_commands = bench.best(ROUNDS, move_timer(dev, true), move_timer(dev, false))
    bench.row { what = "move all, the whole job from Lua", ours = by_shader, other = by_commands, unit = "ms" }
    assert(dev:verify() == #textures)
  end
end

print("\nTextures, on " .. device:info().name)
for _, case in ipairs(CASES) do
  measure(case)
end

-- cmd:read decodes every texel, so it has no copy to be compared with.
bench.section("cmd:read of a set", "")
for _, case in ipairs {
  { 4096, 4, "r8g8b8a8_unorm" },
  { 1, 1024, "r8g8b8a8_unorm" },
  { 1, 1024, "bc7_unorm_block" },
} do
  local count, side, format = table.unpack(case)
  local textures = {}
  for i = 1, count do
    textures[i] = device:texture { width = side, height = side, format = format, usage = { "sampled" } }
    textures[i]:fill(i)
  end
  local set = device:descriptor_set(textures)
  local function read()
    local cmd = device.graphics:commands()
    cmd:read(set)
    device.graphics:wait(cmd:submit())
  end
  bench.row {
    what = ("%d %s of %d"):format(count, format, side),
    ours = bench.best(ROUNDS, timer(read)),
    unit = "ms",
  }
end
