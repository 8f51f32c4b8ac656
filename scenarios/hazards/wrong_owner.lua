-- An exclusive resource is used on a queue that it was not handed over to.
--
-- Each byte of a buffer with `sharing = "exclusive"`, and each mip and layer of such a texture, belongs to
-- the queue that first uses it. The three queues count as three families on any device. A barrier with
-- `release_to`, a wait, and a barrier with `acquire_from` hand it over, also under automatic barriers. Both
-- name the same region and layout.
--
-- A write or a layout change takes what it touches without a handover, but the old contents are then lost,
-- and reading them is this fault too. Immediate calls, observers, `job:step()` and `job:run()` need no
-- handover.
local churn = require "vkchurn"

local ALBEDO = { name = "albedo", width = 4, height = 4, usage = { "sampled" }, sharing = "exclusive" }

churn.scenario("wrong: uploading on transfer, sampling on graphics", { expect = "wrong_owner" }, function(dev)
  local albedo = dev:texture(ALBEDO)
  dev.graphics:wait_for(dev.transfer, dev.transfer:commands():fill(albedo, 1):submit())
  local cmd = dev.graphics:commands()
  cmd:read(dev:descriptor_set { albedo })
  cmd:submit()
end)

churn.scenario("right: a release and an acquire between them", function(dev)
  local albedo = dev:texture(ALBEDO)
  local upload = dev.transfer:commands():fill(albedo, 1)
  upload:barrier(albedo, "transfer_write", "none", { release_to = dev.graphics, layout = "shader_read" })
  dev.graphics:wait_for(dev.transfer, upload:submit())
  local cmd = dev.graphics:commands()
  cmd:barrier(albedo, "none", "shader_read", { acquire_from = dev.transfer, layout = "shader_read" })
  cmd:read(dev:descriptor_set { albedo })
  cmd:submit()
  albedo:verify(1)
end)

local function acquire_after_a_layout_change(dev, layout)
  local albedo = dev:texture(ALBEDO)
  local upload = dev.transfer:commands():fill(albedo, 1)
  upload:barrier(albedo, "transfer_write", "none", { release_to = dev.graphics, layout = "shader_read" })
  dev.graphics:wait_for(dev.transfer, upload:submit())
  local cmd = dev.graphics:commands()
  cmd:barrier(albedo, "none", "shader_read", { acquire_from = dev.transfer, layout = layout }):submit()
end

churn.scenario("wrong: an acquire without the release's layout", { expect = "wrong_owner" }, function(dev)
  acquire_after_a_layout_change(dev, nil)
end)

churn.scenario("right: the same layout in both halves", function(dev)
  acquire_after_a_layout_change(dev, "shader_read")
end)

local function release_mapped(dev)
  local results = dev:buffer { size = 64, residency = "readback", sharing = "exclusive" }
  local cmd = dev.compute:commands():fill(results, 1)
  dev.compute:wait(cmd:barrier(results, "transfer_write", "none", { release_to = dev.graphics }):submit())
  return results
end

local function acquire(dev, results)
  local cmd = dev.graphics:commands():barrier(results, "none", "none", { acquire_from = dev.compute })
  dev.graphics:wait(cmd:submit())
end

churn.scenario("wrong: the CPU reads between the halves", { expect = "wrong_owner" }, function(dev)
  release_mapped(dev):map():read(0, 4)
end)

churn.scenario("wrong: the CPU writes between the halves", { expect = "wrong_owner" }, function(dev)
  local results = release_mapped(dev)
  results:map():write(0, "abcd")
  acquire(dev, results)
end)

churn.scenario("right: the CPU reads after the acquire", function(dev)
  local results = release_mapped(dev)
  acquire(dev, results)
  assert(results:map():read(0, 64) == churn.pattern(1, 64))
end)
