-- For each function, how often to call it and plausible arguments: { weight, function(world, rng, self) }.
-- A key is "type.method", or "method" for every type that has one. A function with no recipe gets random values.
local churn = require "vkchurn"
local describe = require "tests.fuzz.api.descriptions"

local KiB, rarely = churn.KiB, describe.rarely
local recipes = {}

local function nothing() end

local function seed(_, rng)
  return rng:int(1, 3)
end

local function resource(world)
  return world:pick(world.rng:int(1, 3) == 1 and "texture" or "buffer")
end

local function bytes(rng, size)
  return churn.pattern(rng:int(1, 3), math.min(size, 64 * KiB))
end

local function contents(rng, target)
  local region, size = describe.region(rng, target)
  return bytes(rng, size), region
end

local function fence_value(world, queue)
  local open, submitted = pcall(queue.submitted, queue)
  return open and submitted - world.rng:int(0, math.min(submitted, 2)) or 0
end

local function ring_field(ring, key)
  return select(
    2,
    pcall(function()
      return ring[key]
    end)
  )
end

local function record_bytes(rng, ring, count)
  local size = ring_field(ring, "record_size")
  return bytes(rng, math.type(size) and math.type(count) and size * count or 1)
end

-- stylua: ignore
for name, weight in pairs {
  ["device.close"] = 0, ["device.next_frame"] = 10, ["device.check"] = 4, ["device.verify"] = 1,
  ["device.timings"] = 0.3, ["device.info"] = 0.3, ["device.allocator"] = 0.1,
  ["device.stats"] = 1, ["device.snapshot"] = 0.5,
  ["device.leaks"] = 0.3, ["device.wait_idle"] = 3, ["queue.commands"] = 0.5, ["commands.submit"] = 12,
  ["job.begin_pass"] = 6, ["job.end_pass"] = 4, ["job.step"] = 6, ["job.cancel"] = 1, ["ring.upload"] = 6,
  ["ring.view"] = 3, ["churn.formats"] = 0.02, release = 0.7, retire = 0.3, checksum = 0.5, ["buffer.map"] = 3,
  map = 0.1, unmap = 0.5, location = 1, completed = 3, submitted = 1, stats = 1, run = 1, skip = 1, bytes = 3,
  checksums = 2, items = 1, float = 1, end_frame = 1,
} do
  recipes[name] = { weight, nothing }
end

local function recipe(name, weight, arguments)
  recipes[name] = { weight, arguments }
end

recipe("churn.open", 0.5, function(_, rng)
  return describe.device(rng)
end)
recipe("churn.rng", 0.3, seed)
recipe("churn.pattern", 0.5, function(_, rng)
  return rng:int(1, 9), rng:int(0, 99)
end)
recipe("churn.advise", 0.3, function(_, rng)
  return { writes = rng:pick { "rare", "often" }, reads = rng:pick { "once", "often" } }
end)

local function perhaps_sparse(make)
  return function(world, rng)
    local description = make(world)
    return rng:float() < world.sparse_share and describe.sparse(world, description) or description
  end
end

