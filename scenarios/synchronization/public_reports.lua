-- Mistakes of the kinds that engines' bug trackers report. Each is written once, and run with and without its fix.
-- A copy from staging with no flush, a mapping that is read after a move, and a texture that is sampled with no
-- handover are in ../hazards/, as missing_flush, stale_mapping and wrong_owner.
local churn = require "vkchurn"

local function twins(name, code, body)
  churn.scenario("wrong: " .. name, { barriers = "manual", expect = code }, function(dev)
    body(dev, false)
  end)
  churn.scenario("right: " .. name, { barriers = "manual" }, function(dev)
    body(dev, true)
  end)
end

twins("the CPU writes a buffer while its copy is in flight", "host_hazard", function(dev, fixed)
  local camera = dev:buffer { name = "camera", size = 256, usage = { "uniform" }, residency = "upload" }
  local bytes = churn.pattern(1, 256)
  camera:map():write(0, bytes:sub(1, 128))
  local job = dev:defragment { strategy = "all", mapped = true }
  local copied = job:begin_pass()
  if fixed then dev.compute:wait(copied) end
  camera:map():write(128, bytes:sub(129))
  job:end_pass()
  camera:verify(1)
end)

twins(
  "a depth target's first transition, over a buffer that is still read",
  "missing_barrier",
  function(dev, fixed)
    local heap = dev:heap { size = churn.MiB, aliasing = true }
    local tiles = dev:buffer { name = "tiles", size = 256 * churn.KiB, usage = { "storage" }, heap = heap }
    local usage = { "depth_attachment" }
    local depth = dev:texture {
      name = "depth",
      width = 64,
      height = 64,
      format = "d16_unorm",
      usage = usage,
      heap = heap,
    }

    local cmd = dev.graphics:commands():fill(tiles, 1):barrier(tiles, "transfer_write", "shader_read")
    local lit = cmd:read(dev:descriptor_set { tiles })
    cmd:alias(depth, fixed and "shader_read" or "none", "attachment", { layout = "attachment" })
    dev.graphics:wait(cmd:render(depth, { clear = 1 }):submit())
    assert(lit:checksums()[1] == churn.checksum(churn.pattern(1, tiles.size)))
  end
)

twins("indices that compute wrote are drawn", "missing_barrier", function(dev, fixed)
  local indices = dev:buffer { name = "indices", size = 1024, usage = { "storage", "index" } }
  local cmd = dev.graphics:commands():write(dev:descriptor_set { indices }, 1)
  cmd:barrier(indices, "shader_write", fixed and "index_read" or "shader_read")
  cmd:use(indices, "index_read"):submit()
  indices:verify(1)
end)

twins("a bindless slot, after a mip chain grew", "released", function(dev, fixed)
  local function texture(size, mips)
    local made =
      dev:texture { name = "grass", width = size, height = size, mips = mips, usage = { "sampled" } }
    made:fill(size)
    return made
  end
  local textures, small = dev:descriptor_table { slots = 16 }, texture(4, 3)
  textures:set(7, small)

  local large = texture(16, 5)
  small:retire()
  if fixed then textures:set(7, large) end
  local cmd = dev.graphics:commands()
  local through_table = cmd:read(textures, { slots = { 7 }, stage = "fragment" })
  local directly = cmd:read(dev:descriptor_set { large })
  dev.graphics:wait(cmd:submit())
  assert(through_table:checksums()[1] == directly:checksums()[1])
end)
