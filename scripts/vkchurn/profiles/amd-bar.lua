-- Values from report 38848 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "AMD Radeon RX 6800 XT: discrete, with a small BAR",
  heaps = {
    { size = 16112 * churn.MiB, device_local = true },
    { size = 33495232 * churn.KiB, device_local = false },
    { size = 256 * churn.MiB, device_local = true },
  },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_coherent" } },
    { heap = 2, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 1, flags = { "host_visible", "host_coherent", "host_cached" } },
    { heap = 0, flags = { "device_local", "device_coherent", "device_uncached" } },
    { heap = 1, flags = { "host_visible", "host_coherent", "device_coherent", "device_uncached" } },
    {
      heap = 2,
      flags = { "device_local", "host_visible", "host_coherent", "device_coherent", "device_uncached" },
    },
    {
      heap = 1,
      flags = { "host_visible", "host_coherent", "host_cached", "device_coherent", "device_uncached" },
    },
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_coherent" } },
    { heap = 2, flags = { "device_local", "host_visible", "host_coherent" } },
    { heap = 1, flags = { "host_visible", "host_coherent", "host_cached" } },
    { heap = 0, flags = { "device_local", "device_coherent", "device_uncached" } },
    { heap = 1, flags = { "host_visible", "host_coherent", "device_coherent", "device_uncached" } },
    {
      heap = 2,
      flags = { "device_local", "host_visible", "host_coherent", "device_coherent", "device_uncached" },
    },
    {
      heap = 1,
      flags = { "host_visible", "host_coherent", "host_cached", "device_coherent", "device_uncached" },
    },
  },
  granularity = 1,
  atom = 128,
  max_allocations = 4294967295,
  max_allocation_size = 2 * churn.GiB,
}
