-- A scenario file in the Lua state that was made for it: loads it, and lists its scenarios or runs one.
local allocator = require "vkchurn.allocator"
local device = require "vkchurn.device"
local execute = require "vkchurn.scenario.execute"
local fault = require "vkchurn.base.fault"
local host_memory = require "vkchurn.base.host_memory"
local params = require "vkchurn.scenario.params"
local scenario = require "vkchurn.scenario"

-- The module adds methods to devices, and they must be there before a monitor hooks them.
require "vkchurn"

---@class vkchurn.Listed
---@field name string
---@field line integer?
---@field tags string[]
---@field timeout number? this and the next three: if the scenario sets it
---@field seed integer?
---@field profile string?
---@field allocator string?
---@field default_profile string?
---@field own_params table<string, true>? the parameters that its options override

---@class vkchurn.Listing: vkchurn.Outcome
---@field scenarios vkchurn.Listed[]
---@field required vkchurn.Required[] the files near it that it required

local suite = {}

local declared_count = 0
local required = {} ---@type vkchurn.Required[]
local raised_by = {} ---@type table<vkchurn.Required, any>

---Remembered, so that os.exit is a failure also under the script's own pcall.
---@type vkchurn.Failure?
local exit_failure

local function refuse_exit(status)
  local message = ("the scenario called os.exit(%s)"):format(status == nil and "" or status)
  exit_failure = exit_failure or require("vkchurn.scenario.failure").describe(message)
  exit_failure.code = "exit"
  error(message, 0)
end

local function refuse_nested()
  fault.raise("invalid_state", "churn.scenario: a scenario cannot be declared inside another")
end

---The loader for a helper file, which notes how loading it went.
---@param path string
---@param chunk function?
---@param problem string? why there is no chunk
---@return function
function suite.watch_helper(path, chunk, problem)
  return function(...)
    local entry, before = { path = path, declared = 0 }, declared_count
    required[#required + 1] = entry
    -- A pcall here would take the helper's lines out of the traceback.
    local _ <close> = setmetatable({}, {
      __close = function(_, raised)
        entry.declared, raised_by[entry] = declared_count - before, raised
      end,
    })
    local module = (chunk or error(problem, 0))(...)
    entry.loaded = true
    return module
  end
end

---Runs the file's top level, and hands `receive` the arguments of each churn.scenario call.
---@param chunk function
---@param receive fun(name: any, options: any, body: any)
---@return vkchurn.Outcome
local function run_top_level(chunk, receive)
  local outcome = { status = "passed" } ---@type vkchurn.Outcome
  math.randomseed(0)
  local function count_and_receive(...)
    declared_count = declared_count + 1
    receive(...)
  end
  scenario.receive = count_and_receive
  execute.attempt(outcome, chunk)
  scenario.receive = refuse_nested
  if outcome.failure and outcome.failure.code == "error" and declared_count == 0 then
    outcome.failure.code = "load"
  end
  return outcome
end

---The line of the scenario file that is now running, even if a helper makes the call.
---@param path string
---@return integer?
local function current_line(path)
  for _, frame in ipairs(require("vkchurn.scenario.failure").frames()) do
    if frame.source:sub(2) == path then return frame.currentline end
  end
end

---@param value any a profile or an allocator
---@return string?
local function name_of(value)
  return value ~= nil and (type(value) == "string" and value or "custom") or nil
end

---@param request vkchurn.Request
---@param chunk function
---@return vkchurn.Listing
local function list(request, chunk)
  local scenarios = {}
  local listing = run_top_level(chunk, function(...)
    local declared = scenario.check(...)
    local options = declared.options
    scenarios[#scenarios + 1] = {
      name = declared.name,
      line = current_line(request.file),
      tags = { table.unpack(options.tags or {}) },
      timeout = options.timeout,
      seed = options.seed,
      profile = name_of(options.profile),
      default_profile = name_of(options.default_profile),
      allocator = name_of(options.allocator),
      own_params = params.overridden_by(options),
    }
  end) --[[@as vkchurn.Listing]]
  if request.also_require then
    execute.attempt(listing, function()
      require(request.also_require)
    end)
  end
  for entry, raised in pairs(raised_by) do
    entry.ended_load = rawequal(raised, listing.raised) or listing.status == "skipped" and not entry.loaded
  end
  listing.scenarios, listing.required = scenarios, required
  return listing
end

---@param request vkchurn.Request
---@param chunk function
---@return vkchurn.Outcome
local function run(request, chunk)
  -- Monitors start first, as they must see the devices that the top level opens.
  local monitors, declared = {}, nil
  for module, settings in pairs(request.monitors or {}) do
    monitors[module] = require(module).monitor(settings, request)
  end
  monitors.prompt = request.debug
      and {
        failed = function(dev, failure)
          require("vkchurn.runner.prompt").open(request.debug, failure, dev)
        end,
      }
    or nil
  local loaded = run_top_level(chunk, function(...)
    if declared_count == request.index then declared = scenario.check(...) end
  end)
  if loaded.status ~= "passed" then return loaded end
  if not declared or (request.name or declared.name) ~= declared.name then
    local message = "the file must declare the same scenarios, in the same order, each time that it is loaded"
    return { status = "failed", failure = { code = "load", message = message } }
  end
  return execute.run(declared, request, monitors)
end

---@param request vkchurn.Request
---@param chunk function? the file's
---@param problem string? why there is no chunk; nil if there is no such file
---@return vkchurn.Outcome|vkchurn.Listing
function suite.serve(request, chunk, problem)
  if not chunk then
    local failure = { code = "load", message = problem or "the file is gone", file = request.file }
    failure = require("vkchurn.scenario.failure").locate(failure, { request.file })
    return { status = "failed", failure = failure, scenarios = {}, used_vma = false }
  end
  rawset(os, "exit", refuse_exit)
  require("vkchurn.base.order").install()
  device.defaults, params.values = request.defaults or {}, request.params or {}
  host_memory.set_limit(request.max_memory)
  local outcome = (request.index and run or list)(request, chunk)
  execute.close_devices(outcome, 0) -- those of the file's top level
  if exit_failure then
    outcome.status, outcome.failure = "failed", exit_failure
  end
  outcome.raised, outcome.params_read, outcome.metrics = nil, params.read, params.metrics
  outcome.used_vma = allocator.used_vma
  return outcome
end

return suite
