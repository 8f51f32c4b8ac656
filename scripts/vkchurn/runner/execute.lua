-- Runs one scenario in this Lua state: opens its device, calls its body, judges the end, and closes up.
local churn = require "vkchurn"
local device = require "vkchurn.device"
local scenario = require "vkchurn.scenario"

local execute = {}

---@class vkchurn.Outcome
---@field status "passed"|"failed"|"skipped"
---@field failure vkchurn.Failure?
---@field reason string? why it was skipped
---@field raised any what ended the body, also if `expect` asked for it
---@field stop boolean? the run is to end here
---@field lost boolean? the Vulkan device is of no more use
---@field observed table<string, any>?
---@field stats vkchurn.Stats?
---@field timings table?

---@class vkchurn.Observer
---@field start fun(dev: vkchurn.Device, options: vkchurn.ScenarioOptions)?
---@field raised fun(dev: vkchurn.Device, raised: any)? before `<close>` variables unwind
---@field finish (fun(dev: vkchurn.Device, outcome: vkchurn.Outcome): any)?

-- The body may replace these globals.
local getmetatable, next, pcall, xpcall, sethook = getmetatable, next, pcall, xpcall, debug.sethook

local MAX_LEAKS_LISTED = 20

---Every device of this state, by order of opening. Weak, as a script may open and close any number.
---@type table<vkchurn.Device, integer>
local devices = setmetatable({}, { __mode = "k" })
local opened = 0
device.on_open(function(dev)
  opened = opened + 1
  devices[dev] = opened
end)

---Calls `step`, and on an error makes `outcome` tell of it, unless it has failed already.
---@param outcome vkchurn.Outcome
---@param step function
---@param on_error fun(raised: any, failure: vkchurn.Failure)? called while the stack still stands
function execute.attempt(outcome, step, on_error)
  local described
  local ok, raised = xpcall(step, function(raised)
    sethook() -- the runner's, after a timeout
    if getmetatable(raised) ~= scenario.Skip then
      described = require("vkchurn.runner.failure").describe(raised)
      if on_error then pcall(on_error, raised, described) end
    end
    return raised
  end)
  if described and described.code == "device_lost" then outcome.lost = true end
  if ok or outcome.status == "failed" then return end
  if getmetatable(raised) == scenario.Skip then
    outcome.status, outcome.reason, outcome.stop = "skipped", raised.reason, raised.stop
  else
    -- Lua calls no handler when it runs out of memory.
    outcome.status, outcome.raised = "failed", raised
    outcome.failure = described or { code = "error", message = tostring(raised) }
  end
end

---@param outcome vkchurn.Outcome
---@param code string
local function judge_expectation(outcome, code)
  local found = outcome.failure
  if outcome.status == "passed" then
    outcome.status = "failed"
    outcome.failure =
      { code = "expect", message = ("expected the fault %s, but there was none"):format(code) }
  elseif found and found.fault and found.code == code then
    outcome.status, outcome.failure = "passed", nil
  elseif found then
    found.message = ("%s\n(the scenario expected the fault %s)"):format(found.message, code)
  end
end

