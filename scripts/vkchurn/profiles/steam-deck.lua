-- Values from report 34224 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "Steam Deck (RADV VANGOGH): integrated, with a carved-out device heap",
  heaps = {
    { size = 3123880 * churn.KiB, device_local = false },
    { size = 6247768 * churn.KiB, device_local = true },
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
