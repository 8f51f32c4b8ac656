-- Values from report 38752 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "Apple M3 Max: unified memory, through MoltenVK",
  heaps = {
    { size = 64 * churn.GiB, device_local = true },
  },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent", "host_cached" } },
    { heap = 0, flags = { "device_local", "lazily_allocated" } },
  },
  granularity = 16,
  atom = 16,
  max_allocations = 1073741824,
  max_allocation_size = 36 * churn.GiB,
}
