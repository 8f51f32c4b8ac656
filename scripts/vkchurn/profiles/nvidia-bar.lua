-- Values from report 38780 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "NVIDIA GeForce RTX 2070 SUPER: discrete, with a small BAR",
  heaps = {
    { size = 7989 * churn.MiB, device_local = true },
    { size = 4123084 * churn.KiB, device_local = false },
    { size = 214 * churn.MiB, device_local = true },
  },
  types = {
    { heap = 1, flags = {} },
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_coherent" } },
    { heap = 1, flags = { "host_visible", "host_coherent", "host_cached" } },
    { heap = 2, flags = { "device_local", "host_visible", "host_coherent" } },
  },
  granularity = 1024,
  atom = 64,
  max_allocations = 4294967295,
  max_allocation_size = 4094 * churn.MiB,
}
