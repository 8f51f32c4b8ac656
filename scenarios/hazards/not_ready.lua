-- A download or a checksum is read before it was delivered.
--
-- A result is delivered when its list is reclaimed: by `wait`, `wait_idle` or frame pacing. `completed`
-- alone delivers nothing.
local churn = require "vkchurn"

churn.scenario("wrong: reading right after submit", { expect = "not_ready" }, function(dev)
  local counters = dev:buffer { name = "counters", size = 256, usage = { "transfer_src" } }
  local cmd = dev.graphics:commands():fill(counters, 1)
  local result = cmd:download(counters)
  cmd:submit()
  result:bytes()
end)

churn.scenario("right: waiting first", function(dev)
  local counters = dev:buffer { name = "counters", size = 256, usage = { "transfer_src" } }
  local cmd = dev.graphics:commands():fill(counters, 1)
  local result = cmd:download(counters)
  dev.graphics:wait(cmd:submit())
  assert(result:bytes() == churn.pattern(1, 256))
end)
