-- Exclusive resources, and when they need a handover between queues.
local churn = require "vkchurn"

local MANUAL = { barriers = "manual" }

local function exclusive_buffer(dev)
  return dev:buffer { size = 512, usage = { "storage", "transfer_src", "transfer_dst" }, sharing = "exclusive" }
end

local function read_on(dev, queue, buffer)
  local cmd = queue:commands()
  local result = cmd:read(dev:descriptor_set { buffer })
  queue:wait(cmd:submit())
  return result:checksums()[1]
end

churn.scenario("a buffer goes round all three queues", MANUAL, function(dev)
  local particles = exclusive_buffer(dev)
  local cmd = dev.transfer:commands():fill(particles, 1)
  cmd:barrier(particles, "transfer_write", "none", { release_to = dev.compute })
  dev.compute:wait_for(dev.transfer, cmd:submit())

  cmd = dev.compute:commands():barrier(particles, "none", "shader_read", { acquire_from = dev.transfer })
  local simulated = cmd:read(dev:descriptor_set { particles })
  cmd:barrier(particles, "shader_read", "none", { release_to = dev.graphics })
  dev.graphics:wait_for(dev.compute, cmd:submit())

  dev.graphics:commands():barrier(particles, "none", "shader_read", { acquire_from = dev.compute }):submit()
  local expected = churn.checksum(churn.pattern(1, 512))
  assert(read_on(dev, dev.graphics, particles) == expected and simulated:checksums()[1] == expected)
end)

churn.scenario("mips are handed over one by one as they arrive", MANUAL, function(dev)
  local usage = { "sampled", "transfer_src", "transfer_dst" }
  local texture =
    dev:texture { width = 2, height = 2, mips = 2, format = "r8_unorm", usage = usage, sharing = "exclusive" }
  for mip, texels in pairs { [0] = "abcd", [1] = "e" } do
    local region = { mip = mip }
    local cmd = dev.transfer:commands()
    cmd:barrier(texture, "none", "transfer_write", { layout = "transfer_dst", region = region })
    cmd:upload(texture, texels, region)
    cmd:barrier(
      texture,
      "transfer_write",
      "none",
      { layout = "transfer_src", region = region, release_to = dev.graphics }
    )
    dev.graphics:wait_for(dev.transfer, cmd:submit())

    cmd = dev.graphics:commands()
    cmd:barrier(
      texture,
      "none",
      "transfer_read",
      { layout = "transfer_src", region = region, acquire_from = dev.transfer }
    )
    local arrived = cmd:download(texture, region)
    dev.graphics:wait(cmd:submit())
    assert(arrived:bytes() == texels)
  end
end)

churn.scenario("a write takes its bytes without a handover, and only those", function(dev)
  local buffer, half = exclusive_buffer(dev), churn.pattern(2, 256)
  dev.compute:wait_for(dev.transfer, dev.transfer:commands():fill(buffer, 1):submit())
  dev.compute:commands():upload(buffer, half):submit()
  churn.expect_fault("wrong_owner", function()
    read_on(dev, dev.compute, buffer)
  end)
  assert(read_on(dev, dev.compute, buffer:view { size = 256 }) == churn.checksum(half))
  local cmd = dev.transfer:commands()
  local rest = cmd:download(buffer, { offset = 256 })
  dev.transfer:wait(cmd:submit())
  assert(rest:bytes() == churn.pattern(1, 512):sub(257))
end)

churn.scenario("ranges are streamed into one buffer, and never handed back", MANUAL, function(dev)
  local buffer = exclusive_buffer(dev)
  for seed, offset in ipairs { 0, 256, 0, 128 } do
    local region, bytes = { offset = offset, size = 256 }, churn.pattern(seed, 256)
    local cmd = dev.transfer:commands():upload(buffer, bytes, region)
    cmd:barrier(buffer, "transfer_write", "none", { release_to = dev.graphics, region = region })
    dev.graphics:wait_for(dev.transfer, cmd:submit())
    cmd = dev.graphics:commands()
    cmd:barrier(buffer, "none", "shader_read", { acquire_from = dev.transfer, region = region }):submit()
    assert(read_on(dev, dev.graphics, buffer:view(region)) == churn.checksum(bytes))
  end
end)

churn.scenario("two queues are the first to use two ranges", MANUAL, function(dev)
  local buffer, half = exclusive_buffer(dev), churn.pattern(1, 256)
  dev.graphics:commands():upload(buffer, half):submit()
  dev.compute:commands():upload(buffer, half, { offset = 256 }):submit()
  assert(buffer:checksum() == churn.checksum(half .. half))
end)

