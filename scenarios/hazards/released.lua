-- An object is used or released after it was released or retired.
--
-- The same goes for a view or a set whose resource is gone, since neither keeps anything alive. A list
-- finds its resources at `submit`, so they must live until then. `cmd:track` retires an object after the
-- list.
local churn = require "vkchurn"

churn.scenario("wrong: retiring a buffer before its list is submitted", { expect = "released" }, function(dev)
  local scratch = dev:buffer { name = "scratch", size = 256, usage = { "storage" } }
  local cmd = dev.graphics:commands():fill(scratch, 1)
  scratch:retire()
  cmd:submit()
end)

churn.scenario("right: handing it to the list", function(dev)
  local scratch = dev:buffer { name = "scratch", size = 256, usage = { "storage" } }
  local cmd = dev.graphics:commands():fill(scratch, 1)
  cmd:track(scratch)
  dev.graphics:wait(cmd:submit())
  assert(dev:stats().used == 0)
end)
