-- The allocator under test gave a wrong answer. Nothing of it reached the driver.
--
-- The fault's `cause` says which rule it broke: "overlap", "misaligned", "out_of_bounds", "memory_type",
-- "granularity" (a buffer and an image on one page), "atom" (two allocations in one atom of non-coherent
-- memory), "freed_block", "pass_limit", "endless" or "leak".
local churn = require "vkchurn"

-- Puts each allocation after the one before, at a multiple of `page`.
local function bump(memory, options)
  local block, top = nil, 0
  return {
    allocate = function(request)
      block = block or memory:allocate(request.memory_types[1], churn.MiB)
      local alignment = math.max(request.alignment, options.page)
      local offset = (top + alignment - 1) & -alignment
      top = offset + request.size
      return block, offset
    end,
    free = function() end,
  }
end

local function buffer_then_image(dev)
  dev:allocate { name = "vertices", size = 256 }
  dev:allocate { name = "albedo", size = 256, kind = "image" }
end

local profile = { granularity = 1024, image_alignment = 256 }

churn.scenario(
  "wrong: an image on a buffer's page",
  { profile = profile, allocator = bump, allocator_options = { page = 1 }, expect = "bad_placement" },
  buffer_then_image
)

churn.scenario(
  "right: each on a page of its own",
  { profile = profile, allocator = bump, allocator_options = { page = 1024 } },
  buffer_then_image
)
