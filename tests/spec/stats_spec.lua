local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

describe("stats", function()
  it("keep the peaks of the device, each heap and each pool, also within a frame", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = MiB }
    local pool = dev:pool { residency = "upload" }
    for _ in dev:frames(1) do
      dev:allocate({ size = 3 * MiB }):release()
      dev:allocate({ size = KiB, pool = pool }):release()
    end
    local function peaks(stats)
      return { stats.peak_used, stats.peak_reserved, stats.peak_blocks }
    end
    assert.are.same({ 3 * MiB, 3 * MiB, 1 }, peaks(dev:stats()))
    assert.are.same({ KiB, MiB, 1 }, peaks(dev:stats().memory_heaps[2]))
    assert.are.same({ KiB, MiB, 1 }, peaks(pool:stats()))
    assert.are.same({ 1.0, MiB }, { pool:stats().waste, pool:stats().reclaimable })
  end)

  it("promise as reclaimable what a job then frees, and count its moves", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = MiB }
    local parts = {}
    for i = 1, 64 do
      parts[i] = dev:allocate { size = 128 * KiB }
    end
    for i = 1, 64, 2 do
      parts[i]:release()
    end
    assert.are.same({ 0.5, 4 * MiB }, { dev:stats().waste, dev:stats().reclaimable })
    dev:defragment():run()
    dev:defragment({ strategy = "all" }):run()
    local stats = dev:stats()
    assert.are.same({ 16 + 32, 6 * MiB }, { stats.moves, stats.bytes_moved })
    assert.are.equal(stats.reserved - 4 * MiB, stats.reclaimable)
  end)

  it("count as reclaimable a block that only the exact sizes can empty", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = MiB }
    for _, difference in ipairs { -512, 512, -256, 256 } do
      dev:allocate { size = 512 * KiB + difference, block = dev:add_block { size = MiB }, offset = 0 }
    end
    assert.are.equal(2 * MiB, dev:stats().reclaimable)
  end)

  it("give a budget above its heap as it is, while the heap still bounds the blocks", function()
    local dev <close> = churn.open { profile = { heaps = { { size = 3 * MiB } } }, block_size = 2 * MiB }
    dev:set_budget(0, math.maxinteger)
    for _ = 1, 3 do
      dev:allocate { size = MiB }
    end
    local refusal = churn.expect_fault("out_of_memory", function()
      dev:allocate { size = MiB }
    end)
    local heap = dev:stats().memory_heaps[1]
    assert.same({ math.maxinteger, 3 * MiB, "exhausted" }, { heap.budget, heap.reserved, refusal.cause })
    assert.not_matches("raise the budget", refusal.message)
  end)

  it("count no bytes of lazily allocated memory", function()
    local dev <close> = churn.open { profile = "mali" }
    dev:set_budget(0, MiB)
    dev:allocate { size = KiB, block = dev:add_block { size = MiB, memory_type = 0 }, offset = 0 }
    for _ = 1, 2 do
      dev:allocate { size = MiB, block = dev:add_block { size = 64 * MiB, memory_type = 2 }, offset = 0 }
    end
    local stats = dev:stats()
    assert.same(
      { 3, MiB, KiB, MiB - KiB, 0 },
      { stats.blocks, stats.peak_reserved, stats.peak_used, stats.largest_free, stats.reclaimable }
    )
    dev:check()
  end)
end)

describe("a migration", function()
  local function stayed(dev, options)
    local stats, reasons = dev:migrate(options):run(), {}
    for _, entry in ipairs(stats.stayed) do
      reasons[entry.resource] = entry.reason
    end
    assert.are.equal(next(reasons) == nil, stats.reached)
    return reasons
  end

  it("says what stayed, and why", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local moved, large = dev:buffer { size = 256 }, dev:buffer { size = 4096 }
    local pinned, skipped = dev:buffer { size = 256, movable = false }, dev:buffer { size = 256 }
    skipped:on("prepare_move", function(e)
      e:skip()
    end)
    assert.are.same(
      { [large] = "max_bytes", [pinned] = "pinned", [skipped] = "skipped" },
      stayed(dev, { resources = { moved, large, pinned, skipped }, to = "host", max_bytes = 1024 })
    )
    assert.are.same({}, stayed(dev, { resources = { moved }, to = "host" }))
  end)

  it("says when there is no host heap, or no room", function()
    local unified <close> = churn.open { profile = "intel-igpu" }
    local buffer = unified:buffer { size = 256 }
    assert.are.same({ [buffer] = "no_host_heap" }, stayed(unified, { resources = { buffer }, to = "host" }))

    local dev <close> = churn.open { profile = "nvidia-bar" }
    buffer = dev:buffer { size = 256 }
    stayed(dev, { resources = { buffer }, to = "host" })
    dev:set_budget(0, 0)
    assert.are.same({ [buffer] = "no_room" }, stayed(dev, { resources = { buffer }, to = "device" }))
  end)

  it("returns a resource to its own pool, within that pool's limits, while the pool lives", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local pool = dev:pool { block_size = MiB, max_blocks = 1 }
    local first = dev:allocate { size = MiB, pool = pool }
    local spilled = dev:allocate { size = MiB, pool = pool, spill = true }
    assert.are.same({ [spilled] = "no_room" }, stayed(dev, { resources = { spilled }, to = "device" }))
    stayed(dev, { resources = { first }, to = "host" })
    stayed(dev, { resources = { spilled }, to = "device" })
    assert.are.equal(1, pool:stats().allocations)

    spilled:release()
    pool:release()
    stayed(dev, { resources = { first }, to = "device" })
    assert.is_true(first:location().device_local)
  end)
end)
