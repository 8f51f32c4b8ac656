local churn = require "vkchurn"
local Suite = require "tests.support.suite"
local codes = require("vkchurn.base.fault").codes
local command = require "tests.support.command"
local faults = require "vkchurn.faults"
local page = require "tests.layer.page"

describe("scenarios/hazards", function()
  it("has twins for every code that a script can cause", function()
    local beyond_scripts = { device_lost = true, validation = true, stray_write = true }
    for _, code in ipairs(codes) do
      local example = faults.explain(code).example
      local has_wrong = example:find('"wrong: .-expect = "' .. code .. '"') ~= nil
      assert.equal(not beyond_scripts[code], has_wrong, code)
      assert.matches('"right: ', example)
    end
  end)

  it("is what docs/faults.md says", function()
    local text, opening, sections = command.read(page.path), page.fixed_parts()
    local current = text:sub(1, #opening) == opening and text:sub(-#sections) == sections
    assert(current, "docs/faults.md is out of date: run make faults-doc")
  end)
end)

describe("vkchurn explain", function()
  it("knows the other ways to fail, as the manual lists them; if not, run `make api`", function()
    local manual = command.read(command.root .. "/docs/command.md")
    assert.is_true(manual == require "tests.api.code_tables")
    local count = 0
    for code in manual:match("| Code | Meaning |(.-)\n\n"):gmatch "\n| `(%a+)`" do
      assert.matches("^" .. code .. ": %u", command.run({ "explain", code }).stdout)
      count = count + 1
    end
    assert.equal(7, count)
  end)

  it("prints the rule, and then twins that run", function()
    local result = command.run { "explain", "queue_hazard" }
    local rule, example = result.stdout:match "^(queue_hazard: Two accesses.-)\n(local churn.*)$"
    assert.equal(0, result.status)
    assert.matches("\n\nThe later queue must `wait_for`", rule)
    assert.matches(
      "^[2-9] passed, 0 failed",
      Suite.new({}, { ["twins.lua"] = example }):run("twins.lua").totals
    )
  end)

  it("lists the codes, also for one that it does not know", function()
    local listed, refused = command.run { "explain" }, command.run { "explain", "../defrag/camera" }
    assert.same({ 0, 2, "" }, { listed.status, refused.status, refused.stdout })
    for _, code in ipairs(codes) do
      assert.matches(code .. " +%u", listed.stdout)
      assert.matches(code, refused.stderr)
    end
  end)
end)

describe("--validate", function()
  local suite = Suite.new {
    ["race.lua"] = [[
      scenario("a race that reaches the driver", { barriers = "manual" }, function(dev)
        local victim = dev:buffer { name = "victim", size = 256, usage = { "storage" } }
        require("insider").permit(dev)
        dev.graphics:commands():fill(victim, 1):fill(victim, 2):submit()
      end)
      scenario("the next one", function(dev) dev:buffer({ size = 256, usage = { "storage" } }):fill(1) end)]],
  }

  it("fails the scenario that the layer reports, by the resource's name #nosanitize", function()
    local results = suite:results "race.lua --validate --jobs 1"
    assert.equal("validation passed", Suite.endings(results))
    assert.matches("WRITE%-AFTER%-WRITE.*%[victim%]", results[1].failure.message)
    assert.equal("passed passed", Suite.endings(suite:results "race.lua"))
  end)

  it("is an error if the layer's checks are switched off", function()
    local env = { VK_LAYER_DISABLES = "VK_VALIDATION_FEATURE_DISABLE_CORE_CHECKS_EXT" }
    local result = suite:run("race.lua --validate --nth 2", { env = env })
    assert.equal(3, result.status)
    assert.matches("the validation layer did not say", result.stderr)
  end)

  it("is an error without the layer", function()
    local result = suite:run("race.lua --validate", { env = { VK_LAYER_PATH = suite.folder } })
    assert.equal(3, result.status)
    assert.matches("VK_LAYER_KHRONOS_validation is not installed", result.stderr)
  end)
end)

describe("a hazard's message", function()
  local function message_of(code, text)
    local dev <close> = churn.open { barriers = "manual" }
    local chunk = assert(load(text, "@game.lua", "t", { dev = dev }))
    return churn.expect_fault(code, chunk).message
  end

  it("names the bytes, both accesses and the wait", function()
    local expected = 'buffer "mesh", bytes 8 to 11: transfer_write on graphics (frame 1, game.lua:4) races with '
      .. "transfer_write on transfer (frame 0, game.lua:2). "
      .. "Call dev.graphics:wait_for(dev.transfer, 1) before submitting"
    local program = [[local mesh = dev:buffer { name = "mesh", size = 64, usage = { "transfer_dst" } }
      dev.transfer:commands():upload(mesh, "four", { offset = 8 }):submit()
      dev:next_frame()
      local cmd = dev.graphics:commands():fill(mesh, 1)
      cmd:submit()]]
    assert.equal(expected, message_of("queue_hazard", program))
  end)

  it("gives a layout change the region that needs it, and no name that is not a variable's", function()
    local program = [[local sky = dev:texture { name = "sky box", width = 4, height = 4, mips = 3, layers = 2,
        format = "r8_unorm", usage = { "sampled" } }
      local cmd = dev.graphics:commands()
      cmd:read(dev:descriptor_set { sky:view { mip = 1 } })
      cmd:submit()]]
    local expected = 'Record cmd:barrier(res, "none", "shader_read", { layout = "shader_read", '
      .. "region = { mip = 1, layer = 0, mips = 2, layers = 2 } }) before the shader_read"
    assert.equal(expected, message_of("wrong_layout", program):match "Record.*")
  end)
end)
