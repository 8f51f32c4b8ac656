-- How `--baseline` finds a case again, and what it says when it cannot. sweep_spec.lua has the comparison itself.
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"

local GROWS = 'scenario("grows", function() churn.metric("cost", tonumber(os.getenv "COST" or 1)) end)'

-- Writes old.json as release 0.2.0 would have.
local function as_of_last_release(suite)
  local report = json.decode(command.read(suite:path "old.json"))
  report.folder = nil
  for _, result in ipairs(report.results) do
    result.totals = nil
  end
  command.write(suite:path "old.json", json.encode(report))
end

local function endings(suite, line)
  local result = suite:shell(
    ("top=$PWD; export COST=2; %s"):format(line:gsub("OLD", "--baseline $top/old.json --json $top/new.json"))
  )
  assert(result.status <= 1, result.output)
  return Suite.endings(json.decode(command.read(suite:path "new.json")).results)
end

describe("a case of a baseline", function()
  for _, is_old in ipairs { false, true } do
    it("is found by any path to its file" .. (is_old and ", also in a report of 0.2.0" or ""), function()
      local suite = Suite.new { ["one/s/a.lua"] = GROWS, ["two/s/a.lua"] = GROWS, ["one/t/a.lua"] = GROWS }
      suite:shell "cd one && vkchurn run ./s --json ../old.json"
      if is_old then as_of_last_release(suite) end
      for line, expected in pairs {
        ["cd one/s && vkchurn run a.lua OLD"] = "regression",
        ["cd / && vkchurn run $top/one/s OLD"] = "regression",
        ["cd two/s && vkchurn run . OLD"] = "regression",
        ["cd one && vkchurn run t s OLD"] = "passed regression",
        ["cd one/t && vkchurn run a.lua OLD"] = "passed inconclusive",
      } do
        assert.equal(expected, endings(suite, line), line)
      end
    end)
  end

  it("is found by any path to its program", function()
    local suite = Suite.new {}
    local function exec(program, option)
      return ("vkchurn exec %s -- %s 20 10"):format(option, program)
    end
    suite:shell(
      ("mkdir bin && cp %s bin/game && cp bin/game other && ln -s bin/game link"):format(programs.many)
    )
    assert.equal(0, suite:shell(exec("bin/game", "--json old.json")).status)
    assert.equal("passed", endings(suite, "cd bin && " .. exec("../link", "OLD")))
    as_of_last_release(suite)
    assert.equal("passed", endings(suite, "cd / && PATH=$top/bin:$PATH " .. exec("game", "OLD")))
    assert.equal("passed inconclusive", endings(suite, exec("./other", "OLD")))
  end)
end)

describe("a baseline that gives nothing to compare", function()
  local suite = Suite.new {
    ["a.lua"] = GROWS,
    ["b.lua"] = 'scenario("b", function() assert(os.getenv "COST") end)',
  }
  setup(function()
    suite:run ". --json old.json"
  end)

  it("fails the run in every report, which also have the notes", function()
    local result = suite:run "a.lua --seed 2 --baseline old.json --junit out.xml --tap"
    assert.equal(1, result.status)
    assert.matches(
      '\nnot ok 2 [^\n]*\n.*code: "inconclusive".*no case of this run is in old.json',
      result.stdout
    )
    assert.equal("inconclusive", suite:xpath("out.xml", "string(//failure/@type)"))
    assert.matches("new since the baseline: a.lua", suite:xpath("out.xml", "string(//testsuite/system-out)"))
  end)

  it("may also be one in which the case did not finish", function()
    assert.equal("passed inconclusive", endings(suite, "vkchurn run b.lua OLD"))
  end)
end)

describe("the figures of a baseline", function()
  local suite = Suite.new {
    ["a.lua"] = [[local size = tonumber(os.getenv "COST" or 1) * churn.MiB
      local shared = churn.open()
      scenario("opens", function(dev)
        dev:allocate { size = 1 }
        local other <close> = churn.open()
        other:allocate { size = size, dedicated = true }
      end)
      scenario("shares", function(dev)
        dev:allocate { size = 1 }
        shared:allocate { size = size, dedicated = true }
      end)]],
  }

  it("cover every device", function()
    suite:run "a.lua --json old.json"
    assert.equal(0, suite:run("a.lua --baseline old.json").status)
    assert.equal("regression regression", endings(suite, "vkchurn run a.lua OLD"))
    as_of_last_release(suite)
    assert.equal("inconclusive inconclusive", endings(suite, "vkchurn run a.lua OLD"))
  end)
end)
