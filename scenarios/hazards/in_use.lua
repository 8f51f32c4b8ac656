-- An object is released while the GPU may still use it, or a heap or pool while it holds resources.
--
-- `release` frees at once, so the host must know that every list that names the object is done. It knows
-- only through `wait`, `completed`, `wait_idle`, frame pacing and a job's waits. `retire` frees as soon as
-- it does. Setting a table's slot that pending work uses is the same fault, and so is releasing a sparse
-- resource before its binds and unbinds are known to be done.
--
-- A launched program gets this fault if it destroys a buffer or an image, or frees its memory, before it has learned
-- that each submission which uses it is done. The `cause` is "destroyed" or "freed".
local churn = require "vkchurn"

churn.scenario("wrong: releasing right after submit", { expect = "in_use" }, function(dev)
  local scratch = dev:buffer { name = "scratch", size = 256, usage = { "storage" } }
  dev.graphics:commands():fill(scratch, 1):submit()
  scratch:release()
end)

churn.scenario("right: retiring instead", function(dev)
  local scratch = dev:buffer { name = "scratch", size = 256, usage = { "storage" } }
  local value = dev.graphics:commands():fill(scratch, 1):submit()
  scratch:retire()
  assert(dev:stats().used > 0)
  dev.graphics:wait(value)
  assert(dev:stats().used == 0)
end)

local function unbind_all(dev)
  local pages = dev:buffer { name = "pages", size = 256, sparse = true }
  dev.graphics:wait(dev.graphics:bind(pages))
  return pages, dev.graphics:unbind(pages)
end

churn.scenario("wrong: freeing pages while their unbind may still run", { expect = "in_use" }, function(dev)
  unbind_all(dev):release()
end)

churn.scenario("right: waiting for the unbind, which frees them", function(dev)
  local pages, unbound = unbind_all(dev)
  assert(dev:stats().used > 0)
  dev.graphics:wait(unbound)
  assert(dev:stats().used == 0)
  pages:release()
end)
