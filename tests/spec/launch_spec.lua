-- dev:launch, on the small programs of tests/applications/.
local churn = require "vkchurn"
local command = require "tests.support.command"
local programs = require "tests.support.applications"
local uv = require "luv"

local KiB, MiB = churn.KiB, churn.MiB

local function habit(dev, name)
  return dev:launch { programs.habits, name, frames = "submit" }
end

local function is_running(pid)
  local stat = io.open(("/proc/%d/stat"):format(pid))
  local state = stat and stat:read "a"
  return state ~= nil and stat:close() and not state:find "%) Z"
end

-- "block size: offset+size name, ..." for each block.
local function picture(dev)
  local lines = {}
  for i, block in ipairs(dev:snapshot()) do
    local ranges = {}
    for j, range in ipairs(block.ranges) do
      ranges[j] = ("%d+%d %s"):format(range.offset // KiB, range.size // KiB, range.name)
    end
    table.sort(ranges)
    lines[i] = ("%d%s: %s"):format(
      block.size // KiB,
      block.dedicated and " dedicated" or "",
      table.concat(ranges, ", ")
    )
  end
  return lines
end

describe("an application", function()
  it("sees the profile through each kind of query", function()
    local dev <close> = churn.open {
      profile = { base = "mali", granularity = 4096, image_alignment = 65536, max_allocations = 77 },
    }
    local app = habit(dev, "queries")
    assert.equal(0, app:wait(), app:output())
    -- The lazily allocated and the protected type have Vulkan's flags, and no ordinary resource is offered them.
    local expected = "limits 4096 64 77 8589934592\ntypes 0:7 0:11 0:17 1:33\nimage 65536 3\nbuffer 3\n"
    assert.equal(expected, app:output())
  end)

  it("is held at each frame, hears of a new budget, and survives refusals", function()
    local dev <close> = churn.open { profile = "amd-bar" }
    dev:set_budget(0, 8 * MiB)
    local app, reserved = habit(dev, "stream"), {}
    for frame in app:frames() do
      assert.equal(frame, dev.frame)
      reserved[frame] = dev:stats().reserved // MiB
      if frame == 1 then dev:fail_next(1) end
      if frame == 3 then dev:set_budget(0, 3 * MiB) end
    end
    assert.equal(0, app:wait())
    assert.same({ 1, 1, 2, 3, 3, 3 }, reserved)
    assert.equal("1/8 1/8 2/8 3/3 3/3 3/3 ", app:output())

    local refusals, stats = app:refusals(), dev:stats()
    assert.same({ 3, 3, 0, 3 * MiB }, { #refusals, stats.refused, stats.reserved, stats.peak_reserved })
    assert.matches("dev:fail_next refused it", refusals[1].message)
    assert.same(
      { "out_of_memory", 0, MiB },
      { refusals[2].code, refusals[2].memory_heap, refusals[2].requested }
    )
  end)

  it("is followed through containers, aliases, dedicated blocks and late names", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local own = dev:allocate { size = KiB, name = "the script's" }
    local app = habit(dev, "layout")
    app:frames()()
    local lines = picture(dev)
    assert.equal("1024: 128+16 inside", lines[2])
    assert.matches("^1024: 0%+32 second alias, 0%+64 first alias, 512%+1 new_buffer at gpu%.h:%d+$", lines[3])
    assert.equal("16 dedicated: 0+16 named ]]late\n", lines[4])
    assert.equal((1 + 16 + 65 + 16) * KiB, dev:stats().peak_used)
    dev:check()
    assert.equal(0, app:wait())
    own:release()
    assert.same({}, dev:leaks())
    dev:check()
  end)

  it("is grouped by usage where it has no symbols", function()
    local stripped = command.scratch() .. "/habits"
    assert.equal(0, command.exec({ "strip", programs.habits, "-o", stripped }).status)
    local dev <close> = churn.open { profile = "nvidia-bar" }
    dev:launch({ stripped, "layout", frames = "submit" }):frames()()
    assert.matches("512+1 transfer_src+transfer_dst buffer", picture(dev)[2], 1, true)
  end)

  it(
    "may import memory, rewrite a word in non-coherent memory, and use threads, devices and children",
    function()
      for name, blocks in pairs { import = 1, counter = 1, crowd = 50 } do
        local dev <close> = churn.open { profile = "mali" }
        local app = habit(dev, name)
        assert.equal(0, app:wait(), app:output())
        assert.same({ blocks, {} }, { dev:stats().driver_allocations, dev:leaks() })
        dev:check()
      end
    end
  )

  it("keeps all that it did when it is killed", function()
    local dev <close> = churn.open { profile = "amd-bar" }
    assert.same({ nil, "SIGKILL" }, { habit(dev, "killed"):wait() })
    assert.same({ "1024: 1+1 last words" }, picture(dev))
  end)

  it("does not pay for what an earlier process left behind, which is still a leak", function()
    local dev <close> = churn.open { profile = "amd-bar" }
    dev:set_budget(0, MiB)
    local app = dev:launch { "sh", "-c", '"$0" leak wrong && "$0" leak right', programs.mistakes }
    assert.equal(0, app:wait(), app:output())
    local leaks = dev:leaks()
    assert.same(
      { 2, "particles", "block", 0 },
      { #leaks, leaks[1].name, leaks[2].kind, dev:stats().reserved }
    )
  end)

  it("breaks a limit at the frame in which it goes over, and not by cleaning up", function()
    local dev <close> = churn.open { profile = "amd-bar" }
    dev:expect { blocks = { min = 1 } }
    assert.equal(0, habit(dev, "stream"):wait())
    dev:expect { blocks = {}, reserved = { max = 2 * MiB } }
    local app = habit(dev, "stream")
    local raised = churn.expect_fault("expectation", function()
      app:wait()
    end)
    assert.matches("3 MiB in frame 9.*the application crossed it in frame 9", raised.message)
  end)

  it("gets its arguments as they are, its variables and its folder", function()
    local dev <close>, folder = churn.open(), uv.fs_realpath(command.scratch())
    local script = '"$0" leak right; echo "$1|$SEED|${HOME-none}|$PWD" >&2; exit 5'
    local app = dev:launch {
      "sh",
      "-c",
      script,
      programs.mistakes,
      "a b;$c",
      env = { SEED = 7, HOME = false },
      cwd = folder,
    }
    assert.same({ 5, "a b;$c|7|none|" .. folder .. "\n" }, { app:wait(), app:output() })
  end)

  it("leaves nothing running, whether it is killed or its device closes", function()
    for _, ending in ipairs { "kill", "close" } do
      local dev <close> = churn.open()
      local script = '(setsid sleep 1000 & echo "process $! runs"); "$0" endless; true'
      local app = dev:launch { "sh", "-c", script, programs.habits, frames = "submit" }
      app:frames()()
      local orphan, child = app:output():match "process (%d+) runs.*process (%d+) runs"
      assert.is_true(is_running(orphan) and is_running(child))
      local owner = ending == "kill" and app or dev
      owner[ending](owner)
      assert.is_false(is_running(orphan) or is_running(child))
      assert.same({ nil, "SIGKILL" }, { app:wait() })
    end
  end)

  it("that never loads the layer is inconclusive", function()
    local dev <close> = churn.open()
    local app = dev:launch { "env", "-i", programs.mistakes, "leak", "right" }
    local raised = churn.expect_fault("inconclusive", function()
      app:wait()
    end)
    assert.matches("exited with status 0, and never loaded .* clears its environment", raised.message)
  end)

  it("is described by a list, and anything else is refused", function()
    local dev <close> = churn.open()
    for message, description in pairs {
      ["there is no shell"] = "game --level 3",
      ["must start with a program"] = {},
      ["item 2 must be a string"] = { "game", {} },
      ["item 2 is nil"] = { [1] = "game", [3] = "x" },
      ['"evn" is not one of'] = { "game", evn = {} },
      ["1 is no name"] = { "game", env = { "A=1" } },
      ["is not a folder"] = { "game", cwd = "no such folder" },
      ['"draw" is not one of'] = { "game", frames = "draw" },
      ["cannot run ./no such game: no such file"] = { "./no such game" },
    } do
      local raised = churn.expect_fault("invalid_argument", function()
        dev:launch(description)
      end)
      assert.matches(message, raised.message, 1, true)
    end
  end)
end)

describe("a mistake", function()
  local function run(profile, name, twin, validate)
    local dev <close> = churn.open { profile = profile, validate = validate }
    local app = dev:launch { programs.mistakes, name, twin }
    local _, ending = pcall(app.wait, app)
    return ending, app:output()
  end

  for _, case in ipairs {
    { "flush", "mali", "missing_flush", 'bytes 8 to 9 of buffer "camera"', cause = "unflushed" },
    { "invalidate", "adreno", "missing_invalidate", 'buffer "result"', cause = "not_invalidated" },
    {
      "granularity",
      "nvidia-bar",
      "bad_placement",
      '"albedo" .* with buffer "indices"',
      cause = "granularity",
    },
    { "misaligned", "nvidia-bar", "bad_placement", "multiple of", cause = "misaligned" },
    { "out_of_bounds", "nvidia-bar", "bad_placement", "only 16384 bytes", cause = "out_of_bounds" },
    { "memory_type", "mali", "bad_placement", "memory type, 2,", cause = "memory_type" },
    { "map_device_memory", "amd-bar", "residency_mismatch", "not host%-visible" },
    { "part_of_an_atom", "mali", "invalid_argument", "vkFlushMappedMemoryRanges 4 bytes at offset 0 .* 64," },
    {
      "part_of_a_coherent_atom",
      "mali",
      "validation",
      "VkMappedMemoryRange%-size%-01390",
      cause = "VUID-VkMappedMemoryRange-size-01390",
      validate = true,
    },
  } do
    local name, profile, code, message = table.unpack(case)
    it(("%s is %s, and its right twin passes"):format(name, code), function()
      local raised = run(profile, name, "wrong", case.validate)
      assert.same({ code, case.cause }, { raised.code, raised.cause })
      assert.matches(message, raised.message)
      assert.equal(0, (run(profile, name, "right", case.validate)))
    end)
  end

  it("is no mistake in coherent memory", function()
    for _, name in ipairs { "flush", "invalidate" } do
      assert.same({ 0, "the number arrived\n" }, { run("mali", name, "right") })
      assert.same({ 0, "the number arrived\n" }, { run("amd-bar", name, "wrong") })
    end
  end)
end)
