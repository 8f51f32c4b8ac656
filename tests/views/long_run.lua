-- A long run over many live allocations, by default the largest that the report makes promises about.
local churn = require "vkchurn"

local function setting(name, default)
  return tonumber(os.getenv(name) or default)
end

churn.scenario("a long run", { profile = "nvidia-bar" }, function(dev, rng)
  local count, replaced, live = setting("LIVE", 50000), setting("REPLACED", 10), {}
  local function make(i)
    local kind = i % 4 == 0 and "image" or "buffer"
    live[i] = dev:allocate { name = "object " .. i, size = rng:size(256, 256 * churn.KiB), kind = kind }
  end
  for i = 1, count do
    make(i)
  end
  for _ in dev:frames(setting("FRAMES", 100000)) do
    for _ = 1, replaced do
      local i = rng:int(1, count)
      live[i]:release()
      make(i)
    end
  end
end)
