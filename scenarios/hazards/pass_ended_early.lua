-- A pass is ended while earlier work may still use the old copies.
--
-- `end_pass` waits for the pass's own copies and frees the old places. Lists submitted before `begin_pass`
-- use those places, so the host must know that they are done, or the copies must have waited for them.
-- `job:step()` gets this right by itself.
local churn = require "vkchurn"

local function move_under_a_frame(dev)
  local mesh = dev:buffer { name = "mesh", size = 256, usage = { "storage" } }
  mesh:fill(1)
  local cmd = dev.graphics:commands()
  cmd:read(dev:descriptor_set { mesh })
  local drawn = cmd:submit()
  local job = dev:defragment { strategy = "all" }
  job:begin_pass()
  return job, drawn
end

churn.scenario("wrong: ending under a frame in flight", { expect = "pass_ended_early" }, function(dev)
  local job = move_under_a_frame(dev)
  job:end_pass()
end)

churn.scenario("right: ending it once that frame is done", function(dev)
  local job, drawn = move_under_a_frame(dev)
  dev.graphics:wait(drawn)
  assert(job:end_pass())
  dev:verify()
end)
