-- A resource is asked to do what its memory cannot.
--
-- "gpu" memory is never mapped, even on a device where it could be. A placed buffer has the residency of
-- its heap, and a texture lives only in "gpu" memory.
local churn = require "vkchurn"

churn.scenario("wrong: mapping GPU-only storage", { expect = "residency_mismatch" }, function(dev)
  local camera = dev:buffer { name = "camera", size = 256, usage = { "uniform" } }
  camera:map():write(0, churn.pattern(1, 256))
end)

churn.scenario("right: asking for mapped memory", function(dev)
  local camera = dev:buffer { name = "camera", size = 256, usage = { "uniform" }, residency = "gpu_upload" }
  camera:map():write(0, churn.pattern(1, 256))
  camera:verify(1)
end)
