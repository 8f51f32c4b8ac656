-- The module that scenarios require.
local core = require "vkchurn.core"
local device = require "vkchurn.device"
local fault = require "vkchurn.base.fault"
local params = require "vkchurn.scenario.params"
local scenario = require "vkchurn.scenario"
local shape = require "vkchurn.base.shape"
local signature = require "vkchurn.base.signature"
local units = require "vkchurn.base.units"

-- These two methods rest on parts that are above the device's own.
device.add_methods {
  dump = function(dev, path)
    device.check_self(dev, "device")
    return require "vkchurn.import.dump"(dev, path)
  end,
  launch = function(dev, description)
    device.check_self(dev, "device")
    return require("vkchurn.application").launch(dev, description)
  end,
}

local churn = {
  KiB = units.KiB,
  MiB = units.MiB,
  GiB = units.GiB,
  open = device.open,
  skip = scenario.skip,
  expect_fault = fault.expect,
  param = params.param,
  metric = params.metric,
  rng = core.rng,
  checksum = core.checksum,
  pattern = core.pattern,
  formats = core.formats,
}

---Without a runner, a scenario runs at once.
---@param name string
---@param options vkchurn.ScenarioOptions|function
---@param body function?
function churn.scenario(name, options, body)
  if scenario.receive then
    scenario.receive(name, options, body)
  else
    require("vkchurn.scenario.execute").at_once(scenario.check(name, options, body))
  end
end

---@param use { writes: "rare"|"often", reads: "once"|"often" }
---@return string residency
function churn.advise(use)
  shape.check("advise", use, shape.fields { writes = shape.ANY, reads = shape.ANY })
  fault.check_choice("writes", use.writes, { "rare", "often" })
  fault.check_choice("reads", use.reads, { "once", "often" })
  if use.reads == "once" then return "upload" end
  return use.writes == "often" and "gpu_upload" or "gpu"
end

---@param path string
---@param options vkchurn.ImportOptions?
---@return table
function churn.import(path, options)
  return require("vkchurn.import").load(path, options)
end

return signature.enforce("churn.", churn)
