-- Scenarios for the views' specs to look at. Three of them fail on purpose.
local churn = require "vkchurn"
local MiB = churn.MiB

local options = { profile = "nvidia-bar", block_size = 4 * MiB }

churn.scenario("streams and defragments", options, function(dev, rng)
  local staged = dev:buffer {
    name = "staged",
    size = 40 * 256,
    usage = { "transfer_dst", "transfer_src" },
    movable = false,
  }
  local job
  for frame in dev:frames(40) do
    for _ = 1, 3 do
      local kind = rng:pick { "buffer", "image" }
      dev:allocate { size = rng:size(16 * 1024, MiB), kind = kind, lifetime = rng:int(2, 30) }
    end
    local region = { offset = (frame - 1) * 256, size = 256 }
    local uploaded = dev.transfer:commands():upload(staged, ("x"):rep(256), region):submit()
    dev.graphics:wait_for(dev.transfer, uploaded)
    local cmd = dev.graphics:commands()
    cmd:download(staged, region)
    cmd:submit()
    if frame == 20 then
      dev:buffer({ name = "mesh", size = 4096, usage = { "storage" } }):fill(1)
      job = dev:defragment { strategy = "all", max_moves = 10 }
    end
    if job and job:step() then job = nil end
  end
end)

-- One block of eight slots: pinned, free, buffer, free, image, free, buffer, free.
churn.scenario("finds no room", options, function(dev)
  local pool, slots = dev:pool { block_size = 8 * MiB, max_blocks = 1 }, {}
  for frame in dev:frames(12) do
    if frame <= 8 then
      local kind = frame == 5 and "image" or "buffer"
      slots[frame] =
        dev:allocate { name = "slot " .. frame, size = MiB, pool = pool, kind = kind, movable = frame > 1 }
    else
      slots[2 * (frame - 8)]:release()
    end
    if frame == 12 then dev:allocate { name = "atlas", size = 2 * MiB, pool = pool } end
  end
end)

churn.scenario("races", options, function(dev)
  local mesh = dev:buffer { name = "mesh", size = 1024, usage = { "transfer_dst", "storage" } }
  local set, drawn = dev:descriptor_set { mesh }, 0
  for frame in dev:frames(6) do
    dev.transfer:wait_for(dev.graphics, drawn)
    local filled = dev.transfer:commands():fill(mesh, frame):submit()
    if frame < 6 then dev.graphics:wait_for(dev.transfer, filled) end
    local cmd = dev.graphics:commands()
    cmd:read(set)
    drawn = cmd:submit()
  end
end)

local HOSTILE = '</script><img src=x onerror="window.hacked=1"><!--<script>&amp;'

churn.scenario(HOSTILE, options, function(dev)
  dev:allocate { name = HOSTILE, size = MiB, pool = dev:pool { name = HOSTILE, block_size = 2 * MiB } }
  dev:defragment({ strategy = "all" }):run()
  print(HOSTILE, "\xff\0")
  error(HOSTILE)
end)

churn.scenario("does nothing", function() end)
