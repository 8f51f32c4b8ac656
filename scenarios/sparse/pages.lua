-- Sparse buffers and textures: their pages, the memory that those take, and their moves.
local churn = require "vkchurn"

local TRANSFERS = { "transfer_src", "transfer_dst" }
local SAMPLED = { "sampled", "transfer_src", "transfer_dst" }

local function bind(dev, res, region)
  dev.transfer:wait(dev.transfer:bind(res, region))
end

local function buffer_of(dev, pages, description)
  description = description or {}
  local _, page = dev:requirements { size = 1, sparse = true }
  description.size, description.usage, description.sparse = math.floor(pages * page), TRANSFERS, true
  return dev:buffer(description), page
end

local function refuses(code, call, ...)
  local arguments = table.pack(...)
  return churn.expect_fault(code, function()
    call(table.unpack(arguments, 1, arguments.n))
  end)
end

local function move_all(dev, queue)
  return dev:defragment({ strategy = "all", queue = queue }):run().moves
end

churn.scenario("a buffer holds only the pages that are bound", { leaks = "fail" }, function(dev)
  local buffer, page = buffer_of(dev, 4.5, { name = "pages" })
  assert(buffer.page_size == page and dev:stats().reserved == 0 and not buffer:resident { size = 1 })
  bind(dev, buffer, { offset = page, size = page })
  bind(dev, buffer, { offset = 4 * page })
  assert(dev:stats().allocations == 2 and buffer:resident { offset = page + 1, size = 9 })
  assert(not buffer:resident { offset = page, size = page + 1 })
  for _, range in ipairs(dev:snapshot()[1].ranges) do
    assert(range.name == "pages" and range.kind == "buffer" and range.size >= page)
  end

  buffer:upload("kept", { offset = page })
  bind(dev, buffer)
  assert(dev:stats().allocations == 5 and buffer:download { offset = page, size = 4 } == "kept")
  buffer:fill(1)
  dev.transfer:wait(dev.transfer:unbind(buffer, { size = 2 * page }))
  assert(dev:stats().allocations == 3 and dev:verify() == 0)
  assert(buffer:download { offset = 2 * page } == churn.pattern(1, buffer.size):sub(2 * page + 1))
  buffer:release()
  assert(dev:stats().used == 0)
end)

