-- What becomes of the faults that a program can go on after: --keep-going, --suppress and the summary.
local churn = require "vkchurn"
local command = require "tests.support.command"
local core = require "vkchurn.core"
local coverage = require "vkchurn.application.coverage"
local Findings = require "vkchurn.application.findings"
local json = require "vkchurn.base.json"
local layers = require "tests.support.layers"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"
local tables = require "vkchurn.base.tables"

local function findings_with(suppressions, description)
  local path = command.scratch { ["game.supp"] = suppressions } .. "/game.supp"
  return Findings.new(tables.merged(description, { suppress = path }))
end

local function made_up(code, fields)
  return setmetatable(tables.merged({ code = code, message = "it happened" }, fields), core.fault_metatable)
end

-- Each fault as "code resource count".
local function listed(faults)
  local lines = {}
  for i, raised in ipairs(faults) do
    lines[i] = ("%s %s %d"):format(raised.code, raised.resource, raised.count)
  end
  return lines
end

describe("a file of suppressions", function()
  local race = made_up("host_hazard", {
    resource = "per-frame ring #2",
    made_at = "make_ring at ring.cpp:10",
    command = { name = "vkCmdDraw", site = "draw_ui at ui.cpp:77", file = "/src/hud/ui.cpp", line = 77 },
    stack = { "Camera::update(float) const at /src/game/camera.cpp:42", "libgame.so+0x1234" },
  })
  local function suppresses(text, raised)
    local findings = findings_with(text)
    findings:add(raised or race)
    return findings.fatal == nil
  end

  it("matches the resource's name, and each frame by its function, its file or its line", function()
    local patterns = "*|per-frame ring #2|per-frame*|make_ring|ring.cpp|ring.cpp:1?|draw_ui|/src/hud/*|vkCmdDraw|"
      .. "Camera::update|Camera::*|camera.cpp:42|*/game/*|libgame.so*|draw_ui at ui.cpp:77"
    for pattern in patterns:gmatch "[^|]+" do
      assert.is_true(suppresses("host_hazard " .. pattern), pattern)
      assert.is_false(suppresses("in_use " .. pattern), pattern)
    end
    for _, pattern in ipairs { "ring", "per-frame ring", "camera.cpp:4", "update", "draw", "[" } do
      assert.is_false(suppresses("host_hazard " .. pattern), pattern)
    end
    assert.is_true(suppresses("in_use ring[0]", made_up("in_use", { resource = "ring[0]" })))
    assert.is_true(suppresses("VUID-a-01 *", made_up("validation", { cause = "VUID-a-01" })))
    assert.is_false(suppresses("VUID-a-01 *", made_up("validation", { cause = "VUID-a-02" })))
  end)

  it("may have comments, blank lines, CRLF and a byte-order mark", function()
    local text =
      "\u{FEFF}#known\r\n\r\n  # in_use *\r\n\tin_use  old mesh  \r\nhost_hazard per-frame ring #2 # why"
    local findings = findings_with(text)
    findings:add(race)
    findings:add(race)
    local found = {}
    for i, line in ipairs(findings:complete({}).suppressions) do
      found[i] = { line.line, line.code, line.pattern, line.count }
    end
    assert.same({ { 4, "in_use", "old mesh", 0 }, { 5, "host_hazard", "per-frame ring #2", 2 } }, found)
  end)

  it("is refused for a bad line, by its number", function()
    for text, expected in pairs {
      ["\nhost_hazzard *"] = ":2: 'host_hazzard' is no fault's code. A line starts with host_hazard, ",
      ["HOST_HAZARD *"] = ":1: 'HOST_HAZARD' is no fault's code",
      ["in_use *\r\n#\r\ncrash *"] = ":3: crash cannot be suppressed",
      ["in_use # all"] = ":1: a pattern must follow the code",
      ["\xFF\xFEi\0n\0"] = ":1: the line has a zero byte",
      [("#"):rep(2 << 20)] = " is too large",
    } do
      local raised = churn.expect_fault("invalid_argument", function()
        findings_with(text)
      end)
      assert.matches("game.supp" .. expected, raised.message, 1, true)
    end
  end)
end)

