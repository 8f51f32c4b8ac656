local churn = require "vkchurn"
local command = require "tests.support.command"
local profile = require "vkchurn.profile"

local function info(...)
  local run = command.run { "info", ... }
  assert.equal(0, run.status, run.output)
  return run.stdout
end

local function described(options)
  local dev <close> = churn.open(options)
  return dev:info()
end

describe("vkchurn info", function()
  it("shows the device, where each residency lands, and the profiles", function()
    local text, real = info(), described()
    assert.matches(real.name, text, 1, true)
    for name, place in pairs(real.residencies) do
      assert.matches(("\n  %s +type %d +heap %d "):format(name, place.memory_type, place.memory_heap), text)
    end
    for _, name in ipairs(profile.names) do
      assert.matches("\n  " .. name .. " ", text, 1, true)
    end
  end)

  it("shows a profile's memory, and the device's under it", function()
    local text = info("--profile", "nvidia-bar")
    assert.matches("gpu_upload +type 5 +heap 2 %(214 MiB%) +device_local host_visible host_coherent\n", text)
    assert.matches("Residencies on the device itself", text)
  end)

  it("says when there is no BAR", function()
    local text = info("--profile", command.root .. "/tests/fixtures/profile-v1.lua")
    assert.matches("gpu_upload +type 2 +heap 1 [^\n]*no BAR", text)
  end)

  it("measures each residency #nosanitize", function()
    local text = info "--measure"
    assert.matches("\n  gpu +not mapped +not mapped +[%d.]+ GB/s\n", text)
    for _, name in ipairs { "upload", "gpu_upload", "readback" } do
      assert.matches("\n  " .. name .. (" +[%d.]+ GB/s"):rep(3) .. "\n", text)
    end
  end)

  it("prints a profile file that loads back to the same memory", function()
    for _, name in ipairs { "native", "nvidia-bar", "amd-bar" } do
      local path = command.scratch { ["card.lua"] = info("--as-profile", "--profile", name) } .. "/card.lua"
      assert.same(described({ profile = name }).profile, described({ profile = path }).profile)
    end
  end)

  it("keeps a description as text", function()
    local description = 'a "card"\n]] \\ --'
    local folder = command.scratch { ["a.lua"] = ("return { description = %q }"):format(description) }
    command.write(folder .. "/b.lua", info("--as-profile", "--profile", folder .. "/a.lua"))
    assert.equal(description, profile.describe(folder .. "/b.lua"))
  end)

  it("exits 2 for a wrong profile, and 3 with no device", function()
    assert.equal(2, command.run({ "info", "--profile", "nvidia" }).status)
    assert.equal(3, command.run({ "info", "--device", "no such card" }).status)
    local nowhere = command.scratch() .. "/none.json"
    local run = command.run({ "info" }, { env = { VK_ICD_FILENAMES = nowhere, VK_DRIVER_FILES = nowhere } })
    assert.equal(3, run.status)
    assert.matches("Vulkan", run.stderr)
  end)
end)