churn.scenario("a region is whole pages, but for the edge", function(dev)
  local queue, buffer, page = dev.graphics, buffer_of(dev, 2)
  refuses("invalid_argument", queue.bind, queue, buffer, { offset = 1 })
  refuses("invalid_argument", queue.unbind, queue, buffer, { size = page + 1 })
  refuses("out_of_bounds", queue.bind, queue, buffer, { offset = page, size = 2 * page })
  refuses("invalid_argument", queue.bind, queue, dev:buffer { size = page })

  local texture = dev:texture { width = 300, height = 200, mips = 9, sparse = true }
  local width, height = table.unpack(texture.tile)
  refuses("invalid_argument", queue.bind, queue, texture, { x = 1 })
  refuses("invalid_argument", queue.bind, queue, texture, { width = width, height = height - 1 })
  refuses("invalid_argument", queue.bind, queue, texture, { mip = texture.mip_tail, width = 1 })
  refuses("invalid_argument", queue.bind, queue, texture, { mips = 2, width = width })
  assert(queue:submitted() == 0)
  queue:bind(texture, { x = 300 // width * width, y = height })
  assert(texture:resident { x = 299, y = 199 } and not texture:resident { x = 299 })
end)

churn.scenario("what cannot be sparse", function(dev)
  local buffer = buffer_of(dev, 1)
  refuses("residency_mismatch", dev.buffer, dev, { size = 1, sparse = true, residency = "upload" })
  refuses("invalid_argument", dev.buffer, dev, { size = 1, sparse = true, dedicated = true })
  refuses("unsupported", dev.texture, dev, { width = 256, sparse = true })
  refuses("unsupported", dev.texture, dev, { width = 256, height = 256, samples = 4, sparse = true })
  refuses(
    "unsupported",
    dev.texture,
    dev,
    { width = 256, height = 256, format = "r32g32b32_uint", sparse = true }
  )
  assert(refuses("out_of_memory", dev.buffer, dev, { size = 1 << 47, sparse = true }).cause == "backing")
  refuses("invalid_argument", buffer.location, buffer)
end)

for _, format in ipairs { "r8g8b8a8_unorm", "r16_uint", "bc1_rgba_unorm_block", "d32_sfloat" } do
  churn.scenario(("tiles and mip tails of %s keep their contents in a move"):format(format), function(dev)
    local description = { format = format, width = 1024, height = 1024, usage = SAMPLED, sparse = true }
    local supported, probe = pcall(dev.texture, dev, description)
    if not supported then churn.skip(probe.message) end
    description.width, description.height, description.mips, description.layers =
      probe.tile.width + 24, probe.tile.height + 8, 6, 2
    local texture = dev:texture(description)
    bind(dev, texture, { mip = 5, layer = 1 })
    assert(texture:resident { mip = texture.mip_tail, layer = 1 } and not texture:resident { layer = 1 })
    bind(dev, texture)
    texture:fill(1)
    local cmd, set = dev.graphics:commands(), dev:descriptor_set { texture }
    local before = cmd:barrier(texture, "transfer_write", "shader_read", { layout = "shader_read" }):read(set)
    cmd:submit()

    assert(move_all(dev, dev.graphics) == dev:stats().allocations and texture:layout(1, 1) == "shader_read")
    cmd = dev.graphics:commands()
    local after = cmd:read(set) -- the set has not gone stale
    dev.graphics:wait(cmd:submit())
    assert(before:checksums()[1] == after:checksums()[1] and texture:verify(1))
  end)
end

churn.scenario("a bind that finds no room changes nothing", function(dev)
  local _, page = buffer_of(dev, 1)
  local pool = dev:pool { block_size = 4 * page, max_blocks = 2 }
  local buffer = buffer_of(dev, 9, { pool = pool })
  bind(dev, buffer, { size = page })
  local before = dev:stats()
  assert(refuses("out_of_memory", bind, dev, buffer).cause == "exhausted")
  for _, stat in ipairs { "used", "reserved", "peak_used", "peak_reserved", "peak_blocks" } do
    assert(dev:stats()[stat] == before[stat], stat)
  end
  assert(pool:stats().peak_blocks == 1 and dev.transfer:submitted() == 1)
  assert(not buffer:resident { offset = page, size = 1 })
  bind(dev, buffer, { size = 8 * page })
  assert(dev:stats().peak_reserved == 8 * page and pool:stats().peak_blocks == 2)
  refuses("in_use", pool.release, pool)
end)

churn.scenario("a spare block goes only for a bind that then fits", { allocator = "builtin" }, function(dev)
  local _, page = buffer_of(dev, 1)
  local idle, pool = dev:pool { block_size = 2 * page }, dev:pool { block_size = 2 * page }
  dev:allocate({ size = 1, pool = idle }):release()
  dev:set_budget("vram", 5 * page)
  local buffer = buffer_of(dev, 5, { pool = pool })
  refuses("out_of_memory", bind, dev, buffer)
  assert(idle:stats().blocks == 1 and pool:stats().blocks == 0)
  bind(dev, buffer, { size = 4 * page })
  assert(idle:stats().blocks == 0)
end)

churn.scenario("a bind of several pages is cured by the job that its fault names", function(dev)
  local _, page = buffer_of(dev, 1)
  local pool = dev:pool { block_size = 4 * page, max_blocks = 1 }
  local buffer, halves = buffer_of(dev, 2, { pool = pool }), {}
  for i = 1, 8 do
    halves[i] = dev:allocate { size = page // 2, pool = pool }
  end
  for _, i in ipairs { 1, 2, 4, 6, 8 } do
    halves[i]:release()
  end
  local fault = refuses("out_of_memory", bind, dev, buffer)
  assert(fault.cause == "fragmented" and fault.message:find "after which all of it fits")
  dev:defragment(fault.cure):run()
  bind(dev, buffer)
end)

churn.scenario("a job is advised only if all of the bind fits after it", function(dev)
  local _, page = buffer_of(dev, 1)
  local pool = dev:pool { block_size = 2 * page, max_blocks = 1 }
  local buffer, halves = buffer_of(dev, 2, { pool = pool }), {}
  for i = 1, 4 do
    halves[i] = dev:allocate { size = page // 2, pool = pool }
  end
  halves[1]:release()
  halves[3]:release()
  local fault = refuses("out_of_memory", bind, dev, buffer)
  assert(fault.cause == "exhausted" and not fault.cure)
  fault = refuses("out_of_memory", bind, dev, buffer, { size = page })
  assert(fault.cause == "fragmented" and dev:defragment(fault.cure):run().reached)
  bind(dev, buffer, { size = page })
end)

churn.scenario("a page that is bound anew has no contents", { uninitialized = "fail" }, function(dev)
  local buffer, page = buffer_of(dev, 2)
  bind(dev, buffer)
  buffer:fill(1)
  dev.transfer:wait(dev.transfer:unbind(buffer, { offset = page }))
  bind(dev, buffer)
  buffer:download { size = page }
  refuses("undefined_contents", buffer.download, buffer, { offset = page })
end)

churn.scenario("a pass that the script orders moves pages as it does anything else", function(dev)
  local buffer, page = buffer_of(dev, 3)
  local plain, heard = dev:buffer { size = 100 }, {}
  plain:fill(2)
  buffer:on("prepare_move", function(event)
    heard[#heard + 1] = event.from.size
    if #heard == 1 then event:skip() end
  end)
  dev.graphics:wait_for(dev.graphics, dev.graphics:bind(buffer))
  dev.compute:wait_for(dev.graphics, dev.graphics:commands():fill(buffer, 1):submit())
  local cmd = dev.graphics:commands()
  cmd:download(buffer)
  local read, job = cmd:submit(), dev:defragment { strategy = "all" }
  refuses("queue_hazard", job.begin_pass, job) -- the pass binds anew what that list may be reading
  dev.compute:wait_for(dev.graphics, read)
  heard = {}
  local copied = job:begin_pass()
  assert(#heard == 3 and heard[1] >= page and job:stats().moves == 3)
  refuses("queue_hazard", dev.graphics.unbind, dev.graphics, buffer, { offset = 2 * page })
  dev.compute:wait(copied)
  assert(job:end_pass() and dev:verify() == 2)
  assert(refuses("corrupted", buffer.verify, buffer, 2).message:find "its pages have moved 2 times")
end)

churn.scenario("pages that end while they move are freed with the pass", function(dev)
  local released, unbound = buffer_of(dev, 2), buffer_of(dev, 2)
  bind(dev, released)
  bind(dev, unbound)
  local job = dev:defragment { strategy = "all", max_moves = 3 }
  job:step()
  released:release()
  dev.graphics:wait(dev.graphics:unbind(unbound))
  assert(dev:stats().used > 0)
  job:run()
  assert(dev:stats().used == 0)
end)

churn.scenario("an exclusive texture's pages move on any queue", { barriers = "manual" }, function(dev)
  local texture =
    dev:texture { width = 64, height = 64, usage = SAMPLED, sharing = "exclusive", sparse = true }
  local bound = dev.graphics:bind(texture)
  local cmd = dev.graphics:commands():barrier(texture, "none", "transfer_write", { layout = "transfer_dst" })
  refuses("queue_hazard", cmd.submit, cmd) -- a layout change may write all of its pages
  dev.graphics:wait_for(dev.graphics, bound)
  cmd:fill(texture, 1):submit()
  assert(move_all(dev, dev.transfer) == 1 and move_all(dev, dev.compute) == 1 and texture:verify(1))
end)

churn.scenario("pages migrate, unless they are pinned", { profile = "amd-bar" }, function(dev)
  local buffer, pinned = buffer_of(dev, 3), buffer_of(dev, 1, { movable = false })
  bind(dev, buffer)
  bind(dev, pinned)
  buffer:fill(1)
  local stats = dev:migrate({ resources = { buffer, pinned }, to = "host" }):run()
  assert(stats.moves == 3 and #stats.stayed == 1 and stats.stayed[1].resource == pinned)
  assert(dev:stats().host.allocations == 3 and buffer:verify(1))
  assert(dev:migrate({ resources = { buffer }, to = "device" }):run().reached and buffer:verify(1))
end)

churn.scenario("a shader needs every page of a buffer that it can reach", function(dev)
  local buffer = dev:buffer { size = churn.MiB, usage = { "storage", "transfer_src" }, sparse = true }
  local function run(statement, entry)
    local glsl = "#version 450\nlayout(binding = 0) buffer B { uint words[]; };\nvoid main() { %s; }"
    local shader = dev:shader { glsl = glsl:format(statement) }
    dev.compute:wait(dev.compute:commands():dispatch(shader, dev:descriptor_set { entry }):submit())
  end
  local computed, first_page = "words[gl_GlobalInvocationID.x] = 7", { size = buffer.page_size }
  bind(dev, buffer, first_page)
  refuses("not_resident", run, computed, buffer)
  run(computed, buffer:view(first_page))
  run("words[1] = 8", buffer)
  assert(buffer:download { size = 8 } == string.pack("I4I4", 7, 8))
  refuses("not_resident", run, ("words[%d] = 7"):format(buffer.page_size // 4), buffer)
end)

churn.scenario("a shader may keep to the tiles that are bound", { uninitialized = "fail" }, function(dev)
  local texture = dev:texture {
    width = 1024,
    height = 1024,
    format = "r32_uint",
    usage = { "storage", "transfer_src" },
    sparse = true,
  }
  local shader = dev:shader {
    glsl = [[
    #version 450
    layout(binding = 0, r32ui) uniform writeonly uimage2D image;
    void main() { imageStore(image, ivec2(gl_GlobalInvocationID), uvec4(7)); }]],
  }
  local function run()
    dev.compute:wait(dev.compute:commands():dispatch(shader, dev:descriptor_set { texture }):submit())
  end
  refuses("not_resident", run)
  bind(dev, texture, { width = texture.tile.width, height = texture.tile.height })
  run()
  assert(texture:download { width = 1, height = 1 } == string.pack("I4", 7))

  -- The shader cannot have written a tile that was bound after it ran.
  local later = { x = texture.tile.width, width = texture.tile.width, height = texture.tile.height }
  bind(dev, texture, later)
  refuses("undefined_contents", texture.download, texture, later)
end)

churn.scenario("an address needs every page of its buffer or view", function(dev)
  local buffer, page = buffer_of(dev, 2)
  local shader = dev:shader {
    glsl = [[
    #version 460
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) buffer Word { uint value; };
    layout(push_constant) uniform Push { Word word; };
    void main() { word.value = 7; }]],
  }
  local function run(address)
    dev.compute:wait(dev.compute:commands():dispatch(shader, nil, { push = { address } }):submit())
  end
  bind(dev, buffer, { offset = page })
  refuses("not_resident", run, buffer)
  run(buffer:view { offset = page })
  assert(buffer:download { offset = page, size = 4 } == string.pack("I4", 7))
end)
