-- There is no usable Vulkan device, or none that matches, or no validation layer when it was asked for.
--
-- vkchurn needs Vulkan 1.3. `vkchurn info` lists the devices, and `--device` or the option `device` takes
-- an index or a part of a name. Without a GPU, install lavapipe. When the command itself finds no device,
-- it exits with status 3.
local churn = require "vkchurn"

churn.scenario("wrong: naming a device that is not there", { expect = "no_device" }, function()
  churn.open { device = "no such card" }
end)

churn.scenario("right: naming one that is", function(dev)
  local other <close> = churn.open { device = dev:info().name }
  assert(other:info().name == dev:info().name)
end)
