-- A short run that uses everything, and notes every byte that it reads back.
local churn = require "vkchurn"

local SHADERS = require "tests.fuzz.shaders"

local KiB = churn.KiB
local TRANSFERS = { "storage", "uniform", "texel", "transfer_src", "transfer_dst" }
local PROFILE = {
  heaps = { { size = 4096 * KiB, device_local = true }, { size = 4096 * KiB } },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_coherent" } },
    { heap = 1, flags = { "host_visible", "host_cached" } },
  },
}

local function memory(dev, note)
  local pool = dev:pool { name = "pool", block_size = 8 * KiB }
  local heap = dev:heap { name = "heap", size = 16 * KiB }
  local block = dev:add_block { size = 4 * KiB }
  local objects = {
    dev:allocate { size = 100, block = block, offset = 256 },
    dev:allocate { size = 3 * KiB, pool = pool, name = "bare" },
    dev:buffer { size = 6 * KiB, pool = pool },
    dev:buffer { size = 40 * KiB, dedicated = true },
    dev:buffer { size = dev:requirements { size = KiB }, heap = heap, offset = 0 },
    dev:texture { width = 4, height = 4, heap = heap, offset = 8 * KiB },
    dev:buffer { size = KiB, footprint = { size = 16, alignment = 16 } },
  }
  for i = 3, #objects do
    objects[i]:fill(i)
    note(objects[i]:checksum())
  end
  note(#dev:snapshot(), #dev:leaks(), dev:stats().allocations, pool:stats().blocks)
  for _, each in ipairs(objects) do
    each:release()
  end
  pool:release()
  heap:retire()
end

local function transfers(dev, note)
  local buffer = dev:buffer { name = "buffer", size = KiB, usage = TRANSFERS }
  local mapped = dev:buffer { size = 1000, usage = TRANSFERS, residency = "readback" }
  local usage = { "sampled", "storage", "color_attachment", "transfer_src", "transfer_dst" }
  local texture = dev:texture { name = "texture", width = 8, height = 8, mips = 2, layers = 2, usage = usage }
  buffer:upload(churn.pattern(1, KiB))
  texture:fill(2)
  mapped:map():write(3, churn.pattern(3, 997))
  mapped:upload("abc", { offset = 0 })

  local views = { buffer:view { size = 64, format = "r32_uint" }, texture:view { mip = 1 } }
  local read, written =
    dev:descriptor_set { buffer, mapped, texture, views[1], views[2] },
    dev:descriptor_set { buffer, views[2] }
  local cmd = dev.graphics:commands()
  local sums = cmd:read(read)
  cmd:write(written, 4):render(texture, { clear = { 1, 0, 0, 1 }, layer = 1 })
  cmd
    :upload(buffer, "upload", { offset = 101 })
    :copy(buffer, mapped, { { size = 7 }, { src_offset = 99, dst_offset = 99, size = 9 } })
  cmd:copy(texture, buffer, { dst_offset = 512 }):barrier(mapped, "transfer_write", "host_read")
  local downloads = { cmd:download(buffer), cmd:download(texture, { layer = 1 }) }
  dev.compute:wait_for(dev.graphics, cmd:track(read):track(written):submit())
  dev.compute:wait(dev.compute:commands():fill(buffer, 5):fill(texture, 6):submit())
  note(downloads[1]:bytes(), downloads[2]:bytes(), table.unpack(sums:checksums()))
  note(mapped:map():read(0, 1000), mapped:download(), texture:download { mip = 1 }, texture:layout(0, 0))
  mapped:unmap()
  -- The CPU writes within an atom whose other bytes the GPU wrote.
  dev.compute:wait(
    dev.compute:commands():fill(mapped, 7):barrier(mapped, "transfer_write", "host_read"):submit()
  )
  mapped:upload("cpu", { offset = 70 })
  note(mapped:checksum())
  buffer:verify(5)
end

local function rings(dev, note)
  local plain, records =
    dev:upload_buffer { name = "ring" }, dev:persistent_upload_buffer { record_size = 12 }
  local results = {}
  for frame = 1, 3 do
    dev:next_frame()
    dev:allocate { size = KiB, lifetime = 1 }
    plain:begin()
    plain:push(churn.pattern(frame, 200 * frame))
    plain:upload()
    records:begin(30 * frame)
    records:set_all(churn.pattern(frame, 360 * frame))
    records:set(2, "twelve bytes")
    records:upload()
    local set, cmd = dev:descriptor_set { plain:view(), records:view() }, dev.graphics:commands()
    results[frame] = cmd:read(set)
    cmd:track(set):submit()
  end
  dev:wait_idle()
  for _, result in ipairs(results) do
    note(table.unpack(result:checksums()))
  end
  note(records:get(2), #records:items(), #dev:timings().frames)
  plain:release()
end

local function moves(dev, note)
  local kept = { dev:texture { width = 8, height = 8, mips = 2, usage = { "sampled" } } }
  local holes = {}
  for i = 1, 6 do
    kept[#kept + 1] = dev:buffer { size = 2 * KiB + i, usage = TRANSFERS }
    holes[i] = dev:allocate { size = 5 * KiB }
  end
  for _, hole in ipairs(holes) do
    hole:release()
  end
  local cmd = dev.compute:commands()
  for i, each in ipairs(kept) do
    cmd:fill(each, i)
  end
  dev.compute:wait(cmd:submit())
  kept[1]:on("prepare_move", function(event)
    event:barrier("transfer_write", "transfer_read", { layout = "transfer_src" })
  end)
  kept[2]:on("moved", function() end)

  dev:defragment({ room = 9 * KiB }):run()
  dev:defragment({ strategy = "full" }):run()
  local job = dev:defragment { strategy = "all", max_moves = 6 }
  while not job:step() do
    dev:next_frame()
  end
  job = dev:migrate { resources = { kept[2], kept[3] }, to = "host" }
  job:begin_pass()
  job:cancel()
  dev:defragment({ strategy = "fast" }):run()
  note(dev:verify(), kept[2]:location().device_local, kept[3]:download())
end

local function synchronization(dev, note)
  local heap = dev:heap { size = 16 * KiB, aliasing = true }
  local buffer = dev:buffer { size = 8 * KiB, usage = TRANSFERS, heap = heap }
  local usage = { "sampled", "transfer_dst" }
  local texture = dev:texture { width = 4, height = 4, usage = usage, heap = heap, sharing = "exclusive" }
  local mapped = dev:buffer { size = 300, usage = TRANSFERS, residency = "readback", sharing = "exclusive" }
  local slots = dev:descriptor_table { slots = 4 }
  slots:set(0, mapped)
  slots:set(3, texture)
  local mapping = mapped:map()
  mapping:write(0, churn.pattern(1, 300))
  mapping:flush()

  local cmd = dev.compute:commands():fill(buffer, 1):copy(buffer, mapped, { size = 99 })
  cmd:alias(texture):fill(texture, 2):upload(texture, "twotexel", { x = 1, y = 1, width = 1, height = 2 })
  cmd:memory_barrier("transfer_write", "host_read")
  for _, each in ipairs { texture, mapped } do
    cmd:barrier(each, "transfer_write", "none", { release_to = dev.graphics })
  end
  dev.graphics:wait_for(dev.compute, cmd:submit())
  note(texture:checksum())
  cmd = dev.graphics:commands()
  for _, each in ipairs { texture, mapped } do
    cmd:barrier(each, "none", "shader_read", { acquire_from = dev.compute })
  end
  local sums = cmd:use(slots, "shader_read"):read(slots, { stage = "fragment", slots = { 3 } })
  dev.graphics:wait(cmd:submit())
  mapping:invalidate()
  note(mapping:read(0, 300), #dev:snapshot(), table.unpack(sums:checksums()))
  dev:defragment({ strategy = "all", mapped = true }):run()
  note(mapped:map():read(0, 300))
end

local function shaders(dev, note)
  local shader = dev:shader { spirv = SHADERS.sampled }
  local buffer, texture =
    dev:buffer { size = 4, usage = TRANSFERS }, dev:texture { width = 1, height = 1, usage = { "sampled" } }
  local cmd = dev.compute:commands():fill(texture, 1)
  dev.compute:wait(
    cmd:dispatch(shader, dev:descriptor_set { texture, buffer }, { push = { buffer } }):submit()
  )
  note(buffer:checksum())
end

local function sparse(dev, note)
  local buffer = dev:buffer { name = "pages", size = 130 * KiB, usage = TRANSFERS, sparse = true }
  local texture = dev:texture {
    width = 130,
    height = 128,
    mips = 3,
    usage = { "transfer_src", "transfer_dst" },
    sparse = true,
  }
  local queue, corner = dev.transfer, { x = 126, y = 127, width = 4, height = 1 }
  queue:bind(buffer, { offset = 64 * KiB, size = 64 * KiB })
  queue:bind(buffer)
  queue:wait_for(queue, queue:bind(texture))
  local cmd = queue:commands():upload(buffer, "two pages", { offset = 64 * KiB - 4 })
  cmd
    :upload(texture, churn.pattern(1, 16), corner)
    :upload(texture, "tail", { mip = 2, width = 1, height = 1 })
  queue:wait(cmd:submit())
  dev:defragment({ strategy = "all" }):run()
  queue:unbind(buffer, { offset = 128 * KiB })
  local job = dev:migrate { resources = { texture }, to = "host" }
  job:begin_pass()
  job:end_pass()
  note(buffer:resident(), buffer:download { offset = 64 * KiB - 4, size = 9 })
  note(texture:download(corner), texture:download { mip = 2, width = 1, height = 1 })
  buffer:retire()
  dev:wait_idle()
end

local PARTS = { memory, transfers, rings, moves, synchronization, shaders }

-- Gives the notes as one string. `opened` gets the device, to close it should the tour end early. Sparse resources need
-- another driver, so they have a tour of their own.
return function(opened, is_sparse)
  local notes = {}
  local function note(...)
    for _, value in ipairs { ... } do
      notes[#notes + 1] = tostring(value)
    end
  end
  local dev = churn.open { profile = PROFILE, block_size = 16 * KiB, uninitialized = "fail" }
  opened(dev)
  for _, part in ipairs(is_sparse and { sparse } or PARTS) do
    part(dev, note)
  end
  dev:close()
  return table.concat(notes, "\n")
end
