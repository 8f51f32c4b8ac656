-- The persistent ring under random edits, growth and shrinking, against a model with a set of marks for each region.
local churn = require "vkchurn"

local Model = {}
Model.__index = Model

function Model:set(index, bytes)
  if self:get(index) == bytes then return end
  self.records[index] = bytes
  for _, held in ipairs(self.regions) do
    held[index] = nil
  end
end

function Model:get(index)
  return self.records[index] or ("\0"):rep(self.record_size)
end

function Model:items(count)
  local items = {}
  for index = 1, count do
    items[index] = self:get(index)
  end
  return items
end

function Model:forget_regions(slots)
  for slot = 1, slots do
    self.regions[slot] = {}
  end
end

-- The bytes and runs that bring a region up to date.
function Model:upload(slot, count)
  local held, records, runs, last = self.regions[slot], 0, 0, nil
  for index = 1, count do
    if not held[index] then
      local joined = last and index - last - 1 <= self.merge_gap
      records, runs = records + (joined and index - last or 1), runs + (joined and 0 or 1)
      held[index], last = true, index
    end
  end
  return records * self.record_size, runs
end

-- A third of the edits write what is there already, or zeros.
local function edit(rng, ring, model, count)
  local by_record, edited = rng:int(0, 1) == 0, {}
  for _ = 1, count > 0 and rng:pick { 0, 1, 3, 30 } or 0 do
    local index = rng:int(1, count)
    local fresh = churn.pattern(rng:int(1, 1 << 30), model.record_size)
    local bytes = rng:pick { fresh, fresh, fresh, fresh, model:get(index), ("\0"):rep(#fresh) }
    -- set_all sees only a record's last bytes, so it gets one edit for each.
    if by_record or not edited[index] then model:set(index, bytes) end
    if by_record then ring:set(index, bytes) end
    edited[index] = true
  end
  if not by_record then ring:set_all(table.concat(model:items(count))) end
end

local function exercise(seed)
  local rng = churn.rng(seed)
  local in_flight = rng:int(1, 3)
  local dev <close> =
    churn.open { frames_in_flight = in_flight, profile = rng:pick { "native", "nvidia-bar", "mali" } }
  local description = {
    record_size = rng:pick { 1, 3, 12, 32, 100, 4100 },
    merge_gap = rng:pick { 0, 1, 16, 70 },
    alignment = rng:pick { 256, 1024 },
    slots = in_flight + rng:int(0, 2),
    usage = { rng:pick { "storage", "uniform" } },
    residency = rng:pick { "upload", "gpu_upload", "readback" },
  }
  local ring = dev:persistent_upload_buffer(description)
  local model = setmetatable({ records = {}, regions = {} }, Model)
  model.record_size, model.merge_gap = description.record_size, description.merge_gap

  local count, capacity, reads = rng:int(1, 20), nil, {}
  for frame in dev:frames(50) do
    local where = ("seed %d, frame %d"):format(seed, frame)
    count = rng:pick {
      count,
      count,
      count,
      count + 1,
      rng:int(0, count),
      rng:int(0, 6 * frame),
      rng:pick { 63, 64, 65, 128 },
    }
    ring:begin(count)
    if ring.capacity ~= capacity then
      assert(not capacity or count > capacity, "it grew without need at " .. where)
      capacity = ring.capacity
      model:forget_regions(ring.slots)
    end
    edit(rng, ring, model, count)
    ring:upload()

    local slot, items = (frame - 1) % description.slots + 1, model:items(count)
    assert.same({ model:upload(slot, count) }, { ring.last_upload_bytes, ring.last_upload_regions }, where)
    assert.equal(table.concat(items, "|"), table.concat(ring:items(), "|"), where)
    assert.equal(0, ring.offset % description.alignment, where)

    local cmd, set = dev.graphics:commands(), dev:descriptor_set { ring:view() }
    reads[where] = { result = cmd:read(set), expected = churn.checksum(table.concat(items)) }
    cmd:track(set):submit()
  end
  dev:wait_idle()
  for where, read in pairs(reads) do
    assert.equal(read.expected, read.result:checksums()[1], where)
  end
  assert.equal(1, dev:stats().allocations, "an outgrown buffer was never freed")
end

describe("the persistent ring", function()
  it("shows the GPU the host's records in every frame, and writes only what changed", function()
    local first = (tonumber(os.getenv "SEED") or 1) * 1000
    for seed = first, first + 39 do
      exercise(seed)
    end
  end)
end)
