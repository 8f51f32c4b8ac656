-- What the search for races costs a program: a frame of many draws beside the validation layer, a large ring that is
-- flushed whole, recording on several threads, and memory over a long run.
local bench = require "tests.bench.lib.bench"
local command = require "tests.support.command"
local layers = require "tests.support.layers"
local programs = require "tests.support.applications"
local uv = require "luv"

local ROUNDS, FRAMES, DRAWS = 3, 20, 20000

local function validation(shader_heuristic)
  local env = assert(layers.current(), "run make tools first")
  env.VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation"
  env.VK_KHRONOS_VALIDATION_VALIDATE_SYNC = "true"
  env.VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC = tostring(shader_heuristic)
  return { env = env }
end

-- The ways to run the program.
local ALONE = {}
local UNDER_EXEC = { command.path, "exec", "--" }
local ON_MALI = { command.path, "exec", "--profile", "mali", "--" }

-- What the program says of itself, as { frames, recording, peak_mib }, and the seconds of the `whole` command.
local function run(way, ...)
  local words = { table.unpack(way) }
  for _, word in ipairs { programs.race_frames, ... } do
    table.insert(words, tostring(word))
  end
  local result
  local whole = bench.wall(function()
    result = command.exec(words, { env = way.env, timeout = 900 })
  end)
  -- A message of the validation layer would come before this line.
  local frames, recording, peak_kib = result.stdout:match "^seconds (%S+) recording (%S+) peak_kib (%d+)\n$"
  assert(result.status == 0 and frames, result.output)
  return {
    frames = tonumber(frames),
    recording = tonumber(recording),
    peak_mib = peak_kib / 1024,
    whole = whole,
  }
end

local function frame_ms(way, figure, threads)
  return function()
    return 1000 * run(way, "draws", FRAMES, DRAWS, threads or 1)[figure] / FRAMES
  end
end

do
  bench.section("A frame of 20,000 draws, each with its own data", "validation")
  local alone, ours, with_sync, with_shaders = bench.best(
    ROUNDS,
    frame_ms(ALONE, "frames"),
    frame_ms(UNDER_EXEC, "frames"),
    frame_ms(validation(false), "frames"),
    frame_ms(validation(true), "frames")
  )
  bench.row { what = "the program alone", ours = alone, unit = "ms" }
  bench.row {
    what = "time added, beside synchronization validation",
    ours = ours - alone,
    other = with_sync - alone,
    unit = "ms",
    at_most = 0.25,
  }
  bench.row {
    what = "the same, with its shader heuristic",
    ours = ours - alone,
    other = with_shaders - alone,
    unit = "ms",
  }
end

do
  local threads = math.max(2, math.min(8, uv.available_parallelism()))
  bench.section("Recording that frame", "alone")
  for _, count in ipairs { 1, threads } do
    local ours, alone =
      bench.best(ROUNDS, frame_ms(UNDER_EXEC, "recording", count), frame_ms(ALONE, "recording", count))
    bench.row {
      what = count == 1 and "on 1 thread" or ("on %d threads"):format(count),
      ours = ours,
      other = alone,
      unit = "ms",
    }
  end
end

do
  bench.section("A ring of 128 MiB on mali, flushed whole in each frame", "alone")
  for _, frames in ipairs { 300, 10000 } do
    local function seconds(way)
      return function()
        return run(way, "ring", frames).whole
      end
    end
    local ours, alone = bench.best(ROUNDS, seconds(ON_MALI), seconds(ALONE))
    bench.row {
      what = ("a run of %d frames, with its start"):format(frames),
      ours = ours,
      other = alone,
      unit = "s",
      at_most = 2,
    }
  end
end

do
  bench.section("The program's peak memory after 100,000 frames of 10 draws", "after 1,000")
  local function peak(frames)
    return run(UNDER_EXEC, "draws", frames, 10, 1).peak_mib
  end
  bench.row { what = "under exec", ours = peak(100000), other = peak(1000), unit = "MiB", at_most = 1.1 }
end
