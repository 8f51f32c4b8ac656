-- Ten times the work should take about ten times as long. Each case is timed whole, in CPU time, at two sizes.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB
local MANUAL, FLUSHED = { barriers = "manual" }, { profile = "mali", flush = "manual" }

local gpu <close> = churn.open {} -- keeps Vulkan open between the devices

-- The larger size fits fewer of the processor's caches, so the target leaves some room. Quadratic would be 100.
local function case(what, count, options, work)
  local function timer(size)
    return function()
      local dev <close> = churn.open(options)
      return 1e3 * bench.cpu(function()
        work(dev, size, churn.rng(1))
      end)
    end
  end
  local large, small = bench.best(3, timer(10 * count), timer(count))
  bench.row { what = what:format(10 * count), ours = large, other = small, unit = "ms", at_most = 20 }
end

local function buffer(dev, description)
  description.size, description.usage = description.size or 256, { "storage", "transfer_dst" }
  return dev:buffer(description)
end

local function texture(dev, description)
  description.width, description.height, description.mips, description.usage = 16, 16, 2, { "sampled" }
  return dev:texture(description)
end

local function pool_with_holes(dev)
  local pool, parts = dev:pool { block_size = 4 * KiB }, {}
  for i = 1, 4 do
    parts[i] = dev:allocate { size = 2 * KiB, pool = pool }
  end
  parts[1]:release()
  parts[3]:release()
  return pool
end

bench.section("Pools and limits, on " .. gpu:info().name, "a tenth")

case("%d pools, with dev:stats after each", 1000, { profile = "apple" }, function(dev, count)
  for _ = 1, count do
    dev:allocate { size = 256, pool = dev:pool { block_size = 4 * KiB } }
    dev:stats()
  end
end)

case("%d pools, and a job of one move a pass", 1000, { profile = "apple" }, function(dev, count)
  for _ = 1, count do
    pool_with_holes(dev)
  end
  dev:defragment({ max_moves = 1 }):run()
end)

for _, strategy in ipairs { "balanced", "all" } do
  local what = "%d pools that each run a job, " .. strategy
  case(what, 1000, { profile = "apple" }, function(dev, count)
    for _ = 1, count do
      dev:defragment({ pool = pool_with_holes(dev), strategy = strategy }):run()
    end
  end)
end

case("%d pools, each with pool:expect", 1000, { profile = "apple" }, function(dev, count)
  for _ = 1, count do
    local pool = dev:pool { block_size = 4 * KiB }
    pool:expect { blocks = { max = 1 } }
    dev:allocate { size = 256, pool = pool }
  end
end)

case("%d allocations at given offsets, shuffled", 10000, { profile = "apple" }, function(dev, count, rng)
  local block, slots = dev:add_block { size = 256 * count }, {}
  for i = 1, count do
    slots[i] = i - 1
  end
  rng:shuffle(slots)
  for _, slot in ipairs(slots) do
    dev:allocate { size = 256, block = block, offset = 256 * slot }
  end
end)

for _, stat in ipairs { "peak_reserved", "reclaimable" } do
  local options = { profile = "amd-rebar", block_size = 4 * MiB }
  case("%d allocations under a limit on " .. stat, 5000, options, function(dev, count, rng)
    dev:expect { [stat] = { max = churn.GiB } }
    local made = {}
    for i = 1, count do
      made[i] = dev:allocate { size = rng:int(256, 40 * KiB) }
    end
    for i = 1, count, 2 do
      made[i]:release()
    end
  end)
end

bench.section("Synchronization", "a tenth")

case("%d buffers, with a memory barrier each", 2000, MANUAL, function(dev, count)
  local cmd = dev.graphics:commands()
  for seed = 1, count do
    local filled = buffer(dev, {})
    cmd:fill(filled, seed):memory_barrier("transfer_write", "shader_read")
    cmd:use(filled, "shader_read", { stage = "fragment" })
  end
  dev.graphics:wait(cmd:submit())
end)

case("%d textures, handed over, verified and moved", 1000, MANUAL, function(dev, count)
  local upload, draw = dev.transfer:commands(), dev.graphics:commands()
  for seed = 1, count do
    local each = texture(dev, { sharing = "exclusive" })
    upload:barrier(each, "none", "transfer_write", { layout = "transfer_dst" }):fill(each, seed)
    upload:barrier(each, "transfer_write", "none", { layout = "shader_read", release_to = dev.graphics })
    draw:barrier(each, "none", "shader_read", { layout = "shader_read", acquire_from = dev.transfer })
  end
  dev.graphics:wait_for(dev.transfer, upload:submit())
  dev.graphics:wait(draw:submit())
  assert(dev:verify() == count)
  dev:defragment({ strategy = "all" }):run()
end)

local function fill_in_turn(dev, resources)
  local cmd = dev.graphics:commands()
  for seed, each in ipairs(resources) do
    cmd:alias(each):fill(each, seed)
  end
  dev.graphics:wait(cmd:submit())
end

case("%d textures that alias in pairs", 1000, {}, function(dev, count)
  local heap, made = dev:heap { size = count // 2 * 64 * KiB, aliasing = true }, {}
  for i = 0, count - 1 do
    made[i + 1] = texture(dev, { heap = heap, offset = i // 2 * 64 * KiB })
  end
  fill_in_turn(dev, made)
end)

case("%d buffers that all alias the same bytes", 1000, {}, function(dev, count, rng)
  local heap, made = dev:heap { size = MiB, aliasing = true }, {}
  for i = 1, count do
    made[i] = buffer(dev, { heap = heap, size = 4 * rng:int(1, 256) })
  end
  fill_in_turn(dev, made)
end)

case("%d buffers on the same bytes, each retired in turn", 1000, {}, function(dev, count)
  local heap = dev:heap { size = MiB, aliasing = true }
  for seed = 1, count do
    local each = buffer(dev, { heap = heap })
    dev.graphics:commands():alias(each):fill(each, seed):submit()
    each:retire()
  end
  dev:wait_idle()
end)

case("%d ranges written, and then flushed", 5000, FLUSHED, function(dev, count, rng)
  local mapping = buffer(dev, { size = 512 * count, residency = "readback" }):map()
  for _ = 1, count do
    mapping:write(512 * rng:int(0, count - 1), "abcd")
  end
  for i = 0, count - 1 do
    mapping:flush(512 * i, 4)
  end
end)

case("%d textures in a table, all used for 30 frames", 1000, {}, function(dev, count)
  local bindless = dev:descriptor_table { slots = count }
  for slot = 0, count - 1 do
    bindless:set(slot, texture(dev, {}))
  end
  for _ in dev:frames(30) do
    dev.graphics:commands():use(bindless, "shader_read"):submit()
  end
end)

case("%d reads in a fragment shader", 100, {}, function(dev, count)
  local set, cmd = dev:descriptor_set { texture(dev, {}), buffer(dev, {}) }, dev.graphics:commands()
  for _ = 1, count do
    cmd:read(set, { stage = "fragment" })
  end
  dev.graphics:wait(cmd:submit())
end)
