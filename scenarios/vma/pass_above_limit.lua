-- MoveDataToFreeBlocks does not tell ComputeDefragmentation_Extensive that the pass is full, so the next memory type
-- adds a move above maxAllocationsPerPass. VMA asserts on that.
local churn = require "vkchurn"

local KiB = churn.KiB
local options = { profile = { base = "amd-bar", granularity = 1024 }, block_size = 4 * KiB }

churn.scenario("an extensive job keeps to max_moves across memory types", options, function(dev)
  dev:allocate { size = 1024 }
  dev:allocate { size = 2048 }
  dev:allocate { size = 1024, allocator_options = { strategy = "min_time" } }
  local hole = dev:allocate { size = 256, residency = "upload" }
  dev:allocate { size = 256, residency = "upload" }
  hole:release()
  dev
    :defragment({ mapped = true, max_moves = 2, allocator_options = { algorithm = "extensive" } })
    :begin_pass()
end)
