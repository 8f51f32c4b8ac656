-- Live placements overlap, or the regions of one copy do.
--
-- Vulkan has no memmove, so a copy's source and destination are apart. In a heap, a range is free for
-- another resource once the last one is released, and once a retired one is known to be idle. Only in
-- a `dev:heap { aliasing = true }` may resources overlap.
local churn = require "vkchurn"

churn.scenario("wrong: sliding bytes within a buffer", { expect = "overlap" }, function(dev)
  local buffer = dev:buffer { size = 8, usage = { "transfer_src", "transfer_dst" } }
  buffer:upload "abcdefgh"
  dev.transfer:commands():copy(buffer, buffer, { src_offset = 2, size = 6 }):submit()
end)

churn.scenario("right: going through another buffer", function(dev)
  local buffer = dev:buffer { size = 8, usage = { "transfer_src", "transfer_dst" } }
  local spare = dev:buffer { size = 6, usage = { "transfer_src", "transfer_dst" } }
  buffer:upload "abcdefgh"
  dev.transfer:commands():copy(buffer, spare, { src_offset = 2 }):copy(spare, buffer):submit()
  assert(buffer:download() == "cdefghgh")
end)
