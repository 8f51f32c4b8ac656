-- All memory types share m_ImmovableBlockCount. So blocks with declined moves in one type keep as many blocks of
-- another type from being emptied.
local churn = require "vkchurn"

local MiB = churn.MiB
local options = { profile = "amd-bar", block_size = 3 * MiB, audit = true }

churn.scenario("declined moves in one memory type do not stop another", options, function(dev)
  local holes = {}
  for _, description in ipairs { { size = MiB, movable = false }, { size = MiB, residency = "upload" } } do
    for i = 1, 12 do
      local allocation = dev:allocate(description)
      holes[#holes + 1] = i % 3 > 0 and allocation or nil
    end
  end
  for _, allocation in ipairs(holes) do
    allocation:release()
  end
  dev:defragment({ mapped = true, max_moves = 1 }):run()
end)
