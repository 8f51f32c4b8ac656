-- In a linear pool, a request with UPPER_ADDRESS that conflicts with its neighbour has its start aligned down to a
-- page. It is its end that lies on the page of that neighbour, and may still do so.
local churn = require "vkchurn"

local MiB = churn.MiB
local options = { profile = { base = "amd-bar", granularity = 1024 } }

churn.scenario(
  "the upper stack of a linear pool keeps images off the pages of buffers",
  options,
  function(dev)
    local pool = dev:pool { block_size = MiB, max_blocks = 1, allocator_options = { linear = true } }
    local upper = { upper_address = true }
    dev:allocate { size = 256, pool = pool, allocator_options = upper }
    dev:allocate { size = 256, pool = pool, allocator_options = upper, kind = "image", alignment = 256 }
  end
)
