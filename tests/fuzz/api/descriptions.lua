-- Plausible option tables. All sizes are small, so that calls are quick and heaps fill up.
local churn = require "vkchurn"

local SHADERS = require "tests.fuzz.shaders"

local KiB = churn.KiB
local RESIDENCIES = { "gpu", "gpu", "gpu", "gpu", "upload", "gpu_upload", "readback" }
local BUFFER_USAGES =
  { "vertex", "index", "indirect", "uniform", "texel", "storage", "transfer_src", "transfer_dst" }
local LAYOUTS =
  { "undefined", "general", "transfer_src", "transfer_dst", "shader_read", "attachment", "depth_read" }
local READS = { "transfer_read", "shader_read", "vertex_read", "index_read", "indirect_read", "depth_read" }
local ACCESSES = { "none", "transfer_write", "shader_write", "attachment", "host_read", table.unpack(READS) }
local STAGES =
  { "indirect", "vertex_input", "vertex", "fragment", "attachment", "compute", "transfer", "host", "all" }
-- Only a few formats of each kind are common, as lavapipe compiles every shader again for each format.
-- stylua: ignore
local FORMATS = {
  "r8g8b8a8_unorm", "r8g8b8a8_unorm", "r32_uint", "r8_unorm", "r32g32b32_sfloat", "r16g16b16a16_sfloat",
  "bc1_rgba_unorm_block", "d32_sfloat", "d24_unorm_s8_uint",
}

local EVERY_FORMAT, FORMAT_FACTS = churn.formats(), {}
for _, facts in ipairs(EVERY_FORMAT) do
  FORMAT_FACTS[facts.name] = facts
end

local describe = { residencies = RESIDENCIES, reads = READS }

-- Returns the value one time in `n`, and else nil.
local function rarely(rng, n, value)
  if rng:int(1, n) == 1 then return value end
end
describe.rarely = rarely

