-- Staging is the harness's own memory: it is recycled, and no profile limits it.
local churn = require "vkchurn"

local MiB = churn.MiB

for _, how in ipairs { "immediate", "waited", "paced" } do
  churn.scenario(("staging stays flat under %s uploads"):format(how), { profile = "native" }, function(dev)
    local buffer = dev:buffer { size = MiB, usage = { "transfer_dst" } }
    local bytes = churn.pattern(1, MiB)
    for _ in dev:frames(how == "waited" and 1000 or 100) do
      if how == "immediate" then
        buffer:upload(bytes)
      else
        local done = dev.graphics:commands():upload(buffer, bytes):submit()
        if how == "waited" then dev.graphics:wait(done) end
      end
      assert(dev:stats().staging <= 12 * MiB, "staging is not recycled")
    end
    buffer:verify(1)
  end)
end

local SMALL_ALLOCATIONS = { profile = { max_allocation_size = 64 * MiB } }

churn.scenario("one list uploads more than the largest allocation", SMALL_ALLOCATIONS, function(dev)
  local cmd, buffers = dev.transfer:commands(), {}
  for i = 1, 5 do
    buffers[i] = dev:buffer { size = 20 * MiB, usage = { "transfer_dst" } }
    cmd:upload(buffers[i], churn.pattern(i, 20 * MiB))
  end
  assert(dev:stats().staging >= 100 * MiB and dev:stats().used == 100 * MiB)
  dev.transfer:wait(cmd:submit())
  for i, buffer in ipairs(buffers) do
    buffer:verify(i)
  end
end)

churn.scenario("staging is recycled on a queue that nobody waits for", function(dev)
  local bytes, settled = churn.pattern(1, churn.MiB), nil
  local buffer = dev:buffer { size = #bytes, usage = { "transfer_dst" } }
  for frame in dev:frames(60) do
    dev.transfer:commands():upload(buffer, bytes):submit()
    if frame == 20 then settled = dev:stats().staging end
  end
  assert(dev:stats().staging == settled)
  churn.expect_fault("in_use", function()
    buffer:release() -- recycling taught the script nothing
  end)
end)
