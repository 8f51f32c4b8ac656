-- A resource is used while another has its memory.
--
-- In a `dev:heap { aliasing = true }`, a resource that is placed over a live one starts inactive.
-- `cmd:alias(res)` makes it active, and all that it overlaps inactive. It is also the barrier after their
-- accesses: if it is too narrow, the next access or layout change is a `missing_barrier`.
local churn = require "vkchurn"

local function overlapping_buffers(dev)
  local heap = dev:heap { size = 4096, aliasing = true }
  local culling = dev:buffer { name = "culling", size = 1024, usage = { "storage" }, heap = heap }
  local bloom = dev:buffer { name = "bloom", size = 1024, usage = { "storage" }, heap = heap }
  return culling, bloom
end

churn.scenario("wrong: writing the second of two aliases", { expect = "alias_hazard" }, function(dev)
  local culling, bloom = overlapping_buffers(dev)
  dev.graphics:commands():fill(culling, 1):fill(bloom, 2):submit()
end)

churn.scenario("right: making it active first", function(dev)
  local culling, bloom = overlapping_buffers(dev)
  dev.graphics:commands():fill(culling, 1):alias(bloom):fill(bloom, 2):submit()
  bloom:verify(2)
end)
