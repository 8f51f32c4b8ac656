-- A scenario file in the Lua state that was made for it: loads it, and lists its scenarios or runs one.
local allocator = require "vkchurn.allocator"
local device = require "vkchurn.device"
local execute = require "vkchurn.runner.execute"
local fault = require "vkchurn.fault"
local host_memory = require "vkchurn.host_memory"
local params = require "vkchurn.params"
local scenario = require "vkchurn.scenario"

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
---@field reusable boolean? one load of the file can serve all its scenarios

---@class vkchurn.Suite
---@field private chunk function?
---@field private problem string? why there is no chunk
---@field private declarations vkchurn.Declaration[] by place in the file
---@field private reuse vkchurn.Reuse?
local Suite = {}
Suite.__index = Suite

-- Below this many scenarios, loading the file again for each one is fast enough.
local MIN_SCENARIOS_FOR_REUSE = 32

local declared_count = 0
local required = {} ---@type vkchurn.Required[]
local raised_by = {} ---@type table<vkchurn.Required, any>

---Remembered, so that os.exit is a failure also under the script's own pcall.
---@type vkchurn.Failure?
local exit_failure

local function refuse_exit(status)
  local message = ("the scenario called os.exit(%s)"):format(status == nil and "" or status)
  exit_failure = exit_failure or require("vkchurn.runner.failure").describe(message)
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
function Suite.watch_helper(path, chunk, problem)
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

---@param chunk function?
---@param problem string? why there is no chunk; nil if there is no such file
---@return vkchurn.Suite
function Suite.new(chunk, problem)
  rawset(os, "exit", refuse_exit)
  require("vkchurn.order").install()
  return setmetatable({ chunk = chunk, problem = problem or "the file is gone", declarations = {} }, Suite)
end

---Runs the file's top level, and hands `receive` the arguments of each churn.scenario call.
---@private
---@param path string
---@param receive fun(name: any, options: any, body: any)
---@return vkchurn.Outcome
function Suite:load(path, receive)
  if not self.chunk then
    local failure = { code = "load", message = self.problem, file = path }
    return { status = "failed", failure = require("vkchurn.runner.failure").locate(failure, { path }) }
  end
  local outcome = { status = "passed" } ---@type vkchurn.Outcome
  math.randomseed(0)
  local function count_and_receive(...)
    declared_count = declared_count + 1
    receive(...)
  end
  scenario.receive = count_and_receive
  execute.attempt(outcome, self.chunk)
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
  for _, frame in ipairs(require("vkchurn.runner.failure").frames()) do
    if frame.source:sub(2) == path then return frame.currentline end
  end
end

---@param value any a profile or an allocator
---@return string?
local function name_of(value)
  return value ~= nil and (type(value) == "string" and value or "custom") or nil
end

---@private
---@param request vkchurn.Request
---@return vkchurn.Listing
function Suite:list(request)
  local scenarios = {}
  local listing = self:load(request.file, function(...)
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
  listing.reusable = #scenarios >= MIN_SCENARIOS_FOR_REUSE
    and require("vkchurn.runner.reuse").prepare() ~= nil
  return listing
end

---@param request vkchurn.Request
---@return table<string, vkchurn.Observer>
local function start_observers(request)
  local observers = {}
  for module, settings in pairs(request.observers or {}) do
    observers[module] = require(module).observe(settings, request)
  end
  return observers
end

---@private
---@param request vkchurn.Request
---@return vkchurn.Outcome
---@return boolean? reusable
function Suite:run(request)
  local reuse = request.reuse_key and require "vkchurn.runner.reuse"
  -- Observers must see the devices of a top level. A reusable one has none, and the snapshot must hold no observer.
  local observers = not reuse and start_observers(request)
  if not self.reuse then
    local loaded = self:load(request.file, function(...)
      if reuse or declared_count == request.index then
        self.declarations[declared_count] = scenario.check(...)
      end
    end)
    if loaded.status ~= "passed" then return loaded end
    self.reuse = reuse and reuse.prepare()
  end

  local declared = self.declarations[request.index]
  if not declared or (request.name or declared.name) ~= declared.name then
    local message = "the file must declare the same scenarios, in the same order, each time that it is loaded"
    return { status = "failed", failure = { code = "load", message = message } }
  end
  local reusable = reuse and self.reuse and reuse.before_scenario(self.reuse, declared)
  return execute.run(declared, request, observers or start_observers(request)), reusable
end

---@param request vkchurn.Request
---@return vkchurn.Outcome|vkchurn.Listing
---@return boolean reusable
function Suite:serve(request)
  if self.reuse then require("vkchurn.runner.reuse").undo_scenario(self.reuse) end
  device.defaults, params.values = request.defaults or {}, request.params or {}
  host_memory.set_limit(request.max_memory)
  local outcome, reusable
  if request.index then
    outcome, reusable = self:run(request)
  else
    outcome = self:list(request)
  end
  execute.close_devices(outcome, 0) -- those of the file's top level
  if exit_failure then
    outcome.status, outcome.failure = "failed", exit_failure
  end
  outcome.raised, outcome.params_read, outcome.metrics = nil, params.read, params.metrics
  outcome.used_vma = allocator.used_vma
  return outcome, reusable == true
end

return Suite