---@param outcome vkchurn.Outcome
---@param dev vkchurn.Device
local function judge_leaks(outcome, dev)
  local open, leaks = pcall(dev.leaks, dev)
  if not open or #leaks == 0 then return end
  local places, counts = {}, {}
  for _, leak in ipairs(leaks) do
    local name = leak.name and (" '%s'"):format(leak.name) or ""
    local place = ("%s:%s: %s%s"):format(leak.file or "?", leak.line or "?", leak.kind, name)
    if not counts[place] then places[#places + 1] = place end
    counts[place] = (counts[place] or 0) + 1
  end
  local lines = { ("%d %s never released:"):format(#leaks, #leaks == 1 and "object was" or "objects were") }
  for i = 1, math.min(#places, MAX_LEAKS_LISTED) do
    local count = counts[places[i]]
    lines[i + 1] = "  " .. places[i] .. (count > 1 and (" (%d times)"):format(count) or "")
  end
  lines[#lines + 1] = #places > MAX_LEAKS_LISTED and ("  and %d more"):format(#places - MAX_LEAKS_LISTED)
    or nil
  local message = table.concat(lines, "\n")
  outcome.status = "failed"
  outcome.failure = { code = "leak", message = message, file = leaks[1].file, line = leaks[1].line }
end

---@param outcome vkchurn.Outcome
---@param dev vkchurn.Device
local function measure(outcome, dev)
  outcome.stats = dev:stats()
  local timings = dev:timings()
  outcome.timings = { frames = dev.frame, cpu = timings.cpu, gpu = timings.gpu }
end

---@param outcome vkchurn.Outcome
---@param dev vkchurn.Device
---@param declared vkchurn.Declaration
---@param observers table<string, vkchurn.Observer>
local function run_body(outcome, dev, declared, observers)
  local options, own_number = declared.options, opened
  execute.attempt(outcome, function()
    for _, observer in next, observers do
      if observer.start then observer.start(dev, options) end
    end
    declared.body(dev, churn.rng(options.seed))
  end, function(raised, failure)
    for _, observer in next, observers do
      if observer.raised then observer.raised(dev, raised) end
    end
    -- With a second device open, the heap that ran out may not be this one's.
    if failure.code == "out_of_memory" and options.expect ~= failure.code and opened == own_number then
      failure.map = require "vkchurn.views.text_map"(dev, raised)
    end
  end)
  if options.expect then judge_expectation(outcome, options.expect) end
  if options.leaks == "fail" and outcome.status == "passed" then judge_leaks(outcome, dev) end

  for name, observer in next, observers do
    execute.attempt(outcome, function()
      outcome.observed[name] = observer.finish and observer.finish(dev, outcome)
    end)
  end
end

---Closes the devices that were opened after the first `count`.
---@param outcome vkchurn.Outcome
---@param count integer
function execute.close_devices(outcome, count)
  for dev, number in next, devices do
    if number > count then
      devices[dev] = nil
      execute.attempt(outcome, function()
        dev:close()
      end)
    end
  end
end

---Closing can raise too, and that may be the fault which the scenario expects.
---@param outcome vkchurn.Outcome
---@param expected string?
---@param before integer how many devices were opened before the scenario's
local function close_up(outcome, expected, before)
  local closing = { status = "passed" } ---@type vkchurn.Outcome
  execute.close_devices(closing, before)
  outcome.lost = outcome.lost or closing.lost
  if not closing.failure or (outcome.failure and outcome.failure.code ~= "expect") then return end
  outcome.status, outcome.failure = "failed", closing.failure
  if expected then judge_expectation(outcome, expected) end
end

---@param declared vkchurn.Declaration
---@param given { profile: string?, seed: integer?, measure: boolean? } from the command line
---@param observers table<string, vkchurn.Observer>
---@return vkchurn.Outcome
function execute.run(declared, given, observers)
  local options = declared.options
  if options.profile == nil then options.profile = given.profile end
  if options.seed == nil then options.seed = given.seed or 1 end

  ---@type vkchurn.Outcome
  local outcome = { status = "passed", observed = {} }
  local before, dev = opened, nil
  execute.attempt(outcome, function()
    local device_options = {}
    for _, key in ipairs(scenario.device_options) do
      device_options[key] = options[key]
    end
    dev = churn.open(device_options)
    math.randomseed(options.seed)
  end)
  if not dev then return outcome end

  run_body(outcome, dev, declared, observers)
  if given.measure then pcall(measure, outcome, dev) end -- the script may have closed its device
  close_up(outcome, options.expect, before)
  return outcome
end

---Runs a scenario with no runner around it, under lua5.4 or busted. A failure is raised.
---@param declared vkchurn.Declaration
function execute.at_once(declared)
  local outcome = execute.run(declared, {}, {})
  local failure = outcome.failure
  if outcome.status == "skipped" then print(("%s: skipped: %s"):format(declared.name, outcome.reason)) end
  if not failure then return end
  if failure.fault then error(failure.fault) end
  local place = failure.line and ("%s:%d: "):format(failure.file, failure.line) or ""
  error(("%s%s: %s"):format(place, declared.name, failure.message), 0)
end

return execute
