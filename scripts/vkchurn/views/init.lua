-- --report, --trace and --window, as the runner sees them: a monitor in each worker, and a reporter.

---@class vkchurn.ViewSettings
---@field report string? a path
---@field trace string? a path
---@field window boolean?

---@class vkchurn.ViewedCase
---@field name string
---@field placed_by string? is shown instead of the allocator
---@field is_interrupted (fun(): boolean)? for a process that catches signals, so that one closes the window

return {
  monitor = require "vkchurn.views.monitor",
  reporter = function(settings)
    return require "vkchurn.views.reporter"(settings, "vkchurn.views")
  end,
}
