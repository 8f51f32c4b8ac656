-- Values from report 38824 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "Arm Mali-G710: mobile, with non-coherent cached memory",
  heaps = {
    { size = 11711832 * churn.KiB, device_local = true },
    { size = 100 * churn.MiB, device_local = true },
  },
  types = {
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_cached" } },
    { heap = 0, flags = { "device_local", "lazily_allocated" } },
    { heap = 1, flags = { "device_local", "protected" } },
  },
  granularity = 1,
  atom = 64,
  max_allocations = 16384,
  max_allocation_size = 8 * churn.GiB,
}
