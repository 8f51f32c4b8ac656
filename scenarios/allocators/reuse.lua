-- Memory that is freed can be had again. An allocator that loses it breaks no rule of Vulkan, and only runs out early.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB = churn.KiB, churn.MiB
local SMALL_BLOCKS = { profile = conformance.card(), block_size = 4 * MiB }

churn.scenario("holes that touch are joined", SMALL_BLOCKS, function(dev, rng)
  dev:allocate { name = "keeps its block in use", size = 64 * KiB }
  dev:set_budget(0, dev:stats().memory_heaps[1].reserved)
  local small = conformance.fill(dev, { size = 64 * KiB })
  rng:shuffle(small)
  conformance.release_all(small)

  local again = conformance.try(dev, { size = 64 * KiB })
  if not again then
    churn.skip "the allocator reuses nothing in a block that is in use, like a bump allocator"
  end
  assert(again):release()
  dev:allocate { name = "as large as a quarter of the holes", size = math.max(1, #small // 4) * 64 * KiB }
end)

-- An allocator that keeps its empty blocks by design passes this, and one that loses them does not.
for _, load in ipairs {
  { name = "small", count = 24, least = 256, most = 256 * KiB },
  { name = "large", count = 6, least = MiB, most = 40 * MiB },
  { name = "dedicated", count = 4, least = KiB, most = 8 * MiB, dedicated = true },
} do
  churn.scenario(
    ("a steady load of %s requests reaches a steady size"):format(load.name),
    SMALL_BLOCKS,
    function(dev, rng)
      local requests = {}
      for i = 1, load.count do
        requests[i] = {
          size = rng:size(load.least, load.most),
          alignment = 1 << rng:int(0, 12),
          dedicated = load.dedicated,
        }
      end
      local function run_frames(count)
        for _ = 1, count do
          dev:next_frame()
          local allocations = {}
          for i, request in ipairs(requests) do
            allocations[i] = dev:allocate(request)
          end
          rng:shuffle(allocations)
          conformance.release_all(allocations)
        end
      end
      run_frames(40)
      -- What grows with each frame will be four times as large.
      dev:expect { peak_reserved = { max = 2 * dev:stats().peak_reserved } }
      run_frames(120)
    end
  )
end

churn.scenario(
  "a block that stays in use loses nothing to odd sizes and padding",
  SMALL_BLOCKS,
  function(dev, rng)
    dev:allocate { name = "keeps its block in use", size = 256 }
    local held = dev:stats().memory_heaps[1].reserved
    dev:set_budget(0, held)
    local function capacity()
      conformance.pass_frames(dev)
      local allocations = conformance.fill(dev, { size = held // 32 })
      conformance.release_all(allocations)
      return #allocations
    end
    local before = capacity()
    if capacity() <= before // 2 then
      churn.skip "the allocator reuses nothing in a block that is in use, like a bump allocator"
    end
    conformance.release_all(conformance.churn(rng, 3000, 60, function()
      return conformance.try(
        dev,
        { size = rng:size(held // 1024 + 1, held // 16) | 1, alignment = 1 << rng:int(0, 14) }
      )
    end))
    local after = capacity()
    assert(
      after >= before // 2,
      ("%d requests fitted the free memory at first, and now only %d do"):format(before, after)
    )
  end
)

-- An allocator may keep some spare blocks, so half of the budget is asked for, and not all.
for _, size in ipairs { 256 * KiB, MiB, 3 * MiB, 20 * MiB, 400 * MiB } do
  local name = ("empty blocks are given back when the budget needs them, after requests of %d KiB"):format(
    size // KiB
  )
  churn.scenario(name, SMALL_BLOCKS, function(dev)
    local budget = math.min(512 * size, 512 * MiB)
    -- It is larger than the earlier requests, so that it cannot take the place of one.
    local request = { name = "half of the budget", size = math.max(budget // 2, size + MiB) }
    dev:set_budget(0, budget)
    if not conformance.try(dev, request) then
      churn.skip "the allocator refuses such a request even when it is new"
    end

    dev = conformance.reopen(dev, SMALL_BLOCKS)
    dev:set_budget(0, budget)
    conformance.release_all(conformance.fill(dev, { size = size }))
    conformance.pass_frames(dev)
    dev:allocate(request)
  end)
end

churn.scenario(
  "empty blocks of one memory type do not starve another on the same heap",
  SMALL_BLOCKS,
  function(dev)
    dev:set_budget(1, 512 * MiB)
    conformance.release_all(
      conformance.fill(dev, { size = MiB, residency = "upload", memory_type_bits = 1 << 1 })
    )
    conformance.pass_frames(dev)
    for _ = 1, 128 do
      dev:allocate { size = MiB, residency = "readback", memory_type_bits = 1 << 2 }
    end
  end
)

local FEW_BLOCKS = { profile = conformance.card { max_allocations = 32 }, block_size = 4 * MiB }

churn.scenario(
  "empty blocks are given back when the limit on their number is reached",
  FEW_BLOCKS,
  function(dev)
    dev:set_budget(0, churn.GiB)
    conformance.release_all(conformance.fill(dev, { size = MiB }))
    conformance.pass_frames(dev)
    -- These need blocks on the other heap, so they cannot reuse the empty ones.
    for _ = 1, 8 do
      dev:allocate { size = MiB, residency = "upload" }
    end
  end
)
