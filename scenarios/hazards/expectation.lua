-- Something that the script said it expects did not hold.
--
-- `dev:expect` raises it when a frame ends with a stat outside its limits, and `churn.expect_fault` when
-- the function raises no fault.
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
