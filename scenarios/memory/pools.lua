-- Pools, and the reuse of their blocks.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

churn.scenario("a pool has blocks of its own, and keeps one when empty", function(dev)
  local pool = dev:pool { residency = "upload", block_size = 100 * KiB, max_blocks = 3 }
  dev:allocate { size = KiB, residency = "upload" } -- in the default pool

  local held = {}
  for i = 1, 3 do
    held[i] = dev:buffer { size = 60 * KiB, usage = { "uniform" }, pool = pool }
    assert(held[i]:location().host_visible)
  end
  assert(pool:stats().reserved == 300 * KiB and pool:stats().allocations == 3)
  churn.expect_fault("in_use", function()
    pool:release()
  end)

  for _, buffer in ipairs(held) do
    buffer:release()
  end
  assert(pool:stats().blocks == 1 and pool:stats().used == 0)
  pool:release()
  assert(dev:stats().blocks == 1)
end)

for _, count in ipairs { 10, 16, 20 } do
  churn.scenario(("rebuilding a set of %d each frame soon needs no new block"):format(count), function(dev)
    local sets, warm = { {}, {} }, nil
    for frame in dev:frames(50) do
      local set = sets[frame % 2 + 1]
      for _, buffer in ipairs(set) do
        buffer:release()
      end
      for i = 1, count do
        set[i] = dev:buffer { size = 4 * MiB, usage = { "storage" } }
      end
      if frame == 4 then warm = dev:stats().driver_allocations end
    end
    assert(dev:stats().driver_allocations == warm)
  end)
end

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

-- Set SOAK_FRAMES=1000000 for a long run.
churn.scenario("steady churn leaves host memory flat", { profile = "native" }, function(dev)
  if package.loaded["vkchurn.record"] or package.loaded["vkchurn.views"] then
    churn.skip "a recording or a report grows with the run"
  end
  local function bytes_after(frames)
    for _ in dev:frames(frames) do
      for i = 1, 5 do
        dev:buffer { name = "scratch", size = i * KiB, usage = { "storage" }, lifetime = 1 }
      end
    end
    collectgarbage()
    return collectgarbage "count" * KiB, tonumber(read("/proc/self/status"):match "RssAnon:%s*(%d+)") * KiB
  end
  local lua_before, process_before = bytes_after(1000)
  local lua_after, process_after = bytes_after(tonumber(os.getenv "SOAK_FRAMES") or 20000)
  assert(dev:stats().driver_allocations == 1 and lua_after - lua_before < 16 * KiB)

  -- A sanitizer or a Vulkan layer keeps records of its own. The margin is for those of dev:timings().
  local libraries = read "/proc/self/maps"
  if libraries:find "libasan" or libraries:find "VkLayer_khronos" then return end
  assert(process_after - process_before < 2 * MiB, "the process grew")
end)
