-- Texture regions, strides and compressed blocks.
local churn = require "vkchurn"

-- Skips the scenario if the device lacks the format.
local function texture(dev, description)
  description.usage = { "transfer_src", "transfer_dst" }
  local made, result = pcall(dev.texture, dev, description)
  if not made and result.code == "unsupported" then churn.skip(result.message) end
  return assert(made and result, result)
end

churn.scenario("a row stride picks a window out of a wider image", function(dev)
  local atlas = texture(dev, { width = 4, height = 3, format = "r8_uint" })
  atlas:upload(("."):rep(12))
  atlas:upload("ab---cd", { x = 1, y = 1, width = 2, height = 2, row_stride = 5 })
  assert(atlas:download() == "...." .. ".ab." .. ".cd.")
  local padded = atlas:download { x = 1, y = 1, width = 2, height = 2, row_stride = 8 }
  assert(padded:sub(1, 2) == "ab" and padded:sub(9, 10) == "cd")
end)

churn.scenario("a slice stride does the same in depth", function(dev)
  local volume = texture(dev, { width = 2, height = 2, depth = 3, format = "r8_uint" })
  local cmd = dev.transfer:commands():upload(volume, ("."):rep(12))
  cmd:upload(volume, "ab-cd-----ef-gh", { z = 1, depth = 2, row_stride = 3, slice_stride = 10 })
  local result = cmd:download(volume)
  dev.transfer:wait(cmd:submit())
  assert(result:bytes() == "....abcdefgh")
end)

churn.scenario("regions are copied between textures, and to and from buffers", function(dev)
  local source = texture(dev, { width = 4, height = 2, format = "r8_uint" })
  local target = texture(dev, { width = 4, height = 4, mips = 2, layers = 2, format = "r8_uint" })
  local buffer = dev:buffer { size = 16, usage = { "transfer_src", "transfer_dst" } }
  buffer:upload "....abcdefgh...."

  local cmd = dev.transfer:commands()
  cmd:copy(buffer, source, { src_offset = 4 })
  cmd:copy(source, target, { src = { x = 1, width = 2, height = 2 }, dst = { mip = 1, layer = 1 } })
  cmd:copy(target, buffer, { mip = 1, layer = 1, dst_offset = 12 })
  dev.transfer:wait(cmd:submit())
  assert(buffer:download() == "....abcdefghbcfg")
end)

-- Each upload's place in staging must be a multiple of both the texel and 4 bytes.
for _, format in ipairs { "r8_unorm", "r16_uint", "r8g8b8_unorm", "r16g16b16_uint", "r32g32b32_uint" } do
  churn.scenario("odd-sized uploads in one list stay intact in " .. format, function(dev)
    local cmd, rows = dev.transfer:commands(), {}
    for i = 1, 3 do
      rows[i] = texture(dev, { width = 3, height = 1, format = format })
      cmd:upload(rows[i], churn.pattern(i, rows[i].size))
    end
    dev.transfer:wait(cmd:submit())
    for i, row in ipairs(rows) do
      assert(row:download() == churn.pattern(i, row.size))
    end
  end)
end

for _, case in ipairs {
  { format = "bc1_rgba_unorm_block", side = 16, bytes = { 128, 32, 8, 8, 8 } },
  { format = "bc7_unorm_block", side = 4, bytes = { 16, 16, 16 } },
  { format = "bc3_unorm_block", side = 10, bytes = { 144, 64, 16, 16 } },
} do
  churn.scenario("each mip of " .. case.format .. " is counted in whole blocks", function(dev)
    local compressed =
      texture(dev, { width = case.side, height = case.side, mips = #case.bytes, format = case.format })
    for i, size in ipairs(case.bytes) do
      compressed:upload(churn.pattern(i, size), { mip = i - 1 })
    end
    for i, size in ipairs(case.bytes) do
      assert(compressed:download { mip = i - 1 } == churn.pattern(i, size))
    end
    churn.expect_fault("misaligned", function()
      compressed:download { x = 2, width = 2 }
    end)
  end)
end

churn.scenario("depth is transferred on the graphics queue", function(dev)
  local depth, bytes = texture(dev, { width = 4, height = 4, format = "d16_unorm" }), churn.pattern(1, 32)
  churn.expect_fault("unsupported", function()
    dev.transfer:commands():upload(depth, bytes):submit()
  end)
  depth:upload(bytes) -- an immediate call picks the queue itself
  assert(depth:download() == bytes)
end)
