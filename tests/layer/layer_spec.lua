local command = require "tests.support.command"
local layers = require "tests.support.layers"
local page = require "tests.layer.page"

describe("the current validation layer", function()
  local env = assert(layers.current(), "run make tools first")
  local rows, reports = page.measure(env), {}
  for _, row in ipairs(rows) do
    reports[row.name] = row.report
  end

  it("is on within a list, across submissions and in shaders, and knows resources by name", function()
    assert.matches("WRITE%-AFTER%-WRITE.*%[victim%]", reports["Write after write, in one list"])
    assert.matches(
      "WRITE%-AFTER%-WRITE.*vkQueueSubmit2.*%[victim%]",
      reports["Write after write, in two lists"]
    )
    assert.matches("READ%-AFTER%-WRITE.*vkCmdDispatch.*%[victim%]", reports["A shader's read after a write"])
  end)

  it("finds no kind of hazard that vkchurn misses", function()
    for _, row in ipairs(rows) do
      assert.not_equal("", row.code, row.name)
    end
  end)

  it("gives the table of docs/faults.md", function()
    assert(page.text(rows) == command.read(page.path), "docs/faults.md is out of date: run make faults-doc")
  end)

  it("is silent on the random programs that the checker accepts", function()
    local result = command.exec(
      { "lua5.4", "tests/oracle/run.lua", "200", "1", "validate" },
      { env = env, timeout = 300 }
    )
    assert.equal(0, result.status, result.output)
  end)

  describe("above three queue families", function()
    local on_three = {
      LD_LIBRARY_PATH = env.LD_LIBRARY_PATH,
      VK_LAYER_PATH = env.VK_LAYER_PATH .. ":" .. command.build .. "/tests/layer",
      VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation:VK_LAYER_VKCHURN_three_families",
    }

    local function run(...)
      local result = command.exec({ ... }, { env = on_three, timeout = 300 })
      assert.equal(0, result.status, result.output)
      return result.stdout
    end

    it("sees a family for each queue", function()
      local script =
        "for _, queue in pairs(require('vkchurn').open():info().queues) do print(queue.family) end"
      local printed = run("lua5.4", "-e", script)
      assert(printed:find "0" and printed:find "1" and printed:find "2", printed)
    end)

    it("is silent on the scenarios", function()
      run(command.build .. "/vkchurn", "run", "scenarios", "--validate", "--skip-tags", "sample")
    end)

    it("is silent on the random programs that the checker accepts", function()
      run("lua5.4", "tests/oracle/run.lua", "200", "501", "validate")
    end)
  end)

  it("reports the missing barriers of random programs, or is silent for a known reason", function()
    local result = command.exec(
      { "lua5.4", "tests/layer/refusals.lua", "1000", "1" },
      { env = env, timeout = 300 }
    )
    assert.equal(0, result.status, result.output)
    local all = 0
    for count in result.stdout:gmatch "\t(%d+)" do
      all = all + tonumber(count)
    end
    assert(tonumber(result.stdout:match "reported\t(%d+)") > 0.6 * all and all > 400, result.stdout)
  end)
end)
