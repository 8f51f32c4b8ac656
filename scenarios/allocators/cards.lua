-- Cards that are legal but unusual.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB, GiB = churn.KiB, churn.MiB, churn.GiB
local RESIDENCIES = { "gpu", "upload", "gpu_upload", "readback" }
local LOCAL, SHARED = { "device_local" }, { "device_local", "host_visible", "host_coherent" }
local HOST = { "host_visible", "host_coherent" }

local function two_heaps(size)
  return { { size = size, device_local = true }, { size = size, device_local = false } }
end

for _, card in ipairs {
  {
    "one memory type",
    heaps = { { size = 4 * GiB, device_local = true } },
    types = { { heap = 0, flags = SHARED } },
  },
  {
    "no cached type",
    heaps = two_heaps(4 * GiB),
    types = { { heap = 0, flags = LOCAL }, { heap = 1, flags = HOST } },
  },
  {
    "its types in an odd order, and one with no flags",
    heaps = two_heaps(4 * GiB),
    types = {
      { heap = 1, flags = {} },
      { heap = 1, flags = HOST },
      { heap = 1, flags = { "host_visible", "host_cached" } },
      { heap = 0, flags = LOCAL },
    },
  },
} do
  local profile = conformance.card { heaps = card.heaps, types = card.types }
  churn.scenario(
    ("each residency is served on a card with %s"):format(card[1]),
    { profile = profile },
    function(dev, rng)
      conformance.churn(rng, 200, 12, function()
        return dev:allocate { size = rng:size(1, MiB), residency = rng:pick(RESIDENCIES) }
      end)
    end
  )
end

-- A block larger than its heap is an invalid call, so the allocator must not try its usual size here.
for _, size in ipairs { 300 * KiB + 1, 24 * MiB } do
  local options = { profile = conformance.card { heaps = two_heaps(size) } }
  churn.scenario(("heaps of only %d bytes"):format(size), options, function(dev, rng)
    local served = 0
    conformance.churn(rng, 300, 8, function()
      local allocation =
        conformance.try(dev, { size = rng:size(256, 2 * size), residency = rng:pick(RESIDENCIES) })
      served = served + (allocation and 1 or 0)
      return allocation
    end)
    if served == 0 then churn.skip "the allocator has no block that is small enough" end
  end)
end

local SPLIT_TYPES = conformance.card {
  types = { { heap = 0, flags = LOCAL }, { heap = 0, flags = LOCAL }, { heap = 1, flags = HOST } },
}

churn.scenario(
  "buffers and images have different memoryTypeBits",
  { profile = SPLIT_TYPES, block_size = MiB },
  function(dev, rng)
    local type_of = {}
    local live = conformance.churn(rng, 600, 100, function()
      local memory_type = rng:int(0, 1)
      local kind = memory_type == 0 and "buffer" or "image"
      local allocation =
        dev:allocate { size = rng:size(KiB, 256 * KiB), kind = kind, memory_type_bits = 1 << memory_type }
      type_of[allocation] = memory_type
      return allocation
    end)
    local job = conformance.attempt(dev, "defragment", { strategy = "full" })
    if job then job:run() end
    for _, allocation in ipairs(live) do
      assert(
        allocation:location().memory_type == type_of[allocation],
        "a job moved it to a type that it does not allow"
      )
    end
  end
)
