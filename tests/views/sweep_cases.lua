-- A scenario to sweep with --set block_size and --set tiles.
local churn = require "vkchurn"

churn.scenario("streams tiles", { profile = "nvidia-bar" }, function(dev, rng)
  local tiles = churn.param("tiles", 20)
  for _ in dev:frames(30) do
    dev:allocate { size = rng:size(256 * churn.KiB, churn.MiB), lifetime = tiles }
  end
  churn.metric("stalls", tiles * rng:int(1, 5))
end)
