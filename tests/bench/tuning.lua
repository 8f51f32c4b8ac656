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

local function time_tuning(what, limit, ...)
  local words, printed = { "tune", "--jobs", "2", "-o", "tuned.lua", ... }, nil
  local seconds = bench.wall(function()
    printed = vkchurn(table.unpack(words))
  end)
  local ending = printed:find "time was up" and ", cut short" or ""
  what = ("%s: %s trials%s"):format(what, printed:match "Ran (%d+) trials", ending)
  bench.row { what = what, ours = seconds, other = limit, unit = "s", at_most = 1 }
end

-- The average and the worst peak in MiB, and the blocks made, on seeds that neither the search nor its finals see.
local function on_unseen_seeds(...)
  vkchurn("run", "--allocator", "vma", "--seeds", "101..130", "--json", "results.json", ...)
  local results = cjson.decode(command.read(folder .. "/results.json")).results
  local figures = { average = 0, worst = 0, made = 0 }
  for _, result in ipairs(results) do
    local peak = result.stats.peak_reserved / MiB
    figures.average, figures.worst = figures.average + peak / #results, math.max(figures.worst, peak)
    figures.made = figures.made + result.stats.driver_allocations / #results
  end
  return figures
end

write_recording(folder .. "/game.lua", 1000000)
command.write(folder .. "/world.lua", command.read(command.root .. "/tests/bench/lib/open_world.lua"))
-- The first use of VMA compiles its adapter, which is no part of tuning.
vkchurn("run", "world.lua", "--allocator", "vma")

bench.section("Tuning with two jobs", "limit")
for _, allocator in ipairs { "builtin", "vma" } do
  time_tuning("1,000,000 calls on " .. allocator, 30, "game.lua", "--allocator", allocator)
end
time_tuning("an open world on vma, 3 seeds", 10, "world.lua", "--allocator", "vma", "--seeds", "1..3")

bench.section("The open world's advice, on 30 other seeds", "size alone")
local advised = on_unseen_seeds "tuned.lua"
for _, size in ipairs { 1, 4, 8, 16 } do
  local alone = on_unseen_seeds("world.lua", "--set", ("block_size=%dMiB"):format(size))
  local against = (", against blocks of %d MiB"):format(size)
  bench.row { what = "average peak" .. against, ours = advised.average, other = alone.average, unit = "MiB" }
  bench.row { what = "worst peak" .. against, ours = advised.worst, other = alone.worst, unit = "MiB" }
  bench.row { what = "blocks made" .. against, ours = advised.made, other = alone.made }
end
