-- Getting bytes into, out of and between buffers.
local churn = require "vkchurn"

local TRANSFER = { "transfer_src", "transfer_dst" }

churn.scenario("immediate calls finish before they return", function(dev)
  local buffer = dev:buffer { size = 11, usage = TRANSFER }
  buffer:upload "hello world"
  buffer:upload("there", { offset = 6 })
  assert(buffer:download() == "hello there" and buffer:download { offset = 1, size = 4 } == "ello")
  assert(dev.transfer:submitted() == 0, "they take no fence value")
  churn.expect_fault("out_of_bounds", function()
    buffer:upload("too long", { offset = 6 })
  end)
end)

churn.scenario("a recorded download is delivered when its list is reclaimed", function(dev)
  local buffer = dev:buffer { size = 5, usage = TRANSFER }
  local cmd = dev.transfer:commands():upload(buffer, "hello")
  local result = cmd:download(buffer, { offset = 1, size = 4 })
  local done = cmd:submit()
  for _ in dev:frames(3) do
    churn.expect_fault("not_ready", function()
      result:bytes()
    end)
  end
  assert(dev.transfer:completed() == done)
  churn.expect_fault("not_ready", function()
    result:bytes()
  end)
  dev.transfer:wait(done)
  assert(result:bytes() == "ello")
end)

churn.scenario("mapping never waits", function(dev)
  local buffer = dev:buffer { size = 1024, usage = TRANSFER, residency = "readback" }
  local done = dev.transfer:commands():upload(buffer, "from the GPU"):submit()
  local mapping = buffer:map()
  mapping:write(512, "from the CPU") -- bytes that the GPU does not touch
  churn.expect_fault("host_hazard", function()
    mapping:read(0, 12)
  end)
  dev.transfer:wait(done)
  assert(mapping:read(0, 12) == "from the GPU" and mapping:read(512, 12) == "from the CPU")
  buffer:unmap()
  churn.expect_fault("invalid_state", function()
    mapping:read(0, 12)
  end)
end)

churn.scenario("fill and verify reach the last byte, and none beyond", function(dev)
  for _, size in ipairs { 1, 2, 3, 5, 37285, 37286, 37287, 37288 } do
    local buffer = dev:buffer { size = size, usage = TRANSFER }
    local neighbour = dev:buffer { size = 64, usage = TRANSFER }
    neighbour:fill(1)
    buffer:fill(size)
    local pattern = churn.pattern(size, size)
    assert(buffer:download() == pattern and buffer:checksum() == churn.checksum(pattern))
    neighbour:verify(1)

    buffer:upload(string.char(pattern:byte(size) ~ 1), { offset = size - 1 })
    local fault = churn.expect_fault("corrupted", function()
      buffer:verify(size)
    end)
    assert(fault.offset == size - 1)
  end
end)

churn.scenario("a copy within one buffer may interleave, but not overlap", function(dev)
  local buffer = dev:buffer { size = 16, usage = TRANSFER }
  buffer:upload "AAAA....BBBB...."
  for _, region in ipairs {
    { src_offset = 0, dst_offset = 3, size = 4 },
    { src_offset = 3, dst_offset = 0, size = 4 },
    { src_offset = 8, dst_offset = 8, size = 4 },
  } do
    churn.expect_fault("overlap", function()
      dev.transfer:commands():copy(buffer, buffer, region):submit()
    end)
  end

  local cmd = dev.transfer:commands()
  cmd:copy(buffer, buffer, { src_offset = 0, dst_offset = 4, size = 4 })
  cmd:copy(buffer, buffer, { src_offset = 8, dst_offset = 12, size = 4 })
  dev.transfer:wait(cmd:submit())
  assert(buffer:download() == "AAAAAAAABBBBBBBB")

  local regions =
    { { src_offset = 0, dst_offset = 8, size = 4 }, { src_offset = 12, dst_offset = 4, size = 4 } }
  dev.transfer:wait(dev.transfer:commands():copy(buffer, buffer, regions):submit())
  assert(buffer:download() == "AAAABBBBAAAABBBB")
end)
