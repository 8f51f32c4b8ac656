-- A frame of each upload ring from Lua, against one memcmp or one memcpy of its bytes.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local floor = require "bench.floor"

local RECORD, CHANGES, FRAMES, ROUNDS = 32, 10, 20, 15
local dev <close> = churn.open()

-- Microseconds for a frame.
local function timer(frame)
  return function()
    return 1e6 / FRAMES * bench.wall(function()
      for i = 1, FRAMES do
        frame(i)
      end
    end)
  end
end

local function with_changes(bytes, count)
  local parts, run = {}, count // CHANGES * RECORD
  for i = 1, CHANGES do
    parts[i] = churn.pattern(i + 1, RECORD) .. bytes:sub((i - 1) * run + RECORD + 1, i * run)
  end
  return table.concat(parts)
end

local function persistent(count, target)
  local ring <close> = dev:persistent_upload_buffer { record_size = RECORD }
  local function records()
    return churn.pattern(1, count * RECORD)
  end
  local function upload(bytes)
    ring:begin(count)
    ring:set_all(bytes)
    ring:upload()
    return ring.last_upload_bytes
  end
  -- Both sides compare one held copy with two others in turn, so they meet the same caches.
  local versions, held, twins =
    { records(), with_changes(records(), count) }, records(), { records(), records() }
  local ours, memcmp = bench.best(
    ROUNDS,
    timer(function(frame)
      upload(versions[frame % 2 + 1])
    end),
    timer(function(frame)
      assert(floor.same_bytes(held, twins[frame % 2 + 1]))
    end)
  )
  bench.row {
    what = count .. " records: set_all and upload",
    ours = ours,
    other = memcmp,
    unit = "us",
    at_most = target,
  }

  local written = 0
  for frame = 1, 4 * ring.slots do
    local settling = frame <= ring.slots
    local bytes = upload(versions[settling and 1 or 2])
    written = written + (settling and 0 or bytes)
  end
  local least = CHANGES * RECORD * ring.slots
  bench.row {
    what = count .. " records: written for one such change",
    ours = written,
    other = least,
    unit = "B",
    at_most = 1,
  }
end

local function refilled(pushes, size)
  local ring <close>, bytes = dev:upload_buffer {}, churn.pattern(1, size)
  local link <close>, all = floor.link(dev, pushes * size), bytes:rep(pushes)
  local ours, memcpy = bench.best(
    ROUNDS,
    timer(function()
      ring:begin()
      for _ = 1, pushes do
        ring:push(bytes)
      end
      ring:upload()
    end),
    timer(function()
      link:write(all)
    end)
  )
  bench.row {
    what = ("%d pushes of %d B, and upload"):format(pushes, size),
    ours = ours,
    other = memcpy,
    unit = "us",
  }
end

bench.section(("The persistent ring: %d of its %d B records change"):format(CHANGES, RECORD), "memcmp")
persistent(10000)
persistent(100000, 1.5)
persistent(1000000)

bench.section("The refilled ring", "memcpy")
refilled(1000, 256)
refilled(10000, 256)
refilled(10, 256 * churn.KiB)
