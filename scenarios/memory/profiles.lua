-- Other GPUs' memory, laid over the device at hand.
local churn = require "vkchurn"

local MiB, GiB = churn.MiB, churn.GiB

local LARGE_CARD = { profile = { heaps = { { size = 24 * GiB } } } }

churn.scenario("a 24 GiB card fits a small machine", LARGE_CARD, function(dev)
  for _ = 1, 24 do
    dev:allocate { size = GiB } -- takes no real memory
  end
  assert(dev:stats().memory_heaps[1].used == 24 * GiB)
  churn.expect_fault("out_of_memory", function()
    dev:allocate { size = 1 }
  end)
end)

local SMALL_CARD = { base = "nvidia-bar", heaps = { { size = 2 * GiB } }, image_alignment = 64 * churn.KiB }

churn.scenario("a profile changes what it mentions of its base", { profile = SMALL_CARD }, function(dev)
  local heaps = dev:stats().memory_heaps
  assert(#heaps == 3 and heaps[1].size == 2 * GiB and heaps[1].device_local and heaps[3].size == 214 * MiB)
  for _ = 1, 3 do
    local texture = dev:texture { width = 4, height = 4, format = "r8_unorm", usage = { "sampled" } }
    assert(texture:location().offset % SMALL_CARD.image_alignment == 0)
  end
end)

for _, profile in ipairs { "amd-rebar", "amd-bar", "adreno" } do
  churn.scenario(("every host-visible type of %s maps"):format(profile), { profile = profile }, function(dev)
    for index, memory_type in ipairs(dev:info().profile.types) do
      local flags = table.concat(memory_type.flags, " ")
      if flags:find "host_visible" and not flags:find "reserved" then
        local pool = dev:pool { residency = "upload", memory_type = index - 1, block_size = MiB }
        local buffer = dev:buffer { size = 1000, usage = { "storage" }, pool = pool }
        assert(buffer:location().memory_type == index - 1)
        buffer:map():write(0, churn.pattern(index, 1000))
        buffer:verify(index)
      end
    end
  end)
end

churn.scenario("one scenario can compare two cards", { profile = "steam-deck" }, function(deck)
  local desktop <close> = churn.open { profile = "nvidia-bar" }
  local request = { size = GiB, residency = "gpu_upload" }
  assert(deck:allocate(request):location().device_local)
  assert(not desktop:allocate(request):location().device_local, "1 GiB cannot fit a BAR of 214 MiB")
end)

churn.scenario("sizes and offsets have 64 bits", LARGE_CARD, function(dev)
  local pool = dev:pool { block_size = 8 * GiB, max_blocks = 1 }
  local large, small = dev:allocate { size = 5 * GiB, pool = pool }, dev:allocate { size = GiB, pool = pool }
  assert(large:location().size == 5 * GiB and small:location().offset == 5 * GiB)
  assert(pool:stats().used == 6 * GiB and dev:snapshot()[1].ranges[2].offset == 5 * GiB)

  large:release()
  local fault = churn.expect_fault("out_of_memory", function()
    dev:allocate { size = 6 * GiB, pool = pool }
  end)
  assert(fault.requested == 6 * GiB and fault.free == 7 * GiB and fault.largest_free == 5 * GiB)

  local texture =
    dev:texture { width = 16384, height = 16384, format = "r8g8b8a8_unorm", usage = { "sampled" } }
  assert(texture.size == GiB and texture:location().size >= GiB)
end)
