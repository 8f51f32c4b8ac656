-- Races between the CPU and the GPU, on the twins of tests/applications/races/. The resource that a twin's fault must
-- name has the twin's name.
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"

local folder = command.scratch()

local function words_of(text)
  local words = {}
  for word in text:gmatch "%S+" do
    table.insert(words, word)
  end
  return words
end

-- The result of `vkchurn exec OPTIONS -- PROGRAM ARGUMENTS`, its check for races, and how the command ended.
local function exec(options, arguments, program, env)
  local words = words_of("exec --json result.json " .. options .. " --")
  table.insert(words, program or programs.race_twins)
  arguments = words_of(arguments)
  local ending =
    command.run(table.move(arguments, 1, #arguments, #words + 1, words), { cwd = folder, env = env })
  assert(ending.status <= 1, ending.output)
  local result = assert(json.decode(command.read(folder .. "/result.json"))).results[1]
  for _, check in ipairs(result.checks) do
    if check.name == "races" then return result, check, ending end
  end
  error(ending.output)
end

local function assert_fault(code, name, result, _, ending)
  local fault = result.failure and result.failure.fault or {}
  assert.same({ code, name }, { fault.code, fault.resource }, ending.output)
  return fault
end

local function assert_passes(result, races, ending)
  assert.equal("passed", result.status, ending.output)
  assert.is_true(races.checked.submissions > 0)
  return races.checked, ending.stdout
end

-- The names of the twins of each outcome.
local twins = {}
for name, outcome in command.exec({ programs.race_twins, "list" }).stdout:gmatch "(%S+) (%S+)" do
  twins[outcome] = twins[outcome] or {}
  table.insert(twins[outcome], name)
end

describe("a program without a race", function()
  local alone
  setup(function()
    alone = command.exec { programs.race_twins, "all", "fixed" }
    assert.equal(0, alone.status, alone.output)
  end)

  for i, profile in ipairs { "--profile mali", "", "--profile adreno", "--profile nvidia-bar" } do
    it(
      ("passes, and computes what it does alone, under exec %s%s"):format(profile, i > 2 and " #long" or ""),
      function()
        local checked, printed = assert_passes(exec("--stray-writes fail " .. profile, "all fixed"))
        assert.equal(alone.stdout, printed)
        assert.is_true(checked.certain_bytes > 0)
      end
    )
  end

  it("is valid Vulkan #long", function()
    local env = assert(require("tests.support.layers").current(), "run make tools first")
    env.VK_INSTANCE_LAYERS, env.VK_KHRONOS_VALIDATION_VALIDATE_SYNC = "VK_LAYER_KHRONOS_validation", "true"
    -- A device that an earlier spec validated has turned this on, and it blames draws of no vertices.
    env.VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC = "false"
    assert.equal(alone.output, command.exec({ programs.race_twins, "all", "fixed" }, { env = env }).output)
    assert.matches(
      "VUID",
      command.exec({ programs.race_twins, "source_destroyed_in_flight" }, { env = env }).output
    )
  end)
end)

-- Runs all twins of the outcome in one process.
local function assert_each_is_found(code, options)
  local _, races = exec("--keep-going " .. options, code)
  local expected, found = {}, {}
  for _, name in ipairs(twins[code]) do
    expected[code .. " of " .. name] = true
  end
  for _, fault in ipairs(races.faults) do
    found[fault.code .. " of " .. fault.resource] = true
  end
  assert.same(expected, found)
end

describe("a race", function()
  for _, code in ipairs { "host_hazard", "missing_flush", "missing_invalidate" } do
    it("is found in each twin that has a " .. code .. ", and nothing else is", function()
      assert_each_is_found(code, "--profile mali")
    end)

    it("is found so on another profile, for " .. code .. " #long", function()
      assert_each_is_found(code, code == "host_hazard" and "" or "--profile adreno")
    end)
  end

  -- These must not go on past their fault, so each takes a process.
  for i, name in ipairs(twins.in_use) do
    it(("ends %s with in_use%s"):format(name, i > 1 and " #long" or ""), function()
      assert_fault("in_use", name, exec("", name))
    end)
  end

  it("is told with its bytes, its frames, its command and its cause", function()
    local message =
      assert_fault("host_hazard", "ring_overrun", exec("--frames submit", "ring_overrun")).message
    for _, part in ipairs {
      "bytes 0 to 255",
      "frame 1 ",
      "vkCmdCopyBuffer",
      "learning.c:",
      "2 slots for 3 frames",
    } do
      assert.matches(part, message, 1, true)
    end
  end)

  it("is found in a program that learns only from its swapchain #long", function()
    local display <close> = require "tests.support.display"()
    local name, env =
      "slot_for_each_image", { DISPLAY = display.env.DISPLAY, XDG_RUNTIME_DIR = display.folder }
    assert_passes(exec("", name .. " fixed", programs.race_presenting, env))
    assert_fault("host_hazard", name, exec("", name, programs.race_presenting, env))
  end)

  it("is only a suspect where a shader computes the access", function()
    assert.equal(#twins.suspect, assert_passes(exec("", "suspect")).suspects)
    assert.equal(0, assert_passes(exec("", "unused_descriptor")).suspects)
  end)

  it("needs no flush and no invalidate on coherent memory #long", function()
    assert_passes(exec("--profile nvidia-bar", "no_flush member_not_flushed missing_invalidate"))
  end)
end)

describe("a stray write", function()
  it("is only listed by default", function()
    assert.equal(#twins.stray_write, #assert_passes(exec("--profile mali", "stray_write")).stray_writes)
  end)

  for _, name in ipairs(twins.stray_write) do
    it(("ends %s with --stray-writes fail #long"):format(name), function()
      assert_fault("stray_write", name, exec("--profile mali --stray-writes fail", name))
    end)
  end
end)
