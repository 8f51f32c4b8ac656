-- What carries over between the resources of an aliasing heap.
local churn = require "vkchurn"

local MANUAL = { barriers = "manual" }
local USAGE = { "storage", "transfer_src", "transfer_dst" }

-- The second buffer starts in the middle of the first.
local function two_buffers(dev, residency, sharing)
  local heap = dev:heap { size = churn.MiB, aliasing = true, residency = residency }
  local first = dev:buffer { size = 2048, usage = USAGE, heap = heap, sharing = sharing }
  return first, dev:buffer { size = 2048, usage = USAGE, heap = heap, offset = 1024 }, heap
end

local SHARED = { size = 1024 }
local WRITTEN = churn.pattern(1, 2048):sub(1025)

local function read_shared(dev, cmd, buffer)
  local bytes = cmd:download(buffer, SHARED)
  dev.graphics:wait(cmd:submit())
  return bytes:bytes()
end

churn.scenario("a buffer reads what another wrote, and nothing more", MANUAL, function(dev)
  local first, second = two_buffers(dev)
  assert(read_shared(dev, dev.graphics:commands():fill(first, 1):alias(second), second) == WRITTEN)
  churn.expect_fault("undefined_contents", function()
    second:download { size = 1025 }
  end)
  dev.graphics:wait(dev.graphics:commands():upload(second, "back"):alias(first):submit())
  assert(first:download { offset = 1020, size = 8 } == churn.pattern(1, 1024):sub(-4) .. "back")
end)

churn.scenario("that read needs a barrier, or a wait", MANUAL, function(dev)
  local first, second = two_buffers(dev)
  dev.graphics:commands():fill(first, 1):alias(second, "transfer_write", "shader_read"):submit()
  for code, queue in pairs { missing_barrier = dev.graphics, queue_hazard = dev.transfer } do
    churn.expect_fault(code, function()
      queue:commands():use(second, "transfer_read", { region = SHARED }):submit()
    end)
  end
  local cmd = dev.graphics:commands():barrier(second, "transfer_write", "transfer_read")
  assert(read_shared(dev, cmd, second) == WRITTEN)
end)

churn.scenario("the contents outlive the buffer that wrote them", function(dev)
  local first, second = two_buffers(dev)
  first:fill(1)
  first:release()
  assert(read_shared(dev, dev.graphics:commands():alias(second), second) == WRITTEN)
end)

churn.scenario("a texture spoils them once it is written", function(dev)
  local first, second, heap = two_buffers(dev)
  local texture = dev:texture { width = 64, height = 64, usage = { "sampled" }, heap = heap }
  local cmd = dev.graphics:commands():fill(first, 1):alias(texture):alias(second)
  assert(read_shared(dev, cmd, second) == WRITTEN)
  churn.expect_fault("undefined_contents", function()
    read_shared(dev, dev.graphics:commands():alias(texture):fill(texture, 2):alias(second), second)
  end)
end)

churn.scenario("a handover spoils them for every other buffer", function(dev)
  local first, second = two_buffers(dev, "gpu", "exclusive")
  local cmd = dev.transfer:commands():fill(first, 1)
  cmd:barrier(first, "transfer_write", "none", { release_to = dev.graphics })
  dev.graphics:wait_for(dev.transfer, cmd:submit())
  cmd = dev.graphics:commands():barrier(first, "none", "none", { acquire_from = dev.transfer })
  dev.graphics:wait(cmd:alias(second):submit())
  churn.expect_fault("undefined_contents", function()
    second:download(SHARED)
  end)
  dev.graphics:commands():alias(first):submit()
  first:verify(1)
end)

churn.scenario("the CPU reads them through a mapping, after automatic barriers", function(dev)
  local first, second = two_buffers(dev, "readback")
  dev.graphics:wait(dev.graphics:commands():fill(first, 1):alias(second):submit())
  assert(second:map():read(0, 1024) == WRITTEN)
end)

churn.scenario("or after the script's barrier to the host", MANUAL, function(dev)
  local first, second = two_buffers(dev, "readback")
  dev.graphics:wait(dev.graphics:commands():fill(first, 1):alias(second):submit())
  churn.expect_fault("missing_barrier", function()
    second:map():read(0, 1024)
  end)
  dev.graphics:wait(dev.graphics:commands():memory_barrier("transfer_write", "host_read"):submit())
  assert(second:map():read(0, 1024) == WRITTEN)
end)
