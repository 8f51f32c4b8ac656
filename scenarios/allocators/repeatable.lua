-- The same calls give the same answers, whatever the host's heap held before. The option `audit` is the judge.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB = churn.KiB, churn.MiB

-- This card's "gpu" memory is not its first type, and it has several others.
local AUDITED = { profile = "nvidia-bar", block_size = 8 * MiB, audit = true }

churn.scenario("requests and frees are repeatable", AUDITED, function(dev, rng)
  local variants = conformance.variants(dev, "allocate")
  conformance.churn(rng, 600, 60, function()
    local request = {
      size = rng:size(1, 6 * MiB),
      alignment = 1 << rng:int(0, 12),
      residency = rng:pick { "gpu", "gpu", "upload", "readback" },
    }
    return conformance.attempt(dev, "allocate", conformance.with(request, rng:pick(variants)))
  end)
end)

local function defragment_holes(dev, rng, job)
  local allocations = {}
  for i = 1, 120 do
    allocations[i] = dev:allocate { size = rng:size(16 * KiB, 2 * MiB) }
  end
  rng:shuffle(allocations)
  conformance.release_all { table.unpack(allocations, 1, rng:int(20, 80)) }
  conformance.optional(dev, "defragment", job):run()
end

for _, strategy in ipairs { "fast", "balanced", "full" } do
  churn.scenario(("a %s job is repeatable"):format(strategy), AUDITED, function(dev, rng)
    defragment_holes(dev, rng, { strategy = strategy })
  end)
end

churn.scenario("the allocator's own kinds of job are repeatable", AUDITED, function(dev, rng)
  for _, variant in ipairs(conformance.variants(dev, "defragment")) do
    defragment_holes(dev, rng, variant.allocator_options and variant or { strategy = "fast" })
  end
end)
