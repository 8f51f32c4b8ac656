-- A game that streams regions of real buffers and textures under a budget, which is halved on the way. It defragments a
-- pass at a time, and one asset in eight outlives its region.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB
local FRAMES, ASSETS_IN_REGION, FRAMES_KEPT = 400, 12, 150

local function load_asset(dev, rng, name)
  if rng:int(1, 2) == 1 then
    local size = rng:size(16 * KiB, 2 * MiB) & -4
    return dev:buffer { name = name, size = size, usage = { "storage", "transfer_dst" } }
  end
  local side = 64 << rng:int(0, 3)
  return dev:texture { name = name, width = side, height = side, usage = { "sampled", "transfer_dst" } }
end

local function load_region(dev, rng)
  local region, cmd = {}, dev.graphics:commands()
  for i = 1, ASSETS_IN_REGION do
    local is_shared = rng:int(1, 8) == 1
    local resource = load_asset(dev, rng, (is_shared and "shared " or "region ") .. dev.frame)
    cmd:fill(resource, i)
    region[i] = { resource = resource, size = resource:location().size, is_shared = is_shared }
  end
  cmd:submit()
  return region
end

churn.scenario("open world", { profile = "nvidia-bar" }, function(dev, rng)
  local regions, due, loaded, job = {}, {}, 0, nil
  for frame in dev:frames(FRAMES) do
    local budget = frame < FRAMES / 2 and 192 * MiB or 96 * MiB
    dev:set_budget("vram", budget)
    due[frame] = due[frame] or {}
    local function unload(asset)
      asset.resource:retire()
      loaded = loaded - asset.size
    end
    for _, asset in ipairs(due[frame]) do
      unload(asset)
    end
    due[frame + FRAMES_KEPT] = {}
    while regions[1] and loaded > 0.6 * budget do
      for _, asset in ipairs(table.remove(regions, rng:int(1, math.min(#regions, 3)))) do
        if asset.is_shared then
          table.insert(due[frame + FRAMES_KEPT], asset)
        else
          unload(asset)
        end
      end
    end

    if frame % 4 == 0 then
      regions[#regions + 1] = load_region(dev, rng)
      for _, asset in ipairs(regions[#regions]) do
        loaded = loaded + asset.size
      end
    end
    if not job and frame % 50 == 0 then job = dev:defragment { strategy = "fast", max_bytes = 4 * MiB } end
    if job and job:step() then job = nil end
  end
  dev:verify()
end)
