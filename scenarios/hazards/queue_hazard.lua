-- Two accesses on different queues, one a write or a layout change, have no wait between them.
--
-- The later queue must `wait_for` the earlier value, directly or through a chain of waits, unless the host
-- knows that value to be done. No barrier helps, and automatic barriers add no waits. Immediate calls such
-- as `res:upload` run on `dev.transfer`, and a pass's copies on the job's queue.
--
-- A bind or an unbind of a sparse resource races in the same way with any access to its pages, even on its own queue.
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

local function sparse_buffer(dev)
  return dev:buffer { name = "pages", size = 256, sparse = true }
end

churn.scenario(
  "wrong: filling right after a bind on the same queue",
  { expect = "queue_hazard" },
  function(dev)
    local pages = sparse_buffer(dev)
    dev.graphics:bind(pages)
    dev.graphics:commands():fill(pages, 1):submit()
  end
)

churn.scenario("wrong: unbinding while the fill may still run", { expect = "queue_hazard" }, function(dev)
  local pages = sparse_buffer(dev)
  dev.graphics:wait_for(dev.graphics, dev.graphics:bind(pages))
  dev.graphics:commands():fill(pages, 1):submit()
  dev.graphics:unbind(pages)
end)

churn.scenario("right: the queue waits for itself on both sides of the fill", function(dev)
  local pages = sparse_buffer(dev)
  dev.graphics:wait_for(dev.graphics, dev.graphics:bind(pages))
  dev.graphics:wait_for(dev.graphics, dev.graphics:commands():fill(pages, 1):submit())
  dev.graphics:unbind(pages)
end)