describe("the faults that are kept", function()
  it("are distinct by code, cause, resource and command, and are bounded", function()
    local findings = Findings.new { keep_going = true }
    for _ = 1, 2 do
      findings:add(made_up("in_use", { resource = "a", command = { site = "x" }, frame = 1 }))
      findings:add(made_up("in_use", { resource = "a", command = { site = "x" }, frame = 2 }))
      findings:add(made_up("in_use", { resource = "a", command = { site = "y" } }))
      findings:add(made_up("in_use", { resource = "a", command = { site = "y" }, cause = "freed" }))
      findings:add(made_up("host_hazard", { resource = "a", command = { site = "y" } }))
    end
    assert.same({ "in_use a 4", "in_use a 2", "in_use a 2", "host_hazard a 2" }, listed(findings.kept.faults))
    for i = 1, 1400 do
      findings:add(made_up("in_use", { resource = "mesh " .. i }))
    end
    local verdict = findings:verdict "game"
    assert.same({ "in_use", 1000 }, { verdict.code, #verdict.faults })
    assert.matches("\n  and 404 more, as only 1000 distinct ones are listed$", verdict.message)
  end)
end)

describe("the summary", function()
  it("says what was out of sight, and why", function()
    local checked = { submissions = 12, certain_bytes = 3 << 20, suspects = 0, unwatched_bytes = 0 }
    checked.with_unknown_command, checked.with_shared_signal, checked.never_waited_for = 0, 0, 0
    assert.matches("^Checked for races: 12 submissions, 3 MiB [^\n]*, 0 suspects$", coverage.figures(checked))
    checked.unwatched_bytes, checked.with_unknown_command, checked.unknown_command = 512, 2, "vkCmdNew"
    checked.with_shared_signal, checked.never_waited_for = 3, 1
    assert.matches(
      "512 B that could not be watched.*2 submissions with a command.*vkCmdNew.*3 submissions .*exported fence"
        .. ".*1 submission that the program never waited for$",
      coverage.figures(checked)
    )
  end)
end)

describe("dev:launch", function()
  it("mirrors a resource that was bound wrongly, and lists the fault", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local script = 'for name in granularity granularity misaligned; do "$0" $name wrong; done'
    local app = dev:launch { "sh", "-c", script, programs.mistakes, keep_going = true }
    assert.equal(0, app:wait())
    assert.same({ "bad_placement albedo 2", "bad_placement albedo 1" }, listed(app:faults()))
    assert.same({ 64 * 64 * 4 + 256, {} }, { dev:stats().peak_used, dev:leaks() })
  end)

  it("refuses wrong options before it starts the program", function()
    local dev <close> = churn.open()
    for expected, wrong in pairs {
      ["keep_going must be a boolean"] = { keep_going = "yes" },
      ["suppress takes the path"] = { suppress = true },
      ["or a list of them"] = { suppress = { in_use = "*" } },
      ["no/such.supp: No such file"] = { suppress = "no/such.supp" },
      ["/: Is a directory"] = { suppress = { "/" } },
      ["is not one of fail, list"] = { stray_writes = true },
    } do
      local raised = churn.expect_fault("invalid_argument", function()
        dev:launch(tables.merged(wrong, { "true" }))
      end)
      assert.matches(expected, raised.message, 1, true)
    end
  end)

  it(
    "fails the scenario for what it kept going past, unless the script asks, and so does its recording",
    function()
      local suite = Suite.new {
        ["game.lua"] = ([[
        local game = { %q, "granularity", "wrong", keep_going = true }
        local card, expecting = { profile = "nvidia-bar" }, { profile = "nvidia-bar", expect = "bad_placement" }
        scenario("untold", card, function(dev) assert(dev:launch(game):wait() == 0) end)
        scenario("expected", expecting, function(dev) dev:launch(game):wait() end)
        scenario("told", card, function(dev)
          local app = dev:launch(game)
          assert(#app:faults() == 0 and app:wait() == 0 and #app:faults() == 1)
        end)]]):format(programs.mistakes),
      }
      local results = suite:results "game.lua --jobs 1 --record recorded.lua"
      assert.equal("bad_placement passed passed", Suite.endings(results))
      assert.equal("the program was kept going past bad_placement", results[3].checks[2].remark)
      assert.equal("bad_placement passed passed", Suite.endings(suite:results "recorded.lua --jobs 1"))
    end
  )
end)

describe("vkchurn exec", function()
  local suite = Suite.new({}, {
    ["known faults.supp"] = "bad_placement indices\nin_use old *\n",
    ["atoms.supp"] = "invalid_argument flush_atom\ninvalid_argument vkFlush*\n",
    ["bad.supp"] = "in_use *\nbad_place *\n",
    ["vuid.supp"] = "bad_placement new_image\n" -- The two validation layers give the rule different ids.
      .. "VUID-vkBindImageMemory-memoryOffset-01048 albedo\nVUID-vkBindImageMemory-None-10735 albedo\n",
  })
  local function exec(arguments, env)
    env = tables.merged(env, { MISTAKES = programs.mistakes })
    local ending = suite:shell("vkchurn exec --json exec.json " .. arguments, { env = env })
    assert(ending.status <= 1, ending.output)
    return assert(json.decode(command.read(suite:path "exec.json"))).results, ending
  end

  it("lists each fault once at the end, with how the program ended, and records that", function()
    local program =
      [[sh -c 'for name in misaligned granularity misaligned; do "$MISTAKES" $name wrong; done; exit 3']]
    local results, ending = exec("--profile nvidia-bar --keep-going --record kept.lua -- " .. program)
    assert.matches(
      "\nvkchurn: bad_placement: sh was kept going past 2 distinct faults:\n  2 times: bad_placement: [^\n]*multiple"
        .. "[^\n]*\n  1 time: bad_placement: [^\n]*one page[^\n]*\nThen sh exited with status 3\n$",
      ending.stderr
    )
    assert.equal(1, select(2, ending.stderr:gsub("one page of", "")))
    local faults = results[1].checks[2].faults
    assert.same({ "bad_placement albedo 2", "bad_placement albedo 1" }, listed(faults))
    assert.is_nil(faults[1].file)
    local replayed = suite:results("kept.lua")[1]
    assert.same(
      { results[1].failure.message, results[1].stats.peak_used },
      { replayed.failure.message, replayed.stats.peak_used }
    )
  end)

  it("lists them in the summary if another fault ends the run", function()
    local program = [[sh -c '"$MISTAKES" granularity wrong; "$MISTAKES" map_device_memory wrong']]
    local results, ending = exec("--profile nvidia-bar --keep-going -- " .. program)
    assert.equal("residency_mismatch", Suite.endings(results))
    assert.matches("The program was kept going past:\n  1 time: bad_placement", ending.stderr)
  end)

  it("passes a suppressed fault, says so, and lists the unused lines", function()
    local results, ending = exec [[--profile nvidia-bar --suppress 'known faults.supp' \
      --record passed.lua --junit exec.xml -- "$MISTAKES" granularity wrong]]
    assert.matches("passed, but 1 fault was suppressed, and 1 suppression matched nothing\n$", ending.stderr)
    local unused = "unused: known faults.supp:2: in_use old *"
    assert.matches(unused, ending.stderr, 1, true)
    assert.matches(unused, suite:xpath("exec.xml", "string(//system-out)"), 1, true)
    assert.equal(1, results[1].checks[2].checked.suppressed)
    assert.equal("passed", Suite.endings(suite:results "passed.lua"))
    results =
      exec [[--profile nvidia-bar --suppress 'known faults.supp' --stray-writes fail -- "$MISTAKES" misaligned wrong]]
    assert.matches("--stray-writes fail --suppress 'known faults.supp' -- ", results[1].command, 1, true)
    assert.equal("bad_placement", Suite.endings(results))
  end)

  it("is wrong usage with a bad line", function()
    local result = suite:shell "vkchurn exec --suppress bad.supp -- echo ran"
    assert.same({ 2, "" }, { result.status, result.stdout })
    assert.matches("bad.supp:2: 'bad_place' is no fault's code", result.stderr)
  end)

  it("suppresses a split atom, and other wrong binds #long", function()
    local results = exec [[--profile mali --suppress atoms.supp -- "$MISTAKES" part_of_an_atom wrong]]
    assert.same({ "passed", 1 }, { results[1].status, results[1].checks[2].checked.suppressed })
    for _, name in ipairs { "memory_type", "out_of_bounds" } do
      results =
        exec(([[--profile mali --keep-going --record wrong.lua -- "$MISTAKES" %s wrong]]):format(name))
      local replayed = suite:results("wrong.lua")[1]
      assert.same({ name, name }, { results[1].failure.fault.cause, replayed.failure.fault.cause })
      assert.equal(results[1].stats.peak_used, replayed.stats.peak_used)
    end
  end)

  it("gives the options to each run of --fail-each #long", function()
    local program = [[sh -c '"$MISTAKES" granularity wrong; "$MISTAKES" refusal right']]
    local results = exec("--profile nvidia-bar --fail-each --suppress 'known faults.supp' -- " .. program)
    assert.equal("passed passed passed passed", Suite.endings(results))
    results = exec("--profile nvidia-bar --fail-each --keep-going -- " .. program)
    assert.equal("bad_placement", Suite.endings(results))
    assert.matches(" --keep-going -- ", results[1].command, 1, true)
  end)

  it("counts and suppresses validation messages by their ids #long", function()
    local program = [[sh -c '"$MISTAKES" misaligned wrong; "$MISTAKES" misaligned wrong']]
    for _, env in ipairs { layers.system(), layers.current() } do
      local results = exec("--profile nvidia-bar --validate --keep-going -- " .. program, env)
      local found = listed(results[1].checks[2].faults)
      table.sort(found)
      assert.same({ "bad_placement albedo 2", "validation albedo 2" }, found)
      results = exec("--profile nvidia-bar --validate --suppress vuid.supp -- " .. program, env)
      assert.same({ "passed", 4 }, { results[1].status, results[1].checks[2].checked.suppressed })
      results =
        exec([[--profile mali --validate --keep-going -- "$MISTAKES" part_of_a_coherent_atom wrong]], env)
      assert.equal(25, results[1].failure.fault.count)
    end
  end)
end)
