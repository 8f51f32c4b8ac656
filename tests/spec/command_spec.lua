-- The command line itself: help, exit statuses and init.
local Suite = require "tests.support.suite"
local command = require "tests.support.command"

describe("the command", function()
  local suite = Suite.new({ ["a.lua"] = 'scenario("passes", function() end)' }, { ["empty/helper.lua"] = "" })

  it("tells its version, also through a link, and has help with examples", function()
    local version = suite:shell(("ln -s '%s' link && ./link --version"):format(command.path)).stdout
    assert.equal("vkchurn " .. require "vkchurn.version" .. "\n", version)
    for _, subcommand in ipairs { "", "run", "shrink", "import", "info", "explain", "init" } do
      local help = suite:shell("vkchurn " .. subcommand .. " --help")
      assert.equal(0, help.status)
      assert.matches("Examples:\n +vkchurn " .. subcommand, help.stdout)
    end
  end)

  for _, case in ipairs {
    { "", "Usage: vkchurn" },
    { "walk", "unknown command 'walk'" },
    { "run", "missing argument" },
    { "run a.lua --job 2", "Did you mean '--jobs'" },
    { "run a.lua --jobs 0", "--jobs: expected a whole number from 1 up" },
    { "run a.lua --filter a --filter b", "'--filter' must be used at most 1 time" },
    { "run a.lua --seed 1.5", "--seed: expected" },
    { "run a.lua --seed 99999999999999999999", "--seed: expected" },
    { "run a.lua --seeds 5..1", "--seeds: expected FIRST..LAST" },
    { "run a.lua --seeds 0..9223372036854775807", "at most 10^12" },
    { "run a.lua --seed 1 --seeds 1..2", "not both" },
    { "run a.lua --shard 0/2", "--shard: expected I/N" },
    { "run a.lua --shard 3/2", "--shard: expected I/N" },
    { "run a.lua --shard 2/2", "more shards than cases" },
    { "run a.lua --timeout 0", "seconds above 0" },
    { "run a.lua --profile voodoo", "steam-deck" },
    { "run a.lua --allocator slab", '"slab"' },
    { "run a.lua --max-memory lots", "--max-memory: expected a size" },
    { "run a.lua --set size", "--set takes NAME=A,B" },
    { "run a.lua --set size=1,", "--set size has an empty value" },
    { "run a.lua --set block_size=8MB", "such as 8MiB, not '8MB'" },
    { "run a.lua --tolerance 5%", "--tolerance needs --baseline" },
    { "run a.lua --baseline x --tolerance 5", "a percentage such as 5%" },
    { "run a.lua --baseline old.json", "--baseline old.json: cannot read it: No such file" },
    { "run a.lua --baseline a.lua", "not a report of `vkchurn run --json`" },
    { "info --as-profile >/dev/full", "cannot write to stdout: No space left" },
    { "explain >/dev/full", "cannot write to stdout" },
    { "run --help >/dev/full", "cannot write to stdout" },
    { "run a.lua >&-", "cannot write to stdout" },
    { "run b.lua", "cannot read b.lua: no such file" },
    { "run empty", "no scenario is declared in empty" },
    { "run a.lua --filter other", "the filters match no scenario" },
    { "run . --junit ./a.lua", "it is the input a.lua" },
    { "run a.lua --json empty", "it is a folder" },
    { "run a.lua --json x --junit x", "both name x" },
  } do
    it(("exits 2 for `vkchurn %s`"):format(case[1]), function()
      local result = suite:shell("vkchurn " .. case[1])
      assert.same({ 2, "" }, { result.status, result.stdout })
      assert.matches(case[2], result.stderr, 1, true)
    end)
  end

  it("writes a report to /dev/stdout among its other lines, also when that is a file", function()
    local log = suite:shell("vkchurn run a.lua --csv /dev/stdout >log; cat log").stdout
    assert.matches("^PASS a.lua.*\nfile,scenario,.*\n1 passed, 0 failed\n$", log)
  end)

  it("runs with stdin and stderr closed", function()
    local result = suite:run "a.lua <&- 2>&-"
    assert.same({ 0, "1 passed, 0 failed" }, { result.status, result.totals })
  end)

  it("exits 3 without a usable device, but can still list", function()
    local no_driver = { VK_ICD_FILENAMES = "/nonexistent", VK_DRIVER_FILES = "/nonexistent" }
    local result = suite:run("a.lua", { env = no_driver })
    assert.same({ 3, "" }, { result.status, result.stdout })
    assert.matches("^vkchurn: .*Vulkan", result.stderr)
    assert.equal(3, suite:run("a.lua --device 'no such card'").status)
    assert.equal("a.lua: passes\n", suite:run("a.lua --list", { env = no_driver }).stdout)
  end)

  it("starts a project whose scenario passes, and keeps the user's files", function()
    assert.equal(0, suite:shell("vkchurn init 'new one'").status)
    assert.equal("1 passed, 0 failed", suite:run("'new one'").totals)
    assert.matches(
      "^%-%-%-@meta vkchurn\n",
      command.read(suite:path "new one/.vkchurn/definitions/vkchurn.lua")
    )

    command.write(suite:path "new one/.luarc.json", "{}")
    assert.matches("kept  .luarc.json", suite:shell("cd 'new one' && vkchurn init").stdout)
    assert.equal("{}", command.read(suite:path "new one/.luarc.json"))
  end)
end)
