-- The memory that the layer shows a program, against Vulkan's rules. tests/vulkan14/ has what needs another driver.
local churn = require "vkchurn"
local command = require "tests.support.command"
local programs = require "tests.support.applications"

local KiB, MiB, GiB = churn.KiB, churn.MiB, churn.GiB

local function output_of(dev, habit)
  local app = dev:launch { programs.habits, habit }
  assert.equal(0, app:wait(), app:output())
  return app:output()
end

describe("a program", function()
  it("sees a profile's types in Vulkan's order, while scripts keep the profile's indices", function()
    local dev <close> = churn.open { profile = { heaps = { { size = 8 * GiB }, { size = 16 * GiB } } } }
    assert.matches("types 0:1 1:6 0:7 1:14\n", output_of(dev, "queries"))
    output_of(dev, "staging")
    local block = dev:snapshot()[1]
    assert.same({ 2, 1 }, { block.memory_type, block.memory_heap })
  end)

  it("is offered types by their place in that order", function()
    local types = { { flags = { "device_local", "protected" } }, { flags = { "device_local" } } }
    local dev <close> = churn.open { profile = { base = "mali", types = types } }
    assert.matches("types 0:1 0:33\n.*buffer 1\n", output_of(dev, "queries"))
  end)

  it("sees each built-in profile's types as the card lists them", function()
    for _, name in ipairs { "amd-bar", "intel-igpu", "adreno", "nvidia-bar" } do
      local dev <close> = churn.open { profile = name }
      local shown, expected = {}, {}
      for heap, flags in output_of(dev, "queries"):gmatch "(%d+):(%d+)" do
        shown[#shown + 1] = { tonumber(heap), tonumber(flags) & 2 ~= 0 }
      end
      for i, listed in ipairs(dev:info().profile.types) do
        expected[i] = { listed.heap, table.concat(listed.flags):find "host_visible" ~= nil }
      end
      assert.same(expected, shown)
    end
  end)

  it("sees a budget above the heap's size", function()
    local dev <close> = churn.open { profile = "intel-igpu" }
    dev:set_budget(0, 20 * GiB)
    assert.matches("^1/20480 2/20480 ", output_of(dev, "stream"))
  end)

  it("pays nothing for lazily allocated memory, and nor does its recording", function()
    local folder = command.scratch()
    local function peaks(...)
      local result = command.run({ ... }, { cwd = folder })
      assert.equal(0, result.status, result.output)
      local figures = command.read(folder .. "/run.json")
      return {
        tonumber(figures:match '"peak_reserved": ?(%d+)'),
        tonumber(figures:match '"peak_used": ?(%d+)'),
        tonumber(figures:match '"peak_blocks": ?(%d+)'),
      }
    end
    local live = peaks(
      "exec",
      "--profile=mali",
      "--budget=0=2MiB",
      "--record=run.lua",
      "--json=run.json",
      "--",
      programs.habits,
      "transient"
    )
    assert.same({ MiB, KiB, 2 }, live)
    assert.same(live, peaks("run", "run.lua", "--json=run.json"))
  end)
end)
