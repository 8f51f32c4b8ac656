-- Paths of the core that ordinary scenarios do not take.
local churn = require "vkchurn"

local KiB, MiB, GiB = churn.KiB, churn.MiB, churn.GiB
local TRANSFERS = { "transfer_src", "transfer_dst" }

local function refusal(code, object, method, ...)
  local arguments = table.pack(...)
  return churn.expect_fault(code, function()
    object[method](object, table.unpack(arguments, 1, arguments.n))
  end)
end

describe("memory", function()
  it("ends each lifetime on time after many were released early", function()
    local dev <close> = churn.open()
    local rng, deaths = churn.rng(1), {}
    for i = 1, 6000 do
      local lifetime = rng:int(1, 20)
      local made = dev:allocate { size = 64, lifetime = lifetime }
      if i % 50 == 0 then
        deaths[lifetime] = (deaths[lifetime] or 0) + 1
      else
        made:release()
      end
    end
    local live = 120
    for frame in dev:frames(20) do
      live = live - (deaths[frame] or 0)
      assert.are.equal(live, dev:stats().allocations)
    end
  end)

  it("gives up a full pool's empty block for one that fits", function()
    local dev <close> = churn.open()
    local pool = dev:pool { block_size = 64 * KiB, max_blocks = 1 }
    dev:allocate({ size = KiB, pool = pool }):release()
    dev:add_block { size = 4 * KiB, pool = pool }
    assert.are.same({ 1, 4 * KiB }, { pool:stats().blocks, pool:stats().reserved })
  end)

  it("says `backing` for a buffer that the profile allows and the device cannot make", function()
    local dev <close> = churn.open {
      profile = {
        heaps = { { size = 1 << 48, device_local = true } },
        types = { { heap = 0, flags = { "device_local" } } },
      },
    }
    local raised = refusal("out_of_memory", dev, "buffer", { size = 65536 * GiB })
    assert.are.same({ "backing", 65536 * GiB, 0 }, { raised.cause, raised.requested, dev:stats().blocks })
    refusal("unsupported", dev, "buffer", { size = 4, residency = "upload" })
  end)

  it("refuses placements that contradict themselves", function()
    local dev <close> = churn.open { block_size = MiB }
    local heap, pool, block = dev:heap { size = KiB }, dev:pool {}, dev:add_block { size = KiB }
    refusal("invalid_argument", dev, "buffer", { size = 4, heap = heap, pool = pool })
    refusal("invalid_argument", dev, "buffer", { size = 4, heap = heap, dedicated = true })
    refusal("misaligned", dev, "allocate", { size = 4, block = block, offset = 8, alignment = 16 })
  end)

  it("leaves a ring's buffer to its ring", function()
    local dev <close> = churn.open { block_size = MiB }
    local ring = dev:upload_buffer {}
    ring:begin()
    ring:push "bytes"
    ring:upload()
    refusal("invalid_argument", ring.buffer, "release")
    refusal("invalid_argument", dev.graphics:commands(), "track", ring.buffer)
    assert.are.equal("bytes", ring.buffer:map():read(ring.offset, 5))
  end)
end)

describe("transfers", function()
  it("keep at most 256 MiB of idle staging", function()
    local dev <close> = churn.open()
    local buffer, bytes = dev:buffer { size = 32 * MiB, usage = TRANSFERS }, ("x"):rep(32 * MiB)
    local cmd = dev.transfer:commands()
    for _ = 1, 9 do
      cmd:upload(buffer, bytes)
    end
    assert.is_true(dev:stats().staging >= 288 * MiB)
    dev.transfer:wait(cmd:submit())
    assert.is_true(dev:stats().staging <= 256 * MiB)
  end)

  it("give each large download its own bytes", function()
    local dev <close> = churn.open()
    local buffer = dev:buffer { size = 4 * MiB, usage = TRANSFERS }
    for seed, size in ipairs { 4 * MiB, 2 * MiB, 3 * MiB } do
      buffer:fill(seed)
      assert.is_true(buffer:download { size = size } == churn.pattern(seed, size))
    end
  end)

  it("refuse regions that the resource cannot have", function()
    local dev <close> = churn.open { block_size = MiB }
    local texture, buffer =
      dev:texture { width = 4, height = 4, depth = 2, usage = TRANSFERS },
      dev:buffer { size = KiB, usage = TRANSFERS }
    local cmd = dev.graphics:commands()
    refusal("invalid_argument", texture, "download", { slice_stride = 63 })
    refusal("invalid_argument", texture, "download", { aspect = "stencil" })
    refusal("invalid_argument", cmd, "copy", texture, buffer, { {}, {} })
    refusal("invalid_argument", cmd, "barrier", buffer, "none", "transfer_read", { layout = "general" })
  end)
end)

describe("shaders and clears", function()
  it("write the pattern to storage textures of every texel size", function()
    local dev <close> = churn.open { block_size = MiB }
    for _, format in ipairs { "r8_uint", "r16_uint", "r32_uint", "r32g32_uint", "r32g32b32a32_uint" } do
      local texture =
        dev:texture { width = 5, height = 3, format = format, usage = { "storage", "transfer_src" } }
      dev.compute:wait(dev.compute:commands():write(dev:descriptor_set { texture }, 9):submit())
      assert.are.equal(churn.pattern(9, texture.size), texture:download(), format)
    end
  end)

  it("clear signed integers, and depth only within [0, 1]", function()
    local dev <close> = churn.open { block_size = MiB }
    local color = dev:texture {
      width = 1,
      height = 1,
      format = "r32g32_sint",
      usage = { "color_attachment", "transfer_src" },
    }
    local depth = dev:texture { width = 1, height = 1, format = "d32_sfloat", usage = { "depth_attachment" } }
    local cmd = dev.graphics:commands()
    refusal("invalid_argument", cmd, "render", depth, { clear = 1.5 })
    dev.graphics:wait(cmd:render(color, { clear = { -5, 1e12 } }):submit())
    assert.are.equal(string.pack("<i4i4", -5, 0x7fffffff), color:download())
  end)
end)

describe("real timing", function()
  it("shows work as completed without a frame passing", function()
    local dev <close> = churn.open { timing = "real", block_size = MiB }
    local buffer = dev:buffer { size = KiB }
    local value = dev.graphics:commands():fill(buffer, 1):submit()
    -- An observer idles the GPU, and teaches the script nothing.
    dev:verify()
    refusal("in_use", buffer, "release")
    assert.are.equal(value, dev.graphics:completed())
    buffer:release()
  end)
end)
