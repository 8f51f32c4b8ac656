-- --report, --trace and --window, as the runner sees them: an observer in each worker, and a reporter.
local views = {}

---@class vkchurn.ViewSettings
---@field report string? a path
---@field trace string? a path
---@field window boolean?

---@param settings vkchurn.ViewSettings
---@param case { name: string }
---@return vkchurn.Observer
function views.observe(settings, case)
  return require "vkchurn.views.observer"(settings, case)
end

---@param settings vkchurn.ViewSettings
---@return vkchurn.Reporter
function views.reporter(settings)
  return require "vkchurn.views.reporter"(settings)
end

return views
