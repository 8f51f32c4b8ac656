-- The worker's side of --report, --trace and --window: follows one scenario's device and captures it.
local allocator = require "vkchurn.allocator"
local chronicle = require "vkchurn.views.chronicle"
local device = require "vkchurn.device"
local follow_program = require "vkchurn.views.program"
local native = require("vkchurn.core").views
local seam = require "vkchurn.device.seam"

---A refused request, and the moment of the chronicle at which it was.
---@class vkchurn.ShownRefusal
---@field moment integer
---@field message string
---@field requested integer
---@field memory_heap integer
---@field pool integer?
---@field is_failure boolean it is the fault that the run ended with

---What a worker sends its parent.
---@class vkchurn.Monitored
---@field report vkchurn.ChronicleCapture?
---@field trace string?
---@field allocator string? that of the device that is shown
---@field expected vkchurn.Failure? the fault that the scenario had to end with
---@field refusal vkchurn.ShownRefusal? the one that the run ended with, or else a program's last
---@field programs vkchurn.ReportedProgram[]?
---@field other_devices boolean? a fault may be of a device that is not shown
---@field images vkchurn.ImagePair? that --stress has added
---@field defragmented boolean? by the window's D

---@param settings vkchurn.ViewSettings
---@param case vkchurn.ViewedCase
---@return vkchurn.Monitor
return function(settings, case)
  ---@type vkchurn.Monitored
  local monitored = {}
  ---@type vkchurn.Device?, vkchurn.Window?, string?
  local shown, window, expect
  ---@type table<vkchurn.Fault, integer>
  local refusal_moments = setmetatable({}, { __mode = "k" })
  ---@type vkchurn.Fault?, (fun(): vkchurn.ReportedProgram)[]
  local programs_refusal, programs = nil, {}

  ---@param failure vkchurn.Failure?
  ---@return vkchurn.ShownRefusal?
  local function refusal_to_show(failure)
    local ended_with = failure and failure.fault
    local raised = refusal_moments[ended_with] and ended_with or programs_refusal
    return raised
      and {
        moment = refusal_moments[raised],
        message = raised.message,
        requested = raised.requested,
        memory_heap = raised.memory_heap,
        pool = raised.pool,
        is_failure = raised == ended_with,
      }
  end

  ---@param launch vkchurn.Launch
  local function add_program(launch)
    programs[#programs + 1] = follow_program(launch)
    table.insert(launch.watchers, {
      refused = function(refusal, is_decisive)
        if is_decisive and refusal_moments[refusal.fault] then programs_refusal = refusal.fault end
      end,
    })
  end

  ---Captures the device as it is, and stops following it.
  ---@param failure vkchurn.Failure?
  ---@param keep_window_open boolean?
  local function capture(failure, keep_window_open)
    local dev = shown
    if not dev then return end
    shown = nil
    if settings.report then monitored.report = chronicle.capture(dev) end
    if settings.trace then monitored.trace = require("vkchurn.views.trace").capture(dev, failure) end
    if window then
      window.failure = keep_window_open and failure or nil
      window:show()
    end
  end

  ---@param dev vkchurn.Device
  ---@param options table those that it was opened with
  local function follow(dev, options)
    local choice = case.placed_by or options.allocator or allocator.DEFAULT
    shown, monitored.allocator = dev, type(choice) == "string" and choice or "a Lua function"
    chronicle.watch(dev)
    if settings.report then device.on_launch(dev, add_program) end
    if settings.window then
      window = require("vkchurn.views.window").open(case.name, monitored.allocator, dev)
      window.is_interrupted = case.is_interrupted
    end
  end

  ---Has `before(dev)` called ahead of each method of the device that is shown, if `applies_to` accepts the method.
  ---@param applies_to fun(method: vkchurn.Method): boolean?
  ---@param before fun(dev: vkchurn.Device)
  local function call_before(applies_to, before)
    seam.add_hook("views", function(call, method, type_name)
      if type_name ~= "device" or not applies_to(method) then return nil end
      return function(dev, ...)
        if shown and rawequal(dev, shown) then before(dev) end
        return call(dev, ...)
      end
    end)
  end

  local monitor = {}

  function monitor.start(dev, options)
    expect = options.expect
    follow(dev, options)
    -- A scenario that leaves its own device empty does its work on the one that it opens.
    device.on_open(function(other, other_options)
      if shown and native.totals(shown).peak_reserved == 0 then return follow(other, other_options) end
      monitored.other_devices = true
    end)
    call_before(function(method)
      return method.ends_object
    end, function()
      capture()
    end)
    call_before(function(method)
      return method.starts_job
    end, native.mark)
    if not window then return end
    local function show()
      window:show()
      if window.quit then require("vkchurn.scenario").stop_run "the window was closed" end
    end
    call_before(function(method)
      return method.frame == "starts"
    end, function(watched)
      watched:end_frame() -- a pause is no part of the frame's time
      show()
    end)
    -- A program may load for a long time, or never present at all.
    device.on_launch(dev, function(launch)
      launch.is_watched = true
      table.insert(launch.watchers, {
        waiting = function()
          if window:is_stale() then show() end
        end,
      })
    end)
  end

  function monitor.refused(dev, refusal)
    if settings.report and rawequal(dev, shown) then refusal_moments[refusal] = native.mark_refusal(dev) end
  end

  function monitor.raised(_, raised)
    local failure = require("vkchurn.scenario.failure").describe(raised)
    if failure.fault and failure.code == expect then monitored.expected = failure end
    capture(failure, not monitored.expected)
  end

  function monitor.finish(_, outcome)
    capture(outcome.failure, true)
    monitored.refusal, monitored.programs = refusal_to_show(outcome.failure or monitored.expected), {}
    for i, describe in ipairs(programs) do
      monitored.programs[i] = describe()
    end
    if window then
      outcome.stop, monitored.defragmented = outcome.stop or window.quit, window.defragmented
    end
    return monitored
  end

  return monitor
end
