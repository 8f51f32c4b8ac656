-- Something that the script said it expects did not hold.
--
-- `dev:expect` and `pool:expect` raise it when a stat is outside its limits as a frame ends, as the limit is
-- replaced, or as the device closes. `churn.expect_fault` raises it when the function raises no fault.
local churn = require "vkchurn"

churn.scenario("wrong: a buffer leaks in every frame", { expect = "expectation" }, function(dev)
  dev:expect { allocations = { max = 4 } }
  for _ in dev:frames(10) do
    dev:buffer { size = 256, usage = { "storage" } }
  end
end)

churn.scenario("right: each has a lifetime", function(dev)
  dev:expect { allocations = { max = 4 } }
  for _ in dev:frames(10) do
    dev:buffer { size = 256, usage = { "storage" }, lifetime = 2 }
  end
end)
