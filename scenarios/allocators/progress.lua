-- Jobs make progress: what cannot move does not stop the rest from moving. How far a job goes is the allocator's own
-- choice, so each scenario compares it only with itself.
local churn = require "vkchurn"
local conformance = require "conformance"

local KiB, MiB = churn.KiB, churn.MiB
local BLOCK = 4 * MiB
local PLAIN = { profile = conformance.card(), block_size = BLOCK }
local AUDITED = conformance.with(PLAIN, { audit = true })

---Makes `count` allocations, and gives those that are to become holes: all but each `step`th.
local function make_many(dev, count, step, description, handler)
  local holes = {}
  for i = 1, count do
    local allocation = dev:allocate(description)
    if i % step ~= 0 then
      holes[#holes + 1] = allocation
    elseif handler then
      allocation:on("prepare_move", handler)
    end
  end
  return holes
end

---Each is a way in which an allocation stays where it is, in a job with a `max_bytes` of `limit`.
local OBSTACLES = {
  { name = "are pinned", movable = false },
  { name = "decline", handler = conformance.decline },
  { name = "are above max_bytes", too_large = true },
}

---Fragments four blocks, beside obstacles that lie in blocks of their own, and runs the job. The option `audit` then
---runs it again without the obstacles.
---@param layout { in_a_block: integer, obstacles: integer, step: integer, max_moves: integer, first: boolean }
local function run_beside(dev, job, obstacle, elsewhere, layout)
  local size = BLOCK // layout.in_a_block // KiB * KiB
  local stays = { size = obstacle.too_large and size + KiB or size, movable = obstacle.movable }
  local moves = { size = size }
  local in_host_memory = layout.first and moves or stays
  in_host_memory.residency = elsewhere and "upload" or nil
  local function make_obstacles()
    return make_many(dev, layout.obstacles, layout.step, stays, obstacle.handler)
  end
  local early = layout.first and make_obstacles() or {}
  local holes = make_many(dev, 4 * layout.in_a_block, 3, moves)
  local late = layout.first and {} or make_obstacles()
  for _, each in ipairs { early, holes, late } do
    conformance.release_all(each)
  end
  local limits =
    { mapped = elsewhere, max_moves = layout.max_moves, max_bytes = obstacle.too_large and size or nil }
  conformance.optional(dev, "defragment", conformance.with(job, limits)):run()
end

for _, obstacle in ipairs(OBSTACLES) do
  for _, elsewhere in ipairs { false, true } do
    local where = elsewhere and "in another memory type" or "in other blocks"
    churn.scenario(
      ("a job gets past allocations %s that %s"):format(where, obstacle.name),
      PLAIN,
      function(dev, rng)
        -- Large allocations come first, as they make the shortest proof.
        for _, in_a_block in ipairs { 3, rng:pick { 9, 30 } } do
          for _, job in ipairs(conformance.jobs(dev)) do
            -- A planner meets either the obstacles first or the others, and their blocks are full or nearly empty.
            for _, first in ipairs { true, false } do
              for _, step in ipairs { 1, in_a_block } do
                dev = conformance.reopen(dev, AUDITED)
                local layout = { in_a_block = in_a_block, step = step, first = first }
                layout.obstacles = step == 1 and 24 or rng:int(2, 4) * in_a_block
                layout.max_moves = in_a_block == 3 and 1 or rng:pick { 0, 4 }
                run_beside(dev, job, obstacle, elsewhere, layout)
              end
            end
          end
        end
      end
    )
  end
end

-- A second job might make up for the first, so here one job is compared with the same job on its own.
for _, obstacle in ipairs(OBSTACLES) do
  churn.scenario(
    ("one job moves as much when allocations of another memory type %s"):format(obstacle.name),
    PLAIN,
    function(dev)
      local SIZE, MAX_MOVES = BLOCK // 32, 4

      ---@return integer moved how many allocations of that residency the job moves
      local function moves_in(residency, job, other_residency)
        dev = conformance.reopen(dev, PLAIN)
        local stays = {
          size = obstacle.too_large and BLOCK // 7 or SIZE,
          movable = obstacle.movable,
          residency = other_residency,
        }
        local gaps = other_residency and make_many(dev, 96, 2, stays, obstacle.handler) or {}
        local moved = 0
        conformance.release_all(make_many(dev, 256, 2, { size = SIZE, residency = residency }, function()
          moved = moved + 1
        end))
        conformance.release_all(gaps)
        local limits = { mapped = true, max_moves = MAX_MOVES, max_bytes = MAX_MOVES * SIZE }
        conformance.optional(dev, "defragment", conformance.with(job, limits)):run()
        return moved
      end

      local compared = false
      for _, job in ipairs(conformance.jobs(dev)) do
        for _, pair in ipairs { { "gpu", "upload" }, { "upload", "gpu" } } do
          local alone = moves_in(pair[1], job)
          -- A job of a few passes may spend them all on the obstacles.
          if alone > 8 * MAX_MOVES then
            local together = moves_in(pair[1], job, pair[2])
            local message =
              'a job makes %d moves in "%s" memory, but only %d once "%s" memory holds what cannot move'
            assert(together >= alone // 2, message:format(alone, pair[1], together, pair[2]))
            compared = true
          end
        end
      end
      if not compared then churn.skip "the allocator plans few moves" end
    end
  )
end

-- Here the obstacles lie between the others. An allocator may give up on a block that it cannot empty, but whether it
-- does must not depend on how many obstacles there are.
for _, obstacle in ipairs(OBSTACLES) do
  churn.scenario(
    ("a job moves as much from among many allocations that %s as from among few"):format(obstacle.name),
    PLAIN,
    function(dev)
      local SMALL, LARGE, PAIRS = KiB // 2, 32 * KiB, 48

      ---@return integer moved how many of the small allocations the job moves
      local function small_moves(job, obstacles)
        dev = conformance.reopen(dev, PLAIN)
        local pool = conformance.attempt(dev, "pool", { block_size = BLOCK })
        local room, moved = make_many(dev, 16, 2, { size = BLOCK // 16, pool = pool }), 0
        local function count()
          moved = moved + 1
        end
        for i = 1, PAIRS do
          local is_obstacle = i % (PAIRS // obstacles) == 0
          if is_obstacle then
            local large = dev:allocate { size = LARGE, pool = pool, movable = obstacle.movable }
            if obstacle.handler then large:on("prepare_move", obstacle.handler) end
          end
          dev:allocate({ size = SMALL, pool = pool }):on("moved", count)
        end
        conformance.release_all(room)
        local limits = { max_bytes = obstacle.too_large and LARGE - 1 or nil }
        conformance.optional(dev, "defragment", conformance.with(job, limits)):run()
        return moved
      end

      local compared = false
      for _, job in ipairs(conformance.jobs(dev)) do
        local among_few, among_many = small_moves(job, 4), small_moves(job, PAIRS)
        -- The obstacles may decide which block is the one to empty, and then nothing moves out of theirs at all.
        if among_few >= PAIRS and among_many > 0 then
          local message =
            "a job moved all %d small allocations from among 4 obstacles, but gave up after %d among %d"
          assert(among_many >= PAIRS // 2, message:format(PAIRS, among_many, PAIRS))
          compared = true
        end
      end
      if not compared then churn.skip "the allocator moves nothing out of a block that it cannot empty" end
    end
  )
end

churn.scenario("jobs on empty pools, and on emptied blocks, end", PLAIN, function(dev)
  local pools = { false }
  for _, variant in ipairs(conformance.variants(dev, "pool")) do
    pools[#pools + 1] = conformance.attempt(dev, "pool", conformance.with(variant, { block_size = BLOCK }))
  end
  for _, count in ipairs { 0, 1, 40 } do
    for _, pool in ipairs(pools) do
      conformance.release_all(
        make_many(dev, count, math.maxinteger, { size = BLOCK // 8, pool = pool or nil })
      )
    end
    for _, job in ipairs(conformance.jobs(dev)) do
      assert(conformance.optional(dev, "defragment", job):run().moves == 0)
    end
  end
end)
