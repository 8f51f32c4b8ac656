-- A placement or a copy breaks an alignment, or bufferImageGranularity.
--
-- A placed resource starts on a multiple of the alignment that `dev:requirements` gives. A buffer and a
-- texture in one heap may not share a page of the granularity: Vulkan reports nothing, and they silently
-- overwrite each other. A region of a compressed texture is made of whole blocks.
local churn = require "vkchurn"

local LARGE_PAGES = { granularity = 128 * churn.KiB }

local function texture_at(heap, offset)
  return { width = 4, height = 4, format = "r8_unorm", usage = { "sampled" }, heap = heap, offset = offset }
end

churn.scenario("wrong: a shared page", { profile = LARGE_PAGES, expect = "misaligned" }, function(dev)
  local heap = dev:heap { size = churn.MiB }
  dev:buffer { size = 16, usage = { "uniform" }, heap = heap, offset = 0 }
  dev:texture(texture_at(heap, 64 * churn.KiB))
end)

churn.scenario("right: the next page", { profile = LARGE_PAGES }, function(dev)
  local heap = dev:heap { size = churn.MiB }
  dev:buffer { size = 16, usage = { "uniform" }, heap = heap, offset = 0 }
  assert(dev:texture(texture_at(heap, 128 * churn.KiB)):location().size > 0)
end)
