-- A set, or a table's slot, is used that was filled before its resource moved.
--
-- A move gives a resource a new Vulkan object, and a set still points to the old one. Make a new set, or
-- set a slot again, when the `moving` event fires.
--
-- The same holds for an address that `cmd:dispatch` pushes, which is taken when the command is recorded. Views, and
-- all other resources that a list names, follow a move by themselves.
local churn = require "vkchurn"

churn.scenario("wrong: keeping a set across a move", { expect = "stale_descriptor" }, function(dev)
  local camera = dev:buffer { name = "camera", size = 256, usage = { "uniform" } }
  camera:fill(1)
  local set = dev:descriptor_set { camera }
  dev:defragment({ strategy = "all" }):run()
  local cmd = dev.graphics:commands()
  cmd:read(set)
  cmd:submit()
end)

churn.scenario("right: making it anew", function(dev)
  local camera = dev:buffer { name = "camera", size = 256, usage = { "uniform" } }
  camera:fill(1)
  local set = dev:descriptor_set { camera }
  camera:on("moving", function()
    set:retire()
    set = dev:descriptor_set { camera }
  end)
  dev:defragment({ strategy = "all" }):run()
  local cmd = dev.graphics:commands()
  local result = cmd:read(set)
  dev.graphics:wait(cmd:submit())
  assert(result:checksums()[1] == churn.checksum(churn.pattern(1, 256)))
end)
