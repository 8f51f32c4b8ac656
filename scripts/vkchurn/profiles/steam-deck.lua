-- Values from report 34224 on vulkan.gpuinfo.org, submitted by its users under CC BY 4.0,
-- as mirrored in kainino0x/gpuinfo-vulkan-reports-mirror. Keep this credit with them.
local churn = require "vkchurn"

return {
  version = 1,
  description = "Steam Deck (RADV VANGOGH): integrated, with a carved-out device heap",
  -- The report has the same types and limits as that card's, whose driver it shares.
  base = "amd-rebar",
  heaps = {
    { size = 3123880 * churn.KiB, device_local = false },
    { size = 6247768 * churn.KiB, device_local = true },
  },
}
