-- --late, --dirty and --stress on real programs. The resource that a twin's fault must name has the twin's name.
local churn = require "vkchurn"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local tables = require "vkchurn.base.tables"

local folder = command.scratch()
local FEW = { INNOCENTS = "3" }

-- The result of `vkchurn exec --stress OPTIONS -- WORDS`, how the command ended, and its check.
local function stress(options, words, env)
  local all = tables.append({ "exec", "--stress", "--json", "result.json" }, options)
  local ending = command.run(tables.append(all, { "--", table.unpack(words) }), { cwd = folder, env = env })
  assert(ending.status <= 1, ending.output)
  local result = assert(json.decode(command.read(folder .. "/result.json"))).results[1]
  assert.equal(result.failure and 1 or 0, ending.status)
  return result, ending, result.checks[#result.checks]
end

-- A shell script in which $0 is the program of twins.
local function script(text)
  return { "sh", "-c", text, programs.race_hidden }
end

local function assert_fault(code, name, result, ending)
  local fault = result.failure and result.failure.fault or {}
  assert.same({ code, name }, { fault.code, fault.resource }, ending.output)
  return fault
end

describe("--stress", function()
  local fixed = { programs.race_hidden, "fixed" }
  for name, code in command.exec({ programs.race_hidden, "list" }).stdout:gmatch "(%S+) (%S+)" do
    -- tests/vulkan14/ has the one that needs a newer lavapipe.
    if name ~= "freed_behind_slot" then
      table.insert(fixed, name)
      it(
        ("finds %s among 1,000 innocent resources%s"):format(
          name,
          name == "ring_in_uniform_block" and "" or " #long"
        ),
        function()
          local result, ending, check = stress({}, { programs.race_hidden, name })
          local fault = assert_fault(code, name, result, ending)
          assert.matches(" at %a+%.c:%d+$", fault.made_at)
          assert.is_true(check.runs <= 2 * math.log(1000, 2) + 6)
          assert.is_nil(ending.output:find "innocent")
          if name == "ring_in_uniform_block" then assert.equal(5, fault.command.submission) end
        end
      )
    end
  end

  it("passes the fixed twins, and says what it compared", function()
    local result, ending, check = stress({}, fixed, FEW)
    assert.same(
      { "passed", 4, #fixed - 2 },
      { result.status, check.runs, check.compared.line },
      ending.output
    )
    assert.is_true(check.exposed.late > 0 and check.exposed.dirty > 0)
    assert.matches("\nStressed in 4 runs.*\nvkchurn: passed\n$", ending.stderr)
  end)

  it("keeps the other options in every run, and leaves out the validation layer's own line #long", function()
    local options = { "--profile", "mali", "--validate", "--jobs", "1" }
    local result, ending, check = stress(options, { programs.race_hidden, "ring_by_index", "fixed" }, FEW)
    assert.same(
      { "passed", "mali", 1 },
      { result.status, result.profile, check.compared.line },
      ending.output
    )
    result = stress({ "--max", "peak_reserved=1KiB" }, fixed, FEW)
    assert.equal("expectation", result.failure.code)
  end)

  it("gives a command that repeats the run which differs #long", function()
    local result = stress({ "--profile", "adreno" }, { programs.race_hidden, "early_read" }, FEW)
    local wrong, line = result.failure.message:match 'stdout is "(.-)".*shows it: (.*)$'
    assert.matches("--profile adreno", line, 1, true)
    assert.equal(wrong .. "\n", command.exec({ "sh", "-c", line }, { env = FEW }).stdout)
  end)

  it("compares an --output, and leaves it with the right contents #long", function()
    local words = script '"$0" unwritten_buffer >out.txt; date +%N'
    local result, ending = stress({ "--output", "out.txt" }, words, FEW)
    assert_fault("undefined_contents", "unwritten_buffer", result, ending)
    assert.matches("note: left out line 1 of stdout.*out.txt has other contents", ending.stderr)
    local right = command.run(
      { "exec", "--stress-run", "friendly", "--", programs.race_hidden, "unwritten_buffer" },
      { env = FEW }
    )
    assert.equal(right.stdout, command.read(folder .. "/out.txt"))
  end)

  it("is inconclusive if an --output is never written, and leaves that file alone", function()
    command.write(folder .. "/old.txt", "mine")
    local result, ending = stress(
      { "--output", "old.txt" },
      { programs.race_hidden, "unwritten_buffer", "fixed" },
      FEW
    )
    assert.matches("did not write old.txt", assert_fault("inconclusive", nil, result, ending).message)
    assert.equal("mine", command.read(folder .. "/old.txt"))
  end)

  it("is inconclusive if nothing is steady, or the GPU is never used #long", function()
    local fault =
      assert_fault("inconclusive", nil, stress({}, script '"$0" early_read fixed >&2; date +%N', FEW))
    assert.matches("nothing steady but its exit status", fault.message)
    assert_fault("inconclusive", nil, stress({}, { "echo", "hello" }))
  end)

  for ending, phrase in pairs {
    ["exit 3"] = "exits with status 3",
    ["kill -SEGV $$"] = "is killed by SIGSEGV",
    ["sleep 100"] = "hangs",
  } do
    it(("finds the resource if the program %s #long"):format(phrase), function()
      local words = script('[ "$("$0" unwritten_buffer)" = "$RIGHT" ] || ' .. ending)
      local env = { INNOCENTS = "1" }
      local right = command.run(
        { "exec", "--stress-run", "friendly", "--", programs.race_hidden, "unwritten_buffer" },
        { env = env }
      )
      env.RIGHT = right.stdout:match "[^\n]*"
      local fault = assert_fault(
        "undefined_contents",
        "unwritten_buffer",
        stress(phrase == "hangs" and { "--timeout", "3" } or {}, words, env)
      )
      assert.matches("the program " .. phrase, fault.message)
    end)
  end

  it("takes a friendly run's fault as the verdict", function()
    assert_fault("host_hazard", "ring_overrun", stress({}, { programs.race_twins, "ring_overrun" }))
  end)

  it("ends at its time limit", function()
    local ending = command.run { "exec", "--stress", "--time", "0.2", "--", "sleep", "100" }
    assert.equal(1, ending.status)
    assert.matches("inconclusive: the time limit of 0.2 s", ending.stderr)
  end)

  it("refuses options that contradict it, or that need it", function()
    for problem, options in pairs {
      ["give --stress or --late, not both"] = { "--stress", "--late" },
      ["give --stress-run or --dirty, not both"] = { "--stress-run", "late", "--dirty" },
      ["need --stress"] = { "--output", "out.txt" },
    } do
      local ending = command.run(tables.append(tables.append({ "exec" }, options), { "--", "true" }))
      assert.equal(2, ending.status)
      assert.matches(problem, ending.stderr, 1, true)
    end
  end)
end)

describe("a hostile driver alone", function()
  it("changes nothing that a legal program computes", function()
    local alone = command.exec { programs.race_twins, "all", "fixed" }
    for _, option in ipairs { "--late", "--dirty" } do
      local ending = command.run { "exec", option, "--", programs.race_twins, "all", "fixed" }
      assert.same({ 0, alone.stdout }, { ending.status, ending.stdout }, ending.stderr)
    end
  end)

  it("is a key of dev:launch", function()
    local function output(key, twin, variant)
      local dev <close> = churn.open {}
      local app = dev:launch { programs.race_hidden, twin, variant, env = FEW, [key] = true }
      assert.equal(0, app:wait())
      return app:output()
    end
    assert.are_not.equal(output("late", "ring_by_index", "fixed"), output("late", "ring_by_index"))
    assert.are_not.equal(
      output("dirty", "discarded_by_layout", "fixed"),
      output("dirty", "discarded_by_layout")
    )
    assert.equal(output("dirty", "discarded_by_layout", "fixed"), output("late", "discarded_by_layout"))
    local raised = churn.expect_fault("invalid_argument", function()
      local dev <close> = churn.open {}
      dev:launch { "true", late = "yes" }
    end)
    assert.matches("late must be a boolean", raised.message)
  end)
end)
