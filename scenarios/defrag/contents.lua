-- Whatever moves, and whatever goes on around it, every byte and layout stays as it was.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

local FORMATS = { "r8_unorm", "r8g8b8a8_srgb", "r16g16b16a16_sfloat", "r32g32b32a32_uint", "d16_unorm" }
local LAYOUTS = { "general", "transfer_src", "transfer_dst", "shader_read" }

churn.scenario("64 mixed textures are moved in every frame", { barriers = "manual" }, function(dev, rng)
  local textures, cmd = {}, dev.graphics:commands()
  for i = 1, 64 do
    local texture = dev:texture {
      width = rng:int(8, 40),
      height = rng:int(1, 40),
      mips = rng:int(1, 4),
      layers = rng:int(1, 3),
      format = rng:pick(FORMATS),
      usage = { "sampled", "transfer_src", "transfer_dst" },
    }
    texture:fill(i)
    local odd = { mip = rng:int(0, texture.mips - 1), layer = rng:int(0, texture.layers - 1) }
    textures[i] = { texture = texture, odd = odd, layout = rng:pick(LAYOUTS) }
    cmd:barrier(texture, "none", "none", { layout = textures[i].layout, region = odd })
  end
  cmd:submit()

  for frame in dev:frames(6) do
    local queue = ({ dev.graphics, dev.compute, dev.transfer })[frame % 3 + 1]
    assert(dev:defragment({ strategy = "all", queue = queue }):run().moves == 64)
    assert(dev:verify() == 64)
  end
  for _, each in ipairs(textures) do
    for mip = 0, each.texture.mips - 1 do
      for layer = 0, each.texture.layers - 1 do
        local is_odd = mip == each.odd.mip and layer == each.odd.layer
        assert(each.texture:layout(mip, layer) == (is_odd and each.layout or "general"))
      end
    end
  end
end)

churn.scenario("a staging buffer never shows another's bytes", { block_size = MiB }, function(dev, rng)
  local staging = dev:buffer { size = 64 * KiB, usage = { "transfer_src" }, residency = "upload" }
  local mapping, bytes = staging:map(), churn.pattern(1, 64 * KiB)
  mapping:write(0, bytes)

  local job, moves, copies = nil, 0, {}
  for frame in dev:frames(60) do
    local temporary <close> =
      dev:buffer { size = rng:size(1, 256 * KiB), usage = { "transfer_src" }, residency = "upload" }
    temporary:upload(churn.pattern(frame + 1, temporary.size))
    local cmd = dev.graphics:commands()
    cmd:copy(
      temporary,
      dev:buffer { size = temporary.size, usage = { "transfer_dst" }, lifetime = rng:int(1, 20) }
    )
    copies[frame] = dev:buffer { size = 64 * KiB, usage = { "transfer_dst" } }
    cmd:copy(staging, copies[frame]):submit()

    job = job or dev:defragment { strategy = "all", max_moves = 8 }
    if job:step() then
      job, moves = nil, moves + job:stats().moves
    end
    assert(mapping:read(0, 64 * KiB) == bytes)
  end
  assert(moves > 0)
  for _, copy in ipairs(copies) do
    copy:verify(1)
  end
end)

local DISCRETE = { profile = "nvidia-bar", block_size = 4 * MiB }

churn.scenario("migrate evicts to the host under a budget, and back", DISCRETE, function(dev)
  local cold = {}
  for i = 1, 8 do
    cold[i] = dev:buffer { size = MiB, usage = { "storage" } }
    cold[i]:fill(i)
  end
  dev:set_budget(cold[1]:location().memory_heap, 8 * MiB)
  churn.expect_fault("out_of_memory", function()
    dev:allocate { size = 8 * MiB }
  end)

  assert(dev:migrate({ resources = cold, to = "host", max_moves = 3 }):run().moves == 8)
  assert(not cold[1]:location().device_local and dev:verify() == 8)
  dev:allocate({ size = 8 * MiB }):release()

  assert(dev:migrate({ resources = cold, to = "device" }):run().moves == 8)
  assert(cold[1]:location().device_local and dev:verify() == 8)
end)
