-- Two accesses on one queue, one a write, have no barrier that covers them.
--
-- With `barriers = "manual"`, barriers have Vulkan's scopes. After a write, `from` names that write and `to`
-- the next access, in a barrier on those bytes or a `cmd:memory_barrier`. After a read, an execution
-- dependency between the two stages is enough, and a barrier on any resource gives one. Barriers chain where
-- one's `to_stages` meet the next one's `from_stages`, also across lists. Stages that are left out are all
-- that can do the access, and accesses that the queue lacks count for nothing.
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
