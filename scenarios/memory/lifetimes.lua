-- The ways to end an object: release, retire, <close>, track and lifetime.
local churn = require "vkchurn"

local function busy_buffer(dev)
  local buffer = dev:buffer { size = 1024, usage = { "storage" } }
  return buffer, dev.graphics:commands():fill(buffer, 1):submit()
end

churn.scenario("release frees now, so the GPU must be done", { leaks = "fail" }, function(dev)
  local buffer, done = busy_buffer(dev)
  churn.expect_fault("in_use", function()
    buffer:release()
  end)
  dev.graphics:wait(done)
  buffer:release()
  assert(dev:stats().allocations == 0)
  churn.expect_fault("released", function()
    buffer:fill(2)
  end)
end)

churn.scenario("retire and <close> free once the GPU is done", { leaks = "fail" }, function(dev)
  busy_buffer(dev):retire()
  do
    local _ <close> = busy_buffer(dev)
  end
  assert(dev:stats().allocations == 2)
  dev.graphics:wait(1)
  assert(dev:stats().allocations == 1)
  dev:wait_idle()
  assert(dev:stats().allocations == 0)
end)

churn.scenario("track retires an object after the list", { leaks = "fail" }, function(dev)
  local staging = dev:buffer { size = 1024, usage = { "transfer_src" }, residency = "upload" }
  local mesh <close> = dev:buffer { size = 1024, usage = { "vertex", "transfer_dst" } }
  staging:upload(churn.pattern(1, 1024))
  local done = dev.transfer:commands():copy(staging, mesh):track(staging):submit()
  assert(dev:stats().allocations == 2)
  dev.transfer:wait(done)
  assert(dev:stats().allocations == 1)
  mesh:verify(1)
end)

churn.scenario("a lifetime retires after that many frames", { leaks = "fail" }, function(dev)
  for frame in dev:frames(10) do
    dev:allocate { size = 1024, lifetime = 3 }
    assert(dev:stats().allocations == math.min(frame, 3))
  end
end)

churn.scenario("garbage collection frees nothing on the GPU", function(dev)
  dev:buffer { name = "forgotten", size = 1024, usage = { "storage" } }
  collectgarbage()
  assert(dev:stats().allocations == 1 and dev:leaks()[1].name == "forgotten")
end)
