-- One small program for each kind of hazard. `run(dev, let_through)` commits it. With `let_through`, the device is
-- permissive, and a kind that this does not cover gets to the driver in another way. What the driver is given must
-- break a rule of Vulkan, or the layer's silence would say nothing.
local churn = require "vkchurn"
local insider = require "insider"

local function buffer(dev, residency)
  local usage = { "storage", "transfer_src", "transfer_dst" }
  return dev:buffer { name = "victim", size = 256, usage = usage, residency = residency }
end

local function texture(heap, offset)
  local usage = { "sampled", "transfer_dst" }
  return { width = 4, height = 4, format = "r8g8b8a8_unorm", usage = usage, heap = heap, offset = offset }
end

local function read(queue, set)
  local cmd = queue:commands()
  cmd:read(set)
  return cmd
end

local function neighbours(offset)
  return function(dev, let_through)
    if let_through then return insider.share_memory(dev, offset) end
    local heap = dev:heap { size = churn.MiB }
    dev:buffer { size = 16, usage = { "transfer_dst" }, heap = heap, offset = 0 }
    dev:texture(texture(heap, offset))
  end
end

local kinds = {}

local function kind(name, run)
  kinds[#kinds + 1] = { name = name, run = run }
end

kind("Write after write, in one list", function(dev)
  local victim = buffer(dev)
  dev.graphics:commands():fill(victim, 1):fill(victim, 2):submit()
end)

kind("Write after write, in two lists", function(dev)
  local victim = buffer(dev)
  dev.graphics:commands():fill(victim, 1):submit()
  dev.graphics:commands():fill(victim, 2):submit()
end)

kind("Write after a transfer's read", function(dev)
  local victim = buffer(dev)
  dev.graphics:commands():copy(victim, buffer(dev)):fill(victim, 1):submit()
end)

kind("A shader's read after a write", function(dev)
  local victim = buffer(dev)
  local cmd = dev.graphics:commands():fill(victim, 1)
  cmd:read(dev:descriptor_set { victim })
  cmd:submit()
end)

kind("A shader's write after a shader's write", function(dev)
  local set = dev:descriptor_set { buffer(dev) }
  dev.graphics:commands():write(set, 1):write(set, 2):submit()
end)

kind("A shader's read by device address, after a write", function(dev)
  local victim = buffer(dev)
  local cmd = dev.graphics:commands():fill(victim, 1)
  -- No descriptor can start here.
  cmd:read(dev:descriptor_set { victim:view { offset = 1 } })
  cmd:submit()
end)

kind("A barrier that names the wrong access", function(dev)
  local victim = buffer(dev)
  local cmd = dev.graphics:commands():fill(victim, 1):barrier(victim, "transfer_write", "shader_read")
  cmd:copy(victim, buffer(dev)):submit()
end)

kind("A barrier that is one byte short", function(dev)
  local victim = buffer(dev)
  local cmd = dev.graphics:commands():fill(victim, 1)
  cmd:barrier(victim, "transfer_write", "transfer_read", { region = { size = 255 } })
  cmd:copy(victim, buffer(dev)):submit()
end)

kind("A barrier that names the wrong stage", function(dev)
  local victim = buffer(dev)
  local cmd = dev.graphics:commands():fill(victim, 1)
  cmd:barrier(victim, "transfer_write", "shader_read", { to_stages = "fragment" })
  cmd:read(dev:descriptor_set { victim }, { stage = "vertex" })
  cmd:submit()
end)

kind("A texture in the wrong layout", function(dev)
  local victim = dev:texture(texture())
  local cmd = dev.graphics:commands():barrier(victim, "none", "transfer_write", { layout = "shader_read" })
  cmd:fill(victim, 1):submit()
end)

kind("Two queues with no wait", function(dev)
  local victim = buffer(dev)
  dev.transfer:commands():fill(victim, 1):submit()
  dev.graphics:commands():copy(victim, buffer(dev)):submit()
end)

kind("Two aliased buffers are written, with only an execution dependency", function(dev)
  local heap = dev:heap { size = churn.MiB, aliasing = true }
  local old = dev:buffer { size = 256, heap = heap, offset = 0 }
  local new = dev:buffer { size = 256, heap = heap, offset = 0 }
  local cmd = dev.graphics:commands():fill(old, 1)
  cmd:alias(new, "none", "none", { from_stages = "all", to_stages = "all" }):fill(new, 2):submit()
end)

kind("The CPU writes what the GPU may be reading", function(dev)
  local victim = buffer(dev, "upload")
  read(dev.graphics, dev:descriptor_set { victim }):submit()
  victim:map():write(0, "late")
end)

kind("The CPU reads what the GPU may be writing", function(dev)
  local victim = buffer(dev, "readback")
  dev.graphics:commands():fill(victim, 1):barrier(victim, "transfer_write", "host_read"):submit()
  victim:map():read(0, 4)
end)

kind("The CPU reads after a wait, with no barrier to the host", function(dev)
  local victim = buffer(dev, "readback")
  dev.graphics:wait(dev.graphics:commands():fill(victim, 1):submit())
  victim:map():read(0, 4)
end)

-- Submits a list that uses the buffer. Lavapipe works in order, so once the marker is written it is harmless to destroy
-- the buffer, though no fence has said so.
local function use_and_finish_unseen(dev, victim)
  local marker = buffer(dev, "readback")
  dev.graphics:commands():copy(victim, buffer(dev)):fill(marker, 2):submit()
  while marker:map():read(0, 256) ~= churn.pattern(2, 256) do
    require("luv").sleep(1)
  end
  insider.forget_uses(victim)
end

kind("A buffer is released under a list", function(dev, let_through)
  local victim = buffer(dev)
  if let_through then
    use_and_finish_unseen(dev, victim)
  else
    dev.graphics:commands():copy(victim, buffer(dev)):submit()
  end
  victim:release()
end)

kind("A pass is ended under a frame in flight", function(dev, let_through)
  local victim = buffer(dev)
  if not let_through then
    read(dev.graphics, dev:descriptor_set { victim }):submit()
    local job = dev:defragment { strategy = "all" }
    job:begin_pass()
    return job:end_pass()
  end
  -- To Vulkan, a pass copies to another buffer, waits, and destroys the old one. On lavapipe's one queue that wait
  -- would cover the frame, so here the frame comes after the copy, as it may on a GPU.
  dev.compute:wait(dev.compute:commands():copy(victim, buffer(dev)):submit())
  use_and_finish_unseen(dev, victim)
  victim:release()
end)

kind("A buffer and a texture on the same bytes", neighbours(0))
kind("A buffer and a texture on one granularity page", neighbours(32))

return kinds