local function exclusive_texture(dev)
  local usage = { "transfer_src", "transfer_dst" }
  return dev:texture {
    width = 2,
    height = 2,
    mips = 2,
    format = "r8_unorm",
    usage = usage,
    sharing = "exclusive",
  }
end

churn.scenario("a write takes a whole mip, and the rest of that mip is lost", function(dev)
  local texture = exclusive_texture(dev)
  dev.graphics:wait(dev.graphics:commands():fill(texture, 1):submit())
  dev.transfer:commands():upload(texture, "ab", { height = 1 }):submit()
  assert(texture:download { height = 1 } == "ab")
  churn.expect_fault("wrong_owner", function()
    texture:download { y = 1 }
  end)
  assert(dev:verify() == 0)
  local cmd = dev.graphics:commands()
  local untouched = cmd:download(texture, { mip = 1 })
  dev.graphics:wait(cmd:submit())
  assert(untouched:bytes() == churn.pattern(1, 5):sub(5))
end)

churn.scenario("a released texture has no layout until it is acquired", MANUAL, function(dev)
  local texture = exclusive_texture(dev)
  local cmd = dev.transfer:commands():barrier(texture, "none", "transfer_write", { layout = "general" })
  cmd:fill(texture, 1):barrier(texture, "transfer_write", "none", { release_to = dev.graphics })
  dev.graphics:wait_for(dev.transfer, cmd:submit())
  assert(texture:layout(0, 0) == "undefined")
  churn.expect_fault("wrong_layout", function()
    dev.graphics:commands():upload(texture, "abcd"):submit()
  end)

  -- A layout change of one mip abandons the release of both.
  cmd = dev.graphics:commands()
  cmd:barrier(texture, "none", "transfer_write", { layout = "general", region = { mip = 0 } })
  dev.graphics:wait(cmd:upload(texture, "abcd"):submit())
  assert(texture:download() == "abcd" and texture:layout(1, 0) == "undefined")
  churn.expect_fault("wrong_owner", function()
    local acquire = { acquire_from = dev.transfer, region = { mip = 1 } }
    dev.graphics:commands():barrier(texture, "none", "transfer_read", acquire):submit()
  end)
end)

churn.scenario("a write after a release abandons all of that release", function(dev)
  local buffer = exclusive_buffer(dev)
  local cmd = dev.transfer:commands():fill(buffer, 1)
  cmd:barrier(buffer, "transfer_write", "none", { release_to = dev.graphics })
  dev.graphics:wait_for(dev.transfer, cmd:upload(buffer, "late"):submit())
  churn.expect_fault("wrong_owner", function()
    dev.graphics:commands():barrier(buffer, "none", "shader_read", { acquire_from = dev.transfer }):submit()
  end)
  churn.expect_fault("wrong_owner", function()
    buffer:download { offset = 4 }
  end)
  dev.graphics:commands():fill(buffer, 2):submit()
  buffer:verify(2)
end)

churn.scenario("immediate calls, observers and managed jobs need no handover", function(dev)
  local buffer, expected = exclusive_buffer(dev), churn.checksum(churn.pattern(1, 512))
  buffer:fill(1)
  assert(read_on(dev, dev.compute, buffer) == expected)
  assert(buffer:download() == churn.pattern(1, 512) and buffer:checksum() == expected)
  assert(dev:defragment({ strategy = "all", queue = dev.graphics }):run().moves == 1)
  assert(read_on(dev, dev.compute, buffer) == expected)
  churn.expect_fault("wrong_owner", function()
    read_on(dev, dev.graphics, buffer)
  end)
end)

churn.scenario("a texture can be checked and moved between its release and its acquire", MANUAL, function(dev)
  local texture =
    dev:texture { width = 16, height = 16, mips = 3, usage = { "sampled" }, sharing = "exclusive" }
  local cmd = dev.transfer:commands():barrier(texture, "none", "transfer_write", { layout = "transfer_dst" })
  cmd
    :fill(texture, 1)
    :barrier(texture, "transfer_write", "none", { layout = "shader_read", release_to = dev.graphics })
  dev.graphics:wait_for(dev.transfer, cmd:submit())
  texture:verify(1)
  dev:defragment({ strategy = "all" }):run()
  cmd = dev.graphics:commands()
  cmd:barrier(texture, "none", "shader_read", { layout = "shader_read", acquire_from = dev.transfer })
  cmd:read(dev:descriptor_set { texture }, { stage = "fragment" })
  cmd:submit()
  texture:verify(1)
end)
