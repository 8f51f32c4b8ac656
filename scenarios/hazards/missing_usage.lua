-- A resource is used in a role that it did not declare.
--
-- The script's transfers, sets, views and layouts need their usage. The harness's own work needs none:
-- `fill`, `verify`, `checksum` and moves. Nor does a transfer layout for that work: one in `e:barrier`, or
-- "transfer_dst" before a `cmd:fill` in the same list.
local churn = require "vkchurn"

churn.scenario("wrong: an upload without transfer_dst", { expect = "missing_usage" }, function(dev)
  local camera = dev:buffer { name = "camera", size = 256, usage = { "uniform" } }
  camera:upload(churn.pattern(1, 256))
end)

churn.scenario("right: declaring it", function(dev)
  local camera = dev:buffer { name = "camera", size = 256, usage = { "uniform", "transfer_dst" } }
  camera:upload(churn.pattern(1, 256))
  camera:verify(1)
end)
