-- dev:persistent_upload_buffer: a ring that keeps its records, and writes only those that changed.
local churn = require "vkchurn"

local function record(value)
  return string.pack("i8", value)
end

-- One frame's upload, with `changes` by record. Returns the records and the runs that it wrote.
local function upload(ring, count, changes)
  ring:begin(count)
  for index, value in pairs(changes or {}) do
    ring:set(index, record(value))
  end
  ring:upload()
  return ring.last_upload_bytes // 8, ring.last_upload_regions
end

-- A ring whose regions all hold `count` records of zeros.
local function settled_ring(dev, count, merge_gap)
  local ring = dev:persistent_upload_buffer { record_size = 8, merge_gap = merge_gap }
  for _ = 1, ring.slots do
    assert(upload(ring, count) == count, "a record new to a region is written even if it is zero")
  end
  return ring
end

churn.scenario("a change is written once to each region", function(dev)
  local ring = settled_ring(dev, 100)
  assert(upload(ring, 100, { [7] = 1 }) == 1)
  assert(upload(ring, 100) == 1)
  assert(upload(ring, 100) == 0)
  assert(upload(ring, 100, { [7] = 1 }) == 0, "the same bytes are no change")
  assert(ring:get(7) == record(1) and ring:items()[7] == record(1) and #ring:items() == 100)
end)

churn.scenario("changes up to merge_gap records apart are written as one run", function(dev)
  local records, runs = upload(settled_ring(dev, 100, 4), 100, { [1] = 1, [6] = 1, [12] = 1 })
  assert(records == 6 + 1 and runs == 2)
end)

churn.scenario("growth rewrites each region, and shrinking and growing back nothing", function(dev)
  local ring = settled_ring(dev, 100)
  assert(upload(ring, 10) == 0 and ring.count == 10 and ring.capacity >= 100)
  assert(upload(ring, 100) == 0)
  local grown = ring.capacity + 1
  assert(upload(ring, grown) == grown and upload(ring, grown) == grown and upload(ring, grown) == 0)
end)

churn.scenario("the GPU reads the host's records in every frame", function(dev, rng)
  local ring = dev:persistent_upload_buffer { name = "instances", record_size = 8 }
  local instances, reads = {}, {}
  for frame in dev:frames(30) do
    table.insert(instances, record(frame))
    instances[rng:int(1, #instances)] = record(-frame)
    local bytes = table.concat(instances)
    ring:begin(#instances)
    ring:set_all(bytes)
    ring:upload()

    local cmd, set = dev.graphics:commands(), dev:descriptor_set { ring:view() }
    reads[frame] = { result = cmd:read(set), expected = churn.checksum(bytes) }
    cmd:track(set):submit()
  end
  dev:wait_idle()
  for _, read in ipairs(reads) do
    assert(read.result:checksums()[1] == read.expected)
  end
  ring:release()
end)
