-- Runs one scenario in this Lua state: opens its device, calls its body, decides whether it passed, and closes
-- the devices that it opened.
local core = require "vkchurn.core"
local device = require "vkchurn.device"
local evidence = require "vkchurn.device.evidence"
local expect = require "vkchurn.device.expect"
local fault = require "vkchurn.base.fault"
local figures = require "vkchurn.scenario.figures"
local params = require "vkchurn.scenario.params"
local Refusals = require "vkchurn.scenario.refusals"
local scenario = require "vkchurn.scenario"
local seam = require "vkchurn.device.seam"
local tables = require "vkchurn.base.tables"

local execute = {}

---@class vkchurn.Outcome
---@field status "passed"|"failed"|"skipped"
---@field failure vkchurn.Failure?
---@field reason string? why it was skipped
---@field raised any what ended the body, also if `expect` asked for it
---@field stop boolean? the run is to end here
---@field unrepeatable string? how two replays differed under `audit`, also if it had failed before that
---@field lost boolean? the Vulkan device is of no more use
---@field short_of_memory boolean? it ended because real memory was refused, also if `expect` asked for that
---@field lacked_real_memory boolean? it was refused real memory at some point, and may have caught that fault
---@field monitored table<string, any>? what each monitor's `finish` returned
---@field checks vkchurn.Check[]? what it was asked to check, and whether that ran
---@field stats vkchurn.Stats?
---@field timings table?
---@field totals vkchurn.Totals?
---@field metrics table<string, number>?
---@field used_vma boolean?
---@field params_read table<string, true>?

---Watches a scenario from inside its Lua state, as the recorder and the views do.
---@class vkchurn.Monitor
---@field start fun(dev: vkchurn.Device, options: vkchurn.ScenarioOptions)?
---@field refused fun(dev: vkchurn.Device, refusal: vkchurn.Fault)? of any device, before the script can catch it
---@field raised fun(dev: vkchurn.Device, raised: any)? before `<close>` variables unwind
---@field failed fun(dev: vkchurn.Device, failure: vkchurn.Failure)? at the first failure that it does not expect
---@field finish (fun(dev: vkchurn.Device, outcome: vkchurn.Outcome): any)?

---@alias vkchurn.OnError fun(raised: any, failure: vkchurn.Failure)

local sethook = debug.sethook

---The open devices of this state, each with its number in the order of opening. A device stays here until it is
---closed, so that garbage collection cannot take its leaks and its limits away unchecked.
---@type table<vkchurn.Device, integer>
local open_devices = {}
local opened, scenarios_running = 0, 0

-- Between scenarios, as under busted, a dropped device is left to the collector.
local WEAK_KEYS = { __mode = "k" }
setmetatable(open_devices, WEAK_KEYS)

device.on_open(function(dev)
  opened = opened + 1
  open_devices[dev] = opened
end)

---@type fun(dev: vkchurn.Device)? the running scenario's last look at a device that is about to close
local before_close

seam.add_hook("limits", function(close, method, type_name)
  if type_name ~= "device" or not method.ends_object then return nil end
  return function(dev, ...)
    if open_devices[dev] and before_close then before_close(dev) end
    close(dev, ...)
    open_devices[dev] = nil
  end
end)

