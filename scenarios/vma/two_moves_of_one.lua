-- ComputeDefragmentation_Extensive goes on to its next step within the same pass, and then plans a second move of an
-- allocation that the pass moves already.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB
local options = { profile = { base = "amd-bar", granularity = 1024 }, block_size = 5 * MiB }

churn.scenario("an extensive job moves an allocation once in a pass", options, function(dev)
  dev:allocate { size = 256 }
  dev:allocate { size = 2 * MiB }
  dev:allocate { size = 2560 * KiB }
  dev:defragment({ allocator_options = { algorithm = "extensive" } }):run()
end)
