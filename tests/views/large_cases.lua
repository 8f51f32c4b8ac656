-- Scenarios that are long, or have many blocks, for the report's specs to look at.
local churn = require "vkchurn"
local KiB, MiB = churn.KiB, churn.MiB

churn.scenario("defragments for 10,000 frames", { profile = "nvidia-bar", block_size = MiB }, function(dev)
  for i = 1, 3 do
    dev:allocate { name = "part " .. i, size = 100 * KiB }
  end
  local job
  for frame in dev:frames(10000) do
    if frame % 10 == 3 then job = dev:defragment { strategy = "all" } end
    if job and job:step() then job = nil end
  end
end)

-- Frame 4,321 holds 200 MiB until its end, or only for a moment.
for _, how_long in ipairs { "for a frame", "within a frame" } do
  churn.scenario("spikes " .. how_long, { profile = "nvidia-bar", block_size = 16 * MiB }, function(dev)
    dev:allocate { name = "level", size = 8 * MiB }
    local spike
    for frame in dev:frames(10000) do
      if frame == 4321 then spike = dev:allocate { name = "screenshot", size = 200 * MiB } end
      if frame == (how_long == "for a frame" and 4322 or 4321) then spike:release() end
      if frame == 8001 then dev:allocate({ name = "lesser spike", size = 100 * MiB }):release() end
    end
  end)
end

churn.scenario("fills 100 blocks", { profile = "nvidia-bar", block_size = MiB }, function(dev)
  local made = {}
  for i = 1, 400 do
    made[i] = dev:allocate { name = "tile " .. i, size = 256 * KiB }
  end
  for i = 2, 400, 4 do
    made[i]:release()
  end
  local job = dev:defragment { max_moves = 12 }
  for _ in dev:frames(12) do
    job:step()
  end
end)

churn.scenario("leaks", { profile = "nvidia-bar", block_size = 4 * MiB }, function(dev)
  dev:allocate { name = "level (main)", size = MiB }
  local menu = dev:allocate { name = "menu", size = 256 * KiB, kind = "image" }
  for frame in dev:frames(21) do
    dev:allocate { name = "particle " .. frame, size = 64 * KiB }
    dev:allocate { name = "scratch " .. frame, size = 16 * KiB }:release()
    if frame == 10 then menu:release() end
  end
end)
