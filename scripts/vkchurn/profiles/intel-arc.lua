-- Values from report 38826 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "Intel Arc B580: discrete, with resizable BAR",
  heaps = {
    { size = 12116 * churn.MiB, device_local = true },
    { size = 16559592 * churn.KiB, device_local = false },
  },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_coherent" } },
    { heap = 1, flags = { "host_visible", "host_coherent", "host_cached" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
  },
  granularity = 1,
  atom = 1,
  max_allocations = 4333754,
  max_allocation_size = 4194240 * churn.KiB,
}
