-- Bytes are read that aliasing left undefined, or that were never written.
--
-- After `cmd:alias`, each byte or texel must be written before it is read. Only what one buffer wrote carries
-- over to another. A `cmd:render` without `clear` reads, and so do `res:verify` and `res:checksum`. With the
-- option `uninitialized = "fail"`, the same holds for every new resource.
local churn = require "vkchurn"

local function target_over_a_buffer(dev)
  local heap = dev:heap { size = churn.MiB, aliasing = true }
  dev:buffer { name = "culling", size = 256 * churn.KiB, usage = { "storage" }, heap = heap }
  local usage = { "color_attachment", "transfer_src" }
  return dev:texture { name = "bloom", width = 4, height = 4, usage = usage, heap = heap }
end

churn.scenario("wrong: loading a transient target", { expect = "undefined_contents" }, function(dev)
  local bloom = target_over_a_buffer(dev)
  dev.graphics:commands():alias(bloom):render(bloom):submit()
end)

churn.scenario("right: clearing it", function(dev)
  local bloom = target_over_a_buffer(dev)
  local cmd = dev.graphics:commands():alias(bloom):render(bloom, { clear = { 1, 0, 0, 1 } })
  local pixels = cmd:download(bloom)
  dev.graphics:wait(cmd:submit())
  assert(pixels:bytes() == ("\255\0\0\255"):rep(16))
end)
