-- A run of a program passes only on what vkchurn saw, and fails only on what the program did.
local background = require "tests.support.background"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"
local uv = require "luv"

local MiB = 1 << 20

local suite = Suite.new {}

-- The results of `vkchurn exec ARGUMENTS`, and how the command ended.
local function exec(arguments, variables)
  local env = variables or {}
  env.HABITS, env.MISTAKES, env.ENDINGS = programs.habits, programs.mistakes, programs.endings
  local ending = suite:shell("vkchurn exec --json exec.json " .. arguments, { env = env })
  assert(ending.status <= 1, ending.output)
  local results = assert(json.decode(command.read(suite:path "exec.json"))).results
  assert.equal(Suite.endings(results):gsub("passed ?", "") == "", ending.status == 0)
  return results, ending
end

local function verdict(arguments, variables)
  local results = exec(arguments, variables)
  return Suite.endings(results), results[#results].failure and results[#results].failure.message
end

local function behind_a_wrapper(name)
  return ([[-- sh -c '"$ENDINGS" %s; true']]):format(name)
end

describe("a crash behind a wrapper", function()
  for name, expected in pairs {
    bad_write = { "SIGSEGV", "^write_to_forbidden_page at .*endings%.c:%d+$", "^bad_write at" },
    missing_function = { "SIGSEGV", "^missing_function at .*endings%.c:%d+$" },
    overflow = { "SIGSEGV", "^recurse at" },
  } do
    it("shows the stack of " .. name, function()
      local fault = exec(behind_a_wrapper(name))[1].failure.fault
      assert.same({ "crash", expected[1] }, { fault.code, fault.signal })
      for i = 2, #expected do
        assert.matches(expected[i], fault.stack[i - 1])
      end
      assert.matches("^endings, under sh, was killed by SIGSEGV\n  #0 ", fault.message)
    end)
  end

  it("shows the stack of an abort, though the program's stack for signals is small", function()
    local fault = exec(behind_a_wrapper "abort_with_small_stack")[1].failure.fault
    assert.equal("SIGABRT", fault.signal)
    assert.matches("abort_with_small_stack", table.concat(fault.stack, "\n"))
  end)

  it("is raised again by its recording, with its signal and its stack", function()
    local live = exec("--record crash.lua " .. behind_a_wrapper "bad_write")[1].failure.fault
    local replayed = suite:results("crash.lua")[1].failure.fault
    assert.same({ "crash", "SIGSEGV", live.stack }, { replayed.code, replayed.signal, replayed.stack })
  end)

  it("is found in any thread", function()
    local code, message = verdict(behind_a_wrapper "abort_in_thread")
    assert.equal("crash", code)
    assert.matches("SIGABRT.*abort_thread at", message)
  end)

  it("is found though the program has a handler of its own", function()
    local code, message = verdict [[-- sh -c '"$ENDINGS" own_reporter; exit $?']]
    assert.equal("crash", code)
    assert.matches("SIGSEGV", message)
  end)

  it("shows the stack if the program had its handler before the layer, and that gives up", function()
    local fault = exec(behind_a_wrapper "bad_write", { EARLY_HANDLER = "gives up" })[1].failure.fault
    assert.matches("^write_to_forbidden_page at", fault.stack[1])
    assert.equal("passed", verdict(behind_a_wrapper "handled", { EARLY_HANDLER = "recovers" }))
  end)

  it("is found if it is a breakpoint", function()
    assert.matches("SIGTRAP.*breakpoint at", select(2, verdict(behind_a_wrapper "breakpoint")))
  end)

  it("is blamed on the program's call if it is in the driver", function()
    local _, message = verdict(behind_a_wrapper "crash_in_the_driver")
    assert.matches("crash_in_the_driver at", message)
    assert.not_matches("layer/", message)
  end)

  it("fails the runs of --fail-each that crash", function()
    assert.equal("passed crash passed", verdict [[--fail-each -- sh -c '"$MISTAKES" refusal wrong; true']])
  end)

  it(
    "is none if the program handles the signal, leaves by _exit or exec, or is killed by its parent",
    function()
      local script =
        '"$ENDINGS" handled; "$ENDINGS" becomes_another_program; "$ENDINGS" closes_and_exits; "$HABITS" killed'
      assert.equal("passed", verdict(("-- sh -c '%s; true'"):format(script)))
    end
  )
end)

describe("the processes of a program", function()
  it("are waited for after it has ended", function()
    local late = [[sh -c '"$HABITS" queries; (sleep 0.3; "$HABITS" spike) &']]
    assert.equal("expectation", verdict("--max peak_reserved=1MiB -- " .. late))
    assert.equal(8 * MiB, exec("-- " .. late)[1].stats.peak_reserved)
  end)

  it("are not waited for, beyond a few seconds, if they do not use Vulkan", function()
    local _, ending = exec [[-- sh -c 'sleep 1000 & echo $!; "$HABITS" spike']]
    assert.same({ 0 }, { ending.status, (uv.kill(math.tointeger(ending.stdout), 0)) })
    assert.matches("vkchurn: passed, but what sh had started was still running 3 s", ending.stderr)
  end)

  it("are missed if one closes the layer's descriptor", function()
    local code, message = verdict(behind_a_wrapper "closes_and_goes_on")
    assert.equal("inconclusive", code)
    assert.matches("lost sight", message)
  end)

  it("reach vkchurn from a network namespace, and from a /tmp of their own", function()
    if command.exec({ "unshare", "-rnm", "true" }).status ~= 0 then return pending "no namespaces here" end
    for _, sandbox in ipairs {
      'unshare -rn "$HABITS" spike',
      [[unshare -rm sh -c 'mount -t tmpfs none "${VKCHURN_CHANNEL%/*}" && "$HABITS" spike']],
    } do
      assert.equal(8 * MiB, exec("-- " .. sandbox)[1].stats.peak_reserved)
    end
  end)

  it("all end when vkchurn is killed, and leave no file behind", function()
    local script = 'setsid sleep 1000 & echo "$VKCHURN_CHANNEL"; "$0" endless; true'
    local running = background.start { command.path, "exec", "--", "sh", "-c", script, programs.habits }
    local socket = background.await("the program", function()
      return running.output:match "^(%S+)\n.*process %d+ runs"
    end)
    assert.truthy(uv.fs_stat(socket))
    running.process:kill "sigkill"
    running:wait() -- The pipes close only once all that holds them has gone.
    assert.is_nil(uv.fs_stat(socket:match "^(.*)/"))
  end)
end)

describe("a limit on a program", function()
  for _, frames in ipairs { "present", "submit" } do
    it("holds at every moment, with frames at each " .. frames, function()
      local function under(limits)
        return verdict(('--profile amd-bar --frames %s %s -- "$HABITS" spike'):format(frames, limits))
      end
      for limit, value in pairs { ["reserved=7MiB"] = "8 MiB", ["used=2MiB"] = "3 MiB", ["blocks=0"] = "1" } do
        local code, message = under("--max " .. limit)
        assert.equal("expectation", code)
        assert.matches(("^%s is %s .*, but %%-%%-max set"):format(limit:match "%a+", value), message)
      end
      assert.equal("passed", under "--max reserved=8MiB --max used=3MiB --max blocks=1")
    end)
  end

  it("is checked at its end", function()
    assert.equal("expectation", verdict '--max allocations=0 -- "$MISTAKES" leak wrong')
    assert.equal("passed", verdict '--max allocations=1 -- "$MISTAKES" leak wrong')
  end)

  it("is inconclusive if the program creates no device", function()
    assert.equal("inconclusive", verdict '--max peak_used=1 -- "$HABITS" instance_only')
    assert.equal("passed", verdict '-- "$HABITS" instance_only')
  end)
end)

describe("a refused block", function()
  it("is on the verdict's line, with what went to another heap", function()
    local squeezed, remark = ' --budget 0=1MiB -- "$HABITS" fallback', "2 blocks were refused, and 4 MiB went"
    assert.matches("vkchurn: passed, but " .. remark, select(2, exec("--profile amd-bar" .. squeezed)).stderr)
    assert.matches(
      "\nPASS [^\n]*" .. remark,
      select(2, exec("--profile amd-bar,nvidia-bar" .. squeezed)).stdout
    )
  end)

  it("is inconclusive, and not counted, if only the real device refuses it", function()
    local vast = command.scratch { ["vast.lua"] = "return { heaps = { { size = 2048 * GiB } } }" }
    local result = exec(('--profile %s/vast.lua -- "$HABITS" too_large'):format(vast))[1]
    assert.same({ "inconclusive", 0 }, { result.failure.code, result.stats.peak_reserved })
    assert.equal("passed", verdict '--profile amd-bar --budget 0=1GiB -- "$HABITS" too_large')
  end)

  it("is needed for --fail-each to pass", function()
    assert.equal("passed inconclusive", verdict '--fail-each -- "$HABITS" queries')
  end)
end)

describe("the verdict's line", function()
  it("is the last, and the only one, when a baseline matches no case", function()
    suite:shell('vkchurn exec --json old.json -- "$HABITS" queries', { env = { HABITS = programs.habits } })
    local _, ending = exec '--baseline old.json -- "$HABITS" spike'
    assert.not_matches("passed", ending.stderr)
    assert.matches("new since the baseline.*\nvkchurn: inconclusive: [^\n]*\n$", ending.stderr)
  end)
end)

describe("the host's memory", function()
  it("bounds a program's blocks", function()
    local failure = exec('--profile amd-bar --max-memory 4MiB -- "$HABITS" stream')[1].failure
    assert.same({ "out_of_memory", "backing" }, { failure.code, failure.fault.cause })
    assert.equal(
      "passed",
      verdict '--profile amd-bar --max-memory 6MiB -- sh -c \'"$HABITS" stream; "$HABITS" stream\''
    )
  end)
end)

describe("--validate", function()
  it("compares submissions, and leaves the program's output alone", function()
    local code, message = verdict '--validate -- "$HABITS" unordered_copies'
    assert.equal("validation", code)
    assert.matches("SYNC%-HAZARD%-WRITE%-AFTER%-WRITE", message)
    local results, ending = exec '--validate -- "$HABITS" spike'
    assert.same({ "passed", "" }, { Suite.endings(results), ending.stdout })
  end)

  it("keeps from the program the variables by which some layers stop comparing submissions", function()
    local _, ending = exec [[--validate -- sh -c 'env; "$HABITS" queries']]
    assert.matches("VK_LAYER_SETTINGS_PATH=", ending.stdout)
    assert.is_nil(ending.stdout:match "VK_KHRONOS_VALIDATION_[%u_]*SUBMIT[^\n]*")
  end)

  it("is inconclusive if the layer was not on, or not all of it, in one of the processes", function()
    for _, change in ipairs {
      "VK_LAYER_SETTINGS_PATH=.",
      "VK_INSTANCE_LAYERS=VK_LAYER_VKCHURN_memory",
      "VK_LAYER_DISABLES=VK_VALIDATION_FEATURE_DISABLE_CORE_CHECKS_EXT",
    } do
      local line = [[--validate -- sh -c '"$HABITS" spike; %s "$HABITS" spike']]
      assert.equal("inconclusive", verdict(line:format(change)), change)
    end
  end)
end)

describe("a scenario that launches a program", function()
  local CASES = {
    { "crash", 'for _ in launch(endings, "bad_write"):frames() do end' },
    { "passed", 'assert(select(2, launch(endings, "bad_write"):wait()) == "SIGSEGV")' },
    { "passed", [[assert(not launch("sh", "-c", '"$0" bad_write; true', endings):wait())]] },
    { "bad_placement", 'launch(mistakes, "misaligned", "wrong")' },
    { "crash", 'launch(endings, "bad_write")' },
    { "exit", 'dev:fail_next(1) launch(mistakes, "refusal", "right")' },
    { "exit", 'dev:fail_next(1) for _ in launch(mistakes, "refusal", "right"):frames() do end' },
    { "passed", 'dev:fail_next(1) assert(launch(mistakes, "refusal", "right"):wait() ~= 0)' },
    { "crash", 'for _ in launch(endings, "bad_write"):frames() do end churn.skip "too late"' },
    {
      "crash",
      'for _ in launch(endings, "bad_write"):frames() do end dev:fail_next(1) dev:allocate { size = 1 }',
      expect = "out_of_memory",
    },
    { "passed", 'launch(habits, "spike")' },
    { "passed", 'for _ in launch(habits, "endless"):frames() do break end' },
    { "inconclusive", 'launch(habits, "spike"):kill()' },
    { "inconclusive", 'launch(habits, "spike") dev:close()' },
    { "inconclusive", 'dev:fail_next(2) launch(habits, "spike"):wait()' },
    { "inconclusive", 'dev:fail_next(1) for _ in launch(habits, "stream"):frames() do dev:fail_next(9) end' },
    {
      "expectation",
      'dev:expect { memory_heaps = { { reserved = { max = 1 } } } } launch(habits, "spike"):wait()',
    },
    {
      "passed",
      'dev:expect { memory_heaps = { [2] = { reserved = { max = 1 } } } } launch(habits, "spike"):wait()',
    },
    {
      "passed",
      'launch(habits, "spike"):wait() dev:expect { used = { max = 1 } } launch(habits, "queries"):wait()',
    },
  }

  it("is judged by what the program did, whether or not the script looks", function()
    local lines, expected = {}, {}
    lines[1] = ("local habits, mistakes, endings = %q, %q, %q"):format(
      programs.habits,
      programs.mistakes,
      programs.endings
    )
    for i, case in ipairs(CASES) do
      expected[i] = case[1]
      lines[i + 1] = ([[scenario("%d", { profile = "amd-bar", expect = %q }, function(dev)
        local function launch(...) return dev:launch { frames = "submit", ... } end
        %s
      end)]]):format(i, case.expect, case[2])
    end
    local results = Suite.new({ ["all.lua"] = table.concat(lines, "\n") }):results "all.lua"
    assert.equal(table.concat(expected, " "), Suite.endings(results))
    assert.same({ name = "application", ran = true }, results[2].checks[1])
  end)
end)
