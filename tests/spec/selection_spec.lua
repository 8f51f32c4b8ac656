-- Which cases a command line selects, and in what order.
local Suite = require "tests.support.suite"
local matrix = require "vkchurn.runner.matrix"

local function lines(text)
  local list = {}
  for line in text:gmatch "[^\n]+" do
    list[#list + 1] = line
  end
  return list
end

describe("selection", function()
  local suite = Suite.new({
    ["b.lua"] = [[
      scenario("load", { tags = { "io" } }, function() end)
      scenario("load (50%)", { tags = { "io", "slow" }, seed = 7 }, function() end)]],
    ["a/é x?;.lua"] = 'scenario(require "lib.name", { profile = "mali" }, function() require "late" end)',
  }, {
    ["a/lib/name.lua"] = 'assert(..., "run as a suite") return "named"',
    ["a/late.lua"] = 'assert(..., "run as a suite") return require "shared.values"',
    ["shared/values.lua"] = "return {}",
    ["a/.hidden/x.lua"] = "not lua",
    ["a/notes.txt"] = "not lua",
  })
  local function listed(arguments)
    local result = suite:run(arguments .. " --list")
    assert.equal(0, result.status, result.output)
    return lines(result.stdout)
  end

  it("takes files by name, once each, without helpers or hidden files", function()
    assert.same({ "a/é x?;.lua: named", "b.lua: load", "b.lua: load (50%)" }, listed ". b.lua ./a/")
    assert.equal("3 passed, 0 failed", suite:run(".").totals)
  end)

  it("filters by plain text, tag and place", function()
    assert.same({ "b.lua: load (50%)" }, listed ". --filter '(50%'")
    assert.same({ "b.lua: load" }, listed ". --tags other,io --skip-tags slow")
    assert.same({ "b.lua: load (50%)" }, listed "b.lua --nth 2")
  end)

  it("crosses profiles and seeds, but lets a scenario keep its own", function()
    assert.same({
      "a/é x?;.lua: named [seed 1]",
      "a/é x?;.lua: named [seed 2]",
      "b.lua: load [apple, seed 1]",
      "b.lua: load [apple, seed 2]",
      "b.lua: load [adreno, seed 1]",
      "b.lua: load [adreno, seed 2]",
      "b.lua: load (50%) [apple]",
      "b.lua: load (50%) [adreno]",
    }, listed ". --profile apple,adreno --seeds 1..2")
    assert.equal(#require("vkchurn.profile").names, #listed "b.lua --nth 1 --profile all")
  end)

  it("never holds the matrix", function()
    local last = listed "b.lua --nth 1 --seeds 1..1000000000000 --shard 1000000000000/1000000000000"
    assert.same({ "b.lua: load [seed 1000000000000]" }, last)
    local first = suite:shell "vkchurn run b.lua --seeds 1..1000000000000 | head -n 1"
    assert.matches("^PASS b.lua: load %[seed 1%]", first.stdout)
    assert.equal("", first.stderr)
  end)

  it("lists scenarios that come from pairs() in one order", function()
    local unordered = Suite.new {
      ["a.lua"] = [[for name in pairs { d = 1, b = 1, e = 1, a = 1, c = 1, f = 1 } do
        scenario(name, function() io.write(name) end)
      end]],
    }
    local names = ""
    for _, result in ipairs((unordered:results "a.lua")) do
      names = names .. result.name .. result.output
    end
    assert.equal("aabbccddeeff", names)
  end)

  it("gives results in one order whatever --jobs is, also with --fail-fast", function()
    local uneven = Suite.new {
      ["a.lua"] = [[for i = 1, 8 do
        scenario("s" .. i, function() require("luv").sleep(i % 3 == 1 and 60 or 0) assert(i ~= 4 and i ~= 5) end)
      end]],
    }
    assert.equal(uneven:run("a.lua --tap --jobs 1").stdout, uneven:run("a.lua --tap --jobs 3").stdout)
    local results, run = uneven:results "a.lua --fail-fast --jobs 3"
    assert.equal("passed passed passed error", Suite.endings(results))
    assert.matches("stopped with 4 not run\n3 passed, 1 failed\n$", run.stdout)
  end)

  it("reads CRLF, a byte-order mark and a long path, and blames the right line", function()
    local path = ("a long folder/"):rep(6) .. "a.lua"
    local text =
      '\u{FEFF}-- é\r\nrequire("vkchurn").scenario("x", function()\r\n  error((require "h"))\r\nend)\r\n'
    local saved = Suite.new({}, { [path] = text, [path:gsub("a.lua$", "h.lua")] = '\u{FEFF}return "no"\r\n' })
    local failure = saved:results(".")[1].failure
    assert.same({ path, 3, "no" }, { failure.file, failure.line, failure.message })
    assert.equal('error((require "h"))', failure.source)
  end)
end)

describe("a test file", function()
  local FAILS, PASSES = 'scenario("fails", function() error "x" end)', 'scenario("passes", function() end)'
  for title, case in pairs {
    ["that raises, though a helper elsewhere has its name"] = {
      {
        ["a/x.lua"] = "return {}",
        ["a/ok.lua"] = 'require "x" ' .. PASSES,
        ["b/x.lua"] = "error 'typo' " .. FAILS,
      },
      "passed load",
    },
    ["that raises, though a comment says that it is required"] = {
      { ["a.lua"] = PASSES .. ' -- require "b"', ["b.lua"] = "error 'typo' " .. FAILS },
      "passed load",
    },
    ["whose requirer skips"] = {
      { ["a.lua"] = FAILS, ["b.lua"] = 'require "a" churn.skip()' },
      "error skipped",
    },
    ["whose requirer then raises"] = {
      { ["a.lua"] = PASSES, ["b.lua"] = 'require "a" error "x"' },
      "passed error",
    },
    ["whose error its requirer catches"] = {
      { ["a.lua"] = "error 'typo'", ["b.lua"] = 'pcall(require, "a") ' .. PASSES },
      "load passed",
    },
    ["whose error its requirer reports"] = { { ["a.lua"] = "x = = 1", ["b.lua"] = 'require "a"' }, "load" },
    ["whose scenarios its requirer runs"] = { { ["a.lua"] = FAILS, ["b.lua"] = 'require "a"' }, "error" },
    ["that declares nothing when it is required"] = {
      { ["a.lua"] = "if not ... then " .. FAILS .. " end", ["b.lua"] = 'require "a" ' .. PASSES },
      "error passed",
    },
  } do
    it("is reported once: one " .. title, function()
      assert.equal(case[2], Suite.endings((Suite.new(case[1]):results ".")))
    end)
  end
end)

describe("shards", function()
  it("split any matrix exactly, and evenly", function()
    math.randomseed(6)
    for _ = 1, 200 do
      local entries = {}
      for i = 1, math.random(0, 5) do
        local own = math.random(4)
        entries[i] =
          { name = "s" .. i, index = i, seed = own == 1 and 9 or nil, profile = own == 2 and "p" or nil }
      end
      local settings = { profiles = { "a", "b" }, seeds = { 3, math.random(3, 7) } }
      local function labels(shard)
        settings.shard = shard
        local next_case, total = matrix.cases(entries, settings)
        local list = {}
        for case in next_case do
          list[#list + 1] = matrix.label(case)
        end
        assert.equal(total, #list)
        return list
      end
      local shards, joined = math.random(1, 9), {}
      for shard = 1, shards do
        for i, label in ipairs(labels { shard, shards }) do
          joined[(i - 1) * shards + shard] = label
        end
      end
      assert.same(labels(), joined)
    end
  end)
end)
