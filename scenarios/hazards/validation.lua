-- Khronos's validation layer reported an error, under `--validate`. This ends the scenario.
--
-- The message is the layer's, with your resources' names. There is no wrong twin: whatever vkchurn accepts
-- must be silent under the layer, so a report is a bug in vkchurn or in the layer. `vkchurn shrink
-- --validate` makes the case small. If the layer is not installed, the fault is `no_device`.
local churn = require "vkchurn"

churn.scenario("right: a hazard is refused before the layer sees it", { barriers = "manual" }, function(dev)
  local mesh = dev:buffer { name = "mesh", size = 256, usage = { "storage" } }
  churn.expect_fault("missing_barrier", function()
    dev.graphics:commands():fill(mesh, 1):fill(mesh, 2):submit()
  end)
  dev.graphics
    :commands()
    :fill(mesh, 1)
    :barrier(mesh, "transfer_write", "transfer_write")
    :fill(mesh, 2)
    :submit()
  mesh:verify(2)
end)
