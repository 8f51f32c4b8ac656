-- Barriers and layouts on one queue: the core's, or the script's own.
local churn = require "vkchurn"

local MANUAL = { barriers = "manual" }

churn.scenario("automatic barriers go only where they are needed", function(dev)
  local buffer = dev:buffer { size = 1024, usage = { "storage", "transfer_dst" } }
  local set, half = dev:descriptor_set { buffer }, churn.pattern(1, 512)
  local cmd = dev.graphics:commands()
  cmd:upload(buffer, half):upload(buffer, half, { offset = 512 }) -- other bytes: none
  cmd:read(set) -- a read after a write: one
  local result = cmd:read(set) -- a read after a read: none
  dev.graphics:wait(cmd:submit())
  assert(dev:stats().barriers == 1 and result:checksums()[1] == churn.checksum(half .. half))
end)

churn.scenario("a texture goes through its layouts by hand", MANUAL, function(dev)
  local usage = { "transfer_dst", "color_attachment", "sampled", "transfer_src" }
  local texture = dev:texture { width = 4, height = 4, format = "r8g8b8a8_unorm", usage = usage }
  assert(texture:layout(0, 0) == "undefined")

  local cmd = dev.graphics:commands()
  cmd:barrier(texture, "none", "transfer_write", { layout = "transfer_dst" })
  cmd:upload(texture, churn.pattern(1, 64))
  cmd:barrier(texture, "transfer_write", "attachment", { layout = "attachment" })
  cmd:render(texture, { clear = { 0, 1, 0, 1 } })
  cmd:barrier(texture, "attachment", "shader_read", { layout = "shader_read" })
  cmd:read(dev:descriptor_set { texture })
  cmd:barrier(texture, "shader_read", "transfer_read", { layout = "transfer_src" })
  local result = cmd:download(texture)
  dev.graphics:wait(cmd:submit())
  assert(texture:layout(0, 0) == "transfer_src" and result:bytes() == ("\0\255\0\255"):rep(16))
end)

churn.scenario("a barrier's region may be one mip of one layer", MANUAL, function(dev)
  local texture =
    dev:texture { width = 4, height = 4, mips = 2, layers = 2, format = "r8_unorm", usage = { "sampled" } }
  texture:fill(1) -- an immediate call leaves a new texture in general
  local cmd = dev.graphics:commands()
  cmd:barrier(texture, "none", "shader_read", { layout = "shader_read", region = { mip = 1, layer = 0 } })
  cmd:submit()
  assert(texture:layout(1, 0) == "shader_read")
  assert(texture:layout(0, 0) == "general" and texture:layout(1, 1) == "general")
end)

churn.scenario("the CPU reads a shader's output after a barrier and a wait", MANUAL, function(dev)
  local buffer = dev:buffer { size = 256, usage = { "storage" }, residency = "readback" }
  local cmd = dev.compute:commands():write(dev:descriptor_set { buffer }, 1)
  cmd:barrier(buffer, "shader_write", "host_read")
  dev.compute:wait(cmd:submit())
  assert(buffer:map():read(0, 256) == churn.pattern(1, 256))
end)
