-- DefragmentPassEnd returns VK_SUCCESS, which means that nothing is left to move, after a pass whose moves were all
-- declined. So one allocation that cannot move ends a job with a small maxAllocationsPerPass.
local churn = require "vkchurn"

local MiB = churn.MiB
local options = { profile = "amd-bar", block_size = 3 * MiB, audit = true }

churn.scenario("a pass of declined moves does not end the job", options, function(dev)
  local holes = { dev:allocate { size = MiB } }
  for _ = 1, 3 do
    dev:allocate { size = MiB, movable = false }
  end
  for i = 1, 9 do
    local allocation = dev:allocate { size = MiB, residency = "upload" }
    holes[#holes + 1] = i % 3 > 0 and allocation or nil
  end
  for _, allocation in ipairs(holes) do
    allocation:release()
  end
  dev:defragment({ mapped = true, max_moves = 1 }):run()
end)
