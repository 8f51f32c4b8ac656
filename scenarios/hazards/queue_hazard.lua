-- Two accesses on different queues, one a write or a layout change, have no wait between them.
--
-- The later queue must `wait_for` the earlier value, directly or through a chain of waits, unless the host
-- knows that value to be done. No barrier helps, and automatic barriers add no waits. Immediate calls such
-- as `res:upload` run on `dev.transfer`, and a pass's copies on the job's queue.
local churn = require "vkchurn"

churn.scenario("wrong: drawing while the upload may still run", { expect = "queue_hazard" }, function(dev)
  local mesh = dev:buffer { name = "mesh", size = 256, usage = { "storage" } }
  dev.transfer:commands():fill(mesh, 1):submit()
  local cmd = dev.graphics:commands()
  cmd:read(dev:descriptor_set { mesh })
  cmd:submit()
end)

churn.scenario("right: waiting for the upload", function(dev)
  local mesh = dev:buffer { name = "mesh", size = 256, usage = { "storage" } }
  local uploaded = dev.transfer:commands():fill(mesh, 1):submit()
  local cmd = dev.graphics:commands()
  local result = cmd:read(dev:descriptor_set { mesh })
  dev.graphics:wait_for(dev.transfer, uploaded)
  dev.graphics:wait(cmd:submit())
  assert(result:checksums()[1] == churn.checksum(churn.pattern(1, 256)))
end)
