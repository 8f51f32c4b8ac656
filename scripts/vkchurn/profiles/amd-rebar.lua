-- Values from report 38835 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "AMD Radeon RX 7800 XT (RADV): discrete, with resizable BAR",
  heaps = {
    { size = 47314852 * churn.KiB, device_local = false },
    { size = 16368 * churn.MiB, device_local = true },
  },
  types = {
    { heap = 1, flags = { "device_local" } },
    { heap = 1, flags = { "device_local" } },
    { heap = 0, flags = { "host_visible", "host_coherent" } },
    { heap = 1, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 1, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 0, flags = { "host_visible", "host_coherent", "host_cached" } },
    { heap = 0, flags = { "host_visible", "host_coherent", "host_cached" } },
    { heap = 1, flags = { "device_local", "device_coherent", "device_uncached" } },
    { heap = 0, flags = { "host_visible", "host_coherent", "device_coherent", "device_uncached" } },
    {
      heap = 1,
      flags = { "device_local", "host_visible", "host_coherent", "device_coherent", "device_uncached" },
    },
    {
      heap = 0,
      flags = { "host_visible", "host_coherent", "host_cached", "device_coherent", "device_uncached" },
    },
  },
  granularity = 1,
  atom = 64,
  max_allocations = 4294967295,
  max_allocation_size = 4294967292,
}
