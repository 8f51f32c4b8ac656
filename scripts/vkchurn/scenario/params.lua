-- churn.param and churn.metric: what a scenario takes from `--set`, and the numbers that it adds to its result.
local fault = require "vkchurn.base.fault"
local figures = require "vkchurn.scenario.figures"
local tables = require "vkchurn.base.tables"

local refuse = fault.refuse

local params = {}

---The values of `--set` for the case that is running.
---@type table<string, vkchurn.ParamValue>
params.values = {}

---The names that the script has asked for, so that the runner can refuse a `--set` that nothing reads.
---@type table<string, true>
params.read = {}

---@type table<string, number>
params.metrics = {}

---The device options that `--set` reaches without a call to `churn.param`.
params.device_options = { "block_size", "frames_in_flight" }

---What a name for `--set` looks like.
params.NAME = "^[^-=%c][^=%c]*$"

---@param name string a parameter's
---@return string? key in `allocator_options`, if the parameter is one of those
function params.allocator_key(name)
  return name:match "^allocator%.(.+)$"
end

---The parameters that a scenario's own options leave no effect to.
---@param options vkchurn.ScenarioOptions
---@return table<string, true>
function params.overridden_by(options)
  local names = {}
  for _, name in ipairs(params.device_options) do
    names[name] = options[name] ~= nil or nil
  end
  for key in pairs(type(options.allocator_options) == "table" and options.allocator_options or {}) do
    names["allocator." .. tostring(key)] = true
  end
  return names
end

---Gives the values of `--set` to the options that the scenario has left out.
---@param options vkchurn.ScenarioOptions
function params.apply(options)
  for _, name in ipairs(params.device_options) do
    if options[name] == nil then options[name] = params.values[name] end
  end
  local own, merged = options.allocator_options or {}, {}
  for name, value in pairs(params.values) do
    local key = params.allocator_key(name)
    if key then merged[key] = value end
  end
  if next(merged) == nil or type(own) ~= "table" then return end
  options.allocator_options = tables.merged(merged, own)
end

---@generic T
---@param name string
---@param default T
---@return T
function params.param(name, default)
  if type(name) ~= "string" then refuse("churn.param: the name must be a string, not a %s", type(name)) end
  if not name:find(params.NAME) then refuse("churn.param: --set could not name %q", name) end
  params.read[name] = true
  if params.values[name] == nil then return default end
  return params.values[name]
end

---@param name string
---@param value number
function params.metric(name, value)
  if type(name) ~= "string" or name == "" then
    refuse "churn.metric: the name must be a string, and not empty"
  end
  if type(value) ~= "number" or value - value ~= 0 then
    local given = type(value) == "number" and value or type(value)
    refuse("churn.metric: the value of '%s' must be a finite number, not %s", name, given)
  end
  if tables.find(figures.standard, name) then
    refuse("churn.metric: every result has %s already; choose another name", name)
  end
  params.metrics[name] = value
end

return params
