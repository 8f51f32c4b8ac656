-- Defragmentation and migration. A job that goes over its limits, or that does not end, is `bad_placement`.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB = churn.KiB, churn.MiB
local SMALL_BLOCKS = { profile = conformance.card(), block_size = 2 * MiB }

---Makes resources, and releases two thirds of them at random.
---@param make fun(size: integer): vkchurn.Allocation
local function with_holes(rng, count, make)
  local resources = {}
  for i = 1, count do
    resources[i] = make(rng:size(KiB, 256 * KiB))
  end
  rng:shuffle(resources)
  for _ = 1, count * 2 // 3 do
    table.remove(resources):release()
  end
  return resources
end

local function allocations_with_holes(dev, rng)
  return with_holes(rng, 600, function(size)
    return dev:allocate { size = size, alignment = 1 << rng:int(0, 12) }
  end)
end

local function buffers_with_holes(dev, rng)
  local buffers = with_holes(rng, 240, function(size)
    return dev:buffer { size = size, usage = { "storage" } }
  end)
  for seed, buffer in ipairs(buffers) do
    buffer:fill(seed)
  end
  return buffers
end

local function defragment(dev, options)
  return conformance.optional(dev, "defragment", options)
end

---A scenario about moves shows nothing if there are none.
local function require_moves(count)
  if count == 0 then churn.skip "the allocator planned no moves" end
end

for _, strategy in ipairs { "fast", "balanced", "full", "all" } do
  churn.scenario(
    ("%s keeps the contents of buffers and textures"):format(strategy),
    { block_size = 2 * MiB },
    function(dev, rng)
      local resources = with_holes(rng, 240, function(size)
        if rng:int(1, 2) == 1 then return dev:buffer { size = size, usage = { "storage" } } end
        return dev:texture { width = 64, height = size // 256, usage = { "sampled" } }
      end)
      for seed, resource in ipairs(resources) do
        resource:fill(seed)
      end
      require_moves(defragment(dev, { strategy = strategy }):run().moves)
      dev:verify()
    end
  )
end

for _, limits in ipairs { { max_moves = 1 }, { max_moves = 7 }, { max_bytes = 100 * KiB }, { max_bytes = MiB } } do
  local limit, value = next(limits)
  churn.scenario(("a pass keeps to %s = %d"):format(limit, value), SMALL_BLOCKS, function(dev, rng)
    allocations_with_holes(dev, rng)
    require_moves(defragment(dev, limits):run().moves)
  end)
end

local PAGED = { profile = conformance.card { granularity = 256 }, block_size = MiB }

-- A planner that keeps state between passes must be right wherever a pass ends, and whatever it keeps apart.
for _, case in ipairs {
  { name = "in passes of one move", max_moves = 1 },
  { name = "among buffers and images", mixed = true },
} do
  churn.scenario(
    ("each kind of job ends %s, on few blocks and on many"):format(case.name),
    PAGED,
    function(dev, rng)
      for _, job in ipairs(conformance.jobs(dev)) do
        for blocks = 1, 8 do
          dev = conformance.reopen(dev, PAGED)
          local kinds = { "buffer", "image" }
          if not case.mixed then kinds = { rng:pick(kinds) } end
          with_holes(rng, 20 * blocks, function(size)
            return dev:allocate { size = size, kind = rng:pick(kinds) }
          end)
          defragment(dev, conformance.with(job, { max_moves = case.max_moves })):run()
        end
      end
    end
  )
end

churn.scenario("a job ends when nothing is small enough to move", SMALL_BLOCKS, function(dev, rng)
  allocations_with_holes(dev, rng)
  assert(defragment(dev, { max_bytes = 1 }):run().moves == 0)
end)

churn.scenario("a job ends on a device with nothing in it", SMALL_BLOCKS, function(dev)
  assert(defragment(dev):run().moves == 0)
end)

for _, share in ipairs { 0.25, 1 } do
  churn.scenario(
    ("a job ends when %.0f%% of the resources decline"):format(100 * share),
    SMALL_BLOCKS,
    function(dev, rng)
      local declined = 0
      for _, buffer in ipairs(buffers_with_holes(dev, rng)) do
        if rng:float() < share then
          buffer:on("prepare_move", function(move)
            declined = declined + 1
            move:skip()
          end)
        end
      end
      require_moves(defragment(dev, { max_moves = 16 }):run().moves + declined)
      -- Each destination that was declined must be free again, and each source still taken.
      buffers_with_holes(dev, rng)
      dev:verify()
    end
  )
end

churn.scenario("a job ends among allocations that cannot move", SMALL_BLOCKS, function(dev, rng)
  with_holes(rng, 600, function(size)
    return dev:allocate {
      size = size,
      movable = rng:int(1, 20) > 1,
      residency = rng:int(1, 5) == 1 and "upload" or "gpu",
    }
  end)
  require_moves(defragment(dev):run().moves)
end)

churn.scenario("allocations come and go during each pass", SMALL_BLOCKS, function(dev, rng)
  local live = allocations_with_holes(dev, rng)
  local job = defragment(dev, { max_moves = 16 })
  local passes = 0
  repeat
    job:begin_pass()
    passes = passes + 1
    -- New holes could keep a sound job going, so the churn stops after a while.
    for _ = 1, passes <= 20 and 10 or 0 do
      table.remove(live, rng:int(1, #live)):release()
      live[#live + 1] = dev:allocate { size = rng:size(KiB, 256 * KiB) }
    end
  until job:end_pass()
  require_moves(job:stats().moves)
end)

churn.scenario("everything is released during a pass", SMALL_BLOCKS, function(dev, rng)
  local live = allocations_with_holes(dev, rng)
  local job = defragment(dev)
  job:begin_pass()
  conformance.release_all(live)
  job:end_pass()
  require_moves(job:run().moves)
  allocations_with_holes(dev, rng)
end)

churn.scenario("jobs are cancelled, and one is open when the device closes", SMALL_BLOCKS, function(dev, rng)
  for _ = 1, 3 do
    allocations_with_holes(dev, rng)
    local job = defragment(dev, { max_moves = 5 })
    job:begin_pass()
    job:cancel()
  end
  defragment(dev, { max_moves = 5 }):begin_pass()
  require_moves(dev:stats().moves)
end)

churn.scenario("a job runs while no block is given", SMALL_BLOCKS, function(dev, rng)
  allocations_with_holes(dev, rng)
  dev:set_budget(0, MiB)
  require_moves(defragment(dev, { max_moves = 32 }):run().moves)
end)

churn.scenario("resources migrate to the host and back", SMALL_BLOCKS, function(dev, rng)
  local buffers = buffers_with_holes(dev, rng)
  for _, to in ipairs { "host", "device" } do
    assert(dev:migrate({ resources = buffers, to = to, max_moves = 16 }):run().reached)
    dev:verify()
  end
end)
