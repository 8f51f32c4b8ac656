-- dev:upload_buffer: a ring that is filled anew each frame.
local churn = require "vkchurn"

local function read(dev, ring)
  local cmd, set = dev.graphics:commands(), dev:descriptor_set { ring:view() }
  local result = cmd:read(set)
  cmd:track(set):submit()
  return result
end

churn.scenario("each frame pushes into its own region", function(dev)
  local ring = dev:upload_buffer { name = "constants", usage = { "uniform" }, residency = "gpu_upload" }
  assert(ring.slots == 2 and ring.alignment == 256 and ring.buffer == nil)
  for frame in dev:frames(6) do
    ring:begin()
    assert(ring:push "view" == 0 and ring:push("model " .. frame) == 256)
    ring:upload()
    assert(ring.offset == (frame - 1) % 2 * ring.stride and ring.count == 263 and ring.capacity >= 263)
    assert(ring.buffer:download { offset = ring.offset + 256, size = 7 } == "model " .. frame)
    read(dev, ring)
  end
end)

churn.scenario("a ring grows without disturbing the frames in flight", { leaks = "fail" }, function(dev)
  local ring, results = dev:upload_buffer {}, {}
  for frame in dev:frames(16) do
    ring:begin()
    ring:push(churn.pattern(frame, 1 << frame))
    ring:upload()
    results[frame] = read(dev, ring)
  end
  ring:retire()
  dev:wait_idle()
  for frame, result in ipairs(results) do
    assert(result:checksums()[1] == churn.checksum(churn.pattern(frame, 1 << frame)))
  end
  assert(dev:stats().allocations == 0)
end)

churn.scenario("a ring may grow under a list that is still being recorded", function(dev)
  local ring, cmd = dev:upload_buffer {}, dev.graphics:commands()
  ring:begin()
  ring:push "first draw"
  ring:upload()
  local result = cmd:read(dev:descriptor_set { ring:view() })
  ring:push(churn.pattern(1, 10 * ring.capacity))
  ring:upload()
  dev.graphics:wait(cmd:submit())
  assert(result:checksums()[1] == churn.checksum "first draw")

  ring:begin()
  assert(dev:stats().allocations == 1, "the outgrown buffer goes with its frame")
end)

for slots = 1, 3 do
  local name = ("slots = %d under %d frames in flight fails on the frame that wraps"):format(slots, slots + 1)
  churn.scenario(name, { frames_in_flight = slots + 1 }, function(dev)
    local ring = dev:upload_buffer { slots = slots }
    local fault = churn.expect_fault("host_hazard", function()
      for frame in dev:frames(10) do
        ring:begin()
        ring:push(churn.pattern(frame, 64))
        ring:upload()
        read(dev, ring)
      end
    end)
    assert(fault.frame == slots + 1)
  end)
end
