-- Where things go within a block. dev:allocate has no resource on it, so its sizes are the same on every driver.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

churn.scenario("a request of exactly largest_free succeeds", function(dev, rng)
  local pool, held = dev:pool { block_size = MiB + 1, max_blocks = 1 }, {}
  for i = 1, 40 do
    held[i] = dev:allocate { size = 2 * rng:int(1, 10 * KiB) + 1, alignment = 1, pool = pool }
  end
  rng:shuffle(held)
  for i = 1, 20 do
    held[i]:release()
  end
  while pool:stats().free > 0 do
    dev:allocate { size = pool:stats().largest_free, alignment = 1, pool = pool }
  end
  assert(pool:stats().used == MiB + 1)
end)

churn.scenario("an offset is a multiple of the alignment asked for", function(dev, rng)
  for _ = 1, 100 do
    local alignment = 1 << rng:int(0, 16)
    local buffer = dev:buffer { size = rng:size(1, 10 * KiB), usage = { "storage" }, alignment = alignment }
    assert(buffer:location().offset % alignment == 0)
  end
end)

for _, kinds in ipairs { { "buffer", "image" }, { "image", "buffer" } } do
  local neighbour, guest = table.unpack(kinds)
  local name = ("granularity keeps a new %s off the pages of the %s on each side"):format(guest, neighbour)
  churn.scenario(name, { profile = { granularity = 1024 } }, function(dev)
    local pool = dev:pool { block_size = 4096, max_blocks = 1 }
    dev:allocate { size = 512, kind = neighbour, pool = pool }
    local hole = dev:allocate { size = 1024, kind = neighbour, pool = pool }
    assert(dev:allocate({ size = 512, kind = neighbour, pool = pool }):location().offset == 1536)
    hole:release()

    -- Offset 1024 is clear of the first neighbour's page, but is on the second's.
    assert(dev:allocate({ size = 256, kind = guest, pool = pool }):location().offset >= 2048)
    assert(dev:allocate({ size = 1024, kind = neighbour, pool = pool }):location().offset == 512)
  end)
end

for _, granularity in ipairs { 1, 4096 } do
  local options = { profile = { granularity = granularity } }
  churn.scenario(("a granularity of %d pads no buffers"):format(granularity), options, function(dev)
    for _ = 1, 50000 do
      dev:allocate { size = 64, alignment = 64, kind = "buffer" }
    end
    local stats = dev:stats()
    assert(stats.used == 50000 * 64 and stats.largest_free == stats.free)
  end)
end

churn.scenario("a dedicated or a large request gets its own block", { block_size = 4 * MiB }, function(dev)
  local small = dev:allocate { size = KiB }
  assert(dev:allocate({ size = 2 * MiB }):location().block == small:location().block)
  for _, own in ipairs { dev:allocate { size = KiB, dedicated = true }, dev:allocate { size = 2 * MiB + 1 } } do
    local before = dev:stats()
    assert(own:location().block ~= small:location().block and own:location().offset == 0)
    own:release()
    assert(dev:stats().reserved == before.reserved - own.size)
  end
end)

churn.scenario("stats and the snapshot agree", { block_size = MiB }, function(dev, rng)
  for _ in dev:frames(100) do
    dev:allocate { size = rng:size(1, 400 * KiB), lifetime = rng:int(1, 50) }
  end
  local blocks, reserved, used, ranges = dev:snapshot(), 0, 0, 0
  for _, block in ipairs(blocks) do
    reserved, ranges = reserved + block.size, ranges + #block.ranges
    for _, range in ipairs(block.ranges) do
      used = used + range.size
    end
  end
  local stats = dev:stats()
  assert(stats.blocks == #blocks and stats.allocations == ranges)
  assert(stats.reserved == reserved and stats.used == used and stats.free == reserved - used)
  assert(stats.fragmentation == 1 - stats.largest_free / stats.free)
  assert(stats.memory_heaps[blocks[1].memory_heap + 1].used == used)
end)
