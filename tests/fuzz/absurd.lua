-- Requests far past every limit. tests/spec/limits_spec.lua runs this under a cap on memory and time.
local churn = require "vkchurn"

local HUGE, BILLION = 1 << 62, 1000000000

local function many(count, item)
  local list = {}
  for i = 1, count do
    list[i] = item
  end
  return list
end

-- Lua finds the length 2^power for this.
local function sparse(power, item)
  local list = {}
  for each = power, 0, -1 do
    list[1 << each] = item
  end
  return list
end

local function attempt(dev)
  local buffer =
    dev:buffer { size = 64, usage = { "storage", "transfer_src", "transfer_dst" }, residency = "upload" }
  local texture = dev:texture { width = 4, height = 4, depth = 4, usage = { "transfer_src", "transfer_dst" } }
  local cmd, rng = dev.graphics:commands(), churn.rng()
  local records, wide =
    dev:persistent_upload_buffer { record_size = 1 }, dev:persistent_upload_buffer { record_size = churn.GiB }
  local mapping = buffer:map()

  -- The fault's code, then a function and its arguments.
  local requests = {
    { "out_of_memory", dev.buffer, dev, { size = HUGE } },
    { "out_of_memory", dev.buffer, dev, { size = math.maxinteger, dedicated = true, spill = true } },
    { "out_of_memory", dev.buffer, dev, { size = 1, footprint = { size = HUGE } } },
    { "out_of_memory", dev.allocate, dev, { size = HUGE } },
    { "out_of_memory", dev.heap, dev, { size = HUGE } },
    { "out_of_memory", dev.add_block, dev, { size = HUGE } },
    {
      "out_of_memory",
      dev.texture,
      dev,
      {
        width = 4096,
        height = 4096,
        layers = 256,
        format = "r32g32b32a32_sfloat",
        footprint = { size = HUGE },
      },
    },
    { "out_of_memory", wide.begin, wide, 1 << 26 },
    { "unsupported", dev.texture, dev, { width = BILLION, height = BILLION } },
    { "unsupported", dev.texture, dev, { width = 4, height = 4, layers = BILLION } },
    { "invalid_argument", dev.texture, dev, { width = 4, height = 4, mips = BILLION } },
    { "invalid_argument", dev.buffer, dev, { size = 2.0 ^ 63 } },
    { "invalid_argument", dev.buffer, dev, { size = 1, alignment = 1 << 49 } },
    { "invalid_argument", dev.allocate, dev, { size = 1, lifetime = 1 << 32 } },
    { "invalid_argument", dev.pool, dev, { block_size = (1 << 48) + 1 } },
    { "invalid_argument", dev.upload_buffer, dev, { slots = 65 } },
    { "invalid_argument", dev.upload_buffer, dev, { alignment = 2 * churn.GiB } },
    { "invalid_argument", dev.persistent_upload_buffer, dev, { record_size = churn.GiB + 1 } },
    { "invalid_argument", records.begin, records, BILLION },
    { "invalid_argument", records.begin, records, (1 << 26) + 1 },
    { "invalid_argument", dev.graphics.set_latency, dev.graphics, (1 << 20) + 1 },
    { "invalid_state", dev.graphics.wait, dev.graphics, HUGE },
    { "invalid_argument", texture.download, texture, { row_stride = (1 << 32) - 4 } },
    { "invalid_argument", cmd.download, cmd, texture, { slice_stride = 1 << 48 } },
    { "out_of_bounds", buffer.download, buffer, { size = HUGE } },
    { "out_of_bounds", buffer.view, buffer, { offset = math.maxinteger, size = math.maxinteger } },
    { "out_of_bounds", mapping.read, mapping, 1, HUGE },
    { "out_of_bounds", cmd.barrier, cmd, texture, "none", "none", { region = { layers = BILLION } } },
    { "invalid_argument", churn.pattern, 1, (1 << 32) + 1 },
    { "invalid_argument", churn.open, { frames_in_flight = 65 } },
    { "invalid_argument", churn.open, { block_size = HUGE } },
    { "invalid_argument", churn.open, { profile = { heaps = many(1000, { size = churn.GiB }) } } },
    { "invalid_argument", churn.open, { profile = { types = many(1000, { heap = 0, flags = {} }) } } },
    { "invalid_argument", churn.open, { profile = { granularity = HUGE } } },
    { "invalid_argument", rng.shuffle, rng, sparse(40, 1) },
  }
  for _, power in ipairs { 24, 40 } do
    table.insert(requests, { "invalid_argument", cmd.copy, cmd, buffer, buffer, sparse(power, {}) })
    table.insert(requests, { "invalid_argument", dev.descriptor_set, dev, sparse(power, buffer) })
    table.insert(
      requests,
      { "invalid_argument", dev.migrate, dev, { to = "host", resources = sparse(power, texture) } }
    )
  end

  for i, request in ipairs(requests) do
    local accepted, raised = pcall(table.unpack(request, 2))
    assert(not accepted and raised.code == request[1], ("request %d gave %s"):format(i, raised))
  end
  dev:check()
  return #requests
end

for _, profile in ipairs { "native", "nvidia-bar" } do
  local dev <close> = churn.open { profile = profile, block_size = churn.MiB }
  print(attempt(dev) .. " requests refused")
end
