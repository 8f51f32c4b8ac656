-- Views: part of a resource, perhaps in another format.
local churn = require "vkchurn"

-- What a shader reads through each entry.
local function sums(dev, entries)
  local cmd = dev.graphics:commands()
  local set <close> = dev:descriptor_set(entries)
  local result = cmd:read(set)
  dev.graphics:wait(cmd:submit())
  return table.unpack(result:checksums())
end

churn.scenario("a buffer's view covers a range of it", function(dev)
  local buffer = dev:buffer { size = 4096, usage = { "uniform", "texel" } }
  buffer:fill(1)
  local plain, typed = sums(dev, {
    buffer:view { offset = 256, size = 512 },
    buffer:view { offset = 256, size = 512, format = "r32_uint" },
  })
  assert(plain == churn.checksum(churn.pattern(1, 4096):sub(257, 768)) and typed == plain)
  churn.expect_fault("out_of_bounds", function()
    buffer:view { offset = 4096 - 256, size = 512 }
  end)
end)

churn.scenario("a texture's view covers some mips and layers", function(dev)
  local usage = { "sampled", "transfer_dst" }
  local cube = dev:texture {
    width = 16,
    height = 16,
    mips = 2,
    layers = 6,
    cube = true,
    format = "r8g8b8a8_unorm",
    usage = usage,
  }
  local face = dev:texture { width = 8, height = 8, format = "r8g8b8a8_unorm", usage = usage }
  cube:fill(1)
  cube:upload(churn.pattern(2, 256), { mip = 1, layer = 4 })
  face:upload(churn.pattern(2, 256))

  local expected, same, other, as_cube, whole = sums(dev, {
    face,
    cube:view { mip = 1, mips = 1, layer = 4, layers = 1, type = "2d" },
    cube:view { mip = 1, mips = 1, layer = 3, layers = 1, type = "2d" },
    cube:view { type = "cube" },
    cube,
  })
  assert(same == expected and other ~= expected and as_cube == whole)
end)

churn.scenario("a mutable texture is viewed in another format of the same size", function(dev)
  local function texture(format, mutable)
    local made =
      dev:texture { width = 8, height = 8, format = format, mutable = mutable, usage = { "sampled" } }
    made:fill(1)
    return made
  end
  local mutable, fixed = texture("r8g8b8a8_unorm", true), texture("r32_uint", false)
  local viewed, expected = sums(dev, { mutable:view { format = "r32_uint" }, fixed })
  assert(viewed == expected)
  churn.expect_fault("missing_usage", function()
    fixed:view { format = "r8g8b8a8_unorm" }
  end)
  churn.expect_fault("invalid_argument", function()
    mutable:view { format = "r8_unorm" }
  end)
end)

churn.scenario("a view follows a move, and keeps nothing alive", function(dev)
  local buffer = dev:buffer { size = 1024, usage = { "storage" } }
  buffer:fill(1)
  local view = buffer:view { offset = 512, size = 512 }
  local before = sums(dev, { view })
  assert(dev:defragment({ strategy = "all" }):run().moves == 1)
  assert(sums(dev, { view }) == before)

  buffer:release()
  churn.expect_fault("released", function()
    dev:descriptor_set { view }
  end)
end)

churn.scenario("a set of a thousand buffers is read and written whole", function(dev, rng)
  local buffers = {}
  for i = 1, 1000 do
    buffers[i] = dev:buffer { size = rng:size(1, 20000), usage = { "storage" } }
  end
  local set, cmd = dev:descriptor_set(buffers), dev.compute:commands()
  local result = cmd:write(set, 3):read(set)
  dev.compute:wait(cmd:submit())
  for i, sum in ipairs(result:checksums()) do
    assert(sum == churn.checksum(churn.pattern(3, buffers[i].size)), i)
  end
end)
