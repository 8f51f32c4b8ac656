-- Faults that a convenience of the harness could hide.
local churn = require "vkchurn"

local USAGE = { "storage", "transfer_src", "transfer_dst" }

local function read(queue, set)
  local cmd = queue:commands()
  cmd:read(set)
  return cmd
end

local function expect_refused(code, cmd)
  return churn.expect_fault(code, function()
    cmd:submit()
  end)
end

describe("a managed job", function()
  local drivers = {
    run = function(_, job)
      job:run()
    end,
    step = function(dev, job)
      while not job:step() do
        dev:next_frame()
      end
    end,
  }
  for name, drive in pairs(drivers) do
    for _, movable in ipairs { true, false } do
      it(("driven by %s hides no race on a buffer with movable = %s"):format(name, movable), function()
        local dev <close> = churn.open()
        local buffer = dev:buffer { size = 64, usage = USAGE, movable = movable }
        dev:buffer { size = 64 }
        local written = dev.compute:commands():fill(buffer, 1):submit()
        drive(dev, dev:defragment { strategy = "all" })

        local cmd = read(dev.graphics, dev:descriptor_set { buffer })
        assert.are.equal(written, expect_refused("queue_hazard", cmd).earlier.value)
        churn.expect_fault("in_use", function()
          buffer:release()
        end)
        dev.graphics:wait_for(dev.compute, written)
        cmd:submit()
        buffer:verify(1)
      end)
    end
  end

  it("stands in for no barrier", function()
    local dev <close> = churn.open { barriers = "manual" }
    local buffer = dev:buffer { size = 64, usage = USAGE }
    dev.graphics:commands():fill(buffer, 1):submit()
    dev:defragment({ strategy = "all", queue = dev.graphics }):run()
    expect_refused("missing_barrier", read(dev.graphics, dev:descriptor_set { buffer }))
  end)
end)

describe("a host access beside the GPU's bytes", function()
  local function write_beside(profile, offset)
    local dev <close> = churn.open { profile = profile }
    local buffer = dev:buffer { size = 256, usage = USAGE, residency = "readback" }
    dev.graphics:commands():upload(buffer, ("g"):rep(16)):submit()
    local mapping = buffer:map()
    local _, write = pcall(mapping.write, mapping, offset, "host")
    local _, reading = pcall(mapping.read, mapping, offset, 4)
    return { write and write.code, type(reading) == "table" and reading.code or nil }
  end

  it("races within an atom of non-coherent memory, and nowhere else", function()
    assert.are.same({ "host_hazard", "host_hazard" }, write_beside("mali", 60))
    assert.are.same({}, write_beside("mali", 64))
    assert.are.same({}, write_beside("nvidia-bar", 16))
  end)

  it("needs no barrier for bytes that it does not look at", function()
    local dev <close> = churn.open { profile = "mali", barriers = "manual" }
    local buffer = dev:buffer { size = 256, usage = USAGE, residency = "readback" }
    buffer:map():write(32, "host")
    dev.graphics:wait(dev.graphics:commands():upload(buffer, "gpu!"):submit())
    assert.are.equal("host", buffer:map():read(32, 4))
  end)
end)

describe("ring bytes that were not uploaded", function()
  local function uploaded_once(dev)
    local ring = dev:upload_buffer {}
    ring:begin()
    ring:push "abcd"
    ring:upload()
    return ring
  end

  it("are a fault at submit, unless the upload comes first", function()
    local dev <close> = churn.open()
    local ring = uploaded_once(dev)
    ring:begin()
    ring:push "efgh"
    local cmd = read(dev.graphics, dev:descriptor_set { ring:view() })
    assert.matches("ring:upload", expect_refused("invalid_state", cmd).message)
    ring:upload()
    cmd:submit()
  end)

  for name, move_on in pairs {
    ["goes to its next region"] = function(ring)
      ring:begin()
    end,
    ["outgrows its buffer"] = function(ring)
      ring:push(("x"):rep(4096))
    end,
  } do
    it("stay so once the ring " .. name, function()
      local dev <close> = churn.open()
      local ring = uploaded_once(dev)
      ring:begin()
      ring:push "efgh"
      local cmd = read(dev.graphics, dev:descriptor_set { ring:view() })
      move_on(ring)
      expect_refused("invalid_state", cmd)
    end)
  end

  it("do not spoil a view of those that were", function()
    local dev <close> = churn.open()
    local ring = uploaded_once(dev)
    local cmd = read(dev.graphics, dev:descriptor_set { ring:view() })
    ring:push(("x"):rep(4096))
    assert.are.equal(1, cmd:submit())
  end)

  it("include a persistent ring's record that only another region has", function()
    local dev <close> = churn.open()
    local ring = dev:persistent_upload_buffer { record_size = 4 }
    for _ = 1, ring.slots do
      ring:begin(2)
      ring:upload()
    end
    ring:set(2, "news")
    ring:upload()
    ring:begin(2)
    expect_refused("invalid_state", read(dev.graphics, dev:descriptor_set { ring:view() }))
  end)
end)

describe("a list that is never submitted", function()
  it("is a leak whether or not it has been collected, unless it is empty or was refused", function()
    local dev <close> = churn.open { barriers = "manual" }
    local buffer = dev:buffer { size = 64, usage = USAGE, lifetime = 1 }
    dev.graphics:commands()
    expect_refused("missing_barrier", dev.graphics:commands():fill(buffer, 1):fill(buffer, 2))
    local line = debug.getinfo(1, "l").currentline + 1
    dev.graphics:commands():fill(buffer, 1)
    local before = dev:leaks()
    collectgarbage()
    assert.are.same(before, dev:leaks())
    assert.are.same({ 1, "list", line }, { #before, before[1].kind, before[1].line })
  end)

  it("gives up its staging to the next, and can still be submitted", function()
    local dev <close> = churn.open()
    local buffer, lists = dev:buffer { size = 4 * churn.MiB, usage = USAGE }, {}
    for seed = 1, 5 do
      lists[seed] = dev.graphics:commands():upload(buffer, churn.pattern(seed, buffer.size))
      assert.are.equal(buffer.size, dev:stats().staging)
    end
    collectgarbage()
    lists[2]:submit()
    buffer:verify(2)
  end)
end)
