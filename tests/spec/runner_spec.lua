-- Workers: what a bad scenario costs, and what one scenario can leave to the next.
local command = require "tests.support.command"
local Suite = require "tests.support.suite"
local uv = require "luv"

local function alive(pid)
  local file <close> = io.open(("/proc/%d/stat"):format(pid))
  return file ~= nil and not (file:read "a" or ") Z"):find "%) Z"
end

local function dies_soon(pid)
  for _ = 1, 1000 do
    if not alive(pid) then return true end
    uv.sleep(10)
  end
end

describe("a worker", function()
  it("loses one result to a segfault, a spin, a blocked call or os.exit, and JUnit stays valid", function()
    local suite = Suite.new {
      ["a.lua"] = [[local uv = require "luv"
        scenario("segfaults", function() io.write "last words" uv.kill(uv.getpid(), "sigsegv") end)
        scenario("spins", { timeout = 0.2 }, function()
          while true do pcall(math.abs, 1) end
        end)
        scenario("blocks", { timeout = 0.2 }, function() uv.sleep(600000) end)
        scenario("exits", function()
          pcall(os.exit, 0)
        end)
        scenario("recurses", function() local function f() return 1 + f() end f() end)
        scenario("passes", function(dev) dev:buffer { size = 64, usage = { "storage" } }:fill(1) end)]],
    }
    -- ASan would turn the signal into a report of its own.
    local env = { ASAN_OPTIONS = (os.getenv "ASAN_OPTIONS" or "") .. ":handle_segv=0" }
    local results, run = suite:results("a.lua --jobs 2 --junit junit.xml", { env = env })
    assert.equal("crash timeout timeout exit error passed", Suite.endings(results))
    assert.same({ 1, "1 passed, 5 failed" }, { run.status, run.totals })
    assert.matches("SIGSEGV", results[1].failure.message)
    assert.equal("last words", results[1].output)
    assert.same({ 2, 4, 8 }, { results[1].failure.line, results[2].failure.line, results[4].failure.line })
    assert.equal(
      "6",
      suite:xpath("junit.xml", "count(/testsuites[@tests=6][@failures=5]/testsuite/testcase)")
    )
    assert.equal("5", suite:xpath("junit.xml", "count(//testcase/failure)"))
  end)

  it("loses one result to a file that does not parse, raises, spins or exits as it loads", function()
    local suite = Suite.new({
      ["a.lua"] = '\nscenario("x", function() end',
      ["b.lua"] = 'scenario("x", function() end)\nerror "at the top"',
      ["c.lua"] = "while true do end",
      ["d.lua"] = "os.exit(0)",
      ["f.lua"] = 'scenario("passes", { timeout = 60 }, function() end)',
    }, { ["e.lua"] = "\xFF\xFEl\0o\0c\0" })
    local results = suite:results ". --timeout 1"
    assert.equal("load error timeout exit load passed", Suite.endings(results))
    assert.same({ "a.lua", 2 }, { results[1].failure.file, results[1].failure.line })
    assert.equal("at the top", results[2].failure.message)
    assert.matches("UTF%-16", results[5].failure.message)
  end)

  it("is kept between scenarios, but none of their state is", function()
    local suite = Suite.new({
      ["a.lua"] = [[local uv, helper, calls = require "luv", require "helper", 0
        for i = 1, 3 do
          scenario("run " .. i, function(dev)
            calls, helper.calls = calls + 1, helper.calls + 1
            assert(calls == 1 and helper.calls == 1 and leaked == nil and churn.leaked == nil)
            assert(dev:stats().allocations == 0 and ("x"):rep(2) == "xx" and io.open "helper.lua")
            print(uv.getpid(), math.random(1 << 40))
            leaked, churn.leaked = churn.open(), dev:allocate { size = 64 }
            uv.chdir "/"
            io.stdout:setvbuf "full"
            string.rep, string.pack, table.concat, pairs, type, print = nil
          end)
        end]],
    }, { ["helper.lua"] = "return { calls = 0 }" })
    local results = suite:results ". --jobs 1"
    assert.equal("passed passed passed", Suite.endings(results))
    assert.matches("^%d+\t%d+\n$", results[1].output)
    assert.equal(results[1].output, results[3].output)
  end)

  it("is replaced after a lost device", function()
    local suite = Suite.new {
      ["a.lua"] = [[local pid = require("luv").getpid
        scenario("loses", function() print(pid()) require("vkchurn.base.fault").raise("device_lost", "gone") end)
        scenario("follows", function() print(pid()) end)]],
    }
    local results = suite:results "a.lua --jobs 1"
    assert.equal("device_lost passed", Suite.endings(results))
    assert.not_equal(results[1].output, results[2].output)
  end)

  it("captures every kind of output in order, and keeps the ends of a flood", function()
    local suite = Suite.new {
      ["a.lua"] = [[
        scenario("talks", function()
          print "a" io.write "b" io.stderr:write "c" io.stdout:write "d" os.execute "printf e"
          assert(io.read "a" == "")
        end)
        scenario("floods", function() io.write("first", ("x"):rep(1023):gsub("$", "\n"):rep(8192), "last") end)
        scenario("is silent", function() end)]],
    }
    local results = suite:results "a.lua --jobs 1 --quiet"
    assert.same({ "a\nbcde", "" }, { results[1].output, results[3].output })
    assert.is_true(#results[2].output < 2 << 20)
    assert.truthy(results[2].output:find "^firstx.*\n%[%d+ bytes of output left out%]\n.*x\nlast$")
  end)

  local function signalled(signal)
    local suite = Suite.new {
      ["a.lua"] = [[
        scenario("passes", function() end)
        scenario("waits", function() print("worker " .. require("luv").getpid()) while true do end end)
        scenario("never starts", function() end)]],
    }
    local pid
    local run = suite:run("a.lua --jobs 1 --junit junit.xml --json results.json --trace trace.json", {
      on_output = function(output, process)
        if pid then return end
        pid = output:match "worker (%d+)\n"
        if pid then process:kill(signal) end
      end,
    })
    return suite, run, tonumber(pid)
  end

  it("stops on Ctrl-C, and the reports are still written", function()
    local suite, run, pid = signalled "sigint"
    assert.same({ 130, "1 passed, 0 failed", false }, { run.status, run.totals, alive(pid) })
    assert.matches("interrupted with 2 not run", run.stdout)
    assert.equal("1", suite:xpath("junit.xml", "count(//testcase)"))
    assert.matches('"interrupted":true', command.read(suite:path "results.json"))
  end)

  it("stops on SIGHUP too, and leaves no unfinished file", function()
    local suite, run = signalled "sighup"
    assert.same({ 130, "1 passed, 0 failed" }, { run.status, run.totals })
    assert.equal("a.lua\njunit.xml\nresults.json\ntrace.json\n", suite:shell("ls").stdout)
  end)

  it("goes on after SIGHUP under nohup", function()
    local suite = Suite.new {
      ["a.lua"] = [[local uv = require "luv"
        scenario("hangs up", function() uv.kill(uv.os_getppid(), "sighup") uv.sleep(50) end)
        scenario("follows", function() end)]],
    }
    assert.matches("2 passed, 0 failed\n$", suite:shell("nohup vkchurn run a.lua --jobs 1").stdout)
  end)

  it("gives each scenario of a file the state that the top level left", function()
    local suite = Suite.new({
      ["a.lua"] = [[local helper, calls, shared = require "helper", 0, setmetatable({ list = { 1 } }, { __index = {} })
        for i = 1, 40 do
          scenario("run " .. i, function(dev)
            calls, helper.calls = calls + 1, helper.calls + 1
            assert(calls == 1 and helper.calls == 1 and leaked == nil and #shared.list == 1 and not shared.x)
            assert(not package.loaded.late and require("late").calls == 0 and require("luv").cwd())
            assert(dev:stats().allocations == 0 and ("x"):rep(2) == "xx" and io.output() == io.stdout)
            dev:expect { allocations = { max = 1 } }
            churn.metric("m" .. i, i)
            print(math.random(1 << 40))
            leaked, shared.list[2], getmetatable(shared).__index.x = dev:allocate { size = 64 }, 2, true
            require("late").calls = 1
            io.output(io.stderr)
            if i == 7 then pcall(os.exit) end
            string.rep, pairs, type, print = nil
          end)
        end]],
    }, { ["helper.lua"] = "return { calls = 0 }", ["late.lua"] = "return { calls = 0 }" })
    local results, run = suite:results "a.lua --jobs 1"
    assert.same({ "39 passed, 1 failed", "exit" }, { run.totals, results[7].failure.code })
    assert.same({ results[1].output, { m40 = 40 } }, { results[40].output, results[40].metrics })
  end)

  it("gives each scenario a generator as the top level left it", function()
    local suite = Suite.new {
      ["a.lua"] = [[local rng = churn.rng(5)
        for i = 1, 40 do scenario("run " .. i, function() print(rng:int(1, 1 << 40)) end) end]],
    }
    local results = suite:results "a.lua --jobs 1"
    assert.equal(results[1].output, results[40].output)
  end)

  it("does not outlive a runner that is killed", function()
    assert.is_true(dies_soon(select(3, signalled "sigkill")))
  end)
end)
