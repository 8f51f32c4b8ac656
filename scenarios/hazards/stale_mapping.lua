-- A mapping is used that was made before its buffer moved.
--
-- `dev:defragment { mapped = true }` also moves mapped buffers, and a mapping still points to the old
-- place. Call `map` again after the `moving` event. Until the pass has ended, or the host knows that its
-- copies are done, touching the buffer is a `host_hazard`.
local churn = require "vkchurn"

local function finished_readback(dev)
  local counters = dev:buffer { name = "counters", size = 256, residency = "readback" }
  dev.graphics:wait(dev.graphics:commands():fill(counters, 1):submit())
  return counters
end

churn.scenario("wrong: keeping a mapping across a move", { expect = "stale_mapping" }, function(dev)
  local mapping = finished_readback(dev):map()
  dev:defragment({ strategy = "all", mapped = true }):run()
  mapping:read(0, 256)
end)

churn.scenario("right: mapping it again", function(dev)
  local counters = finished_readback(dev)
  local mapping = counters:map()
  counters:on("moving", function()
    mapping = counters:map()
  end)
  assert(dev:defragment({ strategy = "all", mapped = true }):run().moves == 1)
  assert(mapping:read(0, 256) == churn.pattern(1, 256))
end)
