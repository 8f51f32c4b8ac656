-- Prints the CPU seconds of a frame that replaces one slot of a full table, and reads 100 of them in a shader.
-- They are drawn from 1,000 that are spread over the table.
-- Argument: the table's slots.
local churn = require "vkchurn"
local insider = require "insider"

local BUFFERS, USED, FRAMES = 1000, 100, 300
local count = tonumber(arg[1])

local dev <close> = churn.open()
local rng, buffers, bindless = churn.rng(1), {}, dev:descriptor_table { slots = count }
for i = 1, BUFFERS do
  buffers[i] = dev:buffer { size = 16, usage = { "storage" } }
end
for slot = 0, count - 1 do
  bindless:set(slot, buffers[slot * BUFFERS // count + 1])
end

local times = {}
for frame in dev:frames(FRAMES) do
  local slots = {}
  for i = 1, USED do
    slots[i] = rng:int(1, BUFFERS - 1) * (count // BUFFERS)
  end
  local started = insider.clock()
  bindless:set(0, rng:pick(buffers))
  local cmd = dev.graphics:commands()
  cmd:read(bindless, { slots = slots })
  cmd:submit()
  times[frame] = insider.clock() - started
end
table.sort(times)
print(times[FRAMES // 2])
