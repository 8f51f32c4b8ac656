-- What scripts may rely on from the built-in allocator and its planner.
local churn = require "vkchurn"
local traces = require "tests.bench.lib.traces"
local workloads = require "vkchurn.workloads"

local KiB, MiB = churn.KiB, churn.MiB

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

describe("on a full heap", function()
  local function any_request(rng, largest, pool)
    local kind = rng:pick { "buffer", "image" }
    return { size = rng:size(KiB, largest), alignment = 1 << rng:int(0, 16), kind = kind, pool = pool }
  end

  -- The default pool and one of the script's, thinned out, with next to no budget for another block.
  local function fragmented(rng)
    local dev, all = churn.open { profile = "nvidia-bar", block_size = MiB }, {}
    local pool = dev:pool { block_size = rng:pick { MiB // 2, MiB } }
    for i = 1, rng:int(20, 200) do
      local request = any_request(rng, 300 * KiB, rng:int(1, 3) == 1 and pool or nil)
      request.movable = rng:int(1, 40) > 1
      all[i] = dev:allocate(request)
    end
    local kept = rng:int(20, 90)
    for _, allocation in ipairs(all) do
      if rng:int(1, 100) > kept then allocation:release() end
    end
    dev:set_budget(0, dev:stats().reserved + rng:int(0, 1) * 100 * KiB)
    local own_pool = rng:int(1, 3) == 1 and pool or nil
    local request = any_request(rng, KiB, own_pool)
    request.size = rng:int(100 * KiB, own_pool and MiB // 2 or 2 * MiB)
    return dev, request
  end

  it("a room that is reached takes its request, and no job for it leaves things worse", function()
    local opened, by_new_block = 0, 0
    for seed = 1, 400 do
      local rng = churn.rng(seed)
      local dev, request = fragmented(rng)
      local largest = dev:stats().largest_free
      local job = dev
        :defragment({
          room = request.size,
          alignment = request.alignment,
          kind = request.kind,
          pool = request.pool,
          max_moves = rng:int(0, 3),
          max_bytes = rng:pick { 0, 0, 200 * KiB },
        })
        :run()
      assert.is_true(job.blocks_freed > 0 or dev:stats().largest_free >= largest, "seed " .. seed)
      assert.is_true(job.reached or job.moves == 0, "seed " .. seed)
      if job.reached then assert.is_true((pcall(dev.allocate, dev, request)), "seed " .. seed) end
      if job.moves > 0 then
        opened, by_new_block = opened + 1, by_new_block + (request.size > MiB and 1 or 0)
      end
      dev:close()
    end
    assert.is_true(opened > 100 and by_new_block > 10)
  end)

  it("the job that a fault advises makes its request fit", function()
    local cured = 0
    for seed = 1, 400 do
      local dev, request = fragmented(churn.rng(seed))
      local fitted, fault = pcall(dev.allocate, dev, request)
      if not fitted and fault.cure then
        dev:defragment(fault.cure):run()
        assert.is_true((pcall(dev.allocate, dev, request)), "seed " .. seed)
        cured = cured + 1
      end
      dev:close()
    end
    assert.is_true(cured > 100)
  end)
end)

-- Stored recordings rely on these places. The hashes are of those that release 0.1.0 gave.
describe("the built-in allocator", function()
  it("advises a job that frees blocks only where a limit has refused the block", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = MiB }
    local all = {}
    for i = 1, 12 do
      all[i] = dev:allocate { size = 256 * KiB }
    end
    for i = 1, 12 do
      if i % 4 ~= 0 then all[i]:release() end
    end
    local request = { size = 800 * KiB, dedicated = true, allocator_options = { new_block_size = 2 * MiB } }
    dev:fail_next(1)
    assert.is_nil(select(2, pcall(dev.allocate, dev, request)).cure)

    dev:set_budget("vram", 4 * MiB)
    dev:defragment(assert(select(2, pcall(dev.allocate, dev, request)).cure)):run()
    dev:allocate(request)
    assert.equal(2 * MiB, table.remove(dev:snapshot()).size)
  end)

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
