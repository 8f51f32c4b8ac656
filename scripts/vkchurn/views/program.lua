-- What a report shows of a launched program, beside its memory: how much was checked, and what was found.
local coverage = require "vkchurn.application.coverage"
local tables = require "vkchurn.base.tables"
local verdict = require "vkchurn.application.verdict"

---@class vkchurn.ReportedProgram
---@field name string
---@field checked vkchurn.Checked
---@field gaps string[] what was out of the layer's sight
---@field all_coherent boolean the profile has no memory that needs a flush or an invalidate
---@field faults vkchurn.Fault[] that it was kept going past
---@field unlisted integer how many more there were
---@field ending string? how it then ended, if that was badly

---@param dev vkchurn.Device
---@return boolean
local function is_all_coherent(dev)
  for _, memory_type in ipairs(assert(dev:info().profile.types)) do
    local flags = memory_type.flags
    if tables.find(flags, "host_visible") and not tables.find(flags, "host_coherent") then return false end
  end
  return true
end

---@param launch vkchurn.Launch one that has just started
---@return fun(): vkchurn.ReportedProgram describe it also works once the device is closed
return function(launch)
  local all_coherent = is_all_coherent(launch.dev)
  return function()
    local checked, kept = launch:checked(), launch.findings.kept
    local ending = launch.ended and verdict.bad_ending(launch) or nil
    return {
      name = launch.name,
      checked = checked,
      gaps = coverage.gaps(checked),
      all_coherent = all_coherent,
      faults = kept.faults,
      unlisted = kept.unlisted,
      ending = ending and ending.message,
    }
  end
end
