-- VmaBlockVector::AllocatePage keeps the block that it has just made when the request does not fit that either. Here
-- the image is rounded up to the granularity, and so outgrows the block.
local churn = require "vkchurn"

local options = { profile = { base = "amd-bar", granularity = 256 }, audit = true }

churn.scenario("a refused request leaves no block behind", options, function(dev)
  local pool = dev:pool { block_size = 1000000 }
  pcall(dev.allocate, dev, { size = 1000000, kind = "image", pool = pool })
end)
