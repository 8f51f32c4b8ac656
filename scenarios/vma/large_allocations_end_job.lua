-- CheckCounters ends a pass after 16 allocations in a row that are above maxBytesPerPass. If that pass has no moves
-- yet, the whole job ends, and each later job ends at the same place.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB
local options = { profile = "amd-bar", block_size = 3 * MiB, audit = true }

churn.scenario("allocations above max_bytes do not stop the others", options, function(dev)
  for _ = 1, 18 do
    dev:allocate { size = 1536 * KiB }
  end
  local small = {}
  for i = 1, 9 do
    small[i] = dev:allocate { size = MiB, residency = "upload" }
  end
  for i = 1, 9 do
    if i % 3 > 0 then small[i]:release() end
  end
  dev:defragment({ mapped = true, max_bytes = MiB }):run()
end)
