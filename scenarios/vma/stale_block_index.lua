-- The extensive algorithm keeps firstFreeBlock, an index into the blocks, from pass to pass. If the application frees
-- blocks between two passes, VMA reads and writes past the end of that list.
local churn = require "vkchurn"

local MiB = churn.MiB
local options = { profile = { base = "amd-bar", granularity = 1024 }, block_size = 3 * MiB }

churn.scenario("blocks are freed between the passes of an extensive job", options, function(dev)
  local kept, holes = {}, {}
  for i = 1, 24 do
    table.insert(i % 3 == 0 and kept or holes, dev:allocate { size = MiB })
  end
  for _, allocation in ipairs(holes) do
    allocation:release()
  end
  local job = dev:defragment { max_moves = 1, allocator_options = { algorithm = "extensive" } }
  job:begin_pass()
  job:end_pass()
  for i = 3, #kept do
    kept[i]:release()
  end
  job:run()
end)
