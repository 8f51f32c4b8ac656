-- Values from report 38868 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "NVIDIA GeForce RTX 4070: discrete, with resizable BAR",
  heaps = {
    { size = 12012 * churn.MiB, device_local = true },
    { size = 16702968 * churn.KiB, device_local = false },
  },
  types = {
    { heap = 1, flags = {} },
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_coherent" } },
    { heap = 1, flags = { "host_visible", "host_coherent", "host_cached" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
  },
  granularity = 1024,
  atom = 64,
  max_allocations = 4294967295,
  max_allocation_size = 4094 * churn.MiB,
}
