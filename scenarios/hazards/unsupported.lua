-- The device lacks this format for this usage, or the queue lacks this command.
--
-- `dev.transfer` runs no shaders, and only `dev.graphics` renders, even where all three share one hardware
-- queue. A barrier names only accesses and stages that its queue has. A multisample texture has no upload or
-- download.
local churn = require "vkchurn"

churn.scenario("wrong: a shader on the transfer queue", { expect = "unsupported" }, function(dev)
  local buffer = dev:buffer { size = 256, usage = { "storage" } }
  dev.transfer:commands():write(dev:descriptor_set { buffer }, 1)
end)

churn.scenario("right: a shader on the compute queue", function(dev)
  local buffer = dev:buffer { size = 256, usage = { "storage" } }
  dev.compute:commands():write(dev:descriptor_set { buffer }, 1):submit()
  buffer:verify(1)
end)

churn.scenario("wrong: a barrier to shaders on the transfer queue", { expect = "unsupported" }, function(dev)
  local buffer = dev:buffer { size = 256, usage = { "storage" } }
  dev.transfer:commands():fill(buffer, 1):barrier(buffer, "transfer_write", "shader_read")
end)

churn.scenario("right: a wait, which needs no barrier", { barriers = "manual" }, function(dev)
  local buffer = dev:buffer { size = 256, usage = { "storage" } }
  dev.compute:wait_for(dev.transfer, dev.transfer:commands():fill(buffer, 1):submit())
  dev.compute:commands():use(buffer, "shader_read"):submit()
end)
