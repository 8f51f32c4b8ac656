-- UpdateVectorStatistics divides by the number of allocations, which is 0 when all of two or more blocks are empty.
local churn = require "vkchurn"

local MiB = churn.MiB
local options = { profile = "amd-bar" }

churn.scenario("a balanced job on empty blocks ends", options, function(dev)
  dev:pool { block_size = MiB, allocator_options = { min_blocks = 2 } }
  dev:defragment({ strategy = "balanced" }):run()
end)