---@param count integer
---@return vkchurn.Device[] devices those opened after the first `count`, in order
local function devices_after(count)
  local list = {}
  for dev, number in next, open_devices do
    list[#list + 1] = number > count and dev or nil
  end
  table.sort(list, function(a, b)
    return open_devices[a] < open_devices[b]
  end)
  return list
end

---Calls `step`, and writes an error or a skip into `outcome`, unless that has failed already.
---@param outcome vkchurn.Outcome
---@param step function
---@param on_error vkchurn.OnError? called before the stack unwinds
function execute.attempt(outcome, step, on_error)
  local described
  local ok, raised = xpcall(step, function(raised)
    sethook() -- After a timeout, the runner's hook would raise again in here.
    if getmetatable(raised) ~= scenario.Skip then
      described = require("vkchurn.scenario.failure").describe(raised)
      if on_error then pcall(on_error, raised, described) end
    end
    return raised
  end)
  if described and described.code == "device_lost" then outcome.lost = true end
  if described and described.fault and described.fault.cause == "backing" then
    outcome.short_of_memory = true
  end
  if ok or outcome.status == "failed" then return end
  if getmetatable(raised) == scenario.Skip then
    outcome.status, outcome.reason, outcome.stop = "skipped", raised.reason, raised.stop
  else
    -- Lua calls no handler when it runs out of memory.
    outcome.status, outcome.raised = "failed", raised
    outcome.failure = described or { code = "error", message = tostring(raised) }
  end
end

---@param failure vkchurn.Failure
---@param code string? the scenario's `expect`
---@return boolean
local function is_expected(failure, code)
  return failure.fault ~= nil and failure.code == code and not fault.is_failed_expect_fault(failure.fault)
end

---A scenario that needs sparse resources skips on a device without them, unless that is the fault which it expects.
---@param failure vkchurn.Failure?
---@param code string? the scenario's `expect`
---@return boolean
local function is_reason_to_skip(failure, code)
  return failure ~= nil and (failure.fault or {}).cause == "sparse" and not is_expected(failure, code)
end

---@param outcome vkchurn.Outcome
---@param code string
local function apply_expect_option(outcome, code)
  local found = outcome.failure
  if outcome.status == "passed" then
    outcome.status = "failed"
    outcome.failure =
      { code = "expect", message = ("expected the fault %s, but there was none"):format(code) }
  elseif found and is_expected(found, code) then
    outcome.status, outcome.failure = "passed", nil
  elseif found then
    local remark = found.code == code
        and "a failed expect_fault is not the fault %s that the scenario expects"
      or "the scenario expected the fault %s"
    found.message = ("%s\n(%s)"):format(found.message, remark:format(code))
  end
end

---@param list vkchurn.Leak[]
---@param dev vkchurn.Device
local function add_leaks(list, dev)
  -- The collector may have closed the device, and a method that failed here would be recorded as the script's.
  if not core.read_stat(dev, "refused") then return end
  local usable, leaks = pcall(dev.leaks, dev)
  if usable then tables.append(list, leaks) end
end

---A script that refuses each of its own blocks in turn ends with a `fail_next` that is not reached, so there one
---refusal is evidence enough.
---@param dev vkchurn.Device
local function note_unreached_refusal(dev)
  if core.pending_refusal(dev) == 0 then return end
  if core.read_stat(dev, "refused") > 0 and core.mirror.grants(dev) == 0 then return end
  evidence.ask {
    name = "fail_next",
    unseen = "dev:fail_next refused nothing, as too few blocks were asked for after it. Give it a smaller "
      .. "number, or call it off with dev:fail_next(0)",
  }
end

---Closes the devices that were opened after the first `count`.
---@param outcome vkchurn.Outcome
---@param count integer
---@param on_error vkchurn.OnError?
function execute.close_devices(outcome, count, on_error)
  for _, dev in ipairs(devices_after(count)) do
    execute.attempt(outcome, function()
      expect.check_last(dev)
    end, on_error)
    execute.attempt(outcome, function()
      dev:close()
    end, on_error)
    open_devices[dev] = nil
  end
end

---One scenario while it runs.
---@class vkchurn.Execution
---@field options vkchurn.ScenarioOptions
---@field request vkchurn.Request|{}
---@field outcome vkchurn.Outcome
---@field checks vkchurn.Check[]
---@field dev vkchurn.Device
---@field devices_before integer how many were opened before its own
---@field monitors table<string, vkchurn.Monitor>
---@field has_told boolean? the monitors have heard of a failure
local Execution = {}
Execution.__index = Execution

---@param failure vkchurn.Failure
function Execution:tell_of(failure)
  if self.has_told or is_expected(failure, self.options.expect) then return end
  self.has_told = true
  for _, monitor in next, self.monitors do
    if monitor.failed then monitor.failed(self.dev, failure) end
  end
end

---@param body function
function Execution:run_body(body)
  local dev, options, monitors = self.dev, self.options, self.monitors
  local refusals <close> = Refusals.watch(monitors)
  execute.attempt(self.outcome, function()
    for _, monitor in next, monitors do
      if monitor.start then monitor.start(dev, options) end
    end
    body(dev, core.rng(options.seed))
    evidence.finish(self.checks)
  end, function(raised, failure)
    if is_reason_to_skip(failure, options.expect) then return end
    for _, monitor in next, monitors do
      if monitor.raised then monitor.raised(dev, raised) end
    end
    failure.map = options.expect ~= failure.code and refusals:map_of(raised) or nil
    self:tell_of(failure)
  end)
  local outcome = self.outcome
  outcome.lacked_real_memory = refusals.lacked_real_memory
  if is_reason_to_skip(outcome.failure, options.expect) then
    outcome.status, outcome.reason, outcome.failure, outcome.raised =
      "skipped", outcome.failure.message, nil, nil
  end
  if options.expect then apply_expect_option(outcome, options.expect) end
end

---Closing checks the limits a last time, and then the evidence. What either raises may be the fault which the scenario
---expects.
function Execution:close()
  local outcome, closing = self.outcome, { status = "passed" } ---@type vkchurn.Outcome, vkchurn.Outcome
  local undecided = outcome.status == "passed" or outcome.failure and outcome.failure.code == "expect"
  if outcome.failure and not undecided then self:tell_of(outcome.failure) end
  execute.close_devices(closing, self.devices_before, function(_, failure)
    if (failure.fault or {}).cause == "unrepeatable" then outcome.unrepeatable = failure.message end
    if undecided then self:tell_of(failure) end
  end)
  -- A body that skipped, or ended on the fault that it expects, owes no more evidence. That excuses no other fault.
  local owes_evidence = undecided and outcome.raised == nil
  local objection = owes_evidence and evidence.objection(self.checks) or evidence.untold_fault(self.checks)
  if objection then execute.attempt(closing, function()
    error(objection)
  end) end
  outcome.lost = outcome.lost or closing.lost

  -- A scenario that skipped has not done the work that a `min` asks for.
  local excused = outcome.status == "skipped" and closing.failure and (closing.failure.fault or {}).min
  if closing.failure and not excused and (undecided or outcome.status == "skipped") then
    outcome.status, outcome.failure = "failed", closing.failure
    if self.options.expect then apply_expect_option(outcome, self.options.expect) end
  end
  if outcome.failure then self:tell_of(outcome.failure) end
end

---@param body function
function Execution:run(body)
  local outcome, counts_leaks, leaks, live_before = self.outcome, self.options.leaks == "fail", {}, {}
  for _, dev in ipairs(counts_leaks and devices_after(0) or {}) do
    add_leaks(live_before, dev)
  end
  function before_close(dev)
    note_unreached_refusal(dev)
    if counts_leaks then add_leaks(leaks, dev) end
    if self.request.measure then pcall(figures.measure, outcome, dev, dev == self.dev) end
  end

  self:run_body(body)
  for _, dev in ipairs(counts_leaks and devices_after(0) or {}) do
    add_leaks(leaks, dev)
  end
  local leaked = counts_leaks and require("vkchurn.scenario.leaks").failure(leaks, live_before)
  counts_leaks = false
  if leaked and outcome.status == "passed" then
    outcome.status, outcome.failure = "failed", leaked
  end

  for name, monitor in next, self.monitors do
    execute.attempt(outcome, function()
      outcome.monitored[name] = monitor.finish and monitor.finish(self.dev, outcome)
    end)
  end
  local expected_at_close = outcome.failure and outcome.failure.code == "expect"
  self:close()
  -- The devices that the file's top level opened stay open, and the scenario may have worked on them.
  for _, dev in ipairs(self.request.measure and devices_after(0) or {}) do
    pcall(figures.measure, outcome, dev, false)
  end
  if leaked and expected_at_close and outcome.status == "passed" then
    outcome.status, outcome.failure = "failed", leaked
  end
end

---@param declared vkchurn.Declaration
---@param request vkchurn.Request|{} what the command line gives
---@param monitors table<string, vkchurn.Monitor>
---@return vkchurn.Outcome
function execute.run(declared, request, monitors)
  local options = declared.options
  if options.profile == nil then options.profile = request.profile or options.default_profile end
  if options.allocator == nil then options.allocator = request.allocator end
  if options.seed == nil then options.seed = request.seed or 1 end
  params.apply(options)
  if options.default_vma_options and require("vkchurn.allocator").is_vma(options.allocator) then
    options.allocator_options = tables.merged(options.default_vma_options, options.allocator_options)
  end

  local outcome = { status = "passed", monitored = {} } ---@type vkchurn.Outcome
  local checks <close> = evidence.gather()
  local self = setmetatable({ options = options, request = request, outcome = outcome }, Execution)
  self.monitors, self.checks, self.devices_before = monitors, checks, opened
  execute.attempt(outcome, function()
    self.dev = device.open(options --[[@as vkchurn.Options]])
    math.randomseed(options.seed)
  end)
  if not self.dev then return outcome end

  local outer = before_close
  scenarios_running = scenarios_running + 1
  setmetatable(open_devices, nil)
  self:run(declared.body)
  outcome.checks = evidence.summarize(checks)
  before_close, scenarios_running = outer, scenarios_running - 1
  if scenarios_running == 0 then setmetatable(open_devices, WEAK_KEYS) end
  return outcome
end

---Runs a scenario with no runner around it, under lua5.4 or busted. A failure is raised.
---@param declared vkchurn.Declaration
function execute.at_once(declared)
  local _ <close> = require("vkchurn.base.order").install()
  local outcome = execute.run(declared, {}, {})
  local failure = outcome.failure
  if outcome.status == "skipped" then print(("%s: skipped: %s"):format(declared.name, outcome.reason)) end
  if not failure then return end
  if failure.fault then error(failure.fault) end
  local place = failure.line and ("%s:%d: "):format(failure.file, failure.line) or ""
  error(("%s%s: %s"):format(place, declared.name, failure.message), 0)
end

return execute
