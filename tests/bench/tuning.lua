-- `vkchurn tune`: how long a large recording takes, and what its advice wins on seeds that it has not seen.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local cjson = require "cjson"
local command = require "tests.support.command"
local core = require "vkchurn.core"
local recording = require "vkchurn.import.recording"

local KiB, MiB = churn.KiB, churn.MiB

local folder = command.scratch()

local function vkchurn(...)
  local result = command.run({ ... }, { cwd = folder })
  assert(result.status == 0, result.output)
  return result.stdout
end

-- What an application does: 100 calls a frame, on resources of three lifetimes with an arena each.
local function write_recording(path, calls)
  local dev <close> = churn.open { profile = "amd-bar" }
  local recorded <close> = core.recording()
  local tell, rng, blocks, resources, dying = core.mirror.tell, churn.rng(1), 0, 0, {}
  core.mirror.record(dev, recorded)
  local arenas = {
    { name = "particles", share = 0.6, lifetime = 10, largest = 64 * KiB },
    { name = "mesh", share = 0.97, lifetime = 200, largest = MiB },
    { name = "material", share = 1, lifetime = 2000, largest = 256 * KiB },
  }

  local function create(frame)
    local draw, arena = rng:float(), nil
    for _, each in ipairs(arenas) do
      arena = arena or draw < each.share and each
    end
    local size = rng:size(256, arena.largest) & -256
    if not arena.block or arena.block.used + size > 16 * MiB then
      blocks = blocks + 1
      arena.block = { handle = blocks, used = 0, live = 0 }
      tell(dev, "allocate", { block = blocks, block_size = 16 * MiB })
    end
    local block, last_frame = arena.block, frame + rng:int(1, arena.lifetime)
    resources = resources + 1
    tell(dev, "bind", {
      resource = resources,
      block = block.handle,
      offset = block.used,
      size = size,
      alignment = 256,
      name = arena.name,
    })
    dying[last_frame] = dying[last_frame] or {}
    table.insert(dying[last_frame], { resources, block, arena })
    block.used, block.live = block.used + size, block.live + 1
  end

  for frame = 1, calls // 100 do
    for _ = 1, 50 do
      create(frame)
    end
    for _, each in ipairs(dying[frame] or {}) do
      local resource, block, arena = table.unpack(each)
      tell(dev, "destroy", { resource = resource })
      block.live = block.live - 1
      if block.live == 0 and block ~= arena.block then tell(dev, "free", { block = block.handle }) end
    end
    dying[frame] = nil
    tell(dev, "frame")
  end
  local out <close> = require("vkchurn.base.output").open(path)
  out:write(require("vkchurn.recorder.source").header { "Made up for a benchmark." })
  out:write(recording.opening { name = "game", profile = dev:info().profile })
  recording.write_body(recorded, out)
  out:commit()
end

bench.section("Tuning with two jobs", "limit")
write_recording(folder .. "/game.lua", 1000000)
for _, allocator in ipairs { "builtin", "vma" } do
  local printed
  local seconds = bench.wall(function()
    printed = vkchurn("tune", "game.lua", "--allocator", allocator, "--jobs", "2", "-o", "tuned.lua")
  end)
  local what = ("1,000,000 calls on %s: %s settings%s"):format(
    allocator,
    printed:match "Measured (%d+)",
    printed:find "time was up" and ", cut short" or ""
  )
  bench.row { what = what, ours = seconds, other = 60, unit = "s", at_most = 1 }
end

-- The average of each figure over the seeds that the search does not see.
local function averages(file)
  vkchurn("run", file, "--allocator", "vma", "--seeds", "11..20", "--json", "results.json")
  local results, sums = cjson.decode(command.read(folder .. "/results.json")).results, {}
  for _, result in ipairs(results) do
    local figures = result.metrics
    figures.peak_reserved, figures.bytes_moved = result.stats.peak_reserved, result.stats.bytes_moved
    for name, bytes in pairs(figures) do
      sums[name] = (sums[name] or 0) + bytes / MiB / #results
    end
  end
  return sums
end

bench.section("streaming on VMA: tuned on seeds 1..3, run on 11..20", "defaults")
for _, name in ipairs { "streaming.lua", "traces.lua" } do
  command.write(folder .. "/" .. name, command.read(command.root .. "/tests/bench/lib/" .. name))
end
vkchurn("tune", "streaming.lua", "--allocator", "vma", "--seeds", "1..3", "-o", "tuned.lua")
local tuned, untuned = averages "tuned.lua", averages "streaming.lua"
local AIMS = { mean_free = 0.5, bytes_moved = 0.5 }
for _, name in ipairs { "peak_reserved", "mean_reserved", "mean_free", "bytes_moved" } do
  bench.row { what = name, ours = tuned[name], other = untuned[name], unit = "MiB", at_most = AIMS[name] }
end
