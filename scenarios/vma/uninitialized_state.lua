-- vma_new_array constructs only the first element. So the balanced and extensive algorithms read uninitialized state
-- for every memory type but the first.
local churn = require "vkchurn"

local MiB = churn.MiB
local options = { profile = "nvidia-bar", block_size = 8 * MiB, audit = true }

churn.scenario("a job outside memory type 0 is repeatable", options, function(dev)
  dev:allocate { size = 2 * MiB }
  dev:allocate { size = 2 * MiB }
  local hole = dev:allocate { size = 2 * MiB }
  dev:allocate { size = 256 }
  dev:allocate { size = 2 * MiB }
  hole:release()
  dev:defragment({ strategy = "balanced" }):run()
end)
