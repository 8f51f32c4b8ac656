local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

local function refused(dev, request)
  return churn.expect_fault("out_of_memory", function()
    dev:allocate(request)
  end)
end

local function fits(dev, request)
  local ok, made = pcall(dev.allocate, dev, request)
  if ok then made:release() end
  return ok, made
end

-- A device of `blocks` blocks of 1 MiB, each with a first quarter that is in use.
local function sparse_blocks(blocks, description)
  local dev, parts = churn.open { profile = "nvidia-bar", block_size = MiB }, {}
  dev:set_budget(0, blocks * MiB)
  for i = 1, 4 * blocks do
    parts[i] = dev:allocate { size = 256 * KiB, movable = (description or {}).movable }
  end
  for i, part in ipairs(parts) do
    if i % 4 ~= 1 then part:release() end
  end
  return dev
end

describe("out_of_memory", function()
  it("is exhausted where enough bytes are free, but no packing could use them", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = MiB }
    dev:set_budget(0, 8 * MiB)
    for _ = 1, 16 do
      dev:allocate { size = 400 * KiB }
    end
    local fault = refused(dev, { size = 400 * KiB })
    assert.is_true(fault.free > fault.requested)
    assert.are.equal("exhausted", fault.cause)
    assert.is_nil(fault.cure)
    assert.not_matches("defragment", fault.message)
    assert.are.equal(0, dev:stats().reclaimable)
  end)

  it("advises no job where pins defeat the planner", function()
    local dev <close> = sparse_blocks(4, { movable = false })
    local fault = refused(dev, { size = 2 * MiB })
    assert.are.equal("fragmented", fault.cause)
    assert.is_nil(fault.cure)
    assert.not_matches("defragment", fault.message)
    assert.are.equal(3 * MiB, dev:stats().reclaimable)
  end)

  it("names what defeats the planner, and blames no pin where there is none", function()
    local pinned <close> = sparse_blocks(4, { movable = false })
    assert.matches("cannot move, such as the allocation made at", refused(pinned, { size = 2 * MiB }).message)

    local dev <close> = churn.open { profile = "nvidia-bar", block_size = MiB }
    dev:set_budget(0, 2 * MiB)
    local kept = dev:add_block { size = MiB, keep = true }
    local large = { size = 2 * MiB }
    assert.matches(("Block %d is empty, but kept"):format(kept), refused(dev, large).message)
    dev:remove_block(kept)
    assert.is_true(fits(dev, large))

    local pool = dev:pool { max_blocks = 1 }
    dev:allocate { size = 768 * KiB, block = dev:add_block { size = MiB, pool = pool }, offset = 128 * KiB }
    local message = refused(dev, { size = 256 * KiB, pool = pool }).message
    assert.matches("the blocks are too full", message)
    assert.not_matches("movable", message)
  end)

  it("advises a job that frees a block where first-fit decreasing frees none", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = 20 * KiB }
    dev:set_budget(0, 60 * KiB)
    for _, sizes in ipairs { { 10, 6 }, { 8, 6, 6 }, { 4 } } do
      local block, offset = dev:add_block { size = 20 * KiB }, 0
      for _, size in ipairs(sizes) do
        dev:allocate { size = size * KiB, block = block, offset = offset }
        offset = offset + size * KiB
      end
    end
    local request = { size = KiB, pool = dev:pool { block_size = 20 * KiB } }
    local fault = refused(dev, request)
    assert.are.equal("fragmented", fault.cause)
    dev:defragment(fault.cure):run()
    assert.is_true(fits(dev, request))
  end)

  it("advises no job that would free a block which its own later moves need", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = 16 * KiB }
    dev:set_budget(0, 24 * KiB)
    for _, layout in ipairs {
      { size = 16, ranges = { [0] = 2, [2] = 1, [6] = 3 } },
      { size = 4, ranges = { [1] = 2 } },
      { size = 4, ranges = { [1] = 2 } },
    } do
      local block = dev:add_block { size = layout.size * KiB }
      for offset = 0, layout.size do
        local size = layout.ranges[offset]
        if size then dev:allocate { size = size * KiB, block = block, offset = offset * KiB } end
      end
    end
    local request = { size = 13 * KiB }
    local fault = refused(dev, request)
    dev:defragment(fault.cure or { room = request.size }):run()
    assert.are.equal(fault.cure ~= nil, (fits(dev, request)))
  end)

  it("advises no spill for a heap, which takes none", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    dev:set_budget(0, 0)
    assert.matches("spill = true", refused(dev, { size = 1 }).message)
    assert.not_matches("spill", select(2, pcall(dev.heap, dev, { size = KiB })).message)
  end)

  it("counts the blocks that another pool of the heap could give back", function()
    local dev <close> = sparse_blocks(4)
    local request = { size = KiB, pool = dev:pool { block_size = 2 * MiB } }
    local fault = refused(dev, request)
    assert.are.equal("fragmented", fault.cause)
    dev:defragment(fault.cure):run()
    assert.is_true(fits(dev, request))
  end)

  it("names the limit that refused", function()
    local dev <close> =
      churn.open { profile = { base = "nvidia-bar", max_allocations = 3 }, block_size = MiB }
    local pool = dev:pool { max_blocks = 1 }
    dev:allocate { size = MiB, pool = pool }
    assert.matches("its max_blocks, 1", refused(dev, { size = 1, pool = pool }).message)
    dev:fail_next()
    assert.matches("dev:fail_next refused", refused(dev, { size = 1 }).message)
    dev:set_budget(0, MiB)
    assert.matches("over the budget", refused(dev, { size = 1 }).message)
    dev:allocate { size = 1, residency = "upload" }
    dev:allocate { size = 1, residency = "readback" }
    assert.matches(
      "max_allocations",
      refused(dev, { size = 1, residency = "upload", dedicated = true }).message
    )
  end)

  it("prints no two sizes alike that differ", function()
    local dev <close> = churn.open { profile = { base = "amd-rebar", max_allocation_size = churn.GiB } }
    assert.matches("of 1073741825 B .* at most 1 GiB", refused(dev, { size = churn.GiB + 1 }).message)
  end)

  it("is backing past max_memory, which only memory that resources are bound in counts toward", function()
    local dev <close> = churn.open { profile = "apple", block_size = 4 * MiB, max_memory = 9 * MiB }
    local request = { size = 3 * MiB, residency = "upload" }
    dev:allocate { size = churn.GiB }
    local first = dev:buffer(request)
    dev:buffer(request)
    dev:buffer(request)
    local fault = churn.expect_fault("out_of_memory", function()
      dev:buffer(request)
    end)
    assert.are.equal("backing", fault.cause)
    first:release()
    dev:buffer(request)
  end)
