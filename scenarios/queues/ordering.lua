-- Three queues, each with a timeline. Ordering between them is always the script's job.
local churn = require "vkchurn"

churn.scenario("each queue counts its own fence values", function(dev)
  assert(dev.graphics:completed() == 0)
  assert(dev.graphics:commands():submit() == 1 and dev.graphics:commands():submit() == 2)
  assert(dev.transfer:commands():submit() == 1)
  assert(dev.graphics:submitted() == 2 and dev.graphics:completed() == 0)
  dev.graphics:wait(1)
  assert(dev.graphics:completed() == 1)
  dev:wait_idle()
  assert(dev.graphics:completed() == 2 and dev.transfer:completed() == 1)
end)

churn.scenario("upload on transfer, copy on compute, read on graphics", function(dev)
  local raw = dev:buffer { size = 4096, usage = { "transfer_src", "transfer_dst" } }
  local cooked = dev:buffer { size = 4096, usage = { "transfer_dst", "storage" } }
  local uploaded = dev.transfer:commands():upload(raw, churn.pattern(1, 4096)):submit()
  dev.compute:wait_for(dev.transfer, uploaded)
  local copied = dev.compute:commands():copy(raw, cooked):submit()

  local draw = dev.graphics:commands()
  local result = draw:read(dev:descriptor_set { cooked })
  churn.expect_fault("queue_hazard", function()
    draw:submit()
  end)
  dev.graphics:wait_for(dev.compute, copied)
  dev.graphics:wait(draw:submit()) -- a refused list can be submitted again
  assert(result:checksums()[1] == churn.checksum(churn.pattern(1, 4096)))

  raw:release() -- the host knows of everything that the draw waited for
end)

churn.scenario("immediate calls obey the transfer queue's waits", function(dev)
  local buffer = dev:buffer { size = 64, usage = { "transfer_src" } }
  local filled = dev.graphics:commands():fill(buffer, 1):submit()
  buffer:verify(1) -- an observer teaches the checker nothing
  churn.expect_fault("queue_hazard", function()
    buffer:download()
  end)
  dev.transfer:wait_for(dev.graphics, filled)
  assert(buffer:download() == churn.pattern(1, 64))
end)

churn.scenario("transfer runs no shaders, and only graphics renders", function(dev)
  local target = dev:texture {
    width = 4,
    height = 4,
    format = "r8g8b8a8_unorm",
    usage = { "sampled", "color_attachment" },
  }
  churn.expect_fault("unsupported", function()
    dev.transfer:commands():read(dev:descriptor_set { target })
  end)
  churn.expect_fault("unsupported", function()
    dev.compute:commands():render(target, { clear = { 0, 0, 0, 1 } })
  end)
end)
