-- An exclusive resource is used on a queue that it was not handed over to.
--
-- A resource with `sharing = "exclusive"` belongs to the queue that first uses it, and the three queues
-- count as three families on any device. A barrier with `release_to`, a wait, and a barrier with
-- `acquire_from` hand it over, also under automatic barriers. Both name the same region and layout.
--
-- A list that overwrites a whole buffer, or whole mips and layers, needs no handover. Nor do immediate
-- calls, observers, `job:step()` and `job:run()`.
local churn = require "vkchurn"

local ALBEDO = { name = "albedo", width = 4, height = 4, usage = { "sampled" }, sharing = "exclusive" }

churn.scenario("wrong: uploading on transfer, sampling on graphics", { expect = "wrong_owner" }, function(dev)
  local albedo = dev:texture(ALBEDO)
  dev.graphics:wait_for(dev.transfer, dev.transfer:commands():fill(albedo, 1):submit())
  local cmd = dev.graphics:commands()
  cmd:read(dev:descriptor_set { albedo })
  cmd:submit()
end)

churn.scenario("right: a release and an acquire between them", function(dev)
  local albedo = dev:texture(ALBEDO)
  local upload = dev.transfer:commands():fill(albedo, 1)
  upload:barrier(albedo, "transfer_write", "none", { release_to = dev.graphics, layout = "shader_read" })
  dev.graphics:wait_for(dev.transfer, upload:submit())
  local cmd = dev.graphics:commands()
  cmd:barrier(albedo, "none", "shader_read", { acquire_from = dev.transfer, layout = "shader_read" })
  cmd:read(dev:descriptor_set { albedo })
  cmd:submit()
  albedo:verify(1)
end)
