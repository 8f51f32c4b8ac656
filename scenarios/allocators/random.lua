-- Everything at random: the card, the pools, the requests, the limits and the jobs, with the allocator's own variants.
-- Each seed is another test, so give this one many: `--seeds 1..10000`.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB = churn.KiB, churn.MiB
local RESIDENCIES = { "gpu", "upload", "gpu_upload", "readback" }

local function chance(rng, one_in)
  return rng:int(1, one_in) == 1
end

---A size that is a power of two, or else anything.
local function draw_size(rng, least, most)
  local size = rng:size(least, math.max(least, most))
  return chance(rng, 2) and size or 1 << math.floor(math.log(size, 2))
end

local function draw_card(rng, block_size)
  local function heap(device_local)
    return {
      size = chance(rng, 4) and draw_size(rng, block_size // 2, 16 * block_size) or 4 * churn.GiB,
      device_local = device_local,
    }
  end
  local heaps = { heap(true), not chance(rng, 4) and heap(false) or nil }
  local function of_host(...)
    return { heap = #heaps - 1, flags = heaps[2] and { ... } or { "device_local", ... } }
  end
  -- Vulkan promises the first two.
  local types = { { heap = 0, flags = { "device_local" } }, of_host("host_visible", "host_coherent") }
  for _, optional in ipairs {
    { heap = 0, flags = { "device_local" } },
    { heap = 0, flags = { "device_local", "host_visible", "host_coherent" } },
    of_host("host_visible", "host_cached"),
    of_host("host_visible", "host_coherent", "host_cached"),
  } do
    types[#types + 1] = chance(rng, 2) and optional or nil
  end
  if heaps[2] and chance(rng, 2) then table.insert(types, 1, { heap = 1, flags = {} }) end
  return conformance.card {
    heaps = heaps,
    types = types,
    granularity = chance(rng, 4) and 1 or 1 << rng:int(1, 16),
    atom = 1 << rng:int(0, 8),
    image_alignment = 1 << rng:int(0, 10),
    max_allocations = chance(rng, 8) and rng:int(2, 16) or 4096,
  }
end

---Combines some of the options that the allocator declares for a call.
---@return table? allocator_options
local function draw_variant(rng, declared)
  local options
  for _, variant in ipairs(declared) do
    if chance(rng, #declared + 1) then options = conformance.with(options, variant) end
  end
  return options
end

---The state of one run. Each function of `actions` takes it.
local function draw_world(dev, rng)
  local variants, block_size = dev:allocator().variants, draw_size(rng, 64 * KiB, 16 * MiB)
  local card = draw_card(rng, block_size)
  local options = { profile = card, block_size = block_size, audit = true }
  options.allocator_options = draw_variant(rng, variants.open)
  return {
    dev = conformance.reopen(dev, options),
    rng = rng,
    card = card,
    variants = variants,
    block_size = block_size,
    -- A run that keeps to a few kinds of request goes deeper into each.
    residencies = chance(rng, 2) and { "gpu" } or { "gpu", rng:pick(RESIDENCIES), rng:pick(RESIDENCIES) },
    kinds = rng:pick { { "buffer" }, { "image" }, { "buffer", "image" }, { "buffer", "image" } },
    least_size = rng:pick { 1, block_size // 256, block_size // 16 },
    one_in_stays = rng:pick { 4, 30, math.maxinteger },
    pools = {},
    live = {},
  }
end

local actions = {}

function actions.allocate(world)
  local rng = world.rng
  local pool = world.pools[rng:int(1, #world.pools + 1)]
  local block_size = pool and pool.block_size or world.block_size
  local variant = chance(rng, 2) and draw_variant(rng, world.variants.allocate) or nil
  local residency = not pool and rng:pick(world.residencies) or nil
  for _ = 1, rng:int(1, 16) do
    local allocation = conformance.attempt(world.dev, "allocate", {
      size = chance(rng, 30) and block_size - rng:int(-1, 2)
        or draw_size(rng, world.least_size, block_size // 2),
      alignment = chance(rng, 2) and 1 << rng:int(0, 14) or nil,
      kind = rng:pick(world.kinds),
      pool = pool and pool.object,
      residency = residency,
      memory_type_bits = not pool and chance(rng, 20) and rng:int(1, (1 << #world.card.types) - 1) or nil,
      dedicated = chance(rng, 40) or nil,
      movable = not chance(rng, world.one_in_stays),
      allocator_options = variant,
    })
    if allocation and chance(rng, world.one_in_stays) then
      allocation:on("prepare_move", conformance.decline)
    end
    world.live[#world.live + 1] = allocation
  end
end

---Releases the oldest, the newest or any, as a queue, a stack or a cache would.
function actions.release(world)
  local rng, live, order = world.rng, world.live, world.rng:int(1, 4)
  for _ = 1, chance(rng, 10) and #live or rng:int(0, #live * 2 // 3) do
    table.remove(live, order == 1 and 1 or order == 2 and #live or rng:int(1, #live)):release()
  end
end

function actions.add_pool(world)
  local rng = world.rng
  local block_size = not chance(rng, 4) and draw_size(rng, world.block_size // 4, world.block_size) or nil
  local object = #world.pools < 3
    and conformance.attempt(world.dev, "pool", {
      residency = rng:pick(world.residencies),
      block_size = block_size,
      max_blocks = rng:pick { 0, 0, 1, 4 },
      allocator_options = draw_variant(rng, world.variants.pool),
    })
  if object then table.insert(world.pools, { object = object, block_size = block_size }) end
end

function actions.squeeze(world)
  local dev, rng = world.dev, world.rng
  local heap = rng:int(1, #world.card.heaps)
  local tight = dev:stats().memory_heaps[heap].reserved + rng:int(0, 2) * world.block_size
  dev:set_budget(heap - 1, chance(rng, 2) and tight or world.card.heaps[heap].size)
  dev:fail_next(rng:int(0, 3))
  dev:fail_next_map(rng:int(0, 3))
  dev:next_frame()
end

function actions.defragment(world)
  local rng = world.rng
  local pool = chance(rng, 3) and world.pools[rng:int(1, #world.pools + 1)]
  local job = conformance.attempt(world.dev, "defragment", {
    strategy = rng:pick { "fast", "balanced", "full" },
    pool = pool and pool.object or nil,
    mapped = chance(rng, 2),
    max_moves = chance(rng, 2) and rng:size(1, 32) or nil,
    max_bytes = chance(rng, 3) and rng:size(world.block_size // 16, 2 * world.block_size) or nil,
    allocator_options = draw_variant(rng, world.variants.defragment),
  })
  if not job then return end
  -- Some jobs run beside other calls, which come during a pass or between two.
  for _ = 1, chance(rng, 3) and rng:int(1, 4) or 0 do
    local other, during = rng:pick { actions.allocate, actions.release }, chance(rng, 2)
    job:begin_pass()
    if during then other(world) end
    if job:end_pass() then return end
    if not during then other(world) end
  end
  if chance(rng, 8) then return job:cancel() end
  job:run()
end

local WEIGHTS =
  { { "allocate", 12 }, { "release", 3 }, { "defragment", 3 }, { "add_pool", 1 }, { "squeeze", 1 } }

churn.scenario(
  "a random card, with random pools, requests and jobs",
  { profile = conformance.card() },
  function(dev, rng)
    local world, deck = draw_world(dev, rng), {}
    for _, entry in ipairs(WEIGHTS) do
      for _ = 1, entry[2] do
        deck[#deck + 1] = actions[entry[1]]
      end
    end
    for _ = 1, 40 do
      rng:pick(deck)(world)
    end
    world.dev:fail_next(0)
    actions.release(world)
    actions.defragment(world)
  end
)
