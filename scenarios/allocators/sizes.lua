-- Sizes and alignments at the edges.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB, GiB = churn.KiB, churn.MiB, churn.GiB

churn.scenario("tiny sizes", function(dev, rng)
  conformance.churn(rng, 4000, 300, function()
    return dev:allocate { size = rng:int(1, 17) }
  end)
end)

churn.scenario("sizes just below, at and just above each power of two", function(dev)
  for power = 1, 27 do
    local allocations = {}
    for size = (1 << power) - 1, (1 << power) + 1 do
      allocations[#allocations + 1] = dev:allocate { size = size }
    end
    conformance.release_all(allocations)
  end
end)

churn.scenario("sizes that are no multiple of their alignments", function(dev, rng)
  conformance.churn(rng, 3000, 100, function()
    return dev:allocate { size = rng:size(1, 64 * KiB) | 1, alignment = 1 << rng:int(0, 20) }
  end)
end)

churn.scenario(
  "alignments above the size of a block",
  { profile = conformance.card(), block_size = MiB },
  function(dev)
    for power = 18, 28 do
      dev:allocate { size = 100 }
      dev:allocate { size = 100, alignment = 1 << power }
    end
  end
)

churn.scenario("small, large and dedicated requests, in each residency", function(dev, rng)
  local residencies = { "gpu", "upload", "gpu_upload", "readback" }
  conformance.churn(rng, 1500, 30, function()
    return dev:allocate {
      size = rng:size(1, 8 * MiB),
      residency = residencies[rng:int(1, #residencies)],
      dedicated = rng:int(1, 10) == 1,
    }
  end)
end)

churn.scenario(
  "sizes and offsets past 4 GiB",
  { profile = conformance.card(), block_size = 16 * GiB },
  function(dev, rng)
    local first = conformance.try(dev, { size = 4 * GiB + 256 })
    if not first then churn.skip "the allocator refuses a request of 4 GiB" end
    -- An allocator that keeps a size or an offset in 32 bits puts these over the first, or over each other.
    conformance.churn(rng, 300, 10, function()
      return conformance.try(dev, { size = rng:size(256, 5 * GiB), alignment = 256 })
    end)
  end
)

churn.scenario("a request that no heap could hold is refused", { profile = conformance.card() }, function(dev)
  local small = dev:allocate { size = 256 }
  for _, size in ipairs { 32 * GiB + 1, (1 << 40) + 256, 1 << 48 } do
    assert(not conformance.try(dev, { size = size }))
  end
  dev:allocate { size = 256 }
  small:release()
end)

churn.scenario("pools keep to their own blocks", function(dev, rng)
  local pools = {}
  for i = 1, 3 do
    pools[i] = conformance.optional(dev, "pool", { block_size = i * MiB, max_blocks = 4 })
  end
  conformance.release_all(conformance.churn(rng, 2000, 100, function()
    return conformance.try(dev, { size = rng:size(256, MiB), pool = pools[rng:int(1, 4)] })
  end))
  conformance.release_all(pools)
end)
