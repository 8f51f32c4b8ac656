-- The allocator under test raised an error, failed an assertion, or returned something that is no answer.
--
-- The message has the line in the allocator, and the fault's own line is the call that led there. An
-- allocator that has no room returns nil, which the script gets as `out_of_memory`.
local churn = require "vkchurn"

-- Gives each allocation a block of its own.
local function dedicated(memory, options)
  return {
    allocate = function(request)
      local block = memory:allocate(request.memory_types[1], request.size)
      assert(block or options.expects_refusals, "no block")
      return block, 0
    end,
    free = function(block)
      memory:free(block)
    end,
  }
end

churn.scenario(
  "wrong: asserting that no block is refused",
  { allocator = dedicated, expect = "allocator_failed" },
  function(dev)
    dev:fail_next()
    dev:allocate { size = 256 }
  end
)

local careful = { allocator = dedicated, allocator_options = { expects_refusals = true } }

churn.scenario("right: returning nil", careful, function(dev)
  dev:fail_next()
  churn.expect_fault("out_of_memory", function()
    dev:allocate { size = 256 }
  end)
end)
