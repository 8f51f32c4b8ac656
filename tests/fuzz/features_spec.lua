-- Runs the scenarios that use shaders on the routes that a GPU takes, with optional features hidden. The validation
-- layer objects to any use of a feature that was not enabled, and the rig to enabling one that is hidden.
local rig = require "tests.fuzz.rig"
rig.pretend()

local core = require "vkchurn.core"
local device = require "vkchurn.device"
require "vkchurn"

local FEATURES = {
  "shaderInt64",
  "shaderStorageImageWriteWithoutFormat",
  "shaderSampledImageArrayDynamicIndexing",
  "shaderStorageImageArrayDynamicIndexing",
  "storageBuffer8BitAccess",
  "VK_KHR_push_descriptor",
}

local opened = 0

local function run_without(features, files)
  rig.mask(features)
  -- Gpus are kept by the name that chose them, so a new name opens a new one.
  opened = opened + 1
  device.defaults = { validate = true, device = core.devices()[1].name:sub(1, opened) }
  for _, file in ipairs(files) do
    dofile("scenarios/" .. file .. ".lua")
  end
end

describe("the shaders", function()
  local every_route = { "transfers/patterns", "resources/textures", "resources/views", "defrag/contents" }

  it("work with all the features that the device has", function()
    run_without("", every_route)
  end)

  it("work with no optional feature", function()
    run_without(table.concat(FEATURES, " "), every_route)
  end)

  for _, feature in ipairs(FEATURES) do
    it("work without " .. feature, function()
      run_without(feature, { "transfers/patterns" })
    end)
  end
end)
