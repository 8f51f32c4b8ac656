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

local AUDITED = conformance.with(SMALL_BLOCKS, { audit = true })

---Asks for what cannot be had while the budget is spent.
local function be_refused(dev, rng, budget)
  for _ = 1, 50 do
    local request = {
      size = rng:size(budget + 1, 8 * budget),
      alignment = 1 << rng:int(0, 16),
      dedicated = rng:int(1, 4) == 1,
    }
    assert(not conformance.try(dev, request))
  end
end

churn.scenario("each hole that fitted before a refusal fits after it", AUDITED, function(dev, rng)
  dev:set_budget(0, 64 * MiB)
  local request = { size = 256 * KiB }
  local allocations = conformance.fill(dev, request)
  if #allocations < 2 then churn.skip "the allocator needs a larger budget" end
  -- A refusal may harm any block, so each gets holes.
  local holes = 0
  for i = 2, #allocations, 4 do
    allocations[i]:release()
    holes = holes + 1
  end
  -- It asks for no more than was freed, so that the measuring itself meets no refusal.
  local function capacity()
    local fitted = {}
    for _ = 1, holes do
      fitted[#fitted + 1] = conformance.try(dev, request)
    end
    conformance.release_all(fitted)
    return #fitted
  end
  local before = capacity()
  if before == 0 or capacity() < before then churn.skip "the allocator does not reuse a hole at once" end
  be_refused(dev, rng, 64 * MiB)
  local after = capacity()
  assert(
    after >= before,
    ("%d requests fitted the holes before the refusals, and %d after them"):format(before, after)
  )
end)

churn.scenario("as much fits after refusals as before them", AUDITED, function(dev, rng)
  dev:set_budget(0, 256 * MiB)
  local function capacity()
    conformance.pass_frames(dev)
    local allocations = conformance.fill(dev, { size = MiB })
    conformance.release_all(allocations)
    return #allocations
  end
  local before = capacity()
  be_refused(dev, rng, 256 * MiB)
  for _ = 1, 100 do
    dev:fail_next(1)
    local allocation =
      conformance.try(dev, { size = rng:size(MiB, 64 * MiB), dedicated = rng:int(1, 2) == 1 })
    if allocation then allocation:release() end
  end
  dev:fail_next(0)
  local after = capacity()
  -- The sizes of the blocks may depend on what came before, and with them what is left over in each.
  assert(
    after >= before * 3 // 4,
    ("%d requests fitted before the refusals, and %d after them"):format(before, after)
  )
end)

-- Padding can keep such a request out of the very block that was made for it.
churn.scenario(
  "requests of about the size of a block leave no blocks behind",
  SMALL_BLOCKS,
  function(dev, rng)
    for _, granularity in ipairs { 1, 256, 4096 } do
      local block_size = rng:size(64 * KiB, 4 * MiB) | 1
      local card = conformance.card { granularity = granularity, image_alignment = 1 }
      dev = conformance.reopen(dev, { profile = card, block_size = block_size, audit = true })
      for _, variant in ipairs(conformance.variants(dev, "pool")) do
        local pool = conformance.attempt(dev, "pool", conformance.with(variant, { block_size = block_size }))
        for _, excess in ipairs { -granularity, -1, 0, 1 } do
          for _, kind in ipairs { "buffer", "image" } do
            conformance.try(dev, { size = block_size + excess, kind = kind, pool = pool })
            conformance.try(dev, { size = block_size + excess, kind = kind, pool = pool, alignment = 4096 })
          end
        end
      end
    end
  end
)

-- Only an allocator that is written against Vulkan maps anything.
churn.scenario("the driver fails to map", SMALL_BLOCKS, function(dev, rng)
  for _, variant in ipairs(conformance.variants(dev, "allocate")) do
    conformance.release_all(conformance.churn(rng, 600, 2, function()
      local request = { size = rng:size(1, 64 * KiB), residency = rng:pick { "upload", "readback" } }
      dev:fail_next_map(rng:int(0, 2))
      local allocation = conformance.attempt(dev, "allocate", conformance.with(request, variant))
      dev:fail_next_map(0)
      -- With nothing refused, the plain request must succeed.
      return allocation or dev:allocate(request)
    end))
  end
end)
