-- What lavapipe never does by itself. The rig replaces vkchurn.core, so this runs apart from the other specs.
local rig = require "tests.fuzz.rig"
rig.pretend()

local churn = require "vkchurn"
local core = require "vkchurn.core"

local USAGE = { "storage", "transfer_src", "transfer_dst" }

local function vulkan_objects()
  return (select(2, rig.held()))
end

-- Tries `action` with the first failure of that kind, then the second, until it meets none.
local function sweep(kind, action, check)
  local hit = {}
  for n = 1, math.huge do
    rig.fail(kind, n)
    local succeeded, outcome = rig.call(action)
    local fired = rig.fired()
    rig.fail(kind, 0)
    if not fired then return hit, assert(succeeded) and outcome end
    hit[fired] = true
    if not succeeded then check(outcome) end
  end
end

describe("opening a gpu", function()
  for kind, call in pairs { host = "calloc", driver = "vkCreateDevice" } do
    it("survives each failure of the kind " .. kind, function()
      -- Gpus are kept by the name that chose them, so a new name opens a new one.
      local name = core.devices()[1].name:sub(1, #kind)
      local before = { rig.held() }
      local hit = sweep(kind, function()
        core.warm_up { device = name }
      end, function(raised)
        assert.is_true(raised.code == "no_device" or raised.code == "out_of_memory", tostring(raised))
        assert.are.same(before, { rig.held() })
      end)
      assert.is_true(hit[call])
    end)
  end
end)

describe("building a shader", function()
  it("survives each failure", function()
    local dev <close> = churn.open()
    local buffer = dev:buffer { size = 4 }
    buffer:fill(1)
    buffer:checksum()
    rig.forget_kernels(dev)
    local before = vulkan_objects()
    local hit = sweep("driver", function()
      rig.forget_kernels(dev)
      assert.are.equal(before, vulkan_objects())
      assert.are.equal(churn.checksum(churn.pattern(1, 4)), buffer:checksum())
    end, function(raised)
      assert.are.equal("out_of_memory", raised.code, tostring(raised))
    end)
    assert.is_true(hit.vkCreateComputePipelines)
  end)
end)

describe("a lost device", function()
  it("fails every later call, and the next open works", function()
    local dev = churn.open()
    local buffer = dev:buffer { size = 64 }
    rig.fail("lost", 1)
    assert.are.equal("device_lost", select(2, rig.call(buffer.fill, buffer, 1)).code)
    for _, method in ipairs { dev.stats, dev.next_frame, dev.close } do
      assert.are.equal("device_lost", select(2, pcall(method, dev)).code)
    end
    rig.after_loss(true)

    local fresh <close> = churn.open()
    fresh:buffer({ size = 64 }):fill(1)
    assert.are.equal(1, fresh:verify())
  end)
end)

describe("a move by shader", function()
  it("copies every byte of any size, and no other", function()
    local dev <close> = churn.open { block_size = 8 * churn.MiB }
    local sizes, buffers = {}, {}
    for size = 1, 130 do
      sizes[size] = size
    end
    for power = 10, 20 do
      for _, off in ipairs { -17, -1, 0, 3 } do
        sizes[#sizes + 1] = (1 << power) + off
      end
    end
    for i, size in ipairs(sizes) do
      -- Every third stays, as a neighbour that a copy too long would spoil.
      buffers[i] = dev:buffer { size = size, usage = USAGE, alignment = 1 << i % 9, movable = i % 3 ~= 0 }
      buffers[i]:upload(churn.pattern(i, size))
    end
    rig.forget_kernels(dev)
    for _, queue in ipairs { dev.compute, dev.graphics } do
      assert.are.equal(#sizes - #sizes // 3, dev:defragment({ strategy = "all", queue = queue }):run().moves)
    end
    local with_kernels = vulkan_objects()
    rig.forget_kernels(dev)
    assert.is_true(vulkan_objects() < with_kernels, "no shader was built")
    for i, size in ipairs(sizes) do
      assert.is_true(buffers[i]:download() == churn.pattern(i, size), size .. " bytes")
    end
  end)
end)

describe("a fill by shader", function()
  it("writes the CPU's pattern", function()
    local dev <close> = churn.open()
    for seed, size in ipairs { churn.MiB, churn.MiB + 1, 3 * churn.MiB - 5 } do
      local buffer = dev:buffer { size = size, usage = USAGE }
      dev.compute:wait(dev.compute:commands():fill(buffer, seed):submit())
      assert.is_true(buffer:download() == churn.pattern(seed, size), size .. " bytes")
    end
  end)
end)

describe("non-coherent memory", function()
  for _, residency in ipairs { "upload", "gpu_upload", "readback" } do
    it("keeps what the CPU and the GPU write side by side in " .. residency, function()
      local dev <close> = churn.open { block_size = 1000 }
      local rng, buffers, models = churn.rng(1), {}, {}
      for i = 1, 8 do
        models[i] = churn.pattern(i, rng:size(1, 900))
        buffers[i] = dev:buffer { size = #models[i], usage = USAGE, residency = residency }
        buffers[i]:upload(models[i])
      end
      for step = 1, 400 do
        local i = rng:int(1, #buffers)
        local buffer, offset = buffers[i], rng:int(0, #models[i] - 1)
        local bytes = churn.pattern(step, rng:size(1, #models[i] - offset))
        models[i] = models[i]:sub(1, offset) .. bytes .. models[i]:sub(offset + #bytes + 1)
        if rng:int(0, 1) == 0 then
          buffer:map():write(offset, bytes)
        else
          dev.transfer:wait(dev.transfer:commands():upload(buffer, bytes, { offset = offset }):submit())
        end
        if step % 10 == 0 then
          assert.are.equal(churn.checksum(models[i]), buffer:checksum())
          assert.are.equal(models[i]:sub(offset + 1), buffer:download { offset = offset })
        end
      end
    end)
  end
end)
