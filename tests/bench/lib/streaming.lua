-- The workload "streaming" as a scenario, with its shared assets named. It takes its own means, to check `tune` by.
local churn = require "vkchurn"
local traces = require "traces"

churn.scenario("streaming", { profile = "amd-bar" }, function(dev, rng)
  local trace, live, done = traces.generate("streaming", rng:int(1, 1 << 30), 1), {}, 0
  local frames, reserved, free = #trace.frame_ends, 0, 0
  for frame in dev:frames(frames) do
    for i = done + 1, trace.frame_ends[frame] do
      local kind, id = trace.kinds[i], trace.targets[i]
      if kind == traces.ALLOCATE then
        live[id] =
          dev:allocate { size = trace.sizes[i], alignment = trace.alignments[i], name = trace.names[i] }
      elseif kind == traces.FREE then
        live[id]:release()
      else
        dev:defragment():run()
      end
    end
    done = trace.frame_ends[frame]
    local stats = dev:stats()
    reserved, free = reserved + stats.reserved, free + stats.free
  end
  churn.metric("mean_reserved", reserved / frames)
  churn.metric("mean_free", free / frames)
end)
