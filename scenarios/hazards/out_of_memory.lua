-- No block has room for the request, and no block can be added.
--
-- The fault's `cause` says why: "fragmented" (a repacking of what is live would make room), "exhausted" (none
-- would: a heap, budget or pool is full), "allocation_count", "too_large", or "backing" (the real device, or
-- `--max-memory`, has no more). `requested`, `free` and `largest_free` are bytes. If the planner has found a
-- job after which the request fits, `cure` holds its options for `dev:defragment`.
local churn = require "vkchurn"

local function pool_with_holes(dev)
  local pool, quarters = dev:pool { block_size = 4 * churn.MiB, max_blocks = 1 }, {}
  for i = 1, 4 do
    quarters[i] = dev:allocate { size = churn.MiB, pool = pool }
  end
  quarters[1]:release()
  quarters[3]:release()
  return pool
end

churn.scenario("wrong: half the pool is free, but in two holes", { expect = "out_of_memory" }, function(dev)
  dev:allocate { size = 2 * churn.MiB, pool = pool_with_holes(dev) }
end)

churn.scenario("right: making room first", function(dev)
  local pool = pool_with_holes(dev)
  assert(dev:defragment({ pool = pool, room = 2 * churn.MiB }):run().reached)
  dev:allocate { size = 2 * churn.MiB, pool = pool }
end)
