-- Questions over many runs: --set, metrics, --table, --csv and --baseline.
local Suite = require "tests.support.suite"
local command = require "tests.support.command"

describe("--set", function()
  local suite = Suite.new {
    ["a.lua"] = [[
      scenario("reads", function(dev)
        local size = churn.param("size", 1)
        io.write(math.type(size) or type(size), " ", tostring(size))
        assert(size ~= "it's", "refused")
      end)
      scenario("blocks", function(dev) dev:allocate { size = 1 } io.write(dev:snapshot()[1].block_size) end)
      scenario("own", { block_size = 4096 }, function() end)]],
    ["top.lua"] = [[for i = 1, churn.param("count", 1) do
      scenario("s" .. i, { block_size = churn.param("block_size", 1024) }, function(dev)
        dev:allocate { size = 1 }
        io.write(dev:snapshot()[1].block_size)
      end)
    end]],
  }

  it("lets --filter choose by a case's label, if it matches no name", function()
    local sweep = "a.lua --list --set block_size=1MiB,2MiB --seeds 1..2 --filter "
    local both = "a.lua: blocks [block_size=2MiB, seed 1]\na.lua: blocks [block_size=2MiB, seed 2]\n"
    assert.equal(both, suite:run(sweep .. "'blocks [block_size=2MiB'").stdout)
    assert.equal(
      "a.lua: blocks [block_size=2MiB, seed 2]\n",
      suite:run(sweep .. "'2MiB, seed 2' --shard 2/2").stdout
    )
    assert.not_matches("reads", suite:run(sweep .. "block").stdout)
    assert.equal(2, suite:run(sweep .. "3MiB").status)
  end)

  local function outputs(results)
    local list = {}
    for i, result in ipairs(results) do
      list[i] = result.output
    end
    return list
  end

  it("gives numbers, sizes, booleans and text, each once, and the default without it", function()
    local results = suite:results "a.lua --nth 1 --set size=8MiB,0.5,-2,false --set 'size=8 MiB,1.5KiB,big'"
    local expected =
      { "integer 8388608", "float 0.5", "integer -2", "boolean false", "integer 1536", "string big" }
    assert.same(expected, outputs(results))
    assert.same({ { size = 8388608 }, "builtin" }, { results[1].params, results[1].allocator })
    assert.same({ "integer 1" }, outputs(suite:results "a.lua --nth 1"))
    assert.matches('"metrics":{},.*"params":{}', command.read(suite:path "results.json"))
  end)

  it("is an axis in names, shards, JUnit and the line that repeats a failure", function()
    local arguments = [[a.lua --nth 1 --profile mali --allocator builtin --set "size=2,it's" --seeds 1..2]]
    assert.equal(
      "a.lua: reads [mali, builtin, size=2, seed 2]\na.lua: reads [mali, builtin, size=it's, seed 2]\n",
      suite:run(arguments .. " --shard 2/2 --list").stdout
    )
    local run = suite:run(arguments .. " --junit junit.xml")
    local name = "reads [mali, builtin, size=it's, seed 1]"
    assert.equal(name, suite:xpath("junit.xml", "string(//testcase[failure]/@name)"))
    local again = suite:shell(run.stdout:match "repeat: ([^\n]*)").stdout
    assert.truthy(again:find("FAIL a.lua: " .. name, 1, true) and again:find "\n0 passed, 1 failed\n$")
  end)

  it("reaches block_size by itself, and says once that a scenario overrides it", function()
    local results, run = suite:results "a.lua --filter o --set block_size=1MiB,2MiB --seeds 1..2"
    assert.same({ "1048576", "1048576", "2097152", "2097152", "", "" }, outputs(results))
    assert.equal(1, select(2, run.stdout:gsub("%-%-set block_size does not apply to 1 scenario", "")))
  end)

  it("lists a file again for each value that its top level reads", function()
    local results, run = suite:results "top.lua --set count=1,2 --set block_size=2KiB,4KiB"
    assert.same({ "2048", "4096", "2048", "2048", "4096", "4096" }, outputs(results))
    assert.equal("s2 [count=2, block_size=4KiB]", results[6].label)
    assert.not_matches("does not apply", run.stdout)
  end)

  it("is an error if nothing reads it, but not for a shard that lacks the reader", function()
    for _, arguments in ipairs { "--set sise=1", "--set sise=1 --shard 2/3", "--set allocator.strategy=x" } do
      local run = suite:run("a.lua " .. arguments)
      assert.equal(2, run.status)
      assert.matches("nothing reads --set " .. arguments:match " (.-)=", run.stderr, 1, true)
    end
    assert.equal(0, suite:run("a.lua --set size=1 --shard 2/3").status)
  end)
end)

