-- What scripts may rely on from the built-in allocator and its planner.
local churn = require "vkchurn"
local traces = require "tests.bench.lib.traces"
local workloads = require "vkchurn.workloads"

local MiB = churn.MiB

describe("a job that frees no block", function()
  local function streamed(seed)
    local dev = churn.open { profile = "nvidia-bar" }
    workloads.streaming_cells(dev, churn.rng(seed), {
      create = function(size)
        return dev:allocate { size = size }
      end,
    })
    dev:wait_idle()
    return dev
  end

  it("leaves the largest hole no smaller, under any limits", function()
    local moved_in_place = 0
    for seed = 10, 24 do
      local dev = streamed(seed)
      -- Each job starts from what the last one left, so the later ones find no block to free.
      for _, options in ipairs {
        { max_bytes = MiB },
        { strategy = "full", max_bytes = seed % 2 * 2 * MiB },
        { strategy = "fast", max_moves = 3 },
        { strategy = "full", max_moves = 5 },
      } do
        local before = dev:stats()
        local job = dev:defragment(options):run()
        if job.blocks_freed == 0 then
          assert.is_true(dev:stats().largest_free >= before.largest_free, "seed " .. seed)
          moved_in_place = moved_in_place + math.min(job.moves, 1)
        end
      end
      dev:close()
    end
    assert.is_true(moved_in_place >= 5)
  end)
end)

-- Stored recordings rely on these places. The hashes are of those that release 0.1.0 gave.
describe("the built-in allocator", function()
  for _, case in ipairs {
    { name = "sample", scale = 1, hash = 0xb3b319fb33e11e40 },
    { name = "streaming", scale = 1, hash = 0xee99f7a88bef4634 },
    { name = "levels", scale = 1, hash = 0x96ed543f1a1db6d5 },
    { name = "small", scale = 0.15, hash = 0x962f1506de02af9f },
  } do
    it(("places the %s workload as the first release did"):format(case.name), function()
      local dev, hash = churn.open { profile = "nvidia-bar", block_size = traces.BLOCK_SIZE }, 0
      local hashing = {
        allocate = function(_, description)
          local allocation = dev:allocate(description)
          local place = allocation:location()
          hash = (hash * 1000003 + place.block) * 1000003 + place.offset
          return allocation
        end,
      }
      traces.replay(traces.generate(case.name, 1, case.scale), hashing, function()
        dev:defragment({ strategy = "fast" }):run()
      end)
      dev:close()
      assert.equal(case.hash, hash)
    end)
  end
end)
