-- The CPU reads what the GPU wrote to non-coherent memory, with no invalidate.
--
-- With the option `flush = "manual"`, memory that the profile calls non-coherent needs `mapping:invalidate`
-- after the wait and before the read. One that comes before the wait does not count. The range is rounded
-- out to atoms. `res:download` invalidates by itself.
--
-- A launched program must call vkInvalidateMappedMemoryRanges between its wait and its read, under a profile that has
-- such memory, as `mali` and `adreno` do.
local churn = require "vkchurn"

local NON_COHERENT = {
  heaps = { { size = churn.GiB, device_local = true } },
  types = { { heap = 0, flags = { "device_local", "host_visible", "host_cached" } } },
  atom = 64,
}

local function start_readback(dev)
  local counters = dev:buffer { name = "counters", size = 256, residency = "readback" }
  return counters:map(), dev.graphics:commands():fill(counters, 1):submit()
end

churn.scenario(
  "wrong: invalidating before the wait",
  { profile = NON_COHERENT, flush = "manual", expect = "missing_invalidate" },
  function(dev)
    local mapping, written = start_readback(dev)
    mapping:invalidate()
    dev.graphics:wait(written)
    mapping:read(0, 256)
  end
)

churn.scenario("right: after it", { profile = NON_COHERENT, flush = "manual" }, function(dev)
  local mapping, written = start_readback(dev)
  dev.graphics:wait(written)
  mapping:invalidate()
  assert(mapping:read(0, 256) == churn.pattern(1, 256))
end)
