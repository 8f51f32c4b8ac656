-- Frame pacing, and the clock that decides when work shows as completed.
local churn = require "vkchurn"

for in_flight = 1, 3 do
  local options = { frames_in_flight = in_flight }
  churn.scenario(("frame pacing with %d in flight"):format(in_flight), options, function(dev)
    local buffer, results = dev:buffer { size = 8, usage = { "transfer_src", "transfer_dst" } }, {}
    for frame in dev:frames(10) do
      local done = math.max(frame - in_flight, 0)
      assert(dev.graphics:completed() == done)
      assert(done == 0 or results[done]:bytes() == string.pack("i8", done))

      local cmd = dev.graphics:commands():upload(buffer, string.pack("i8", frame))
      results[frame] = cmd:download(buffer)
      cmd:submit()
    end
  end)
end

churn.scenario("a slow queue holds back what waits for it", function(dev)
  dev.transfer:set_latency(5)
  dev.compute:set_latency(1)
  for frame in dev:frames(12) do
    assert(dev.transfer:completed() == math.max(frame - 5, 0))
    assert(dev.compute:completed() == dev.transfer:completed())
    dev.compute:wait_for(dev.transfer, dev.transfer:commands():submit())
    dev.compute:commands():submit()
  end
end)

churn.scenario("jitter stays within its range, and repeats with the seed", function()
  local function lags(seed)
    local dev <close> = churn.open { seed = seed }
    local seen = {}
    dev.transfer:set_latency(1, 4)
    for frame in dev:frames(60) do
      seen[frame] = frame - dev.transfer:completed()
      assert(1 <= seen[frame] and seen[frame] <= 4)
      dev.transfer:commands():submit()
    end
    return table.concat(seen)
  end
  assert(lags(1) == lags(1) and lags(1) ~= lags(2))
end)

churn.scenario("with real timing, completed asks the device", { timing = "real" }, function(dev)
  local buffer = dev:buffer { size = churn.MiB, usage = { "storage" } }
  local done = dev.transfer:commands():fill(buffer, 1):submit()
  repeat -- with scripted timing this would never end, and is refused
  until dev.transfer:completed() == done
  buffer:release()
end)

churn.scenario("timings has the CPU's and the GPU's time for each frame", function(dev)
  local buffer = dev:buffer { size = churn.MiB, usage = { "storage" } }
  for frame in dev:frames(20) do
    dev.graphics:commands():fill(buffer, frame):submit()
  end
  local timings = dev:timings()
  assert(#timings.frames == 20 and timings.frames[20].frame == 20)
  for _, side in ipairs { "cpu", "gpu" } do
    local spread, longest = timings[side], 0
    for _, frame in ipairs(timings.frames) do
      longest = math.max(longest, frame[side .. "_ms"])
    end
    assert(spread.median <= spread.p99 and spread.p99 <= spread.max and spread.max == longest)
  end
end)
