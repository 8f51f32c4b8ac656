-- Dumps that other projects have published. They are not ours to ship, so `make public-dumps` is run by hand. The two
-- samples are from GPUOpen-LibrariesAndSDKs/VulkanMemoryAllocator, and the others from
-- walkerxian/Vulkan_ComputePipeline.
local churn = require "vkchurn"
local command = require "tests.support.command"
local dumps = require "tests.support.dumps"

describe("the public dumps", function()
  local folder = assert(os.getenv "DUMPS", "give DUMPS=FOLDER") .. "/"

  for name, totals in pairs {
    vma3_upstream_sample = { 69, 132, 73401500, 127990628, 33550336 },
    vma2_upstream_sample_2019 = { 2, 4, 8062124, 59046740, 33554432 },
    vma2_compute_a = { 3, 2, 96, 134217632, 67108864 },
    vma2_compute_b = { 4, 6, 140509280, 98566048, 46137344 },
  } do
    it("restores " .. name .. " to its totals, however it is saved", function()
      for way, save in pairs(dumps.SAVED_AS) do
        local layout = churn.import(dumps.save(save(command.read(folder .. name .. ".json"))))
        local dev <close> = churn.open { profile = layout.profile }
        local allocations, stats = layout.restore(dev), dev:stats()
        assert.same(
          totals,
          { stats.blocks, stats.allocations, stats.used, stats.free, stats.largest_free },
          way
        )
        assert.equal(totals[2], #allocations)
        dev:check()
      end
    end)
  end
end)
