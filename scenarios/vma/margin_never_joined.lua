-- With VMA_DEBUG_MARGIN, free padding of exactly the size of the margin is taken for a margin, and never joins its
-- neighbours. VMA then asserts on a leak although everything was freed.
local churn = require "vkchurn"

local options =
  { profile = "amd-bar", vma_build = { CXXFLAGS = "-DVMA_DEBUG_MARGIN=16" }, tags = { "macro" } }

churn.scenario("padding beside a debug margin is joined again", options, function(dev)
  dev:allocate { size = 96, alignment = 64 }
  dev:allocate({ size = 8, alignment = 64 }):release()
end)
