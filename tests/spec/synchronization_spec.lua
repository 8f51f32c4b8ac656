local churn = require "vkchurn"

local TRANSFERS = { "storage", "transfer_src", "transfer_dst" }
local NON_COHERENT = {
  heaps = { { size = churn.GiB, device_local = true } },
  types = { { heap = 0, flags = { "device_local", "host_visible", "host_cached" } } },
  atom = 64,
}

local function refused(code, action, ...)
  local arguments = table.pack(...)
  return churn.expect_fault(code, function()
    action(table.unpack(arguments, 1, arguments.n))
  end)
end

local function submit(cmd)
  return cmd:submit()
end

-- Runs the nth call that a message advises, as a user would paste it.
local function paste(fault, pattern, names, nth)
  local calls = {}
  for call in fault.message:gmatch(pattern .. "%b()") do
    calls[#calls + 1] = call
  end
  assert(load(assert(calls[nth or 1], fault.message), "=advice", "t", names))()
end

describe("a barrier's stages", function()
  it("must be able to do its accesses, and exist on its queue", function()
    local dev <close> = churn.open()
    local cmd = dev.compute:commands()
    local fault = refused(
      "invalid_argument",
      cmd.memory_barrier,
      cmd,
      "shader_write",
      "none",
      { from_stages = "transfer" }
    )
    assert.matches('add "vertex" or "fragment" or "compute"', fault.message)
    refused("unsupported", cmd.memory_barrier, cmd, "none", "shader_read", { to_stages = "fragment" })
    refused("invalid_argument", cmd.memory_barrier, cmd, "none", "none", { to_stages = {} })
  end)

  it("make no chain through an empty second scope", function()
    local dev <close> = churn.open { barriers = "manual" }
    local buffer = dev:buffer { size = 256, usage = TRANSFERS }
    local cmd = dev.graphics:commands():fill(buffer, 1):barrier(buffer, "transfer_write", "none")
    cmd:barrier(buffer, "none", "shader_read", { from_stages = "all" })
    refused("missing_barrier", submit, cmd:use(buffer, "shader_read"))
  end)

  it("are advised where no access can follow a layout change", function()
    local dev <close> = churn.open { barriers = "manual" }
    local sky = dev:texture { name = "sky", width = 4, height = 4, usage = { "sampled" } }
    dev.graphics:commands():barrier(sky, "none", "none", { layout = "general" }):submit()
    local fault = refused("missing_barrier", submit, dev.graphics:commands():fill(sky, 1))
    local cmd = dev.graphics:commands()
    paste(fault, "cmd:barrier", { cmd = cmd, sky = sky })
    cmd:fill(sky, 1):submit()
    sky:verify(1)
  end)
end)

describe("a barrier that is repeated over many ranges", function()
  local function many_writes(dev)
    local buffer = dev:buffer { size = 1024, usage = TRANSFERS }
    local cmd = dev.graphics:commands()
    for offset = 0, 1023, 16 do
      cmd:upload(buffer, "eight by", { offset = offset })
    end
    return buffer, cmd
  end

  it("does not cover a later write until it is repeated", function()
    local dev <close> = churn.open { barriers = "manual" }
    local buffer, cmd = many_writes(dev)
    cmd:barrier(buffer, "transfer_write", "shader_read"):upload(buffer, "late", { offset = 8 }):submit()
    refused("missing_barrier", submit, dev.graphics:commands():use(buffer, "shader_read"))
    dev.graphics
      :commands()
      :barrier(buffer, "transfer_write", "shader_read")
      :use(buffer, "shader_read")
      :submit()
  end)

  it("covers the writes that were made available since it last passed over them", function()
    for _, make_available in ipairs { "barrier", "memory_barrier" } do
      local dev <close> = churn.open { barriers = "manual" }
      local buffer, cmd = many_writes(dev)
      cmd:barrier(buffer, "index_read", "shader_read"):submit()
      refused("missing_barrier", submit, dev.graphics:commands():use(buffer, "shader_read"))
      cmd = dev.graphics:commands()
      if make_available == "barrier" then
        cmd:barrier(buffer, "transfer_write", "index_read")
      else
        cmd:memory_barrier("transfer_write", "index_read")
      end
      cmd:barrier(buffer, "index_read", "shader_read"):use(buffer, "shader_read"):submit()
    end
  end)

  it("leaves no trace if its list is refused", function()
    local dev <close> = churn.open { barriers = "manual" }
    local buffer, cmd = many_writes(dev)
    cmd:submit()
    local other = dev:buffer { size = 4 }
    cmd = dev.graphics:commands():barrier(buffer, "transfer_write", "shader_read")
    refused("missing_barrier", submit, cmd:fill(other, 1):fill(other, 2))
    refused("missing_barrier", submit, dev.graphics:commands():use(buffer, "shader_read"))
    dev.graphics
      :commands()
      :barrier(buffer, "transfer_write", "shader_read")
      :use(buffer, "shader_read")
      :submit()
  end)
end)

describe("a texture's depth and stencil", function()
  it("are written apart", function()
    local dev <close> = churn.open { barriers = "manual" }
    local made, texture = pcall(
      dev.texture,
      dev,
      { width = 2, height = 2, format = "d32_sfloat_s8_uint", usage = { "transfer_dst" } }
    )
    if not made then return pending(texture.message) end
    local cmd =
      dev.graphics:commands():barrier(texture, "none", "transfer_write", { layout = "transfer_dst" })
    cmd
      :upload(texture, ("\0"):rep(16), { aspect = "depth" })
      :upload(texture, "abcd", { aspect = "stencil" })
      :submit()
    refused(
      "missing_barrier",
      submit,
      dev.graphics:commands():upload(texture, "abcd", { aspect = "stencil" })
    )
  end)
end)

describe("an aliasing heap", function()
  local function two_buffers(dev, residency)
    local heap = dev:heap { name = "transients", size = 4096, aliasing = true, residency = residency }
    local first = dev:buffer { name = "first", size = 2048, usage = TRANSFERS, heap = heap }
    local second = dev:buffer { name = "second", size = 2048, usage = TRANSFERS, heap = heap, offset = 1024 }
    return first, second, heap
  end

  it("lets accesses race only where they share the heap's bytes, and advises a barrier that works", function()
    local dev <close> = churn.open { barriers = "manual" }
    local first, second = two_buffers(dev)
    dev.graphics
      :commands()
      :fill(first, 1)
      :alias(second, "none", "none")
      :upload(second, "free", { offset = 1024 })
      :submit()
    local fault =
      refused("missing_barrier", submit, dev.graphics:commands():upload(second, "race", { offset = 1020 }))
    assert.matches('through buffer "first"', fault.message)
    local cmd = dev.graphics:commands()
    paste(fault, "cmd:memory_barrier", { cmd = cmd })
    cmd:upload(second, "race", { offset = 1020 }):submit()
    assert.equal(0, dev:verify())
  end)

  it("needs a wait for another queue, and for the CPU", function()
    local dev <close> = churn.open()
    local first, second = two_buffers(dev, "upload")
    refused("alias_hazard", second.upload, second, "cpu")
    dev.compute:commands():fill(first, 1):submit()
    dev.graphics:commands():alias(second):submit()
    refused("queue_hazard", submit, dev.graphics:commands():fill(second, 2))
    refused("host_hazard", second.upload, second, "cpu")
    dev.compute:wait(1)
    second:upload "cpu"
    assert.equal("cpu", second:download { size = 3 })
    refused("undefined_contents", second.download, second, { offset = 1024, size = 4 })
  end)

  it("starts a resource over a retired one active, but ordered after it", function()
    local dev <close> = churn.open()
    local heap = dev:heap { size = 4096, aliasing = true }
    local old = dev:buffer { size = 256, heap = heap }
    dev.compute:commands():fill(old, 1):track(old):submit()
    local new = dev:buffer { size = 512, heap = heap }
    refused("undefined_contents", new.checksum, new)
    refused("queue_hazard", submit, dev.graphics:commands():fill(new, 2))
    dev.compute:commands():fill(new, 2):submit()
    new:verify(2)
  end)

  it("keeps what is left to flush and to invalidate with the memory", function()
    local dev <close> = churn.open { profile = NON_COHERENT, flush = "manual" }
    local first, second = two_buffers(dev, "upload")
    first:map():write(1024, "from the CPU")
    dev.graphics:wait(dev.graphics:commands():upload(first, "GPU", { offset = 1536 }):alias(second):submit())
    local mapping, cmd = second:map(), dev.graphics:commands()
    cmd:use(second, "shader_read", { region = { size = 12 } })
    paste(refused("missing_flush", submit, cmd), "mapping:flush", { mapping = mapping })
    cmd:submit()
    paste(
      refused("missing_invalidate", mapping.read, mapping, 512, 3),
      "mapping:invalidate",
      { mapping = mapping }
    )
    assert.equal("GPU", mapping:read(512, 3))
  end)

  it("shows its resources in a snapshot and on the heap map, and counts as one allocation", function()
    local dev <close> = churn.open()
    local _, second, heap = two_buffers(dev)
    dev.graphics:commands():alias(second):submit()
    local ranges, shown = dev:snapshot()[1].ranges, {}
    for i, alias in ipairs(ranges[1].aliases) do
      shown[i] = { alias.name, alias.offset - heap:location().offset, alias.active }
    end
    assert.same({ { "first", 0, false }, { "second", 1024, true } }, shown)
    assert.same({ 1, 1, 4096 }, { #ranges, dev:stats().allocations, dev:stats().used })

    local cells = require "vkchurn.summary.cells"
    local heaps, paint = cells.by_heap(dev)
    local block = heaps[1].dedicated[1]
    block.width = 4
    paint()
    local aliased = {}
    for _, run in ipairs(cells.runs(block)) do
      aliased[#aliased + 1] = run.aliased
    end
    assert.same({ false, true, false, false }, aliased)
  end)
end)

describe("uninitialized = 'fail'", function()
  it("refuses exactly the texels that were never written, but not a move", function()
    local dev <close> = churn.open { uninitialized = "fail" }
    local texture =
      dev:texture { width = 4, height = 2, format = "r8_unorm", usage = { "transfer_src", "transfer_dst" } }
    texture:upload("abcd", { width = 2 })
    assert.equal(1, dev:defragment({ strategy = "all" }):run().moves)
    assert.equal("bd", texture:download { x = 1, width = 1 })
    refused("undefined_contents", texture.download, texture, { x = 1, width = 2 })
  end)
end)

describe("a handover", function()
  local function exclusive(dev)
    return dev:texture {
      name = "albedo",
      width = 4,
      height = 4,
      mips = 2,
      layers = 2,
      usage = { "sampled" },
      sharing = "exclusive",
    }
  end

  it("is advised in two halves that work", function()
    local dev <close> = churn.open { barriers = "manual" }
    local albedo = exclusive(dev)
    local cmd = dev.transfer:commands():barrier(albedo, "none", "transfer_write", { layout = "general" })
    dev.graphics:wait_for(dev.transfer, cmd:fill(albedo, 1):submit())
    local fault = refused("wrong_owner", submit, dev.graphics:commands():use(albedo, "shader_read"))
    cmd = dev.transfer:commands()
    paste(fault, "cmd:barrier", { cmd = cmd, albedo = albedo, dev = dev }, 1)
    local released = cmd:submit()
    cmd = dev.graphics:commands()
    paste(fault, "cmd:barrier", { cmd = cmd, albedo = albedo, dev = dev }, 2)
    refused("queue_hazard", submit, cmd:use(albedo, "shader_read"))
    dev.graphics:wait_for(dev.transfer, released)
    cmd:submit()
    albedo:verify(1)
  end)

  it("repeats in its acquire the layout that its release changes to", function()
    local dev <close> = churn.open()
    local albedo = exclusive(dev)
    local cmd = dev.transfer:commands():fill(albedo, 1)
    cmd:barrier(albedo, "transfer_write", "none", { release_to = dev.graphics, layout = "shader_read" })
    dev.graphics:wait_for(dev.transfer, cmd:submit())
    -- This really completes the handover, behind the script's back.
    albedo:verify(1)
    cmd = dev.graphics:commands():barrier(albedo, "none", "shader_read", { acquire_from = dev.transfer })
    local fault = refused("wrong_owner", submit, cmd)
    cmd = dev.graphics:commands()
    paste(fault, "cmd:barrier", { cmd = cmd, albedo = albedo, dev = dev })
    cmd:submit()
    assert.equal("shader_read", albedo:layout(1, 1))
  end)

  it("needs the same region and layout in both halves", function()
    local dev <close> = churn.open()
    local albedo = exclusive(dev)
    local cmd = dev.transfer:commands():fill(albedo, 1)
    cmd:barrier(
      albedo,
      "transfer_write",
      "none",
      { release_to = dev.graphics, region = { layer = 1, mips = 2 } }
    )
    dev.graphics:wait_for(dev.transfer, cmd:submit())
    local function acquire(options)
      options.acquire_from = dev.transfer
      return dev.graphics:commands():barrier(albedo, "none", "shader_read", options)
    end
    refused("wrong_owner", submit, acquire { region = { layer = 1, mips = 2 }, layout = "shader_read" })
    local fault = refused("wrong_owner", submit, acquire { region = { layer = 1, mip = 1 } })
    cmd = dev.graphics:commands()
    paste(fault, "cmd:barrier", { cmd = cmd, albedo = albedo, dev = dev })
    cmd:use(albedo, "shader_read", { region = { layer = 1 } }):submit()
    refused(
      "wrong_owner",
      submit,
      dev.graphics:commands():use(albedo, "shader_read", { region = { layer = 0 } })
    )
  end)
end)

describe("flush = 'manual'", function()
  it("rounds a flush out to atoms, and no further", function()
    local dev <close> = churn.open { profile = NON_COHERENT, flush = "manual" }
    local staging = dev:buffer { size = 256, usage = TRANSFERS, residency = "upload" }
    local mapping = staging:map()
    mapping:write(0, churn.pattern(1, 256))
    mapping:flush(63, 2)
    dev.graphics:commands():use(staging, "shader_read", { region = { size = 128 } }):submit()
    local fault = refused("missing_flush", submit, dev.graphics:commands():use(staging, "shader_read"))
    refused("missing_flush", mapping.invalidate, mapping, 128, 1)
    refused("out_of_bounds", mapping.flush, mapping, 128, 129)
    paste(fault, "mapping:flush", { mapping = mapping })
    staging:verify(1)
  end)

  it("asks nothing of coherent memory", function()
    local dev <close> = churn.open { profile = "nvidia-bar", flush = "manual" }
    local staging = dev:buffer { size = 256, residency = "upload" }
    staging:map():write(0, churn.pattern(1, 256))
    assert.is_true(staging:verify(1))
  end)
end)

describe("a job with `mapped`", function()
  it("compacts mapped memory, which other jobs leave alone", function()
    local dev <close> = churn.open { block_size = 4096 }
    local kept, holes = {}, {}
    for seed = 1, 4 do
      kept[seed] = dev:buffer { size = 1024, residency = "upload" }
      kept[seed]:upload(churn.pattern(seed, 1024))
      holes[seed] = dev:buffer { size = 1024, residency = "upload" }
    end
    for _, hole in ipairs(holes) do
      hole:release()
    end
    assert.equal(0, dev:defragment():run().moves + dev:defragment({ strategy = "all" }):run().moves)
    assert.equal(1, dev:defragment({ mapped = true }):run().blocks_freed)
    for seed, buffer in ipairs(kept) do
      assert.equal(churn.pattern(seed, 1024), buffer:map():read(0, 1024))
    end
  end)

  it("keeps the CPU away while a step's copy is in flight", function()
    local dev <close> = churn.open()
    local buffer = dev:buffer { size = 4, residency = "readback" }
    buffer:upload "kept"
    local job = dev:defragment { strategy = "all", mapped = true }
    assert.is_false(job:step())
    local fault = refused("host_hazard", buffer.download, buffer)
    paste(fault, "dev%.compute:wait", { dev = dev })
    assert.equal("kept", buffer:download())
  end)
end)

describe("frame pacing", function()
  it("teaches the host nothing through a job's list on graphics", function()
    local dev <close> = churn.open()
    local raced = dev:buffer { size = 64, movable = false }
    dev:buffer { size = 64 }
    dev.graphics:wait_for(dev.compute, dev.compute:commands():fill(raced, 1):submit())
    dev:defragment({ strategy = "all", queue = dev.graphics }):run()
    for _ in dev:frames(3) do
      refused("queue_hazard", submit, dev.transfer:commands():fill(raced, 2))
    end
  end)
end)

describe("a descriptor table", function()
  local function filled_table(dev)
    local slots, buffers = dev:descriptor_table { slots = 200 }, {}
    for _, slot in ipairs { 199, 0, 64 } do
      buffers[slot] = dev:buffer { size = 64, usage = TRANSFERS }
      buffers[slot]:fill(slot)
      slots:set(slot, buffers[slot])
    end
    return slots, buffers
  end

  local function sum(seed)
    return churn.checksum(churn.pattern(seed, 64))
  end

  it("is read in the order of `slots`, or else of those that are set", function()
    local dev <close> = churn.open()
    local slots = filled_table(dev)
    local cmd = dev.compute:commands()
    local all, chosen =
      cmd:read(slots), cmd:write(slots, 7, { slots = { 64 } }):read(slots, { slots = { 64, 0 } })
    dev.compute:wait(cmd:submit())
    assert.same(
      { { sum(0), sum(64), sum(199) }, { sum(7), sum(0) } },
      { all:checksums(), chosen:checksums() }
    )
  end)

  it("follows a slot through other layouts, stages and entries #nosanitize", function()
    local dev <close> = churn.open { barriers = "manual", validate = true }
    local slots = dev:descriptor_table { slots = 1 }
    for seed = 1, 2 do
      local texture = dev:texture { width = 4, height = 4, mips = 2, usage = { "sampled" } }
      texture:fill(seed)
      slots:set(0, texture)
      local cmd = dev.graphics:commands()
      local expected, results = cmd:read(dev:descriptor_set { texture }), { cmd:read(slots), cmd:read(slots) }
      cmd:barrier(texture, "shader_read", "shader_read", { layout = "shader_read" })
      results[3], results[4] = cmd:read(slots), cmd:read(slots, { stage = "vertex" })
      dev.graphics:wait(cmd:submit())
      for _, result in ipairs(results) do
        assert.same(expected:checksums(), result:checksums())
      end
      texture:release()
    end
  end)

  it("checks only the slots that are used", function()
    local dev <close> = churn.open()
    local slots, buffers = filled_table(dev)
    buffers[199]:release()
    dev.compute:commands():use(slots, "shader_read", { slots = { 0 } }):submit()
    slots:set(64, nil)
    refused("in_use", slots.set, slots, 0, buffers[64])
    refused("in_use", slots.release, slots)
    refused("out_of_bounds", slots.set, slots, 200, buffers[64])
    assert.matches(
      "slot 199",
      refused("released", submit, dev.compute:commands():use(slots, "shader_read")).message
    )
  end)

  it("is looked at when the list is submitted, so a refused list can be tried again", function()
    local dev <close> = churn.open()
    local slots, buffers = filled_table(dev)
    local cmd = dev.compute:commands()
    local first = cmd:read(slots, { slots = { 0, 5 } })
    refused("invalid_state", submit, cmd)
    slots:set(5, buffers[64])
    dev:defragment({ strategy = "all" }):run()
    assert.matches("slot 0", refused("stale_descriptor", submit, cmd).message)
    slots:set(0, buffers[0])
    slots:set(5, buffers[199])
    local second = cmd:fill(buffers[0], 9):read(slots, { slots = { 0 } })
    dev.compute:wait(cmd:submit())
    assert.same({ { sum(0), sum(199) }, { sum(9) } }, { first:checksums(), second:checksums() })
  end)
end)

describe("a texture that has no layout", function()
  it("cannot be handed over without one", function()
    local dev <close> = churn.open { barriers = "manual" }
    local texture = dev:texture { width = 4, height = 4, usage = { "sampled" }, sharing = "exclusive" }
    local function release(layout)
      return dev.graphics
        :commands()
        :barrier(texture, "none", "none", { release_to = dev.compute, layout = layout })
    end
    local advised = refused("wrong_layout", submit, release()).message:match 'layout = "(%a+)"'
    assert.equal(1, release(advised):submit())
  end)
end)

describe("a barrier", function()
  local function texture_for(dev, usage)
    return dev:texture { width = 4, height = 4, usage = usage }
  end

  it("names only accesses that its queue can do, unless its stage is all", function()
    local dev <close> = churn.open()
    local buffer, cmd = dev:buffer { size = 4, sharing = "exclusive" }, dev.compute:commands()
    refused("unsupported", cmd.barrier, cmd, buffer, "shader_write", { "shader_read", "index_read" })
    refused("unsupported", cmd.memory_barrier, cmd, "attachment", "none")
    cmd:memory_barrier("attachment", "indirect_read", { from_stages = "all" })
    -- Vulkan ignores this side of a release.
    assert.equal(1, cmd:barrier(buffer, "none", "index_read", { release_to = dev.graphics }):submit())
  end)

  it("needs the usage of a transfer layout, but for a fill or a move", function()
    local dev <close> = churn.open { barriers = "manual" }
    local texture, cmd = texture_for(dev, { "sampled" }), dev.compute:commands()
    refused("missing_usage", cmd.barrier, cmd, texture, "none", "none", { layout = "transfer_src" })
    cmd:barrier(texture, "none", "transfer_write", { layout = "transfer_dst" })
    refused("missing_usage", submit, cmd)
    cmd:fill(texture, 1):submit()
    local job = dev:defragment { strategy = "all" }
    local fault = refused("wrong_layout", job.begin_pass, job)
    texture:on("prepare_move", function(e)
      paste(fault, "e:barrier", { e = e })
    end)
    job:begin_pass()
    assert.is_true(job:end_pass() and texture:verify(1))
  end)

  it("starts a layout change from the host only in a layout that the host can touch", function()
    local dev <close> = churn.open()
    local texture, cmd = texture_for(dev, { "sampled" }), dev.graphics:commands()
    cmd:barrier(texture, "host_read", "none", { layout = "shader_read" }):submit()
    cmd = dev.graphics:commands():barrier(texture, "host_read", "none", { layout = "general" })
    assert.matches('Leave "host_read" out', refused("invalid_argument", submit, cmd).message)
  end)

  it("names no host in a handover, and the advised pair does that job", function()
    local dev <close> = churn.open { barriers = "manual" }
    local res = dev:buffer { size = 4, residency = "readback", sharing = "exclusive" }
    local cmd = dev.transfer:commands():fill(res, 1)
    dev.graphics:wait_for(
      dev.transfer,
      cmd:barrier(res, "transfer_write", "none", { release_to = dev.graphics }):submit()
    )
    cmd = dev.graphics:commands()
    local fault =
      refused("invalid_argument", cmd.barrier, cmd, res, "none", "host_read", { acquire_from = dev.transfer })
    cmd:barrier(res, "none", "none", { acquire_from = dev.transfer, to_stages = "all" })
    paste(fault, "cmd:barrier", { cmd = cmd, res = res })
    dev.graphics:wait(cmd:submit())
    assert.equal(churn.pattern(1, 4), res:download())
  end)
end)

describe("the advised release of an alias", function()
  it("follows what was written through the resource that had its memory", function()
    local dev <close> = churn.open { barriers = "manual" }
    local heap = dev:heap { size = churn.MiB, aliasing = true }
    local old = dev:buffer { size = 256, usage = TRANSFERS, heap = heap, offset = 0 }
    local new = dev:buffer {
      name = "new",
      size = 256,
      usage = TRANSFERS,
      heap = heap,
      offset = 0,
      sharing = "exclusive",
    }
    local cmd = dev.graphics:commands():upload(old, "late", { offset = 128 }):alias(new, "none", "none")
    dev.compute:wait_for(dev.graphics, cmd:write(dev:descriptor_set { new:view { size = 64 } }, 1):submit())
    local reading = dev.compute:commands()
    reading:download(new, { size = 64 })
    local release = dev.graphics:commands()
    paste(refused("wrong_owner", submit, reading), "cmd:barrier", { cmd = release, dev = dev, new = new })
    assert.equal(2, release:submit())
  end)
end)

-- Random programs seldom come this far.
describe("the checker", function()
  it("applies a repeated barrier anew once a memory barrier has made the writes available", function()
    local dev <close> = churn.open { barriers = "manual" }
    local buffer = dev:buffer { size = 1024, usage = TRANSFERS }
    local set = dev:descriptor_set { buffer }
    local function read_after_barriers(with_memory_barrier)
      local cmd = dev.graphics:commands()
      for offset = 0, 1023, 32 do
        cmd:upload(buffer, ("x"):rep(16), { offset = offset })
      end
      cmd:barrier(buffer, "none", "shader_read", { from_stages = "transfer" })
      if with_memory_barrier then cmd:memory_barrier("transfer_write", "transfer_read") end
      cmd:barrier(buffer, "none", "shader_read", { from_stages = "transfer" })
      return cmd:use(set, "shader_read"):submit()
    end
    refused("missing_barrier", read_after_barriers, false)
    assert.equal(1, read_after_barriers(true))
  end)

  it("lets two textures share a page, but sees a buffer race with them on the rest of it", function()
    local profile = {
      heaps = { { size = churn.GiB, device_local = true } },
      types = { { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } } },
      granularity = 128 * churn.KiB,
    }
    local dev <close> = churn.open { barriers = "manual", profile = profile }
    local heap = dev:heap { size = 256 * churn.KiB, aliasing = true }
    local cmd = dev.graphics:commands()
    for _, offset in ipairs { 0, 64 * churn.KiB } do
      local texture =
        dev:texture { width = 4, height = 4, usage = { "transfer_dst" }, heap = heap, offset = offset }
      cmd:barrier(texture, "none", "transfer_write", { layout = "transfer_dst" })
      cmd:upload(texture, ("x"):rep(64))
    end
    assert.equal(1, cmd:submit())

    local buffer = dev:buffer { size = 128 * churn.KiB, usage = TRANSFERS, heap = heap, offset = 0 }
    local function write_between_them(from)
      local list = dev.graphics:commands():alias(buffer, from, "transfer_write")
      return list:upload(buffer, "abcd", { offset = 32 * churn.KiB }):submit()
    end
    refused("missing_barrier", write_between_them, "none")
    assert.equal(2, write_between_them "transfer_write")
  end)
end)
