-- vkchurn exec, and the recordings of applications.
local allocators = require "tests.support.allocators"
local background = require "tests.support.background"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"
local uv = require "luv"

local MiB = 1 << 20

local function shell(suite, line)
  local env = {
    HABITS = programs.habits,
    MISTAKES = programs.mistakes,
    MANY = programs.many,
    PINNING = programs.pinning,
  }
  return suite:shell(line, { env = env })
end

-- The results of `vkchurn exec ARGUMENTS`, and how the command ended.
local function exec(suite, arguments)
  local ending = shell(suite, "vkchurn exec --json exec.json " .. arguments)
  assert(ending.status <= 1, ending.output)
  return assert(json.decode(command.read(suite:path "exec.json"))).results, ending
end

local function peaks(result)
  return {
    result.stats.peak_reserved,
    result.stats.peak_used,
    result.stats.peak_blocks,
    result.stats.driver_allocations,
  }
end

describe("vkchurn exec", function()
  local suite = Suite.new {}

  it("leaves stdin and stdout to the program, and prints its summary to stderr", function()
    local result =
      shell(suite, [[echo hello | vkchurn exec --profile amd-bar -- sh -c 'cat; "$MISTAKES" leak wrong']])
    assert.same({ 0, "hello\n" }, { result.status, result.stdout })
    assert.matches("peaks: 1 MiB reserved of a budget of 15.73 GiB", result.stderr)
    assert.matches(
      'Largest users, at the peak:\n +64 KiB in 1 allocation +"particles"\n\nNever freed: 1 block of 1 MiB',
      result.stderr
    )
  end)

  it("names the users at the peak, though all is freed by the end", function()
    local printed = shell(suite, 'vkchurn exec --profile amd-bar -- "$HABITS" layout').stderr
    assert.matches('Largest users, at the peak:\n +64 KiB in 1 allocation +"first alias"\n', printed)
    assert.is_nil(printed:find "container" or printed:find "Never freed")
  end)

  it("exits with 1 for a failure or a fault, and with 2 for wrong usage", function()
    for arguments, expected in pairs {
      ['--fail-at 1 -- "$MISTAKES" refusal right'] = {
        1,
        "exited with status 3 after a block of 1 MiB was refused",
      },
      ['--fail-at 3 -- "$MISTAKES" refusal right'] = { 1, "exited with status 3" },
      ['--fail-at 4 -- "$MISTAKES" refusal right'] = { 1, "refused nothing: the program asked for 3 blocks" },
      ['--leaks fail -- "$MISTAKES" leak wrong'] = { 1, "leak: .*buffer 'particles'" },
      ['--leaks fail -- "$MISTAKES" leak right'] = { 0, "passed" },
      ['--profile mali -- "$MISTAKES" flush wrong'] = { 1, "missing_flush" },
      ['--max peak_reserved=6MiB -- "$HABITS" stream'] = { 0, "passed" },
      ['--max blocks=4 --frames submit -- "$HABITS" stream'] = {
        1,
        "blocks is 5 in frame 5, but %-%-max set",
      },
      ['--max blocks=4 -- "$HABITS" stream'] = { 1, "blocks is 5 before any frame had ended" },
      ['--max waste=0.5 -- "$HABITS" stream'] = { 1, "inconclusive: .*presented none.*%-%-frames submit" },
      ['--timeout 0.5 -- "$HABITS" endless'] = { 1, "timed out after 0.5 s" },
      ["-- true"] = { 1, "inconclusive: .*never loaded" },
      ["-- ./missing"] = { 2, "cannot run ./missing" },
      ["--max bloks=4 -- true"] = { 2, "bloks: unknown stat" },
      ["--budget 9=1MiB -- true"] = { 2, "no memory heap 9" },
      ["--budget 1MiB -- true"] = { 2, "such as vram=512MiB" },
    } do
      local result = shell(suite, "vkchurn exec " .. arguments)
      assert.equal(expected[1], result.status, result.output)
      assert.matches(expected[2], result.stderr)
    end
  end)

  it("refuses each block in turn, and fails only the run that crashes", function()
    local results, ending = exec(suite, '--fail-each -- "$MISTAKES" refusal wrong')
    assert.same({ "passed crash passed", 1 }, { Suite.endings(results), ending.status })
    assert.matches("killed by SIGSEGV", shell(suite, ending.stdout:match "repeat: ([^\n]*)").stderr)
    results, ending = exec(suite, '--fail-each -- "$MISTAKES" refusal right')
    assert.same({ "passed passed passed", 0 }, { Suite.endings(results), ending.status })
  end)

  it("runs on several profiles, and writes each kind of report", function()
    local outputs = "--junit a.xml --csv a.csv --report a.html --trace a.json --record a.lua"
    local results =
      exec(suite, "--profile amd-bar,nvidia-bar " .. outputs .. ' -- "$MISTAKES" granularity wrong')
    assert.equal("passed bad_placement", Suite.endings(results))
    assert.is_true(results[1].timings.cpu ~= nil and results[1].timings.gpu == nil) -- It is not measured.
    assert.equal("1", suite:xpath("a.xml", "count(//failure)"))
    assert.matches("nvidia%-bar", command.read(suite:path "a.csv"))
    assert.matches("albedo", command.read(suite:path "a.html"))
    assert.is_table(json.decode(command.read(suite:path "a.json")))
    assert.equal("passed bad_placement", Suite.endings(suite:results "a.lua"))
  end)

  local function start_endless(...)
    local words = { command.path, "exec", "--frames", "submit", ... }
    local running =
      background.start(table.move({ "--", programs.habits, "endless" }, 1, 3, #words + 1, words))
    local pid = background.await("the program", function()
      return running.output:match "process (%d+) runs"
    end)
    return running, math.tointeger(pid)
  end

  it("ends the program when it is interrupted, and keeps what that did", function()
    local running, pid = start_endless("--record", suite:path "stopped.lua")
    running:stop()
    assert.same({ 130 }, { running.status, (uv.kill(pid, 0)) })
    assert.matches('Largest users, at the peak:.*"held"', running.output)
    assert.equal(1024, suite:results("stopped.lua")[1].stats.used)
  end)
end)

describe("an application's recording", function()
  local suite = Suite.new {}

  it("replays at the same places, and keeps names as they are", function()
    local live = exec(suite, '--profile nvidia-bar --frames submit --record a.lua -- "$HABITS" layout')[1]
    assert.same(peaks(live), peaks(suite:results("a.lua")[1]))
    local text = command.read(suite:path "a.lua")
    assert.matches('"named ]]late\\n"', text, 1, true)
    assert.matches('app:alias%(%d%)\n  app:buffer%(%d, 2, 0, 32768, %d+, "second alias"', text)
    assert.is_nil(text:find "container")
  end)

  it("is packed when it is long, and reads the same with other line ends", function()
    local live = exec(suite, '--profile nvidia-bar --frames submit --record a.lua -- "$MANY" 20000 1000')[1]
    local text = command.read(suite:path "a.lua")
    assert.is_true(#text < 20000 * 23)
    command.write(suite:path "crlf.lua", (text:gsub("\n", "\r\n")))
    for _, replayed in ipairs((suite:results "a.lua crlf.lua")) do
      assert.same({ peaks(live), 20 }, { peaks(replayed), replayed.timings.frames })
    end
    assert.equal(live.stats.peak_used, suite:results("a.lua --profile amd-bar")[1].stats.peak_used)

    command.write(suite:path "cut.lua", (text:gsub("(app:play %[%[\n[^\n]*\n)", "%1!", 1)))
    assert.matches("packed calls are damaged", suite:results("cut.lua")[1].failure.message)
  end)

  it("fails where the program ended on a refusal, and passes where it survived one", function()
    exec(suite, '--profile amd-bar --fail-at 2 --record a.lua -- "$MISTAKES" refusal right')
    assert.equal("out_of_memory", Suite.endings(suite:results "a.lua"))
    exec(suite, '--profile amd-bar --budget 0=2MiB --record a.lua -- "$HABITS" stream')
    local replayed = suite:results("a.lua")[1]
    assert.same({ "passed", 4 }, { replayed.status, replayed.stats.refused })
  end)

  it("asks for mappable memory where the program was refused in the BAR", function()
    local _, ending = exec(suite, '--profile amd-bar --record a.lua -- "$HABITS" bar')
    assert.matches("fall back to host memory", ending.stderr)
    assert.matches('app:fatal_refusal [^\n]*residency = "gpu_upload"', command.read(suite:path "a.lua"))
  end)

  it("keeps budgets on the same GPU only, and asks for the memory type that the program chose", function()
    exec(suite, '--profile nvidia-bar --budget 2=100MiB --record a.lua -- "$HABITS" bar')
    local same, other = table.unpack((suite:results "a.lua --profile nvidia-bar,amd-bar"))
    assert.equal(100 * MiB, same.stats.memory_heaps[3].budget)
    assert.is_true(same.stats.memory_heaps[3].peak_used > 0)
    assert.equal(256 * MiB, other.stats.memory_heaps[3].budget)
  end)

  it("is kept when its scenario times out", function()
    local hanging = Suite.new {
      ["hangs.lua"] = ('scenario("hangs", function(dev) dev:launch({ %q, "endless" }):wait() end)'):format(
        programs.habits
      ),
    }
    local result = hanging:results("hangs.lua --timeout 1 --record a.lua")[1]
    assert.same({ "timeout", "" }, { result.failure.code, result.output })
    assert.equal("passed", Suite.endings(hanging:results "a.lua"))
  end)

  it("comes from `run --record` too, with the scenario's budgets and limits", function()
    local launching = Suite.new {
      ["game.lua"] = ([[scenario("game", { profile = "amd-bar" }, function(dev)
        dev:expect { refused = { max = 1 } }
        for frame in dev:launch({ %q, "stream", frames = "submit" }):frames() do
          if frame == 2 then dev:set_budget(0, 3 * churn.MiB) end
        end
      end)]]):format(programs.habits),
    }
    local live = launching:results("game.lua --record a.lua")[1].failure
    local replayed = launching:results("a.lua")[1].failure
    for _, failure in ipairs { live, replayed } do
      assert.matches("refused is 2 in frame 5", failure.message)
    end
    assert.matches("launches a program", launching:shell("vkchurn shrink game.lua -o b.lua").stderr)
  end)
end)

describe("a program on VMA whose lasting allocations pin its blocks", function()
  if not programs.pinning then return pending(allocators.NO_VMA) end
  local suite, squeezed = Suite.new {}, "--profile amd-bar --budget 0=600MiB "

  it("fails under a budget, and its recording fails at the same request and shrinks", function()
    local _, ending = exec(suite, squeezed .. '--record a.lua -- "$PINNING"')
    assert.same({ 1, "terrain: out of device memory\n" }, { ending.status, ending.stdout })
    assert.matches(
      'is pinned by 19 allocations.-"save data".*of 300 MiB %(fragmented%).*request +=',
      ending.stderr
    )

    local fault = suite:results("a.lua")[1].failure.fault
    assert.same({ "out_of_memory", "fragmented", 300 * MiB }, { fault.code, fault.cause, fault.requested })
    assert.matches("^make_buffer at pinning%.cpp:%d+$", fault.resource)
    assert.equal(0, suite:shell("vkchurn shrink a.lua -o short.lua").status)
    assert.equal("fragmented", suite:results("short.lua")[1].failure.fault.cause)
    assert.is_true(#command.read(suite:path "short.lua") < #command.read(suite:path "a.lua") / 5)
  end)

  it("is cured as docs/applications.md says #long", function()
    assert(uv.fs_symlink(command.root .. "/examples/pinning.cpp", suite:path "pinning.cpp"))
    assert.equal(
      8,
      require("tests.support.manual").follow("docs/applications.md", suite, { VKCHURN_VMA = allocators.vma })
    )
  end)

  it("has exactly the peaks that its recording predicts for other block sizes #long", function()
    for _, budget in ipairs { "--profile amd-bar ", squeezed } do
      exec(suite, budget .. '--record a.lua -- "$PINNING"')
      local seen = {}
      for _, size in ipairs { 4 * MiB, 8 * MiB, 40 * MiB, 512 * MiB } do
        local real = exec(suite, budget .. '-- "$PINNING" --block-size ' .. size)[1]
        local replayed =
          suite:results(("a.lua --allocator %s --set block_size=%d"):format(allocators.vma, size))[1]
        assert.same({ real.status, peaks(real) }, { replayed.status, peaks(replayed) })
        assert.is_nil(seen[real.stats.driver_allocations])
        seen[real.stats.driver_allocations] = true
      end
    end
  end)
end)
