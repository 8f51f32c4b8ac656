-- --report, --trace and --window, as the runner sees them: a monitor in each worker, and a reporter.
local views = {}

---@class vkchurn.ViewSettings
---@field report string? a path
---@field trace string? a path
---@field window boolean?

---@class vkchurn.ViewedCase
---@field name string
---@field placed_by string? is shown instead of the allocator
---@field is_interrupted (fun(): boolean)? for a process that catches signals, so that one closes the window

---@param settings vkchurn.ViewSettings
---@param case vkchurn.ViewedCase
---@return vkchurn.Monitor
function views.monitor(settings, case)
  return require "vkchurn.views.monitor"(settings, case)
end

---@param settings vkchurn.ViewSettings
---@return vkchurn.Reporter
function views.reporter(settings)
  return require "vkchurn.views.reporter"(settings, "vkchurn.views")
end

return views
