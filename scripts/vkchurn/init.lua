-- The module that scenarios require.
local core = require "vkchurn.core"

-- Faults and allocations are blamed on the script, never on a file in this folder.
core.set_own_files(debug.getinfo(1, "S").source:match "^(.*)init%.lua$")

core.set_formatter(function(...)
  return require("vkchurn.inspect").own_value(...)
end)

local device = require "vkchurn.device"
local fault = require "vkchurn.fault"
local params = require "vkchurn.params"
local scenario = require "vkchurn.scenario"
local signature = require "vkchurn.signature"

local churn = {
  KiB = 1 << 10,
  MiB = 1 << 20,
  GiB = 1 << 30,
  open = device.open,
  scenario = scenario.scenario,
  skip = scenario.skip,
  expect_fault = fault.expect,
  param = params.param,
  metric = params.metric,
  rng = core.rng,
  checksum = core.checksum,
  pattern = core.pattern,
  formats = core.formats,
}

---@param use { writes: "rare"|"often", reads: "once"|"often" }
---@return string residency
function churn.advise(use)
  fault.check_options("advise", use)
  for key in pairs(use) do
    fault.check_choice("advise's key", key, { "writes", "reads" })
  end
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
