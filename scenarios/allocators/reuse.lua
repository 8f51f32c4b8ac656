-- Memory that is freed can be had again. An allocator that loses it breaks no rule of Vulkan, and only runs out early.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB = churn.KiB, churn.MiB
local SMALL_BLOCKS = { profile = conformance.card(), block_size = 4 * MiB }

---@return vkchurn.Allocation[] allocations as many of that size as there is room for
local function fill(dev, size)
  local allocations = {}
  repeat
    local allocation = conformance.try(dev, { size = size })
    allocations[#allocations + 1] = allocation
  until not allocation
  return allocations
end

churn.scenario("holes that touch are joined", SMALL_BLOCKS, function(dev, rng)
  dev:allocate { name = "keeps its block in use", size = 64 * KiB }
  dev:set_budget(0, dev:stats().memory_heaps[1].reserved)
  local small = fill(dev, 64 * KiB)
  rng:shuffle(small)
  conformance.release_all(small)

  local again = conformance.try(dev, { size = 64 * KiB })
  if not again then
    churn.skip "the allocator reuses nothing in a block that is in use, like a bump allocator"
  end
  assert(again):release()
  dev:allocate { name = "as large as a quarter of the holes", size = math.max(1, #small // 4) * 64 * KiB }
end)

churn.scenario("empty blocks are given back when the budget needs them", SMALL_BLOCKS, function(dev)
  dev:set_budget(0, 512 * MiB)
  conformance.release_all(fill(dev, MiB))
  dev:allocate { name = "half of the budget", size = 256 * MiB }
end)
