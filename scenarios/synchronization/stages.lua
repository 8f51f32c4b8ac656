-- Stages, execution dependencies and memory barriers, with the script's own barriers.
local churn = require "vkchurn"

local MANUAL = { barriers = "manual" }

local function storage(dev, name)
  return dev:buffer { name = name, size = 256, usage = { "storage", "transfer_src", "transfer_dst" } }
end

for _, stage in ipairs { "vertex", "fragment" } do
  churn.scenario(("a %s shader reads what a compute shader does"):format(stage), function(dev)
    local entries = {
      dev:buffer { size = 200 * churn.KiB + 3, usage = { "storage" } },
      dev:buffer { size = 20 * churn.KiB, usage = { "uniform" } },
      dev:buffer { size = 64, usage = { "texel" } },
      dev:texture { width = 100, height = 70, mips = 3, layers = 2, usage = { "sampled" } },
      dev:texture { width = 4, height = 4, depth = 4, format = "r32_uint", usage = { "sampled" } },
    }
    local cmd, set = dev.graphics:commands(), dev:descriptor_set(entries)
    for seed, entry in ipairs(entries) do
      cmd:fill(entry, seed)
    end
    local drawn, dispatched = cmd:read(set, { stage = stage }), cmd:read(set)
    dev.graphics:wait(cmd:submit())
    assert(table.concat(drawn:checksums(), " ") == table.concat(dispatched:checksums(), " "))
    assert(drawn:checksums()[1] == churn.checksum(churn.pattern(1, entries[1].size)))
  end)
end

churn.scenario("a write is visible only to the stages that the barrier names", MANUAL, function(dev)
  local lights = storage(dev, "lights")
  local set = dev:descriptor_set { lights }
  local cmd = dev.graphics:commands():fill(lights, 1)
  cmd:barrier(lights, "transfer_write", "shader_read", { to_stages = "vertex" })
  cmd:read(set, { stage = "vertex" })
  cmd:submit()
  local fault = churn.expect_fault("missing_barrier", function()
    dev.graphics:commands():use(set, "shader_read", { stage = "fragment" }):submit()
  end)
  assert(fault.later.stage == "fragment")
end)

churn.scenario("a write after a read needs only an execution dependency", MANUAL, function(dev)
  local lights = storage(dev, "lights")
  local cmd = dev.graphics:commands():fill(lights, 1):barrier(lights, "transfer_write", "shader_read")
  local read = cmd:read(dev:descriptor_set { lights }, { stage = "vertex" })
  -- Waiting for a stage also waits for the ones before it.
  cmd:memory_barrier("none", "none", { from_stages = "fragment", to_stages = "transfer" })
  dev.graphics:wait(cmd:fill(lights, 2):submit())
  assert(read:checksums()[1] == churn.checksum(churn.pattern(1, 256)))
  lights:verify(2)
end)

churn.scenario("a barrier on one buffer also orders the read of another", MANUAL, function(dev)
  local ping, pong = storage(dev, "ping"), storage(dev, "pong")
  ping:fill(1)
  local cmd = dev.graphics:commands():copy(ping, pong):barrier(pong, "transfer_write", "transfer_read")
  cmd:copy(pong, ping):submit()
  ping:verify(1)
end)

churn.scenario("one memory barrier serves every buffer, and the CPU", MANUAL, function(dev)
  local cmd, buffers = dev.compute:commands(), {}
  for seed = 1, 3 do
    buffers[seed] = dev:buffer { size = 256, usage = { "storage" }, residency = "readback" }
    cmd:fill(buffers[seed], seed)
  end
  cmd:memory_barrier("transfer_write", { "shader_read", "host_read" })
  local read = cmd:read(dev:descriptor_set(buffers))
  dev.compute:wait(cmd:submit())
  for seed, buffer in ipairs(buffers) do
    assert(buffer:map():read(0, 256) == churn.pattern(seed, 256))
    assert(read:checksums()[seed] == churn.checksum(churn.pattern(seed, 256)))
  end
end)

churn.scenario("tiles of an atlas need no barrier unless they overlap", MANUAL, function(dev)
  local usage = { "transfer_src", "transfer_dst" }
  local atlas = dev:texture { width = 4, height = 2, format = "r8_unorm", usage = usage }
  local cmd = dev.graphics:commands():barrier(atlas, "none", "transfer_write", { layout = "general" })
  cmd:upload(atlas, "abcd", { width = 2 }):upload(atlas, "ABCD", { x = 2 }):submit()
  churn.expect_fault("missing_barrier", function()
    dev.graphics:commands():upload(atlas, "!", { x = 1, y = 1, width = 1 }):submit()
  end)
  dev:wait_idle()
  assert(atlas:download() == "abABcdCD")
end)

churn.scenario("depth is tested and sampled at once in the layout depth_read", MANUAL, function(dev)
  local usage = { "depth_attachment", "sampled" }
  local depth = dev:texture { width = 4, height = 4, format = "d16_unorm", usage = usage }
  local cmd = dev.graphics:commands():barrier(depth, "none", "attachment", { layout = "attachment" })
  cmd:render(depth, { clear = 1 })
  cmd:barrier(depth, "attachment", { "depth_read", "shader_read" }, { layout = "depth_read" })
  cmd:use(depth, "depth_read"):read(dev:descriptor_set { depth }, { stage = "fragment" })
  cmd:submit()
  assert(depth:layout() == "depth_read")
end)
