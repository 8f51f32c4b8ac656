-- churn.scenario and churn.skip: declaring a scenario, and checking its options.
local device = require "vkchurn.device"
local fault = require "vkchurn.base.fault"
local shape = require "vkchurn.base.shape"
local tables = require "vkchurn.base.tables"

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

---The shapes of `device.runner_options`. The other options go to churn.open, which checks them.
local SHAPES = {
  tags = shape.list(shape.TEXT),
  default_profile = shape.typed("a name, a file or a table", "string", "table"),
  default_vma_options = shape.TABLE,
  timeout = shape.rule("a number of seconds above 0", function(seconds)
    return type(seconds) == "number" and seconds > 0
  end),
  expect = shape.one_of(fault.codes),
  leaks = shape.one_of { "fail", "release" },
}
for _, name in ipairs(device.scenario_options) do
  SHAPES[name] = shape.ANY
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
  if options ~= nil then shape.check(("churn.scenario '%s'"):format(name), options, shape.fields(SHAPES)) end
  -- The options are copied, because a loop may change one table between declarations.
  return { name = name, options = tables.merged(options), body = body }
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
