-- Textures of every shape and format keep their contents, also through a move.
local churn = require "vkchurn"

-- Nil if the device lacks it.
local function texture_if_supported(dev, description)
  local made, result = pcall(dev.texture, dev, description)
  if not made and result.code ~= "unsupported" then error(result) end
  return made and result or nil
end

for _, shape in ipairs {
  { name = "a 1D texture", width = 100, mips = 3 },
  { name = "a 1D array", width = 100, layers = 3 },
  { name = "a 2D texture with every mip", width = 100, height = 60, mips = 7 },
  { name = "a 2D array", width = 33, height = 17, mips = 2, layers = 5 },
  { name = "a 3D texture", width = 20, height = 12, depth = 9, mips = 3 },
  { name = "a cube", width = 16, height = 16, mips = 2, layers = 6, cube = true },
  { name = "a cube array", width = 8, height = 8, layers = 12, cube = true },
  { name = "a multisample texture", width = 40, height = 30, samples = 4 },
} do
  churn.scenario(shape.name .. " is filled, moved and verified", function(dev)
    shape.format, shape.usage = "r8g8b8a8_unorm", { "sampled" }
    local texture = dev:texture(shape)
    texture:fill(1)
    local sum = texture:checksum()
    assert(dev:defragment({ strategy = "all" }):run().moves == 1)
    assert(texture:checksum() == sum)
    texture:verify(1)
    churn.expect_fault("corrupted", function()
      texture:verify(2)
    end)
  end)
end

churn.scenario("every format is filled, moved and verified", { profile = "native" }, function(dev)
  local count = 0
  for i, format in ipairs(churn.formats()) do
    local texture = texture_if_supported(dev, {
      name = format.name,
      format = format.name,
      width = 13,
      height = 7,
      mips = 3,
      layers = 2,
      usage = { "sampled" },
    })
    if texture then
      texture:fill(i)
      count = count + 1
    end
  end
  assert(count >= 40, "Vulkan requires more formats than that")
  assert(dev:defragment({ strategy = "all" }):run().moves == count)
  assert(dev:verify() == count)
end)

churn.scenario("a format that the device lacks for a usage is unsupported", function(dev)
  churn.expect_fault("unsupported", function()
    dev:texture { width = 4, height = 4, format = "bc1_rgb_unorm_block", usage = { "color_attachment" } }
  end)
end)

churn.scenario("render clears colour and depth attachments", function(dev)
  local colour = dev:texture {
    width = 8,
    height = 8,
    format = "r8g8b8a8_unorm",
    usage = { "color_attachment", "transfer_src" },
  }
  local depth = dev:texture {
    width = 8,
    height = 8,
    format = "d16_unorm",
    usage = { "depth_attachment", "transfer_src" },
  }
  local cmd = dev.graphics:commands()
  cmd:render(colour, { clear = { 1, 0, 0.2, 1 } }):render(depth, { clear = { 1 } })
  dev.graphics:wait(cmd:submit())
  assert(colour:download() == ("\255\0\51\255"):rep(64))
  assert(depth:download() == ("\255\255"):rep(64))
end)

churn.scenario("a multisample texture has no bytes to transfer", function(dev)
  local texture = dev:texture {
    width = 8,
    height = 8,
    samples = 4,
    format = "r8g8b8a8_unorm",
    usage = { "color_attachment", "transfer_src" },
  }
  churn.expect_fault("unsupported", function()
    texture:download()
  end)
end)
