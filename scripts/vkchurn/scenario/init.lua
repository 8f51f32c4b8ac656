-- churn.scenario and churn.skip: declaring a scenario, and checking its options.
local device = require "vkchurn.device"
local fault = require "vkchurn.base.fault"

local scenario = {}

---@class vkchurn.Declaration
---@field name string
---@field options vkchurn.ScenarioOptions
---@field body fun(dev: vkchurn.Device, rng: vkchurn.Rng)

---What `skip` raises.
scenario.Skip = {
  __tostring = function(skip)
    return "skipped: " .. skip.reason
  end,
}

local function refuse(format, ...)
  fault.raise("invalid_argument", "churn.scenario: " .. format:format(...))
end

---@param list string[]
---@param wanted any
local function contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then return true end
  end
  return false
end

---A check for each of `device.runner_options`. The other options go to churn.open, which checks them.
---@type table<string, fun(value: any)>
local checks = {}

function checks.tags(tags)
  if type(tags) ~= "table" then refuse("tags must be a list of strings, not a %s", type(tags)) end
  for index, tag in pairs(tags) do
    if math.type(index) ~= "integer" or type(tag) ~= "string" then refuse "tags must be a list of strings" end
  end
end

function checks.default_profile(profile)
  if type(profile) == "string" or type(profile) == "table" then return end
  refuse("default_profile must be a name, a file or a table, not a %s", type(profile))
end

function checks.timeout(seconds)
  if type(seconds) == "number" and seconds > 0 then return end
  refuse("timeout must be a number of seconds above 0, not %s", seconds)
end

function checks.expect(code)
  if contains(fault.codes, code) then return end
  refuse("expect: unknown fault code '%s' (valid: %s)", code, table.concat(fault.codes, ", "))
end

function checks.leaks(policy)
  if policy == "fail" or policy == "release" then return end
  refuse("leaks: unknown value '%s' (valid: fail, release)", policy)
end

---@param name any
---@param options any
---@param body any
---@return vkchurn.Declaration
function scenario.check(name, options, body)
  if body == nil and type(options) ~= "table" then
    options, body = nil, options
  end
  if type(options) == "function" then refuse("the options of '%s' must come before its function", name) end
  if type(name) ~= "string" then refuse("the name must be a string, not a %s", type(name)) end
  if type(body) ~= "function" then refuse("'%s' needs a function as its last argument", name) end
  if options ~= nil then
    fault.check_options(("churn.scenario: the options of '%s'"):format(name), options)
  end

  -- The options are copied, because a loop may change one table between declarations.
  local copy = {}
  for key, value in pairs(options or {}) do
    if checks[key] then
      checks[key](value)
    elseif not contains(device.scenario_options, key) then
      local valid = table.concat(device.scenario_options, ", ")
        .. ", "
        .. table.concat(device.runner_options, ", ")
      refuse("unknown option '%s' (valid: %s)", key, valid)
    end
    copy[key] = value
  end
  return { name = name, options = copy, body = body }
end

---The runner sets this, to take the arguments of each churn.scenario call.
---@type fun(name: any, options: any, body: any)?
scenario.receive = nil

---@param reason string?
function scenario.skip(reason)
  error(setmetatable({ reason = tostring(reason or "no reason given") }, scenario.Skip))
end

---Skips this scenario, and ends the run after it.
---@param reason string
function scenario.stop_run(reason)
  error(setmetatable({ reason = reason, stop = true }, scenario.Skip))
end

return scenario
