-- What `repeat:` lines and written files keep of the command and its environment.
local allocators = require "tests.support.allocators"
local command = require "tests.support.command"
local shell = require "vkchurn.base.shell"
local Suite = require "tests.support.suite"

describe("shell.split", function()
  it("gives back what shell.join was given", function()
    local rng, characters = require("vkchurn").rng(1), "a '\"\\()$\n%"
    for _ = 1, 200 do
      local words = {}
      for i = 1, rng:int(0, 4) do
        words[i] = (" "):rep(rng:int(0, 5)):gsub(".", function()
          local at = rng:int(1, #characters)
          return characters:sub(at, at)
        end)
      end
      assert.same(words, shell.split(shell.join(words)))
    end
  end)

  it("reads quotes as a shell does, and expands nothing", function()
    assert.same({ "-DF(x)=$y", '-DS="a b\\n"', "c d" }, shell.split [[ -DF(x)=$y "-DS=\"a b\n\"" c\ d ]])
    assert.is_nil(shell.split "-DS='a")
  end)
end)

describe("a written file", function()
  it("keeps --max-memory, and a recording keeps --timeout", function()
    local suite = Suite.new {
      ["a.lua"] = 'scenario("a", function(dev) dev:buffer { size = 40 * churn.MiB, usage = { "storage" } } end)',
    }
    suite:run "a.lua --max-memory 8MiB --timeout 99 --record recorded.lua"
    assert.equal(0, suite:shell("vkchurn shrink a.lua --max-memory 8MiB -o shrunk.lua").status)
    assert.equal("passed out_of_memory out_of_memory", Suite.endings(suite:results "."))
    assert.matches("timeout = 99", command.read(suite:path "recorded.lua"))
  end)
end)

if not allocators.vma then return pending(allocators.NO_VMA) end

describe("VMA's flags", function()
  -- Without optimization the adapter is quick to build.
  local FLAGS = [[-O0 -DVMA_MIN_ALIGNMENT=(1<<20) "-DUNUSED='a b'"]]
  local given = { env = { CXXFLAGS = FLAGS, VKCHURN_VMA = allocators.vma } }
  local function bare()
    return { env = { CXXFLAGS = false, VKCHURN_VMA = false } }
  end
  local suite = Suite.new {
    ["a.lua"] = [[scenario("a", { allocator = "vma", block_size = churn.MiB }, function(dev)
        dev:expect { blocks = { max = 1 } }
        for _ = 1, 3 do dev:allocate { size = 256 } end
      end)
      scenario("built in", function() error "fails" end)]],
    ["spread.lua"] = [[scenario("a", function(dev)
        dev:allocate { size = 256 }
        assert(dev:allocate({ size = 256 }):location().offset % churn.MiB == 0)
      end)]],
  }

  it("are in the repeat line of a case that uses VMA, and of no other", function()
    local results = suite:results("a.lua --record recorded.lua", given)
    assert.equal("expectation error", Suite.endings(results))
    assert.matches("expectation: ", suite:shell(results[1].command, bare()).stdout)
    assert.matches("^vkchurn run", results[2].command)
    assert.equal("expectation error", Suite.endings(suite:results("recorded.lua", bare())))
  end)

  it("are in a shrunk file, whatever flags it is run with", function()
    assert.equal(0, suite:shell("vkchurn shrink a.lua -o shrunk.lua", given).status)
    assert.equal("expectation", Suite.endings(suite:results("shrunk.lua", { env = { CXXFLAGS = "-O1" } })))
  end)

  it("are in a tuned file", function()
    local result = suite:shell("vkchurn tune spread.lua --allocator vma --time 0.1 -o tuned.lua", given)
    assert.equal(0, result.status, result.output)
    assert.equal("passed", Suite.endings(suite:results("tuned.lua", bare())))
  end)
end)
