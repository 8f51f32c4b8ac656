-- Values from report 38724 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "Adreno 740: mobile, allocations up to 1 GiB",
  heaps = {
    { size = 11565696 * churn.KiB, device_local = true },
    { size = 256 * churn.MiB, device_local = true },
  },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_cached" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent", "host_cached" } },
    { heap = 1, flags = { "device_local", "protected" } },
    { heap = 0, flags = { "device_local", "lazily_allocated" } },
  },
  granularity = 1,
  atom = 1,
  max_allocations = 4294967295,
  max_allocation_size = 1 * churn.GiB,
}
