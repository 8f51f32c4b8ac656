-- Two accesses on one queue, one a write, have no barrier that covers them.
--
-- With `barriers = "manual"`, a barrier orders only the resource and region that it names, by Vulkan's
-- scopes. After a write, `from` names that write and `to` the next access. After a read, their stages are
-- enough. Barriers chain where one's `to` shares a stage with the next one's `from`, also across lists.
-- Accesses that the queue lacks count for nothing.
--
-- Work that the host knows is done, or that a `wait_for` orders, needs no barrier. But the CPU's read of
-- what the GPU wrote always needs one, to "host_read", besides the wait.
local churn = require "vkchurn"

churn.scenario("wrong: fill, then read", { barriers = "manual", expect = "missing_barrier" }, function(dev)
  local lights = dev:buffer { name = "lights", size = 256, usage = { "storage" } }
  local cmd = dev.graphics:commands():fill(lights, 1)
  cmd:read(dev:descriptor_set { lights })
  cmd:submit()
end)

churn.scenario("right: a barrier between them", { barriers = "manual" }, function(dev)
  local lights = dev:buffer { name = "lights", size = 256, usage = { "storage" } }
  local cmd = dev.graphics:commands():fill(lights, 1)
  cmd:barrier(lights, "transfer_write", "shader_read")
  local result = cmd:read(dev:descriptor_set { lights })
  dev.graphics:wait(cmd:submit())
  assert(result:checksums()[1] == churn.checksum(churn.pattern(1, 256)))
end)
