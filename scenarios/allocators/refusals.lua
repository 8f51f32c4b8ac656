-- The driver refuses blocks. An allocator may then give up or try something else, but must stay sound and recover.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB = churn.KiB, churn.MiB
local SMALL_BLOCKS = { profile = conformance.card(), block_size = 4 * MiB }

---@return integer refused how many of the requests found no room
local function churn_under_pressure(dev, rng, steps)
  local refused = 0
  conformance.release_all(conformance.churn(rng, steps, 40, function()
    local allocation =
      conformance.try(dev, { size = rng:size(64 * KiB, 48 * MiB), dedicated = rng:int(1, 8) == 1 })
    refused = refused + (allocation and 0 or 1)
    return allocation
  end))
  return refused
end

churn.scenario("a refused block at every step", SMALL_BLOCKS, function(dev, rng)
  conformance.churn(rng, 1000, 40, function()
    local request = { size = rng:size(KiB, 96 * MiB), dedicated = rng:int(1, 8) == 1 }
    dev:fail_next(1)
    local allocation = conformance.try(dev, request)
    dev:fail_next(0)
    -- With nothing refused, the same request must succeed.
    return allocation or dev:allocate(request)
  end)
  assert(dev:stats().refused > 0)
end)

churn.scenario("every block is refused, and then none", SMALL_BLOCKS, function(dev)
  local held = dev:stats().memory_heaps[1].reserved
  dev:set_budget(0, held)
  for _ = 1, 10 do
    assert(not conformance.try(dev, { size = held + 1 }))
  end
  dev:set_budget(0, 32 * churn.GiB)
  dev:next_frame()
  dev:allocate { size = held + 1 }
end)

churn.scenario("a budget that falls below what is held, and rises again", SMALL_BLOCKS, function(dev, rng)
  local kept = dev:allocate { size = 24 * MiB }
  for _, budget in ipairs { 256 * MiB, 16 * MiB, 100 * MiB } do
    dev:set_budget(0, budget)
    dev:next_frame()
    assert(churn_under_pressure(dev, rng, 400) > 0)
  end
  dev:set_budget(0, 32 * churn.GiB)
  dev:next_frame()
  assert(churn_under_pressure(dev, rng, 200) == 0)
  kept:release()
end)

churn.scenario(
  "few blocks are allowed",
  { profile = conformance.card { max_allocations = 4 }, block_size = 4 * MiB },
  function(dev, rng)
    dev:allocate { size = KiB }
    churn_under_pressure(dev, rng, 1000)
  end
)

churn.scenario(
  "no block may be large",
  { profile = conformance.card { max_allocation_size = 80 * MiB } },
  function(dev, rng)
    assert(not conformance.try(dev, { size = 80 * MiB + 1 }))
    churn_under_pressure(dev, rng, 500)
  end
)

churn.scenario("what does not fit the card spills to the host", SMALL_BLOCKS, function(dev)
  dev:set_budget(0, 100 * MiB)
  local last
  for _ = 1, 100 do
    last = dev:allocate { size = 3 * MiB, spill = true }
  end
  assert(not last:location().device_local)
end)
