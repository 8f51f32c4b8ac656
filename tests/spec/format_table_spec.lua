local churn = require "vkchurn"
local command = require "tests.support.command"

describe("the table of formats", function()
  local formats = {}
  for _, format in ipairs(churn.formats()) do
    formats[format.name] = format
  end

  it("has Vulkan 1.3's formats, and none that needs a later version or a YCbCr conversion", function()
    -- Vulkan 1.0 has 184. Version 1.1 adds 4 with padding bits, and 1.3 adds 14 of ASTC and 2 of four bits each.
    assert.equal(184 + 4 + 14 + 2, #churn.formats())
    for _, name in ipairs { "a8_unorm", "a1b5g5r5_unorm_pack16", "g8b8g8r8_422_unorm" } do
      assert.is_nil(formats[name], name)
    end
  end)

  it("gives the bytes and the extent of a texel block", function()
    for name, block in pairs {
      r4g4_unorm_pack8 = { 1, 1, 1 },
      r10x6g10x6_unorm_2pack16 = { 4, 1, 1 },
      e5b9g9r9_ufloat_pack32 = { 4, 1, 1 },
      r64g64b64_sfloat = { 24, 1, 1 },
      bc1_rgba_srgb_block = { 8, 4, 4 },
      astc_10x5_sfloat_block = { 16, 10, 5 },
    } do
      local format = formats[name]
      assert.same(block, { format.block_bytes, format.block_width, format.block_height }, name)
    end
  end)

  it("has the bit widths that old copies of vk.xml get wrong", function()
    local rows = command.exec({ "lua5.4", command.root .. "/core/resource/formats.lua" }).stdout
    assert.equal("11, 11, 10, 0", rows:match '"b10g11r11_ufloat_pack32".-{(.-)}')
    assert.equal("64, 64, 0, 0", rows:match '"r64g64_uint".-{(.-)}')
  end)
end)
