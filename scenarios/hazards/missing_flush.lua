-- The CPU wrote non-coherent memory, and the bytes are used or invalidated with no flush.
--
-- With the option `flush = "manual"`, memory that the profile calls non-coherent needs `mapping:flush` after
-- the CPU writes and before the list is submitted. The range is rounded out to atoms. `res:upload` and
-- rings flush by themselves.
--
-- A launched program must call vkFlushMappedMemoryRanges between its write and the submit. The `cause` is "unflushed"
-- if a command is certain to read the bytes, and "never_flushed" if one only could, and no flush ever came.
local churn = require "vkchurn"

local NON_COHERENT = {
  heaps = { { size = churn.GiB, device_local = true } },
  types = { { heap = 0, flags = { "device_local", "host_visible", "host_cached" } } },
  atom = 64,
}

local function copy_through_staging(dev, flushes)
  local staging =
    dev:buffer { name = "staging", size = 256, usage = { "transfer_src" }, residency = "upload" }
  local mesh = dev:buffer { name = "mesh", size = 256, usage = { "transfer_dst" } }
  local mapping = staging:map()
  mapping:write(0, churn.pattern(1, 256))
  if flushes then mapping:flush() end
  dev.transfer:commands():copy(staging, mesh):submit()
  mesh:verify(1)
end

churn.scenario(
  "wrong: no flush",
  { profile = NON_COHERENT, flush = "manual", expect = "missing_flush" },
  function(dev)
    copy_through_staging(dev, false)
  end
)

churn.scenario("right: flushing first", { profile = NON_COHERENT, flush = "manual" }, function(dev)
  copy_through_staging(dev, true)
end)
