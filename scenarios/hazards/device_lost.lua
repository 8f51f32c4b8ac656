-- The driver reported that the device is lost. This ends the scenario.
--
-- The usual causes are a driver bug, failing hardware, or one list that runs past the system's watchdog,
-- which may be as short as two seconds. The next scenario gets a new device. There is no wrong twin: every
-- access is checked before the driver sees it, so no script can lose a device at will.
local churn = require "vkchurn"

churn.scenario("right: long work goes in many short lists", function(dev)
  local field = dev:buffer { name = "field", size = churn.MiB, usage = { "storage" } }
  local set = dev:descriptor_set { field }
  for frame in dev:frames(8) do
    dev.compute:commands():write(set, frame):submit()
  end
  field:verify(8)
end)
