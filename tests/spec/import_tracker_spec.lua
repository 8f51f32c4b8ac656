-- The tracker and the writer, driven as a live application drives them.
local EventWriter = require "vkchurn.import.event_writer"
local Suite = require "tests.support.suite"
local Tracker = require "vkchurn.import.tracker"
local churn = require "vkchurn"
local command = require "tests.support.command"
local output = require "vkchurn.output"

local MiB = churn.MiB

local function start()
  local dev <close> = churn.open { profile = "nvidia-bar" }
  local writer = EventWriter.new()
  return Tracker.new(dev:info().profile, writer), writer
end

-- Writes the scenario as a.lua in a new suite, with `ending` as the last lines of its body.
local function write(tracker, writer, ending, options)
  local suite = Suite.new {}
  local out <close> = assert(output.open(suite:path "a.lua"))
  assert(
    writer:finish(out, { name = "a", profile = tracker.profile, comments = { "A test." }, options = options })
  )
  assert(out:commit())
  command.write(
    suite:path "a.lua",
    command.read(suite:path "a.lua"):sub(1, -#"end)\n" - 1) .. ending .. "\nend)\n"
  )
  return suite
end

local function churn_buffers(tracker, count)
  for i = 1, count do
    local binding = tracker:bind("scratch", i % 100 * 256, { size = 256, alignment = 256, kind = "buffer" })
    tracker:name(binding, "scratch " .. i)
    tracker:frame()
    tracker:destroy(binding)
  end
end

describe("a tracker with a writer", function()
  it("holds no more memory after a long run than after a short one", function()
    local tracker = start()
    tracker:allocate("scratch", MiB, 1)
    local function kib_after(count)
      churn_buffers(tracker, count)
      collectgarbage()
      return collectgarbage "count"
    end
    local early = kib_after(2048)
    assert.is_true(kib_after(10 * 2048) < early + 64)
  end)

  it("applies a name, a mapping and a container that come long after their lines", function()
    local tracker, writer = start()
    tracker:allocate("scratch", MiB, 1)
    tracker:allocate("bar", MiB, 5)
    tracker:bind("bar", 0, { size = MiB, alignment = 256, kind = "buffer" })
    local early = tracker:bind("scratch", MiB // 2, { size = 64, alignment = 64, kind = "buffer" })
    churn_buffers(tracker, 3000)
    tracker:name(early, 'late "name"\n')
    tracker:map "bar"
    tracker:bind("bar", 4096, { size = 512, alignment = 512, kind = "image" })
    tracker:finish()

    local suite = write(
      tracker,
      writer,
      [[
      local scratch, bar = table.unpack(dev:snapshot())
      assert(scratch.ranges[1].name == 'late "name"\n' and dev.frame == 3000)
      assert(bar.residency == "gpu_upload" and bar.used == 512 and bar.ranges[1].offset == 4096)]]
    )
    local result = suite:run "a.lua"
    assert.equal("1 passed, 0 failed", result.totals, result.output)
  end)

  it("keeps budgets on the same GPU only, and asks for the memory type that the application chose", function()
    local tracker, writer = start()
    tracker:set_budget(2, 2 * MiB)
    tracker:allocate("bar", MiB, 5)
    tracker:bind("bar", 0, { size = MiB, alignment = 256, kind = "image", dedicated = true })
    tracker:finish()
    local suite = write(
      tracker,
      writer,
      [[
      local block = dev:snapshot()[1]
      print("heap", block.memory_heap, block.dedicated, dev:stats().memory_heaps[3].budget // churn.MiB)]]
    )
    assert.matches("heap\t2\ttrue\t2\n", suite:run("a.lua --profile nvidia-bar").output)
    assert.matches("heap\t0\ttrue\t256\n", suite:run("a.lua --profile amd-bar").output)
  end)

  it("does not fail on a last refusal if the application is known to have succeeded", function()
    for succeeded, ending in pairs { [true] = "passed", [false] = "out_of_memory" } do
      local tracker, writer = start()
      tracker:refuse(MiB, 1)
      tracker:finish(succeeded)
      assert.equal(ending, Suite.endings(write(tracker, writer, ""):results "a.lua"))
    end
  end)

  it("passes on the scenario's options", function()
    local tracker, writer = start()
    tracker:allocate("block", MiB, 1)
    tracker:bind("block", 0, { size = 64, alignment = 64, kind = "buffer" })
    tracker:finish()
    assert.equal("leak", Suite.endings(write(tracker, writer, "", { leaks = "fail" }):results "a.lua"))
  end)
end)