end)

describe("a room job", function()
  it("frees just enough blocks for a request that is larger than one", function()
    local dev <close> = sparse_blocks(8)
    local stats = dev:defragment({ room = 2 * MiB }):run()
    assert.are.same({ true, 2, 512 * KiB }, { stats.reached, stats.blocks_freed, stats.bytes_moved })
    assert.is_true(fits(dev, { size = 2 * MiB }))
  end)

  it("moves nothing if that could not be enough", function()
    local dev <close> = sparse_blocks(8)
    local stats = dev:defragment({ room = 7 * MiB }):run()
    assert.are.same({ false, 0 }, { stats.reached, stats.moves })
  end)

  it("does not count a hole in a pool that the request cannot use", function()
    local dev <close> = sparse_blocks(2, { movable = false })
    dev:set_budget(0, 3 * MiB)
    dev:allocate { size = 1, pool = dev:pool {} }
    assert.is_false(dev:defragment({ room = 900 * KiB }):run().reached)
  end)

  it("takes the terms of the request of its size that was just refused", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local pool = dev:pool { block_size = MiB, max_blocks = 1 }
    local parts = {}
    for i, size in ipairs { 256, 256 * KiB, 512 * KiB - 256, 128 * KiB } do
      parts[i] = dev:allocate { size = size, pool = pool }
    end
    parts[2]:release()
    local request = { size = 256 * KiB, alignment = 64 * KiB, pool = pool }
    refused(dev, request)
    assert.is_true(dev:defragment({ room = request.size }):run().reached)
    assert.is_true(fits(dev, request))
  end)

  it("refuses an alignment or a kind with no room", function()
    local dev <close> = churn.open()
    for _, options in ipairs { { alignment = 256 }, { kind = "image" }, { room = 1, alignment = 3 } } do
      churn.expect_fault("invalid_argument", function()
        dev:defragment(options)
      end)
    end
  end)
end)

describe("on random layouts", function()
  local function random_request(rng, pools, largest)
    return {
      size = rng:size(256, largest),
      alignment = 1 << rng:int(0, 15),
      kind = rng:pick { "buffer", "image" },
      pool = rng:int(1, 3) == 1 and rng:pick(pools) or nil,
    }
  end

  local function random_layout(rng)
    local dev = churn.open { profile = rng:pick { "nvidia-bar", "amd-bar", "mali" }, block_size = 256 * KiB }
    local pools, live = { dev:pool { block_size = 128 * KiB }, dev:pool { max_blocks = 2 } }, {}
    for _ = 1, rng:int(20, 300) do
      local request = random_request(rng, pools, 100 * KiB)
      request.movable = rng:int(1, 25) > 1
      local ok, made = pcall(dev.allocate, dev, request)
      live[#live + 1] = ok and made or nil
    end
    dev:set_budget(live[1]:location().memory_heap, dev:stats().reserved)
    local share = rng:int(10, 70)
    for _, made in ipairs(live) do
      if rng:int(1, 100) <= share then made:release() end
    end
    return dev, random_request(rng, pools, 800 * KiB)
  end

  it("the job that a fault advises makes the request fit", function()
    local cured = 0
    for seed = 1, 1500 do
      local dev <close>, request = random_layout(churn.rng(seed))
      local ok, fault = fits(dev, request)
      if not ok and fault.cure then
        assert.are.equal("fragmented", fault.cause)
        local advice = fault.message:match "try (dev:defragment.-:run%(%))"
        assert(load(advice, "=advice", "t", { dev = dev, pool = request.pool }))()
        assert(fits(dev, request), ("seed %d: %s"):format(seed, fault.message))
        cured = cured + 1
      end
    end
    assert.is_true(cured > 50, cured)
  end)

  it("a fault has a cure if any strategy would make the request fit", function()
    for seed = 1, 1500 do
      local dev <close>, request = random_layout(churn.rng(seed))
      local ok, fault = fits(dev, request)
      if not ok and not fault.cure then
        dev:defragment({ strategy = "full" }):run()
        assert(not fits(dev, request), ("seed %d: %s"):format(seed, fault.message))
      end
    end
  end)

  it("`reached` means that the request fits, under any limits", function()
    local reached = 0
    for seed = 1, 1500 do
      local rng = churn.rng(seed)
      local dev <close>, request = random_layout(rng)
      local stats = dev
        :defragment({
          room = request.size,
          alignment = request.alignment,
          kind = request.kind,
          pool = request.pool,
          max_moves = rng:pick { 0, 1, 5 },
          max_bytes = rng:pick { 0, 20 * KiB, 200 * KiB },
        })
        :run()
      assert(not stats.reached or fits(dev, request), "seed " .. seed)
      reached = reached + (stats.reached and stats.moves > 0 and 1 or 0)
    end
    assert.is_true(reached > 50, reached)
  end)
end)
