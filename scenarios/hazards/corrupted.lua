-- A resource's contents differ from the pattern that was written.
--
-- `res:verify(seed)` compares one resource, and `dev:verify()` every resource whose last write was a whole
-- fill. The fault has the `resource`, and the `offset` of the first byte that differs. If the script wrote
-- nothing else there, suspect the driver or vkchurn: `vkchurn shrink` makes the case small.
local churn = require "vkchurn"

churn.scenario("wrong: updating a range at the wrong offset", { expect = "corrupted" }, function(dev)
  local mesh = dev:buffer { name = "mesh", size = 256, usage = { "transfer_dst" } }
  local bytes = churn.pattern(1, 256)
  mesh:upload(bytes)
  mesh:upload(bytes:sub(65, 128), { offset = 65 })
  mesh:verify(1)
end)

churn.scenario("right: offsets count from 0", function(dev)
  local mesh = dev:buffer { name = "mesh", size = 256, usage = { "transfer_dst" } }
  local bytes = churn.pattern(1, 256)
  mesh:upload(bytes)
  mesh:upload(bytes:sub(65, 128), { offset = 64 })
  mesh:verify(1)
end)
