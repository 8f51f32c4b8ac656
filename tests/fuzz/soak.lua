-- Churn, rings and jobs for many frames. The host's memory must stay flat, and the contents must verify.
local rig = require "tests.fuzz.rig"

local churn = require "vkchurn"
local uv = require "luv"

local KiB = churn.KiB
local FRAMES, ROWS, RESIDENTS, RECORDS = math.tointeger(tonumber(arg[1])), 10, 40, 64
local STRATEGIES = { "fast", "balanced", "full", "all" }

local dev, rng = churn.open { block_size = 64 * KiB }, churn.rng(1)
local plain, records = dev:upload_buffer {}, dev:persistent_upload_buffer { record_size = 16 }
local residents, moved, jobs = {}, 0, 0

local function count_move()
  moved = moved + 1
end

local function replace_resident(i)
  if residents[i] then residents[i]:retire() end
  local name = "resident " .. rng:int(1, 1 << 40)
  if i % 8 == 0 then
    residents[i] =
      dev:texture { name = name, width = rng:int(4, 16), height = 8, mips = 2, usage = { "sampled" } }
  else
    residents[i] = dev:buffer { name = name, size = rng:size(64, 4 * KiB), usage = { "storage" } }
  end
  residents[i]:on("moved", count_move):fill(i)
end

local function fill_rings(frame)
  local pushed = churn.pattern(frame, rng:int(1, 200))
  plain:begin()
  plain:push(pushed)
  plain:upload()
  records:begin(rng:int(RECORDS // 2, RECORDS))
  records:set(rng:int(1, RECORDS // 2), churn.pattern(frame, 16))
  records:upload()
  return churn.checksum(pushed)
end

local job
local pending = {}

local function play(frame)
  local oldest = pending[frame % 2]
  if oldest then
    assert(oldest.result:checksums()[1] == oldest.sum, "a shader read other bytes than were pushed")
  end

  dev:allocate { size = rng:size(64, 16 * KiB), lifetime = rng:int(1, 30) }
  local scratch =
    dev:buffer { size = rng:size(64, 4 * KiB), usage = { "transfer_dst" }, lifetime = rng:int(1, 10) }
  if frame % 16 == 0 then replace_resident(rng:int(1, RESIDENTS)) end
  if frame % 50 == 0 and not job then
    job, jobs = dev:defragment { strategy = rng:pick(STRATEGIES), max_moves = 16 }, jobs + 1
  end
  if job and job:step() then job = nil end

  local sum = fill_rings(frame)
  local set, cmd = dev:descriptor_set { plain:view(), residents[rng:int(1, 7)] }, dev.graphics:commands()
  pending[frame % 2] = { sum = sum, result = cmd:read(set) }
  cmd:upload(scratch, "frame"):track(set):submit()
end

local function sample()
  assert(dev:verify() == RESIDENTS)
  dev:check()
  collectgarbage()
  collectgarbage()
  local allocations, objects, bytes = rig.held()
  return {
    core = bytes / KiB,
    allocations = allocations,
    objects = objects,
    lua = collectgarbage "count",
    process = uv.resident_set_memory() / KiB,
  }
end

for i = 1, RESIDENTS do
  replace_resident(i)
end
print(
  ("%10s %10s %10s %12s %10s %10s %12s"):format(
    "frames",
    "us a frame",
    "core KiB",
    "allocations",
    "Vulkan",
    "Lua KiB",
    "process KiB"
  )
)
local samples = {}
for row = 1, ROWS do
  rig.deadline(120 + FRAMES // 1000)
  local started = os.clock()
  for _ in dev:frames(FRAMES // ROWS) do
    play(dev.frame)
  end
  local microseconds, now = (os.clock() - started) * 1e6 / (FRAMES // ROWS), sample()
  local layout = "%10d %10.1f %10.0f %12d %10d %10.0f %12.0f"
  print(layout:format(dev.frame, microseconds, now.core, now.allocations, now.objects, now.lua, now.process))
  samples[row] = now
end
print(("soak: %d jobs, %d moves heard"):format(jobs, moved))
assert(moved > 0, "nothing moved")

-- What is live differs from frame to frame. The times of the last 2^17 frames are kept, at 8 bytes each.
local SLACK =
  { core = 64 + 2 * math.min(FRAMES, 1 << 17) * 8 / KiB, allocations = 100, objects = 50, lua = 32 }
for what, slack in pairs(SLACK) do
  local growth = samples[ROWS][what] - samples[2][what]
  assert(growth <= slack, ("%s grew by %.0f"):format(what, growth))
end
dev:close()
