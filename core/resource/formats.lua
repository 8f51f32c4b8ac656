-- Prints the rows of the core's format table: the formats of Vulkan 1.3 that need no YCbCr conversion.
-- They are listed here, and not read from vk.xml, so that every build has the same table. Old copies of that file
-- have wrong bit widths, and new ones add formats that need features which vkchurn does not enable.

---@class FormatFamily formats that differ only in their numeric format
---@field name string with a `*` for the numeric format
---@field numerics string those that exist
---@field class string? Vulkan's compatibility class. Plain colour formats have one for each size
---@field bytes integer? of a texel block, where that is not the sum of the name's bits
---@field extent integer[]? of a compressed block, in texels

---@type FormatFamily[]
local families = {}

-- Plain colour formats: the numeric formats, and the families that have them.
for numerics, names in pairs {
  ["unorm"] = [[r4g4_*_pack8 r4g4b4a4_*_pack16 b4g4r4a4_*_pack16 a4r4g4b4_*_pack16 a4b4g4r4_*_pack16
    r5g6b5_*_pack16 b5g6r5_*_pack16 r5g5b5a1_*_pack16 b5g5r5a1_*_pack16 a1r5g5b5_*_pack16
    r10x6_*_pack16 r10x6g10x6_*_2pack16 r12x4_*_pack16 r12x4g12x4_*_2pack16]],
  ["unorm snorm uscaled sscaled uint sint srgb"] = [[r8_* r8g8_* r8g8b8_* b8g8r8_* r8g8b8a8_* b8g8r8a8_*
    a8b8g8r8_*_pack32]],
  ["unorm snorm uscaled sscaled uint sint"] = "a2r10g10b10_*_pack32 a2b10g10r10_*_pack32",
  ["unorm snorm uscaled sscaled uint sint sfloat"] = "r16_* r16g16_* r16g16b16_* r16g16b16a16_*",
  ["uint sint sfloat"] = [[r32_* r32g32_* r32g32b32_* r32g32b32a32_*
    r64_* r64g64_* r64g64b64_* r64g64b64a64_*]],
  ["ufloat"] = "b10g11r11_*_pack32 e5b9g9r9_*_pack32",
} do
  for name in names:gmatch "%S+" do
    table.insert(families, { name = name, numerics = numerics })
  end
end

for _, family in ipairs {
  { name = "d16_*", numerics = "unorm", class = "D16" },
  { name = "x8_d24_*_pack32", numerics = "unorm", class = "D24" },
  { name = "d32_*", numerics = "sfloat", class = "D32" },
  { name = "s8_*", numerics = "uint", class = "S8" },
  { name = "d16_*_s8_uint", numerics = "unorm", class = "D16S8" },
  { name = "d24_*_s8_uint", numerics = "unorm", class = "D24S8" },
  { name = "d32_*_s8_uint", numerics = "sfloat", class = "D32S8" },
} do
  table.insert(families, family)
end

---@param name string
---@param numerics string
---@param class string
---@param bytes integer
---@param extent integer[]? 4 x 4 by default
local function compressed(name, numerics, class, bytes, extent)
  local family = { name = name .. "_*_block", numerics = numerics, class = class, bytes = bytes }
  family.extent = extent or { 4, 4 }
  table.insert(families, family)
end

compressed("bc1_rgb", "unorm srgb", "BC1_RGB", 8)
compressed("bc1_rgba", "unorm srgb", "BC1_RGBA", 8)
compressed("bc2", "unorm srgb", "BC2", 16)
compressed("bc3", "unorm srgb", "BC3", 16)
compressed("bc4", "unorm snorm", "BC4", 8)
compressed("bc5", "unorm snorm", "BC5", 16)
compressed("bc6h", "ufloat sfloat", "BC6H", 16)
compressed("bc7", "unorm srgb", "BC7", 16)
compressed("etc2_r8g8b8", "unorm srgb", "ETC2_RGB", 8)
compressed("etc2_r8g8b8a1", "unorm srgb", "ETC2_RGBA", 8)
compressed("etc2_r8g8b8a8", "unorm srgb", "ETC2_EAC_RGBA", 16)
compressed("eac_r11", "unorm snorm", "EAC_R", 8)
compressed("eac_r11g11", "unorm snorm", "EAC_RG", 16)

local ASTC_SIZES = "4x4 5x4 5x5 6x5 6x6 8x5 8x6 8x8 10x5 10x6 10x8 10x10 12x10 12x12"
for size, width, height in ASTC_SIZES:gmatch "((%d+)x(%d+))" do
  compressed("astc_" .. size, "unorm srgb sfloat", "ASTC_" .. size, 16, { width, height })
end

---Reads the components from a name such as "a2b10g10r10_*_pack32". `x` stands for unused bits.
---@param family FormatFamily
---@return table<string, integer> bits by the component's letter; 0 for any other
---@return table<string, integer> shifts where each starts
---@return integer bytes
local function components(family)
  local bits, shifts = { r = 0, g = 0, b = 0, a = 0, d = 0, s = 0 }, { r = 0, g = 0, b = 0, a = 0 }
  if family.bytes then return bits, shifts, family.bytes end
  local total = 0
  for letter, count in family.name:gsub("_%d?pack%d+$", ""):gmatch "(%a)(%d+)" do
    bits[letter], shifts[letter], total = tonumber(count), total, total + tonumber(count)
  end
  -- A packed format names its components from the highest bit down.
  if family.name:find "_pack%d+$" then
    for letter in pairs(shifts) do
      shifts[letter] = bits[letter] > 0 and total - shifts[letter] - bits[letter] or 0
    end
  end
  return bits, shifts, total // 8
end

---@param values table<string, integer>
---@return string
local function rgba(values)
  return ("{%d, %d, %d, %d}"):format(values.r, values.g, values.b, values.a)
end

---@param family FormatFamily
---@param numeric string
---@return string row the members of a format_facts
local function row(family, numeric)
  local name, bits, shifts, bytes = family.name:gsub("%*", numeric), components(family)
  local extent = family.extent or { 1, 1 }
  local is_integer = not family.class and (numeric == "uint" or numeric == "sint")
  -- A fetch may change a float's NaNs and denormals, gives two snorm values as -1, and decodes sRGB inexactly.
  local is_lossless = is_integer or not family.class and numeric == "unorm"
  return ('{"%s", "%s", VK_FORMAT_%s, %d, %d, %d, NUMERIC_%s, %s, %s, %d, %d, %d, %s},'):format(
    name,
    family.class or 8 * bytes .. "-bit",
    (name:upper():gsub("(ASTC_%d+)X", "%1x")),
    bytes,
    extent[1],
    extent[2],
    is_integer and numeric:upper() or "FLOAT",
    rgba(bits),
    rgba(shifts),
    bits.d,
    bits.s,
    name:match "^r%d+x(%d)" or 0,
    is_lossless
  )
end

local rows = {}
for _, family in ipairs(families) do
  for numeric in family.numerics:gmatch "%S+" do
    rows[#rows + 1] = row(family, numeric)
  end
end
-- The core finds a format by a binary search on its name.
table.sort(rows)
print(table.concat(rows, "\n"))
