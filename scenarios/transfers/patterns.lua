-- fill, checksum and verify take different routes by format, usage and size. Whatever the route, they must agree with
-- the bytes that a plain download gives.
local churn = require "vkchurn"

local COPIED = { "transfer_src", "transfer_dst" }

local function texture_if_supported(dev, description)
  local made, texture = pcall(dev.texture, dev, description)
  if made then return texture end
  assert(texture.code == "unsupported", texture)
end

-- The regions of a texture's contents, in the order in which the pattern runs through them.
local function planes_of(texture, format)
  local aspects = format.depth and { "depth", format.stencil and "stencil" or nil }
    or { format.stencil and "stencil" or "color" }
  local planes = {}
  for mip = 0, texture.mips - 1 do
    for layer = 0, texture.layers - 1 do
      for _, aspect in ipairs(aspects) do
        table.insert(planes, { mip = mip, layer = layer, aspect = aspect })
      end
    end
  end
  return planes
end

local function contents_of(texture, planes)
  local parts = {}
  for i, plane in ipairs(planes) do
    parts[i] = texture:download(plane)
  end
  return table.concat(parts)
end

-- Flips one bit, and checks that verify finds it. Only the top byte of a depth and the low bits of a padded
-- component cannot hold just any value, and those are never at offset 1 of a texel.
local function check_corruption_is_found(texture, seed, planes, rng)
  local chosen = rng:int(1, #planes)
  local before = #contents_of(texture, table.move(planes, 1, chosen - 1, 1, {}))
  local bytes = texture:download(planes[chosen])
  local at = math.min(rng:int(0, #bytes - 1) // 4 * 4 + 1, #bytes - 1)
  texture:upload(
    bytes:sub(1, at) .. string.char(bytes:byte(at + 1) ~ 0x80) .. bytes:sub(at + 2),
    planes[chosen]
  )
  local fault = churn.expect_fault("corrupted", function()
    texture:verify(seed)
  end)
  assert(fault.offset == before + at, ("%s: found at %d, not %d"):format(texture, fault.offset, before + at))
end

local function check_textures(dev, rng, formats, shape, usage)
  local made, cmd = {}, dev.graphics:commands()
  for seed, format in ipairs(formats) do
    local description = { name = format.name, format = format.name, usage = { usage, table.unpack(COPIED) } }
    for key, value in pairs(shape) do
      description[key] = value
    end
    local texture = texture_if_supported(dev, description)
    if texture then
      table.insert(made, { texture = texture, format = format, seed = seed })
      cmd:fill(texture, seed)
    end
  end
  -- A list that fills only a little is not worth a shader, so this one also fills a large buffer.
  dev.graphics:wait(cmd:fill(dev:buffer { size = churn.MiB }, 0):submit())
  dev:defragment({ strategy = "all" }):run()
  assert(#made > 0 and dev:verify() == #made + 1)

  for _, each in ipairs(made) do
    local texture, format = each.texture, each.format
    local planes = planes_of(texture, format)
    local contents = contents_of(texture, planes)
    local holds_any_bits = not (format.depth or format.name:find "^r%d+x")
    assert(not holds_any_bits or contents == churn.pattern(each.seed, texture.size), format.name)
    assert(texture:checksum() == churn.checksum(contents), format.name)
    check_corruption_is_found(texture, each.seed, planes, rng)
  end
end

local function formats_named(names)
  local formats = {}
  for _, format in ipairs(churn.formats()) do
    if (" " .. names .. " "):find(" " .. format.name .. " ", 1, true) then table.insert(formats, format) end
  end
  return formats
end

local NATIVE = { profile = "native" }

for _, usage in ipairs { "sampled", "storage" } do
  churn.scenario(("every format, %s, in odd sizes"):format(usage), NATIVE, function(dev, rng)
    check_textures(dev, rng, churn.formats(), { width = 13, height = 7, mips = 3, layers = 2 }, usage)
  end)

  local some = formats_named(
    "r8_unorm r8g8_sint r16_sfloat b8g8r8a8_unorm r16g16b16a16_unorm r32g32b32a32_sint bc7_srgb_block "
      .. "d16_unorm d24_unorm_s8_uint d32_sfloat_s8_uint"
  )
  for _, shape in ipairs {
    { width = 300, height = 200, mips = 2, layers = 2 },
    { width = 999, mips = 2 },
    { width = 9, height = 5, depth = 3, mips = 2 },
  } do
    local name = ("%s textures of %d x %d x %d"):format(
      usage,
      shape.width,
      shape.height or 1,
      shape.depth or 1
    )
    churn.scenario(name, NATIVE, function(dev, rng)
      check_textures(dev, rng, some, shape, usage)
    end)
  end
end

churn.scenario("more textures than one dispatch can bind", NATIVE, function(dev, rng)
  local formats, format = {}, formats_named("r8g8b8a8_unorm")[1]
  for i = 1, 300 do
    formats[i] = format
  end
  check_textures(dev, rng, formats, { width = 4, height = 4 }, "storage")
end)

churn.scenario("a texture is read in whatever layouts it is in, and keeps them", function(dev)
  local texture = dev:texture { width = 8, height = 8, layers = 2, usage = { "sampled", "transfer_dst" } }
  texture:fill(1)
  for _, layouts in ipairs { { "shader_read", "shader_read" }, { "shader_read", "transfer_dst" } } do
    local cmd = dev.graphics:commands()
    for i, layout in ipairs(layouts) do
      cmd:barrier(texture, "none", "none", { layout = layout, region = { layer = i - 1 } })
    end
    dev.graphics:wait(cmd:submit())
    texture:verify(1)
    assert(texture:layout(0, 0) == layouts[1] and texture:layout(0, 1) == layouts[2])
  end
end)

churn.scenario("buffers of any size are filled, summed and verified to the byte", function(dev, rng)
  for seed, size in ipairs { 1, 2, 3, 5, 15, 17, 4099, churn.MiB + 1 } do
    local buffer = dev:buffer { size = size, usage = COPIED }
    buffer:fill(seed)
    dev:defragment({ strategy = "all" }):run()
    local contents = churn.pattern(seed, size)
    assert(buffer:download() == contents and buffer:checksum() == churn.checksum(contents))
    for _, at in ipairs { size - 1, rng:int(0, size - 1) } do
      buffer:upload(string.char(contents:byte(at + 1) ~ 1), { offset = at })
      local fault = churn.expect_fault("corrupted", function()
        buffer:verify(seed)
      end)
      assert(fault.offset == at)
    end
  end
end)

churn.scenario("a shader writes and reads a range that shares its words with others", function(dev)
  local buffer = dev:buffer { size = 63, usage = { "storage", table.unpack(COPIED) } }
  for offset = 0, 5 do
    for _, size in ipairs { 1, 6, 63 - offset } do
      buffer:fill(1)
      local set <close> = dev:descriptor_set { buffer:view { offset = offset, size = size } }
      local cmd = dev.compute:commands():write(set, 2)
      local read = cmd:read(set)
      dev.compute:wait(cmd:submit())
      local around, written = churn.pattern(1, 63), churn.pattern(2, size)
      assert(buffer:download() == around:sub(1, offset) .. written .. around:sub(offset + size + 1))
      assert(read:checksums()[1] == churn.checksum(written))
    end
  end
end)
