-- Scenarios in which what matters is over before the end, for the report's specs to look at.
local churn = require "vkchurn"
local KiB, MiB = churn.KiB, churn.MiB

churn.scenario("has 9 passes in 20,000 frames", { profile = "nvidia-bar", block_size = MiB }, function(dev)
  local job
  for frame in dev:frames(20000) do
    if frame % 2111 == 1000 and frame < 19000 then
      for i = 1, 8 do
        dev:allocate { name = "tile " .. i, size = 256 * KiB, lifetime = i % 2 == 0 and 1 or 500 }
      end
    end
    if frame % 2111 == 1010 and frame < 19000 then job = dev:defragment { strategy = "full" } end
    if job and job:step() then job = nil end
    -- The host's heap has its peak far from the device's.
    if frame == 7003 then dev:allocate({ name = "upload", size = KiB, residency = "upload" }):release() end
  end
end)

churn.scenario("cleans up after a refusal", { profile = "nvidia-bar" }, function(dev)
  local pool, tiles = dev:pool { block_size = 8 * MiB, max_blocks = 1 }, {}
  for i = 1, 8 do
    tiles[i] = dev:allocate { name = "tile " .. i, size = MiB, pool = pool }
  end
  for i = 2, 8, 2 do
    tiles[i]:release()
  end
  dev:next_frame()
  local _, refusal = pcall(dev.allocate, dev, { name = "atlas", size = 2 * MiB, pool = pool })
  dev:next_frame()
  for i = 1, 7, 2 do
    tiles[i]:release()
  end
  error(refusal)
end)

churn.scenario("leaks under many names", { profile = "nvidia-bar" }, function(dev, rng)
  dev:allocate { name = "mesh_cache", size = MiB }
  dev:allocate { name = "old mesh_1", size = MiB }
  for frame in dev:frames(88) do
    dev:allocate { name = ("mesh_%08x"):format(rng:int(0, 0xffffffff)), size = 64 * KiB }
    dev:allocate { name = ("sound %s"):format(("z"):rep(frame)), size = KiB }
  end
end)
