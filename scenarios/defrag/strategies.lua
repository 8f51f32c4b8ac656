-- What each strategy achieves, and the limits on a pass.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

-- Makes `count` allocations, then releases those that `keep` does not want.
local function scatter(dev, count, description, keep)
  local all, kept = {}, {}
  for i = 1, count do
    all[i] = dev:allocate(description)
  end
  for i, allocation in ipairs(all) do
    if keep(i) then
      table.insert(kept, allocation)
    else
      allocation:release()
    end
  end
  return kept
end

local function every(step)
  return function(i)
    return i % step == 0
  end
end

for _, strategy in ipairs { "fast", "balanced", "full" } do
  churn.scenario(strategy .. " gathers the survivors of three blocks in one", function(dev)
    scatter(dev, 192, { size = MiB }, every(64))
    assert(dev:stats().blocks == 3)
    local stats = dev:defragment({ strategy = strategy }):run()
    assert(dev:stats().blocks == 1 and stats.blocks_freed == 2)
    assert(stats.bytes_moved == stats.moves * MiB and (strategy == "full" or stats.moves == 2))
  end)
end

churn.scenario("full joins a block's holes, and fast does not", { block_size = MiB }, function(dev)
  scatter(dev, 16, { size = 64 * KiB }, every(2))
  assert(dev:defragment({ strategy = "fast" }):run().moves == 0)
  dev:defragment({ strategy = "full" }):run()
  assert(dev:stats().fragmentation == 0)
end)

churn.scenario("all moves whatever can move, once", function(dev)
  dev:allocate { size = KiB }
  dev:buffer { size = KiB, usage = { "storage" } }
  dev:buffer { size = KiB, usage = { "storage" }, movable = false }
  dev:buffer { size = KiB, usage = { "storage" }, residency = "upload" }
  assert(dev:defragment({ strategy = "all" }):run().moves == 2)
end)

churn.scenario("room opens one range with few moves, or says that it cannot", function(dev)
  local pool = dev:pool { block_size = MiB, max_blocks = 1 }
  scatter(dev, 16, { size = 64 * KiB, pool = pool }, every(2))
  local stats = dev:defragment({ pool = pool, room = 192 * KiB }):run()
  assert(stats.reached and stats.moves == 1 and pool:stats().largest_free >= 192 * KiB)
  assert(not dev:defragment({ pool = pool, room = 513 * KiB }):run().reached)
end)

churn.scenario("a move never overlaps itself", function(dev)
  for _, hole in ipairs { 256 * KiB, MiB, 2 * MiB - 256 * KiB } do
    local pool = dev:pool { block_size = 4 * MiB, max_blocks = 1 }
    local first = dev:buffer { size = hole, usage = { "storage" }, pool = pool }
    local second = dev:buffer { size = 2 * MiB, usage = { "storage" }, pool = pool }
    second:fill(hole)
    second:on("moving", function(move)
      assert(math.abs(move.to.offset - move.from.offset) >= move.from.size)
    end)
    first:release()
    dev:defragment({ pool = pool, strategy = "full" }):run()
    second:verify(hole)
  end
end)

for _, limit in ipairs { { max_bytes = MiB }, { max_moves = 7 } } do
  churn.scenario(next(limit) .. " holds in every pass, and the job still ends", function(dev)
    for i = 1, 120 do
      dev:allocate { size = i % 6 == 0 and 2 * MiB or 64 * KiB }
    end
    local job = dev:defragment { strategy = "all", max_bytes = limit.max_bytes, max_moves = limit.max_moves }
    repeat
      local before = job:stats()
      job:begin_pass()
      local complete, after = job:end_pass(), job:stats()
      assert(after.bytes_moved - before.bytes_moved <= (limit.max_bytes or math.huge))
      assert(after.moves - before.moves <= (limit.max_moves or math.huge))
    until complete
    assert(job:stats().moves == (limit.max_bytes and 100 or 120), "only what is above max_bytes stays put")
    assert(job:stats().passes > 1)
  end)
end

churn.scenario("a move declined in one pool does not affect another", function()
  local function compact(with_stubborn_pool)
    local dev <close> = churn.open()
    local stubborn, willing = dev:pool { block_size = MiB }, dev:pool { block_size = MiB }
    for _, allocation in
      ipairs(scatter(dev, with_stubborn_pool and 64 or 0, { size = 64 * KiB, pool = stubborn }, every(5)))
    do
      allocation:on("prepare_move", function(move)
        move:skip()
      end)
    end
    scatter(dev, 64, { size = 64 * KiB, pool = willing }, every(3))
    local stats = dev:defragment({ max_moves = 3 }):run()
    assert(stubborn:stats().blocks == (with_stubborn_pool and 4 or 0) and willing:stats().blocks == 2)
    return stats.moves
  end
  assert(compact(true) == compact(false))
end)

churn.scenario("a job has not reached its goal if max_bytes keeps it from emptying a block", function(dev)
  scatter(dev, 128, { size = MiB }, every(64))
  local held_back = dev:defragment({ max_bytes = MiB // 2 }):run()
  assert(held_back.moves == 0 and not held_back.reached)
  assert(dev:defragment():run().reached and dev:stats().blocks == 1)
  assert(dev:defragment({ max_bytes = MiB // 2 }):run().reached)
end)
