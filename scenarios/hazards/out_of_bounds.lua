-- A range lies outside its resource or heap.
--
-- Byte offsets, mips and layers count from 0, as in Vulkan.
local churn = require "vkchurn"

churn.scenario("wrong: one byte past the end", { expect = "out_of_bounds" }, function(dev)
  local buffer = dev:buffer { size = 256, usage = { "transfer_src", "transfer_dst" } }
  buffer:upload("tail", { offset = 253 })
end)

churn.scenario("right: up to the end", function(dev)
  local buffer = dev:buffer { size = 256, usage = { "transfer_src", "transfer_dst" } }
  buffer:upload("tail", { offset = 252 })
  assert(buffer:download { offset = 252 } == "tail")
end)