-- Appends about a third of `names` to `list`.
local function some(rng, names, list)
  for _, name in ipairs(names) do
    list[#list + 1] = rarely(rng, 3, name)
  end
  return list
end

function describe.profile(rng)
  return {
    heaps = {
      { size = rng:int(64, 1024) * KiB, device_local = true },
      { size = rng:int(64, 1024) * KiB },
      { size = 32 * KiB, device_local = true },
    },
    types = {
      { heap = 0, flags = { "device_local" } },
      { heap = 1, flags = { "host_visible", "host_coherent" } },
      { heap = 1, flags = { "host_visible", "host_cached" } },
      rarely(rng, 2, { heap = 2, flags = { "device_local", "host_visible", "host_coherent" } }),
    },
    granularity = 1 << rng:int(0, 12),
    atom = 1 << rng:int(0, 8),
    max_allocations = rarely(rng, 3, rng:int(2, 12)),
    max_allocation_size = rarely(rng, 4, 64 * KiB),
    image_alignment = rarely(rng, 3, 1 << rng:int(4, 12)),
  }
end

function describe.device(rng)
  return {
    profile = rng:int(1, 4) > 1 and describe.profile(rng) or nil,
    block_size = rng:int(2, 16) * 4 * KiB,
    frames_in_flight = rng:int(1, 3),
    barriers = rarely(rng, 3, "manual"),
    flush = rarely(rng, 3, "manual"),
    uninitialized = rarely(rng, 8, "fail"),
    seed = rng:int(1, 99),
  }
end

function describe.placed(world, description)
  local rng = world.rng
  local choice = rng:int(1, 12)
  if choice == 1 then
    description.pool = world:pick "pool"
  elseif (choice == 2 or choice == 8) and description.usage then
    description.heap, description.offset = world:pick "heap", rng:int(0, 12) * KiB
  elseif choice == 2 then
    description.block, description.offset = rng:pick(world.blocks), rng:int(0, 12) * KiB
  elseif choice == 3 then
    description.dedicated, description.movable = rng:int(1, 2) == 1, rng:int(1, 2) == 1
  elseif choice == 4 then
    description.alignment, description.spill = 1 << rng:int(0, 12), true
  elseif choice == 5 then
    description.lifetime = rng:int(1, 4)
  elseif choice == 6 then
    description.name = "name" .. rng:int(1, 9)
  elseif choice == 7 and description.usage and rng:int(1, 4) == 1 then
    description.footprint = { size = rng:size(1, 16 * KiB), alignment = 1 << rng:int(0, 10) }
  end
  description.sharing = description.usage and rarely(rng, 5, "exclusive")
  return description
end

function describe.buffer(world)
  local rng = world.rng
  local usage = rng:int(1, 4) > 1 and { "storage", "transfer_src", "transfer_dst" } or {}
  local size = rng:int(1, 2) == 1 and rng:size(1, 8 * KiB) or rng:int(1, 32) * 64
  return describe.placed(
    world,
    { size = size, usage = some(rng, BUFFER_USAGES, usage), residency = rng:pick(RESIDENCIES) }
  )
end

function describe.texture(world)
  local rng = world.rng
  local format = rng:int(1, 20) == 1 and rng:pick(EVERY_FORMAT).name or rng:pick(FORMATS)
  local usage = rng:int(1, 4) > 1 and { "sampled", "transfer_src", "transfer_dst" } or {}
  some(rng, FORMAT_FACTS[format].depth and { "depth_attachment" } or { "storage", "color_attachment" }, usage)
  local texture = { width = rng:int(1, 12), height = rng:int(1, 12), format = format, usage = usage }
  local choice = rng:int(1, 10)
  if choice == 1 then texture.height = nil end
  if choice == 2 then texture.depth = rng:int(2, 3) end
  if choice == 3 then texture.samples = 4 end
  if choice == 4 then
    texture.height, texture.cube = texture.width, true
  end
  if choice >= 7 then texture.layers = rng:int(1, 3) end
  texture.mips, texture.mutable = rarely(rng, 2, rng:int(1, 3)), rarely(rng, 4, true)
  return describe.placed(world, texture)
end

-- Pages are large, so a sparse resource has only a few.
function describe.sparse(world, description)
  local rng = world.rng
  if description.size then
    description.size, description.residency = rng:size(1, 200 * KiB), nil
  elseif rng:int(1, 2) == 1 then
    description.width, description.height = rng:int(1, 270), rng:int(1, 140)
  end
  description.sparse = true
  return description
end

-- Most often the whole pages of one of a sparse resource's regions.
function describe.pages(rng, resource)
  local live, page_size, tile = pcall(function()
    return resource.page_size, resource.tile
  end)
  if not (live and page_size) or rng:int(1, 8) == 1 then return (describe.region(rng, resource)) end
  if rng:int(1, 2) == 1 then return nil end
  if not tile then return { offset = rng:int(0, 2) * page_size, size = rarely(rng, 2, page_size) } end
  return {
    mip = rarely(rng, 3, rng:int(0, 2)),
    layers = rarely(rng, 4, 2),
    x = rarely(rng, 3, tile.width),
    height = rarely(rng, 3, tile.height),
  }
end

local function shape_of(texture)
  return FORMAT_FACTS[texture.format],
    texture.width,
    texture.height,
    texture.depth,
    texture.mips,
    texture.layers
end

-- A region of the resource, and how many bytes it holds.
function describe.region(rng, resource)
  if not resource then return nil, 4 end
  if resource.kind ~= "texture" then
    local whole = resource.size
    if rng:int(1, 3) == 1 then return nil, whole end
    local offset = rng:int(0, whole - 1)
    local size = rng:int(1, whole - offset)
    return { offset = offset, size = size }, size
  end
  local live, format, width, height, depth, mips, layers = pcall(shape_of, resource)
  if not live then return {}, 4 end
  local region = { mip = rng:int(0, mips - 1), layer = rng:int(0, layers - 1) }
  width, height, depth =
    math.max(width >> region.mip, 1), math.max(height >> region.mip, 1), math.max(depth >> region.mip, 1)
  if rng:int(1, 3) == 1 then
    region.x, region.y = rng:int(0, width - 1), rng:int(0, height - 1)
    width, height = rng:int(1, width - region.x), rng:int(1, height - region.y)
    region.width, region.height = width, height
  end
  local row = -(-width // format.block_width) * format.block_bytes
  local rows = -(-height // format.block_height) * depth
  region.row_stride = rarely(rng, 6, row + rng:int(0, 9))
  region.aspect = format.stencil and rarely(rng, 3, "stencil") or nil
  return region, (region.row_stride or row) * (rows - 1) + row
end

-- `from`, `to` and options, for a barrier on all memory.
function describe.memory_barrier(rng)
  if rng:int(1, 2) == 1 then
    return { "transfer_write", "shader_write" },
      some(rng, ACCESSES, { "transfer_read", "transfer_write" }),
      {}
  end
  local from_stages, to_stages =
    rarely(rng, 4, rng:pick(STAGES)), rarely(rng, 4, some(rng, STAGES, { "transfer" }))
  return rng:pick(ACCESSES), rng:pick(ACCESSES), { from_stages = from_stages, to_stages = to_stages }
end

function describe.barrier(world, resource)
  local rng = world.rng
  local from, to, options = describe.memory_barrier(rng)
  options.region = rarely(rng, 3, (describe.region(rng, resource)))
  if resource and resource.kind == "texture" then options.layout = rarely(rng, 2, rng:pick(LAYOUTS)) end
  options[rng:pick { "release_to", "acquire_from" }] = rarely(rng, 4, world:pick "queue")
  return from, to, options
end

-- A set or a table, and the options that go with it.
function describe.bound(world)
  local rng = world.rng
  if rng:int(1, 3) > 1 then return world:pick "set", {} end
  return world:pick "descriptor_table",
    { slots = rarely(rng, 2, { rng:int(0, 3), rarely(rng, 2, rng:int(0, 3)) }) }
end

-- A shader's name says which of SHADERS it is.
function describe.shader(_, rng)
  local name = rng:pick { "blocks", "blocks", "sampled", "stored", "address" }
  return { name = name, spirv = SHADERS[name] }
end

function describe.dispatch(world, rng)
  local shader = world:pick "shader"
  local target = world:pick(rng:int(1, 4) == 1 and "view" or "buffer")
  local push = shader and shader.name == "address" and { 0, target } or { rarely(rng, 4, target) }
  return shader, world:pick "set", { groups = rarely(rng, 3, { rng:int(0, 3), 2 }), push = push }
end

function describe.view(rng, resource)
  if resource.kind == "buffer" then
    local format = rarely(rng, 3, rng:pick(FORMATS))
    return {
      offset = rarely(rng, 2, rng:int(0, 4) * 16),
      size = rarely(rng, 2, rng:int(1, 12) * 4),
      format = format,
    }
  end
  return {
    mip = rarely(rng, 3, rng:int(0, 1)),
    mips = rarely(rng, 3, 1),
    layer = rarely(rng, 3, rng:int(0, 1)),
    layers = rarely(rng, 3, rng:int(1, 2)),
    type = rarely(rng, 3, rng:pick { "1d", "1d_array", "2d", "2d_array", "3d", "cube", "cube_array" }),
    format = rarely(rng, 4, rng:pick(FORMATS)),
  }
end

function describe.ring(rng, record_size)
  return {
    record_size = record_size,
    merge_gap = record_size and rng:int(0, 4),
    slots = rarely(rng, 2, rng:int(1, 4)),
    alignment = rarely(rng, 2, 1 << rng:int(0, 8)),
    usage = rarely(rng, 3, some(rng, BUFFER_USAGES, {})),
    residency = rarely(rng, 3, rng:pick(RESIDENCIES)),
  }
end

function describe.job(world, job)
  local rng = world.rng
  job.queue = rarely(rng, 2, world:pick "queue")
  job.max_moves, job.max_bytes = rarely(rng, 2, rng:int(0, 4)), rarely(rng, 4, rng:size(1, 32 * KiB))
  return job
end

return describe