describe("--table and --csv", function()
  local suite = Suite.new {
    ["a.lua"] = [[scenario('=cmd|"x", y', function(dev, rng)
      local seed, drawn = 1, rng:int(1, 1 << 40)
      while churn.rng(seed):int(1, 1 << 40) ~= drawn do seed = seed + 1 end
      churn.metric("@cost", -seed * seed)
      assert(churn.param "mode" == "-O2" or seed > 1)
    end)]],
  }

  it("give the median and the worst of the seeds that finished, and keep text as text", function()
    local run = suite:run "a.lua --set mode=-O2,slow --seeds 1..4 --table --csv out.csv"
    assert.matches(
      "\n  native +builtin +%-O2 +4/4 .* %-6%.5 %(%-1%)\n  native +builtin +slow +3/4 .* %-9 %(%-4%)\n",
      run.stdout
    )
    local header, first, second = command.read(suite:path "out.csv"):match "^(.-)\r\n(.-)\r\n(.-)\r\n$"
    assert.matches("^file,scenario,profile,allocator,mode,runs,failed,.*'@cost_median,'@cost_worst$", header)
    assert.matches([[^a.lua,"'=cmd|""x"", y",native,builtin,'%-O2,4,0,.*%-6%.5,%-1$]], first)
    assert.matches(",slow,4,1,.*%-9,%-4$", second)
  end)
end)

describe("churn.metric", function()
  local churn = require "vkchurn"
  for message, arguments in pairs {
    ["must be a finite number, not string"] = { "x", "1" },
    ["must be a finite number, not inf"] = { "x", math.huge },
    ["the name must be a string"] = { 1, 1 },
    ["every result has peak_blocks already"] = { "peak_blocks", 1 },
  } do
    it("refuses what could not be compared: " .. message, function()
      local fault = churn.expect_fault("invalid_argument", function()
        churn.metric(table.unpack(arguments))
      end)
      assert.matches(message, fault.message, 1, true)
    end)
  end
end)

describe("--baseline", function()
  local suite = Suite.new {
    ["a.lua"] = [[local growth = tonumber(os.getenv "GROWTH" or "1")
      scenario("costs", function() churn.metric("cost", (0.1 + 0.2) * growth) end)
      scenario(growth == 1 and "old" or "new", function() end)]],
  }
  local function run(growth, arguments)
    return suite:run("./a.lua --baseline old.json " .. (arguments or ""), { env = { GROWTH = growth } })
  end
  setup(function()
    assert.equal(0, suite:run("a.lua --json old.json").status)
  end)

  it("passes the same run, a better one, and growth within the tolerance", function()
    assert.matches("ms%)\n2 passed, 0 failed\n$", run("1").stdout)
    assert.same({ 0, 0 }, { run("0.5").status, run("1.05", "--tolerance 5%").status })
  end)

  it("names the case, the figure and both values, and lists what is new or gone", function()
    local result = run("1.5", "--tolerance 5%")
    assert.same({ 1, "1 passed, 1 failed" }, { result.status, result.totals })
    assert.matches(
      "FAIL ./a.lua: costs .-\n  regression: cost grew from 0.3 to 0.45 %(%+50%%%)",
      result.stdout
    )
    assert.matches(
      "gone since the baseline: a.lua: old\nnew since the baseline: ./a.lua: new\n",
      result.stdout
    )
    local again = suite:shell(result.stdout:match "repeat: ([^\n]*)", { env = { GROWTH = "1.5" } })
    assert.matches("regression: .*tolerance of 5%%", again.stdout)
    assert.matches("stopped with 1 not run", run("1.5", "--fail-fast").stdout)
  end)

  it("compares the peaks and the bytes moved, also of a device that the script has closed", function()
    local moving = Suite.new {
      ["a.lua"] = [[scenario("moves", { block_size = churn.MiB }, function(dev)
        for _ = 1, tonumber(os.getenv "COUNT") do dev:allocate { size = 400 * churn.KiB } end
        dev:defragment({ strategy = "all" }):run()
        dev:close()
      end)]],
    }
    moving:run("a.lua --json old.json", { env = { COUNT = "1" } })
    local failure = moving:results("a.lua --baseline old.json", { env = { COUNT = "4" } })[1].failure
    assert.matches("^peak_reserved grew from %d MiB to %d MiB.*\npeak_blocks grew", failure.message)
    assert.same({ name = "bytes_moved", old = 400 << 10, new = 1600 << 10 }, failure.grown[3])
  end)

  it("reads a report that an editor has saved, and is never overwritten", function()
    local report = command.read(suite:path "old.json")
    command.write(suite:path "old.json", "\u{FEFF}" .. report:gsub("\n", "\r\n"))
    assert.equal(1, run("2").status)
    assert.matches("it is the input old.json", run("1", "--json old.json").stderr)
  end)

  it("refuses JSON that it could not compare with", function()
    for contents, message in pairs {
      ['{"results":[]}'] = "not a report",
      ["7"] = "not a report",
      ['{"vkchurn":"9","format":2,"results":[]}'] = "it has format 2",
      ['{"vkchurn":"9","format":1,"results":[3]}'] = "result 1 lacks a field",
    } do
      command.write(suite:path "other.json", contents)
      local result = suite:run "a.lua --baseline other.json"
      assert.same({ 2, "" }, { result.status, result.stdout })
      assert.matches(message, result.stderr)
    end
  end)
end)
