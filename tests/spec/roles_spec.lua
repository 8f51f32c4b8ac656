-- Heaps by role: vram, bar and host.
local churn = require "vkchurn"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local Suite = require "tests.support.suite"

local MiB = churn.MiB

describe("a role", function()
  it("is the heap where its residency lands, on every profile", function()
    for _, profile in ipairs(require("vkchurn.profile").names) do
      for role, residency in pairs { vram = "gpu", bar = "gpu_upload", host = "upload" } do
        local dev <close> = churn.open { profile = profile }
        local heap = dev:allocate({ size = MiB, residency = residency }):location().memory_heap
        dev:set_budget(role, 77 * MiB)
        local stats = dev:stats()
        assert.same({ MiB, 77 * MiB }, { stats[role].used, stats.memory_heaps[heap + 1].budget })
        assert.matches(role, table.concat(stats.memory_heaps[heap + 1].roles))
      end
    end
  end)

  it("is limited by itself, and keeps its limit where another role is the same heap", function()
    local function broken_on(profile)
      local dev = churn.open { profile = profile }
      dev:expect { vram = { used = { max = MiB } } }
      dev:expect { host = { used = { max = 8 * MiB } } }
      dev:allocate { size = 2 * MiB, residency = "upload" }
      return select(2, pcall(dev.close, dev))
    end
    assert.is_nil(broken_on "steam-deck")
    assert.matches("^vram%.used is 2 MiB", broken_on("apple").message)
  end)

  it("is refused if it is unknown, or the profile has no such heap", function()
    local profile = { heaps = { { size = churn.GiB } }, types = { { heap = 0, flags = { "device_local" } } } }
    local dev <close> = churn.open { profile = profile }
    assert.matches("vram.*bar.*host", select(2, pcall(dev.set_budget, dev, "gpu", MiB)).message)
    assert.matches(
      "no heap host",
      select(2, pcall(dev.expect, dev, { host = { used = { max = 1 } } })).message
    )
  end)
end)

describe("the command", function()
  local suite = Suite.new {
    ["a.lua"] = [[scenario("a", { profile = "steam-deck" }, function(dev)
      dev:allocate { size = 8 * churn.MiB, dedicated = true, residency = os.getenv "WHERE" or "upload" }
    end)]],
  }

  it("finds memory that moved to another heap, though the sum is the baseline's", function()
    local printed = suite:shell("vkchurn run a.lua --json old.json --table").stdout
    assert.matches("vram.peak_reserved +bar.peak_reserved +host.peak_reserved\n.* 8 MiB %(8 MiB%)\n", printed)
    local line = "WHERE=gpu vkchurn run a.lua --baseline old.json"
    assert.matches("regression: vram.peak_reserved grew from 0 B to 8 MiB", suite:shell(line).stdout)

    local report = assert(json.decode(command.read(suite:path "old.json")))
    report.results[1].totals, report.results[1].stats =
      nil, { peak_reserved = 8 * MiB, peak_blocks = 1, bytes_moved = 0 }
    command.write(suite:path "old.json", json.encode(report))
    assert.matches("only their sum was compared.*1 passed, 0 failed", suite:shell(line).stdout)
  end)

  it("takes roles in the budgets and limits of a program, and in its recording", function()
    local function exec(options)
      return suite:shell(("vkchurn exec %s -- %s stream"):format(options, programs.habits)).stderr
    end
    assert.matches("vkchurn: passed\n", exec "--profile steam-deck --max host.reserved=0")
    local broken = "vram%.blocks is 5 before any frame had ended"
    assert.matches(broken, exec "--profile apple --max vram.blocks=4 --max host.blocks=9 --record b.lua")
    assert.matches(broken, suite:results("b.lua")[1].failure.message)
    local printed = exec "--profile apple --budget vram=2MiB --budget host=1GiB"
    assert.matches("Heap 0 %(vram, bar, host, 64 GiB%).*of a budget of 2 MiB", printed)
    assert.matches("--max: there is no memory heap 7; they run from 0 to 0", exec "--max 7.blocks=1", 1, true)
    assert.matches("--max takes a stat and a value", exec "--max vram=1GiB", 1, true)
  end)
end)
