-- A call out of turn.
--
-- A list is submitted once, a pass is ended only while it is open, and one job runs at a time. Only a value
-- that has been submitted can be waited for. With scripted timing, work completes as frames pass, so
-- spinning on `completed` within one frame would never end, and is refused.
local churn = require "vkchurn"

churn.scenario("wrong: waiting before submitting", { expect = "invalid_state" }, function(dev)
  dev.graphics:wait_for(dev.transfer, 1)
  dev.transfer:commands():submit()
end)

churn.scenario("right: submitting first", function(dev)
  local value = dev.transfer:commands():submit()
  dev.graphics:wait_for(dev.transfer, value)
  dev.graphics:wait(dev.graphics:commands():submit())
  assert(dev.transfer:completed() == value)
end)
