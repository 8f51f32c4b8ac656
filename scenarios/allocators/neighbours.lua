-- What may lie side by side: buffers and images, and allocations in memory that is flushed by the atom.
local churn = require "vkchurn"
local conformance = require "conformance"

local KINDS = { "buffer", "image" }

for _, granularity in ipairs { 256, 1024, 4096, 65536 } do
  local name = ("buffers beside images, at a granularity of %d"):format(granularity)
  churn.scenario(name, { profile = { granularity = granularity, image_alignment = 256 } }, function(dev, rng)
    conformance.churn(rng, 8000, 40, function()
      return dev:allocate { size = rng:size(granularity // 4, 4 * granularity), kind = KINDS[rng:int(1, 2)] }
    end)
  end)
end

for _, atom in ipairs { 64, 256 } do
  local name = ("memory that is not coherent, with atoms of %d bytes"):format(atom)
  churn.scenario(name, { profile = conformance.card { atom = atom } }, function(dev, rng)
    conformance.churn(rng, 3000, 100, function()
      return dev:allocate { size = rng:size(1, 4 * atom), residency = "readback" }
    end)
  end)
end

churn.scenario("real buffers and textures keep their contents", function(dev, rng)
  conformance.churn(rng, 300, 40, function()
    local side = rng:size(4, 128)
    local resource = rng:int(1, 2) == 1 and dev:buffer { size = 4 * side * side, usage = { "storage" } }
      or dev:texture { width = side, height = side, usage = { "sampled" } }
    resource:fill(rng:int(1, 1000))
    return resource
  end)
  dev:verify()
end)
