-- The options of `exec` that refuse blocks on purpose.
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"

local suite = Suite.new({}, { known = "host_hazard overlay*" })

local function exec(options, program)
  local line = ("vkchurn exec --json a.json --suppress known %s -- %s"):format(
    options,
    program or programs.game
  )
  local ending = suite:shell(line)
  assert(ending.status <= 1, ending.output)
  return assert(json.decode(command.read(suite:path "a.json"))).results, ending
end

describe("--fail-each", function()
  it("reports in order whatever --jobs is, and shows each distinct failure once", function()
    local results, ending = exec "--fail-each --jobs 3"
    assert.equal("passed passed passed crash crash crash crash passed", Suite.endings(results))
    assert.equal(1, select(2, ending.stdout:gsub("repeat: ", "")))
    assert.matches("block 7 refused%] %(.-%): crash, as with block 4 refused\n", ending.stdout)
    assert.matches(
      "1 distinct failure:\n  4 runs %(blocks 4, 5, 6, 7%): crash in load_texture at .-, "
        .. "after a refusal in load_texture at game.c:%d+\n4 passed",
      ending.stdout
    )
  end)

  it("keeps failures apart that differ in the refused call site or in the stack", function()
    local groups = require("vkchurn.cli.fail_each").groups()
    for number, each in ipairs { { "a", "x" }, { "b", "x" }, { "a", "y" }, { "b", "x" } } do
      local failure = { code = "crash", refused_in = each[1], fault = { stack = { "memcpy", each[2] } } }
      groups:add(failure, { choices = { { label = "block " .. number } }, refusal = { number = number } })
      assert.equal(number == 4 and "block 2" or nil, failure.same_as)
    end
  end)

  it("lists a failed assertion under its caller, and not under the C library", function()
    local groups = require("vkchurn.cli.fail_each").groups()
    local stack = { "__GI_raise at raise.c:26", "abort at /lib/libc.so.6+0x26472", "game+0x6780" }
    groups:add({ code = "crash", fault = { stack = stack } }, { choices = {}, refusal = { number = 1 } })
    assert.equal("  1 run (block 1): crash in game+0x6780", groups:summary()[2])
  end)
end)

describe("--fail-each-site", function()
  it(
    "refuses the first block of each call stack, also where another run has more blocks before it",
    function()
      local results, ending = exec "--fail-each-site"
      assert.equal("passed crash passed", Suite.endings(results))
      assert.matches("killed by SIGSEGV", suite:shell(ending.stdout:match "repeat: ([^\n]*)").stderr)

      local line = ("sh -c 'test -e ran && %s leak right; touch ran; exec %s'"):format(
        programs.mistakes,
        programs.game
      )
      results = exec("--fail-each-site", line)
      assert.same({ "passed crash passed", 5 }, { Suite.endings(results), results[2].params.fail_at })
    end
  )
end)

describe("--fail-from", function()
  it("keeps refusing, and is inconclusive if the program never gets that far", function()
    local results = exec("--profile amd-bar --fail-from 3", programs.habits .. " stream")
    assert.same(
      { "passed", 2, 4 },
      { results[1].status, results[1].stats.driver_allocations, results[1].stats.refused }
    )
    local _, ending = exec "--fail-from 9"
    assert.matches(
      "inconclusive: %-%-fail%-from 9 refused nothing: the program asked for 8 blocks",
      ending.stderr
    )
  end)
end)

describe("a message of exec", function()
  it("speaks of no script", function()
    for _, options in ipairs {
      "--fail-at 2",
      "--budget vram=20MiB",
      "--max vram.blocks=1",
      "--leaks fail",
      "--max bloks=1",
    } do
      local ending = suite:shell(("vkchurn exec --keep-going %s -- %s"):format(options, programs.game))
      assert.is_true(ending.status > 0)
      assert.is_nil(
        ending.output:match "dev:.*" or ending.output:match "script.*" or ending.output:match "expect:.*"
      )
    end
  end)
end)
