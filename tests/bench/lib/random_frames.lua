-- Prints the CPU seconds that a command costs, on frames of 1,000 random ones: in submit and frame pacing, and of those
-- in checking. It is a program because a validation layer is chosen for a whole process.
-- Arguments: resources in use, others that are live, and frames to run before the measured ones.
local churn = require "vkchurn"
local insider = require "insider"

local COMMANDS, MEASURED = 1000, 9
local count, idle, earlier = tonumber(arg[1]), tonumber(arg[2]), tonumber(arg[3])

local dev <close> = churn.open()
local rng, bytes = churn.rng(1), churn.pattern(1, 256)
local buffers, textures, sets = {}, {}, {}
for i = 1, count * 4 // 5 do
  buffers[i] = dev:buffer { size = 256, usage = { "storage", "transfer_src", "transfer_dst" } }
end
for i = 1, count // 5 do
  textures[i] = dev:texture { width = 8, height = 8, format = "r8g8b8a8_unorm", usage = { "transfer_dst" } }
  sets[i] = dev:descriptor_set { rng:pick(buffers), rng:pick(buffers) }
end
for _ = 1, idle do
  dev:buffer { size = 256, usage = { "storage" } }
end

-- Copies between buffers and to textures, uploads, and shader reads of two buffers.
local function record()
  local cmd = dev.graphics:commands()
  for _ = 1, COMMANDS do
    local kind, source = rng:int(1, 10), rng:int(1, #buffers)
    if kind <= 4 then
      cmd:copy(buffers[source], buffers[(source + rng:int(0, #buffers - 2)) % #buffers + 1])
    elseif kind <= 6 then
      cmd:copy(buffers[source], rng:pick(textures))
    elseif kind <= 8 then
      cmd:upload(buffers[source], bytes)
    else
      cmd:read(rng:pick(sets))
    end
  end
  return cmd
end

local function median(measure)
  local times = {}
  for i = 1, MEASURED do
    times[i] = measure(record())
  end
  table.sort(times)
  return times[(MEASURED + 1) // 2] / COMMANDS
end

local function submit(cmd)
  local started = insider.clock()
  cmd:submit()
  dev:next_frame()
  return insider.clock() - started
end

for _ = 1, earlier do
  submit(record())
end
local submitting = median(submit)
local checking = median(function(cmd)
  local spent = insider.check(cmd)
  submit(cmd)
  return spent
end)
print(submitting, checking)
