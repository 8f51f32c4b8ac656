-- Values from report 38730 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "Intel Iris Xe (TGL GT2): integrated, one heap",
  heaps = {
    { size = 16316500 * churn.KiB, device_local = true },
  },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent", "host_cached" } },
    { heap = 0, flags = { "device_local", "protected" } },
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent", "host_cached" } },
  },
  granularity = 1,
  atom = 64,
  max_allocations = 4294967295,
  max_allocation_size = 16316500 * churn.KiB,
}
