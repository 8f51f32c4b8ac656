local churn = require "vkchurn"
local command = require "tests.support.command"

describe("absurd requests", function()
  it("are refused within 512 MiB of memory and 10 seconds of CPU", function()
    -- ASan reserves terabytes. Lavapipe's threads each take a stack and an arena.
    local memory = os.getenv "VKCHURN_SANITIZED" and "unlimited" or 512 * 1024
    local script = ("ulimit -d %s && ulimit -t 10 && exec lua5.4 tests/fuzz/absurd.lua"):format(memory)
    local run = command.exec({ "sh", "-c", script }, { cwd = command.root, env = { LP_NUM_THREADS = "1" } })
    assert.are.equal(0, run.status, run.output)
    assert.matches("^%d+ requests refused\n%d+ requests refused\n$", run.stdout)
  end)
end)

describe("a request at a limit", function()
  it("is accepted", function()
    local heaps, types = {}, {}
    for i = 1, 32 do
      heaps[(i + 1) // 2], types[i] =
        { size = 1 << 48, device_local = true },
        { heap = (i - 1) // 2, flags = { "device_local", "host_visible" } }
    end
    local dev <close> = churn.open {
      frames_in_flight = 64,
      profile = { heaps = heaps, types = types, granularity = churn.GiB },
    }
    assert.are.equal(
      1 << 48,
      dev:allocate({ size = 1 << 48, alignment = 1 << 48, lifetime = (1 << 32) - 1 }):location().size
    )
    assert.are.equal(
      64,
      dev:persistent_upload_buffer({ record_size = churn.GiB, slots = 64, alignment = churn.GiB }).slots
    )
    dev.graphics:set_latency(1 << 20)
    dev:next_frame()
    assert.are.equal(1, dev:stats().allocations)
  end)
end)

describe("dev:fail_next", function()
  local function block(dev)
    return dev:allocate { size = churn.KiB, dedicated = true }
  end

  local function refusal(action, ...)
    local accepted, raised = pcall(action, ...)
    assert.is_false(accepted)
    return raised.code .. ": " .. raised.cause
  end

  it("fails the n-th next block alone, and changes nothing", function()
    local dev <close> = churn.open()
    dev:fail_next(3)
    block(dev)
    block(dev)
    local before = dev:stats()
    assert.are.equal("out_of_memory: exhausted", refusal(block, dev))
    before.refused, before.memory_heaps[1].refused = 1, 1
    assert.are.same(before, dev:stats())
    block(dev)
    assert.are.equal(3, dev:stats().blocks)
  end)

  it("counts blocks, not what fits in one", function()
    local dev <close> = churn.open()
    dev:buffer { size = 64 }
    dev:fail_next(1)
    dev:buffer({ size = 64 }):fill(1)
    assert.are.equal(
      "out_of_memory: exhausted",
      refusal(dev.buffer, dev, { size = 64, residency = "upload" })
    )
  end)

  it("is not got round by a smaller block", function()
    local dev <close> = churn.open()
    dev:fail_next()
    assert.are.equal("out_of_memory: exhausted", refusal(dev.buffer, dev, { size = 64 }))
  end)

  it("lets a resource that may spill do so", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    dev:fail_next(1)
    assert.is_false(dev:buffer({ size = 64, spill = true }):location().device_local)
  end)

  it("is called off by 0", function()
    local dev <close> = churn.open()
    dev:fail_next(1)
    dev:fail_next(0)
    assert.are.equal(churn.KiB, block(dev).size)
  end)
end)
