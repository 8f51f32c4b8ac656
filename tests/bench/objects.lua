-- What a buffer costs from Lua, and that nothing which meets every object is quadratic.
local bench = require "tests.bench.lib.bench"
local buffers = require "bench.buffers"
local churn = require "vkchurn"

local LIVES, LIVE = 300000, 1024

local function a_life(run)
  return function()
    local dev <close> = churn.open {}
    return bench.cpu(function()
      run(dev, LIVES)
    end) / LIVES * 1e9
  end
end

local function new_tables(dev, count)
  local live = {}
  for i = 1, count do
    local oldest = live[i % LIVE + 1]
    if oldest then oldest:release() end
    live[i % LIVE + 1] = dev:buffer { size = 256 + i % 64 * 64, usage = { "storage" } }
  end
end

local function one_table(dev, count)
  local live, description = {}, { usage = { "storage" } }
  for i = 1, count do
    local oldest = live[i % LIVE + 1]
    if oldest then oldest:release() end
    description.size = 256 + i % 64 * 64
    live[i % LIVE + 1] = dev:buffer(description)
  end
end

local function lua_alone(_, count)
  new_tables({ buffer = rawequal }, count)
end

local bare, fresh, reused, idle =
  bench.best(9, a_life(buffers.churn), a_life(new_tables), a_life(one_table), a_life(lua_alone))
bench.section("a buffer's whole life from Lua", "bare Vulkan")
bench.row { what = "with a new description each time", ours = fresh, other = bare, unit = "ns" }
bench.row { what = "with one description for all", ours = reused, other = bare, unit = "ns" }
bench.row { what = "Lua's share: the descriptions alone", ours = idle, other = bare, unit = "ns" }

local function populate(dev, count, lifetime)
  local made, cmd = {}, dev.graphics:commands()
  for i = 1, count do
    made[i] =
      dev:buffer { size = 64 + i % 7 * 64, usage = { "storage" }, lifetime = lifetime and lifetime + i % 100 }
    cmd:fill(made[i], i)
  end
  dev.graphics:wait(cmd:submit())
  return made
end

local function repeated(count, fn)
  return function()
    for _ = 1, count do
      fn()
    end
  end, count
end

local function method(name)
  return function(dev, count)
    populate(dev, count)
    return function()
      dev[name](dev)
    end, count
  end
end

-- Each sets the stage, and gives what to time and how many units of work that is.
-- stylua: ignore
local CASES = {
  { "dev:stats after a change, a call", function(dev, count)
    populate(dev, count)
    return repeated(2000, function()
      dev:allocate({ size = 64 }):release()
      dev:stats()
    end)
  end },
  { "an idle frame", function(dev, count)
    populate(dev, count, 10000)
    for _ in dev:frames(1000) do end
    return repeated(2000, function() dev:next_frame() end)
  end },
  { "dev:snapshot, a buffer", method "snapshot" },
  { "dev:verify, a buffer", method "verify" },
  { "dev:leaks, a buffer", method "leaks" },
  { "dev:close, a buffer", method "close" },
  { "lifetimes that end over 100 frames, a buffer", function(dev, count)
    populate(dev, count, 1)
    return (repeated(101, function() dev:next_frame() end)), count
  end },
  { "one set of them all, made and read, an entry", function(dev, count)
    local made = populate(dev, count)
    return function()
      local cmd = dev.graphics:commands()
      cmd:read(dev:descriptor_set(made))
      dev.graphics:wait(cmd:submit())
    end, count
  end },
  { "a set for each, made and released, a set", function(dev, count)
    local made = populate(dev, count)
    return function()
      for i = 1, count do made[i] = dev:descriptor_set { made[i] } end
      for i = 1, count do made[i]:release() end
    end, count
  end },
  { "a handler on each, added, run and dropped, a buffer", function(dev, count)
    local made = populate(dev, count)
    return function()
      for i = 1, count do made[i]:on("moved", type) end
      dev:defragment({ strategy = "all" }):run()
      for i = 1, count do made[i]:release() end
    end, count
  end },
}

local function a_unit(stage, count)
  return function()
    local dev <close> = churn.open {}
    local run, units = stage(dev, count)
    collectgarbage()
    return bench.cpu(run) / units * 1e9
  end
end

bench.section("among 50,000 buffers (quadratic would be 10x)", "among 5,000")
for _, case in ipairs(CASES) do
  local large, small = bench.best(3, a_unit(case[2], 50000), a_unit(case[2], 5000))
  bench.row { what = case[1], ours = large, other = small, unit = "ns", at_most = 3 }
end
