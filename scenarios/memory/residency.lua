-- The four residencies: where each lands, and what happens when its first choice is full or missing.
local churn = require "vkchurn"

local MiB = churn.MiB

churn.scenario("advise picks a residency from how the data is used", function()
  assert(churn.advise { writes = "rare", reads = "often" } == "gpu")
  assert(churn.advise { writes = "often", reads = "often" } == "gpu_upload")
  assert(churn.advise { writes = "often", reads = "once" } == "upload")
  assert(churn.advise { writes = "rare", reads = "once" } == "upload")
end)

churn.scenario("gpu memory is never mapped, and the other three are", function(dev)
  local mesh = dev:buffer { name = "mesh", size = 1000, usage = { "vertex" } }
  assert(mesh.name == "mesh" and mesh.size == 1000 and mesh:location().device_local)
  churn.expect_fault("residency_mismatch", function()
    mesh:map()
  end)

  for _, residency in ipairs { "upload", "gpu_upload", "readback" } do
    local buffer = dev:buffer { size = 1000, usage = { "storage" }, residency = residency }
    assert(buffer:location().host_visible)
    buffer:map():write(0, churn.pattern(1, 1000))
    buffer:verify(1)
  end
end)

churn.scenario("a texture lives only in gpu memory", function(dev)
  churn.expect_fault("residency_mismatch", function()
    dev:texture { width = 4, height = 4, format = "r8_unorm", usage = { "sampled" }, residency = "upload" }
  end)
end)

for _, profile in ipairs { "nvidia-bar", "amd-bar" } do
  churn.scenario("a full BAR falls back to host memory on " .. profile, { profile = profile }, function(dev)
    local in_bar = {}
    repeat
      local last = dev:allocate { size = 16 * MiB, residency = "gpu_upload" }
      if last:location().device_local then table.insert(in_bar, last) end
      assert(last:location().host_visible)
    until not last:location().device_local

    -- The last blocks were cut to what the heap had left, so no request that fits was turned away.
    local bar = dev:stats().memory_heaps[in_bar[1]:location().memory_heap + 1]
    assert(bar.reserved <= bar.size and #in_bar == bar.size // (16 * MiB))

    in_bar[1]:release()
    assert(dev:allocate({ size = 16 * MiB, residency = "gpu_upload" }):location().device_local)
  end)
end

local NO_BAR = {
  heaps = { { size = 64 * MiB, device_local = true }, { size = 256 * MiB, device_local = false } },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_coherent" } },
  },
}

churn.scenario("with no BAR, gpu_upload is host memory", { profile = NO_BAR }, function(dev)
  local location = dev:buffer({ size = 256, usage = { "uniform" }, residency = "gpu_upload" }):location()
  assert(location.memory_heap == 1 and location.host_visible and not location.device_local)
end)

churn.scenario("gpu memory spills to the host only when asked", { profile = NO_BAR }, function(dev)
  assert(dev:allocate({ size = 64 * MiB, spill = true }):location().device_local)
  local fault = churn.expect_fault("out_of_memory", function()
    dev:buffer { size = MiB, usage = { "storage" } }
  end)
  assert(fault.cause == "exhausted")

  local spilled = dev:buffer { size = MiB, usage = { "storage" }, spill = true }
  assert(not spilled:location().device_local)
  spilled:fill(1)
  spilled:verify(1)
end)

for _, atom in ipairs { 64, 256 } do
  local profile = { base = "mali", atom = atom } -- its readback memory is not coherent
  churn.scenario(("buffers share no atom of %d B"):format(atom), { profile = profile }, function(dev, rng)
    local buffers, owners = {}, {}
    for i = 1, 50 do
      buffers[i] = dev:buffer {
        size = i <= 2 and 100 or rng:int(1, 600),
        usage = { "storage" },
        residency = "readback",
      }
      local offset = buffers[i]:location().offset
      for index = offset // atom, (offset + buffers[i].size - 1) // atom do
        assert(not owners[index], "two buffers share an atom")
        owners[index] = i
      end
      buffers[i]:upload(churn.pattern(i, buffers[i].size)) -- flushed by the core
    end
    for i, buffer in ipairs(buffers) do
      buffer:verify(i)
    end
  end)
end
