-- Running out of memory: each cause, and what cures it.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

local function refused(dev, description)
  return churn.expect_fault("out_of_memory", function()
    dev:allocate(description)
  end)
end

for _, piece in ipairs { 4 * KiB, 64 * KiB } do
  for _, cure in ipairs { "balanced", "full", "room" } do
    churn.scenario(("fragmented: holes of %d KiB are cured by %s"):format(piece // KiB, cure), function(dev)
      local pool, pieces = dev:pool { block_size = 256 * piece, max_blocks = 1 }, {}
      for i = 1, 256 do
        pieces[i] = dev:allocate { size = piece, pool = pool }
      end
      for i = 1, 256, 2 do
        pieces[i]:release()
      end
      local request = { size = 16 * piece, pool = pool }
      local fault = refused(dev, request)
      assert(fault.cause == "fragmented" and fault.requested == request.size)
      assert(fault.free == 128 * piece and fault.largest_free == piece)

      local goal = cure == "room" and { room = request.size } or { strategy = cure }
      dev:defragment(goal):run()
      assert(dev:allocate(request):location().block == pieces[2]:location().block)
    end)
  end
end

churn.scenario("exhausted: a budget evicts nothing", { block_size = 4 * MiB }, function(dev)
  local kept = dev:buffer { size = MiB, usage = { "storage" } }
  kept:fill(1)
  local heap = kept:location().memory_heap
  local before = dev:stats().memory_heaps[heap + 1]
  assert(before.budget == before.size)

  dev:set_budget(heap, MiB)
  assert(dev:stats().memory_heaps[heap + 1].budget == MiB)
  dev:allocate { size = MiB } -- there is room in the block that exists
  assert(refused(dev, { size = 3 * MiB }).cause == "exhausted")
  assert(dev:stats().reserved == before.reserved)
  kept:verify(1)

  dev:set_budget(heap, 8 * MiB)
  dev:allocate { size = 3 * MiB }
end)

local ODD_HEAP = { profile = { heaps = { { size = 246 * MiB } } } }

churn.scenario("exhausted: a heap's last block is cut to what is left", ODD_HEAP, function(dev)
  for _ = 1, 15 do
    dev:allocate { size = 16 * MiB }
    assert(dev:stats().reserved <= 246 * MiB)
  end
  assert(refused(dev, { size = 16 * MiB }).cause == "exhausted")
  dev:allocate { size = 6 * MiB }
  assert(dev:stats().used == 246 * MiB)
end)

for _, limit in ipairs { 1, 4096 } do
  local options = { profile = { max_allocations = limit } }
  churn.scenario(("allocation_count: one more than %d is refused"):format(limit), options, function(dev)
    local description = { size = 256, usage = { "uniform" }, dedicated = true }
    local last = dev:buffer(description)
    for _ = 2, limit do
      dev:allocate { size = 256, dedicated = true }
    end
    local fault = churn.expect_fault("out_of_memory", function()
      dev:buffer(description)
    end)
    assert(fault.cause == "allocation_count" and dev:stats().driver_allocations == limit)
    last:fill(1) -- staging is outside the profile's limits
    last:release()
    dev:buffer(description)
  end)
end

churn.scenario("too_large: no block may be that large", { profile = "adreno" }, function(dev)
  dev:allocate { size = churn.GiB }
  assert(refused(dev, { size = churn.GiB + 1 }).cause == "too_large")
  assert(refused(dev, { size = MiB + 1, pool = dev:pool { block_size = MiB } }).cause == "too_large")
end)

churn.scenario("a scenario can expect to end out of memory", { expect = "out_of_memory" }, function(dev)
  local pool = dev:pool { block_size = MiB, max_blocks = 2 }
  for _ = 1, 3 do
    dev:allocate { size = MiB, pool = pool }
  end
end)

churn.scenario("the message counts what is retired but not yet free", function(dev)
  local pool = dev:pool { block_size = churn.MiB, max_blocks = 1 }
  local description = { size = churn.MiB, pool = pool }
  local buffer = dev:buffer(description)
  dev.graphics:commands():fill(buffer, 1):track(buffer):submit()
  local fault = churn.expect_fault("out_of_memory", function()
    dev:buffer(description)
  end)
  assert(fault.message:find "1 MiB more is retired", fault.message)
  dev:wait_idle()
  dev:buffer(description)
end)

local tight =
  { profile = { heaps = { { size = 256 * churn.MiB, device_local = true } } }, block_size = 64 * churn.MiB }

churn.scenario("a request above a block is cured by freeing blocks", tight, function(dev)
  local parts = {}
  for i = 1, 256 do
    parts[i] = dev:allocate { size = churn.MiB }
  end
  for i = 1, 256 do
    if i % 8 ~= 0 then parts[i]:release() end
  end
  local fault = churn.expect_fault("out_of_memory", function()
    dev:allocate { size = 100 * churn.MiB }
  end)
  assert(fault.cause == "fragmented" and fault.message:find("dev:defragment():run()", 1, true))
  dev:defragment():run()
  dev:allocate { size = 100 * churn.MiB }
end)

churn.scenario("the message says when only the alignment is in the way", function(dev)
  local pool = dev:pool { block_size = churn.MiB, max_blocks = 1 }
  dev:allocate { size = 4, pool = pool }
  local fault = churn.expect_fault("out_of_memory", function()
    dev:allocate { size = 600 * KiB, alignment = 512 * KiB, pool = pool }
  end)
  assert(fault.largest_free > fault.requested and fault.message:find "lower its alignment", fault.message)
end)
