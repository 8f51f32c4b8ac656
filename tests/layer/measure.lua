-- Prints a row for each kind of hazard: its name, vkchurn's fault, and the report of whichever validation layer the
-- environment chooses, apart by tabs.
local churn = require "vkchurn"
local insider = require "insider"

local function outcome(kind, let_through)
  local passed, fault = pcall(function()
    -- Hazards are let through on lavapipe only, where they cannot hang a GPU.
    local dev <close> = churn.open { barriers = "manual", validate = true, device = "llvmpipe" }
    if let_through then insider.permit(dev) end
    kind.run(dev, let_through)
    dev:wait_idle()
  end)
  if passed then return "" end
  assert(type(fault) == "table" and (fault.code == "validation") == let_through, tostring(fault))
  return let_through and fault.message:gsub("%s+", " ") or fault.code
end

for _, kind in ipairs(require "tests.layer.kinds") do
  print(kind.name, outcome(kind, false), outcome(kind, true))
end
