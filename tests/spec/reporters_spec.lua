local Suite = require "tests.support.suite"
local command = require "tests.support.command"

describe("the console", function()
  local suite = Suite.new {
    ["it's.lua"] = [[
      scenario("passes", function() print "fine" end)
      scenario("frees", function(dev, rng)
        local memory = dev:allocate { size = 64 }
        print("drew " .. rng:int(1, 1 << 40))
        memory:release()
        memory:release()
      end)
      scenario("frees nothing", function() churn.skip "not today" end)]],
  }

  it("shows a failure's message, line, output and the command that repeats it alone", function()
    local run = suite:run ". --seeds 4..5 --profile mali"
    assert.same({ 1, "2 passed, 2 failed, 2 skipped" }, { run.status, run.totals })
    assert.matches("\n  released: .*\n  at it's.lua:6\n    6 | memory:release%(%)\n", run.stdout)
    assert.matches("SKIP it's.lua: frees nothing %[mali, seed 4%] %(not today%)", run.stdout)
    assert.matches(
      "shrink: vkchurn shrink 'it'\\''s.lua' %-%-nth 2 %-%-profile mali %-%-seed 5 %-o",
      run.stdout
    )
    assert.not_matches("\27", run.stdout)

    local drawn, line = run.stdout:match "seed 5%] [^\n]*\n  | (drew %d+)\n.-repeat: ([^\n]*)"
    local again = suite:shell(line).stdout
    assert.matches(drawn .. "\n.*\n0 passed, 1 failed\n$", again)
    assert.not_matches("shrink", again)
  end)

  it("shows what a passing scenario prints for one file, or on request", function()
    assert.not_matches("fine", suite:run(".").stdout)
    assert.matches("^  | fine\nPASS", suite:run(". --verbose").stdout)
    assert.matches("^  | fine\nPASS", suite:run([["it's.lua"]]).stdout)
    assert.matches("^FAIL", suite:run([["it's.lua" --quiet]]).stdout)
  end)

  it("has colour and progress on a terminal, and no colour with NO_COLOR", function()
    local line = "script --quiet --command 'vkchurn run . --jobs 1' /dev/null"
    local coloured = suite:shell(line, { env = { TERM = "xterm" } }).stdout
    assert.matches("\27%[32mPASS", coloured)
    assert.matches("%[1/3, [%d.]+ m?s left%] it's.lua: frees", coloured)
    local plain = suite:shell(line, { env = { TERM = "xterm", NO_COLOR = "1" } }).stdout
    assert.not_matches("\27%[[%d;]*m", plain)
    assert.matches("left%]", plain)
  end)

  it("draws the heap that ran out", function()
    local full = Suite.new {
      ["a.lua"] = [[scenario("fills", function(dev)
        local pool = dev:pool { block_size = churn.MiB, max_blocks = 1 }
        for _ = 1, 3 do dev:allocate { size = 400 * churn.KiB, pool = pool } end
      end)]],
    }
    local results, run = full:results "a.lua"
    assert.equal("exhausted", results[1].failure.fault.cause)
    assert.truthy(run.stdout:find(results[1].failure.map:match "[^\n]+$", 1, true))
  end)
end)

describe("reports, with any bytes in names, messages and output,", function()
  local suite = Suite.new {
    ["a&<b>,.lua"] = [==[local all = ""
      for byte = 0, 255 do all = all .. string.char(byte) end
      all = all .. "]]>\u{FFFF}\xED\xA0\x80\nok 9\n::warning::x\n  ...\n"
      scenario("fails # SKIP" .. all, function() print(all) error(all) end)
      scenario("passes" .. all, { tags = { all } }, function(dev)
        print(all)
        for _ in dev:frames(3) do dev:allocate { size = 1024 } end
      end)
      scenario("skips", function() churn.skip(all) end)]==],
    ["b.lua"] = [[scenario('"é" <&>\n', function() error("50%\n", 0) end)]],
  }

  it("stay valid as JUnit", function()
    suite:run ". --junit junit.xml"
    local counts = '/testsuites[@tests=4][@failures=2][@skipped=1]/testsuite[@name="a&<b>,.lua"][@tests=3]'
    assert.equal("3", suite:xpath("junit.xml", "count(" .. counts .. "/testcase)"))
    assert.equal('"é" <&>\n', suite:xpath("junit.xml", "string(//testsuite[2]/testcase/@name)"))
    assert.matches(
      "^error: 50%%\n.*repeat: vkchurn run b.lua",
      suite:xpath("junit.xml", "string((//failure)[2])")
    )
  end)

  it("stay valid as JSON, with stats and timings", function()
    local results = suite:results "."
    assert.truthy(utf8.len(command.read(suite:path "results.json")))
    assert.equal("error passed skipped error", Suite.endings(results))
    local passed = results[2]
    assert.same(
      { 3072, 3, "native", 1 },
      { passed.stats.used, passed.timings.frames, passed.profile, passed.seed }
    )
    assert.is_number(passed.timings.cpu.median)
  end)

  it("stay valid as TAP", function()
    suite:run ". --tap --verbose >results.tap"
    local verdict = suite:shell("prove --exec cat results.tap").stdout
    assert.matches("Tests: 4 Failed: 2", verdict)
    assert.matches("Failed tests: +1, 4", verdict)
    assert.not_matches("Parse errors", verdict)
    assert.matches("\n1%.%.4\n# 1 passed, 2 failed, 1 skipped\n$", command.read(suite:path "results.tap"))
  end)

  it("give GitHub one annotation for each failure, and no other command", function()
    local run =
      suite:run("$PWD --verbose", { env = { GITHUB_ACTIONS = "true", GITHUB_WORKSPACE = suite.folder } })
    local commands = {}
    for line in run.stdout:gmatch "[^\r\n]+" do
      commands[#commands + 1] = line:match "^%s*::.*"
    end
    assert.equal(2, #commands)
    assert.matches("^::error file=a&<b>%%2C.lua,line=4,", commands[1])
    assert.matches('^::error file=b.lua,line=1,title="é" <&>%%0A::error: 50%%25%%0A', commands[2])
    assert.equal("1 passed, 2 failed, 1 skipped", run.totals)
  end)
end)
