-- The run raised no fault, but something that it was asked to check was never checked.
--
-- A pass needs evidence, so such a run fails when it ends. The message says what was not seen, and how to make it
-- seen. Examples are a `dev:fail_next` that refused nothing, a program that never loaded vkchurn's layer, and a
-- `--baseline` that matches no case. The fault's `cause` names the check.
local churn = require "vkchurn"

local function load_level(dev)
  return pcall(dev.allocate, dev, { size = churn.MiB, dedicated = true })
end

churn.scenario("wrong: the refusal is never reached", { expect = "inconclusive" }, function(dev)
  dev:fail_next(2)
  load_level(dev)
end)

churn.scenario("right: the level is refused", function(dev)
  dev:fail_next(1)
  assert(not load_level(dev))
end)
