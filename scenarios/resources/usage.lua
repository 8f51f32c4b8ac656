-- A resource takes only the roles that it declares.
local churn = require "vkchurn"

local function missing_usage(action)
  churn.expect_fault("missing_usage", action)
end

churn.scenario("the harness's own work needs no usage", function(dev)
  for i, usage in ipairs {
    "vertex",
    "index",
    "indirect",
    "uniform",
    "storage",
    "texel",
    "transfer_src",
    "transfer_dst",
  } do
    local buffer = dev:buffer { size = 1000, usage = { usage } }
    buffer:fill(i)
    assert(buffer:checksum() == churn.checksum(churn.pattern(i, 1000)))
  end
  assert(dev:defragment({ strategy = "all" }):run().moves == 8)
  assert(dev:verify() == 8)
end)

churn.scenario("the script's transfers, sets and views need theirs", function(dev)
  local vertices = dev:buffer { size = 256, usage = { "vertex" } }
  missing_usage(function()
    vertices:upload(churn.pattern(1, 256))
  end)
  missing_usage(function()
    vertices:download()
  end)
  missing_usage(function()
    dev:descriptor_set { vertices }
  end)
  missing_usage(function()
    vertices:view { format = "r32_uint" }
  end)

  local texture = dev:texture { width = 4, height = 4, format = "r8g8b8a8_unorm", usage = { "sampled" } }
  missing_usage(function()
    dev.graphics:commands():render(texture, { clear = { 0, 0, 0, 1 } }):submit()
  end)
  missing_usage(function()
    dev.graphics:commands():write(dev:descriptor_set { texture }, 1):submit()
  end)
end)

churn.scenario("a shader reads each entry of a set in the role that it declares", function(dev)
  local entries = {}
  for i, usage in ipairs { "storage", "uniform", "texel" } do
    entries[i] = dev:buffer { size = 100 * churn.KiB, usage = { usage } }
    entries[i]:fill(i)
  end
  local cmd = dev.compute:commands()
  local result = cmd:read(dev:descriptor_set(entries))
  dev.compute:wait(cmd:submit())
  for i = 1, 3 do
    assert(result:checksums()[i] == churn.checksum(churn.pattern(i, 100 * churn.KiB)))
  end
end)

churn.scenario("a shader writes storage buffers and textures", function(dev)
  local buffer = dev:buffer { size = 1000, usage = { "storage" } }
  local texture = dev:texture { width = 30, height = 20, format = "r8g8b8a8_unorm", usage = { "storage" } }
  dev.compute:commands():write(dev:descriptor_set { buffer, texture }, 5):submit()
  buffer:verify(5)
  texture:verify(5)
end)
