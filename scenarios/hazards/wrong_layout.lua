-- A texture is in a layout that this access cannot use.
--
-- Each mip of each layer has its own layout, which starts as "undefined" and, with `barriers = "manual"`,
-- changes only by a barrier. "general" suits every access. Otherwise a transfer needs "transfer_src" or
-- "transfer_dst", rendering "attachment", sampling "shader_read" or "depth_read", and a depth test
-- "attachment" or "depth_read"; a storage texture in a set needs "general". A hand-run pass copies from
-- "undefined", "general" or "transfer_src", so a `prepare_move` handler changes any other layout with
-- `e:barrier`. A released texture is in "undefined" until it is acquired.
local churn = require "vkchurn"

churn.scenario("wrong: filling a new texture", { barriers = "manual", expect = "wrong_layout" }, function(dev)
  local albedo =
    dev:texture { name = "albedo", width = 4, height = 4, format = "r8_unorm", usage = { "sampled" } }
  local cmd = dev.graphics:commands()
  cmd:fill(albedo, 1):submit()
end)

churn.scenario("right: giving it a layout first", { barriers = "manual" }, function(dev)
  local albedo =
    dev:texture { name = "albedo", width = 4, height = 4, format = "r8_unorm", usage = { "sampled" } }
  local cmd = dev.graphics:commands()
  cmd:barrier(albedo, "none", "transfer_write", { layout = "transfer_dst" })
  cmd:fill(albedo, 1):submit()
  albedo:verify(1)
end)