recipe("device.buffer", 14, perhaps_sparse(describe.buffer))
recipe("device.texture", 6, perhaps_sparse(describe.texture))
recipe("device.requirements", 2, function(world, rng)
  return rng:pick { describe.buffer, describe.texture }(world)
end)
recipe("device.allocate", 10, function(world, rng)
  local residency, kind = rng:pick(describe.residencies), rarely(rng, 3, "image")
  return describe.placed(world, { size = rng:size(1, 16 * KiB), kind = kind, residency = residency })
end)
recipe("device.pool", 1.5, function(_, rng)
  local residency, memory_type = rng:pick(describe.residencies), rarely(rng, 4, rng:int(0, 3))
  return {
    residency = residency,
    memory_type = memory_type,
    block_size = rng:size(KiB, 32 * KiB),
    max_blocks = rng:int(0, 3),
  }
end)
recipe("device.heap", 1.5, function(_, rng)
  return {
    size = rng:size(KiB, 32 * KiB),
    residency = rng:pick(describe.residencies),
    aliasing = rng:int(1, 3) > 1,
  }
end)
recipe("device.add_block", 1, function(world, rng)
  return {
    size = rng:size(KiB, 32 * KiB),
    residency = rng:pick(describe.residencies),
    pool = rarely(rng, 4, world:pick "pool"),
    memory_type = rarely(rng, 3, rng:int(0, 3)),
    dedicated = rarely(rng, 4, true),
    keep = rarely(rng, 4, true),
  }
end)
recipe("device.remove_block", 1, function(world, rng)
  return rng:pick(world.blocks)
end)
recipe("device.set_budget", 0.5, function(_, rng)
  return rng:int(0, 2), rng:size(32 * KiB, 4096 * KiB)
end)
-- Most limits are lifted again, as a broken one would refuse every frame.
recipe("expect", 0.3, function(_, rng)
  return { used = { max = rarely(rng, 3, rng:size(KiB, 4096 * KiB)) } }
end)
recipe("device.fail_next", 0.5, seed)
recipe("device.fail_next_map", 0.1, seed)
-- Measuring takes a good part of a second, so only its refusal is tried.
recipe("device.measure", 0.1, nothing)
recipe("device.frames", 0.5, seed)
recipe("device.descriptor_set", 7, function(world, rng)
  local entries = {}
  for _ = 1, rng:int(1, 3) do
    entries[#entries + 1] = rng:int(1, 3) == 1 and world:pick "view" or resource(world)
  end
  return entries
end)
recipe("device.descriptor_table", 1, function(_, rng)
  return { slots = rng:int(3, 70) }
end)
recipe("descriptor_table.set", 6, function(world, rng)
  return rng:int(0, 3), rng:int(1, 4) == 1 and rarely(rng, 2, world:pick "view") or resource(world)
end)
recipe("device.upload_buffer", 0.7, function(_, rng)
  return describe.ring(rng)
end)
recipe("device.persistent_upload_buffer", 1, function(_, rng)
  return describe.ring(rng, rng:int(1, 24))
end)
recipe("device.defragment", 4, function(world, rng)
  local job = { pool = rarely(rng, 5, world:pick "pool"), room = rarely(rng, 5, rng:size(1, 32 * KiB)) }
  if job.room then
    job.alignment, job.kind = rarely(rng, 2, 1 << rng:int(0, 12)), rarely(rng, 3, "image")
  end
  job.mapped = rarely(rng, 3, true)
  job.strategy = not job.room and rng:pick { "fast", "balanced", "full", "all", "all" } or nil
  return describe.job(world, job)
end)
recipe("device.migrate", 2, function(world, rng)
  local resources = { resource(world) }
  resources[#resources + 1] = rarely(rng, 2, world:pick "allocation")
  return describe.job(world, { resources = resources, to = rng:pick { "host", "device" } })
end)

recipe("upload", 2, function(_, rng, target)
  return contents(rng, target)
end)
recipe("download", 1.5, function(_, rng, source)
  return (describe.region(rng, source))
end)
recipe("fill", 2, seed)
recipe("verify", 0.5, seed)
recipe("view", 2.5, function(_, rng, viewed)
  return describe.view(rng, viewed)
end)
recipe("on", 2.5, function(world, rng)
  return rng:pick { "prepare_move", "moving", "moved" }, world.handler
end)
recipe("texture.layout", 1, function(_, rng)
  return rng:int(0, 1), rng:int(0, 1)
end)
recipe("mapping.write", 3, function(_, rng)
  return rng:int(0, 99), bytes(rng, rng:int(0, 99))
end)
recipe("mapping.read", 3, function(_, rng)
  return rng:int(0, 99), rng:int(0, 99)
end)
for _, name in ipairs { "mapping.flush", "mapping.invalidate" } do
  recipe(name, 2, function(_, rng)
    return rarely(rng, 2, rng:int(0, 99)), rarely(rng, 2, rng:int(0, 99))
  end)
end

recipe("queue.wait", 3, function(world, _, queue)
  return fence_value(world, queue)
end)
recipe("queue.wait_for", 6, function(world)
  local other = world:pick "queue"
  return other, fence_value(world, other)
end)
for name, weight in pairs { ["queue.bind"] = 8, ["queue.unbind"] = 2 } do
  recipe(name, weight, function(world, rng)
    local target = resource(world)
    return target, describe.pages(rng, target)
  end)
end
recipe("resident", 0.5, function(_, rng, target)
  return describe.pages(rng, target)
end)
recipe("queue.set_latency", 0.5, function(_, rng)
  return rng:int(0, 2), rarely(rng, 2, rng:int(2, 4))
end)

recipe("commands.upload", 5, function(world, rng)
  local target = resource(world)
  return target, contents(rng, target)
end)
recipe("commands.download", 4, function(world, rng)
  local source = resource(world)
  return source, (describe.region(rng, source))
end)
recipe("commands.copy", 7, function(world, rng)
  local src, dst = resource(world), resource(world)
  if not src or not dst or src.kind == "texture" or dst.kind == "texture" then
    return src,
      dst,
      rarely(rng, 4, {}) or { src = describe.region(rng, src), dst = describe.region(rng, dst) }
  end
  local function range()
    return {
      src_offset = rng:int(0, src.size // 2),
      dst_offset = rng:int(0, dst.size // 2),
      size = rng:size(1, 64),
    }
  end
  return src, dst, rng:int(1, 3) == 1 and { range(), range() } or range()
end)
recipe("commands.fill", 4, function(world, rng)
  return resource(world), rng:int(1, 3)
end)
recipe("commands.render", 3, function(world, rng)
  return world:pick "texture", { clear = rarely(rng, 2, { rng:float(), 0, 1, 1 }), mip = rarely(rng, 4, 1) }
end)
recipe("commands.read", 4, function(world, rng)
  local set, options = describe.bound(world)
  options.stage = rarely(rng, 6, rng:pick { "vertex", "fragment" })
  return set, options
end)
recipe("commands.write", 4, function(world, rng)
  local set, options = describe.bound(world)
  return set, rng:int(1, 3), options
end)
recipe("device.shader", 0.5, describe.shader)
recipe("commands.dispatch", 6, describe.dispatch)
recipe("commands.use", 4, function(world, rng)
  local access, used, options =
    rarely(rng, 2, rng:pick(describe.reads)) or "shader_read", describe.bound(world)
  if rng:int(1, 2) == 1 then
    used = resource(world)
    options = { region = rarely(rng, 3, (describe.region(rng, used))) }
  end
  options.stage = rarely(rng, 3, rng:pick { "vertex", "fragment", "compute" })
  return used, access, options
end)
recipe("commands.memory_barrier", 2, function(_, rng)
  return describe.memory_barrier(rng)
end)
recipe("commands.alias", 6, function(world, rng)
  if rng:int(1, 2) == 1 then return resource(world) end
  return resource(world), describe.memory_barrier(rng)
end)
recipe("commands.track", 1.5, function(world, rng)
  return world:pick(rng:pick {
    "set",
    "shader",
    "descriptor_table",
    "view",
    "buffer",
    "texture",
    "allocation",
    "ring",
    "pool",
    "heap",
  })
end)
recipe("commands.barrier", 6, function(world)
  local target = resource(world)
  return target, describe.barrier(world, target)
end)
recipe("move.barrier", 1, function(world, _, event)
  return describe.barrier(world, event.resource)
end)

recipe("ring.begin", 8, function(_, rng)
  return rng:size(1, 200) - 1
end)
recipe("ring.push", 4, function(_, rng)
  return bytes(rng, rng:int(0, 300))
end)
recipe("ring.set", 3, function(_, rng, ring)
  return rng:size(1, 99), record_bytes(rng, ring, 1)
end)
recipe("ring.set_all", 2, function(_, rng, ring)
  return record_bytes(rng, ring, ring_field(ring, "count"))
end)
recipe("ring.get", 1, seed)
recipe("ring.index", 2, function(_, rng)
  return rng:pick { "buffer", "buffer", "offset", "stride", "name" }
end)

for _, name in ipairs { "rng.int", "rng.size" } do
  recipe(name, 0.5, function(_, rng)
    return rng:int(1, 9), rng:int(9, 99)
  end)
end
for _, name in ipairs { "rng.pick", "rng.shuffle" } do
  recipe(name, 0.5, function()
    return { 1, 2, 3 }
  end)
end

return recipes
