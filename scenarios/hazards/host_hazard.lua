-- The CPU touches bytes that the GPU may still be writing, or writes bytes that it may still be reading.
--
-- A mapping never waits, so give each frame in flight its own part of a buffer; `dev:upload_buffer` does
-- that for you. On coherent memory the check is exact to the byte. Other memory is flushed and invalidated in
-- whole atoms, so there each part must start on a multiple of `dev:info().profile.atom`.
--
-- A launched program gets this fault for bytes that a submission is certain to touch, until a fence, a semaphore or
-- an idle wait has told it that the submission is done. The `cause` is "cpu_wrote" or "cpu_read".
local churn = require "vkchurn"

local function draw_frames(dev, slots)
  local camera =
    dev:buffer { name = "camera", size = slots * 256, usage = { "uniform" }, residency = "upload" }
  for frame in dev:frames(4) do
    local offset = frame % slots * 256
    camera:map():write(offset, churn.pattern(frame, 256))
    local cmd = dev.graphics:commands()
    cmd:read(dev:descriptor_set { camera:view { offset = offset, size = 256 } })
    cmd:submit()
  end
end

churn.scenario("wrong: one slot for two frames in flight", { expect = "host_hazard" }, function(dev)
  draw_frames(dev, 1)
end)

churn.scenario("right: a slot for each", function(dev)
  draw_frames(dev, 2)
end)
