-- Real buffers and textures, made, released and moved at random, against a model that is a sorted list.
local churn = require "vkchurn"

local KiB = churn.KiB
local BLOCK_SIZE, MAX_BLOCKS = 1024 * KiB, 2

local function align_up(offset, alignment)
  return (offset + alignment - 1) // alignment * alignment
end

local function random_description(rng)
  local alignment = rng:int(1, 4) == 1 and 1 << rng:int(0, 14) or nil
  if rng:int(1, 3) > 1 then
    return {
      size = rng:size(1, 200 * KiB),
      usage = { rng:pick { "storage", "uniform" } },
      alignment = alignment,
    }
  end
  local format = rng:pick { "r8_unorm", "r8g8b8a8_unorm" }
  return {
    width = rng:size(1, 200),
    height = rng:size(1, 200),
    format = format,
    usage = { "sampled" },
    alignment = alignment,
  }
end

-- The gaps of every block, each with the entries on its two sides. Checks the entries on the way.
local function gaps_of(live, page)
  local blocks, gaps, count = {}, {}, 0
  for _, entry in ipairs(live) do
    local location = entry.resource:location()
    assert(location.offset % entry.alignment == 0, "misaligned")
    assert(location.size == entry.size, "the size is not what dev:requirements gave")
    entry.offset, blocks[location.block] = location.offset, blocks[location.block] or {}
    table.insert(blocks[location.block], entry)
  end
  for _, entries in pairs(blocks) do
    table.sort(entries, function(a, b)
      return a.offset < b.offset
    end)
    for i = 0, #entries do
      local left, right = entries[i], entries[i + 1]
      local gap = {
        left = left,
        right = right,
        from = left and left.offset + left.size or 0,
        to = right and right.offset or BLOCK_SIZE,
      }
      assert(gap.from <= gap.to, "overlap")
      assert(
        not (left and right) or left.image == right.image or (gap.from - 1) // page < gap.to // page,
        "a shared page"
      )
      table.insert(gaps, gap)
    end
    count = count + 1
  end
  return gaps, count
end

local function fits(gap, entry, page)
  local from = gap.left and gap.left.image ~= entry.image and align_up(gap.from, page) or gap.from
  local to = gap.right and gap.right.image ~= entry.image and gap.to // page * page or gap.to
  return align_up(from, entry.alignment) + entry.size <= to
end

local function check_totals(pool, live, gaps, blocks_in_use)
  local stats, used, largest = pool:stats(), 0, 0
  for _, entry in ipairs(live) do
    used = used + entry.size
  end
  for _, gap in ipairs(gaps) do
    largest = math.max(largest, gap.to - gap.from)
  end
  assert(stats.blocks == blocks_in_use or stats.blocks == blocks_in_use + 1, "more than one empty block")
  assert(stats.used == used and stats.allocations == #live, "wrong totals")
  assert(stats.reserved == stats.blocks * BLOCK_SIZE and stats.free == stats.reserved - used, "wrong totals")
  assert(stats.largest_free == (stats.blocks > blocks_in_use and BLOCK_SIZE or largest), "wrong largest_free")
end

local function exercise(seed, seen)
  local rng = churn.rng(seed)
  local granularity = 1 << rng:int(0, 16)
  local dev <close> = churn.open { profile = { granularity = granularity } }
  local page = math.max(granularity, dev:info().memory.granularity)
  local pool, live = dev:pool { block_size = BLOCK_SIZE, max_blocks = MAX_BLOCKS }, {}

  local function attempt(description, gaps, blocks)
    local entry = { image = description.width ~= nil }
    description.pool = pool
    entry.size, entry.alignment = dev:requirements(description)
    assert(entry.alignment >= (description.alignment or 1))
    local room = blocks < MAX_BLOCKS and entry.size <= BLOCK_SIZE
    for _, gap in ipairs(gaps) do
      room = room or fits(gap, entry, page)
    end
    local made, result = pcall(entry.image and dev.texture or dev.buffer, dev, description)
    assert(
      made == room and (made or result.code == "out_of_memory"),
      made and "placed with no room" or result
    )
    if made then
      entry.resource = result
      table.insert(live, entry)
    end
    return made
  end

  for _ = 1, 400 do
    local gaps, blocks = gaps_of(live, page)
    check_totals(pool, live, gaps, blocks)
    local choice = rng:int(1, 100)
    if choice <= 55 or #live == 0 then
      if not attempt(random_description(rng), gaps, blocks) then seen.refusals = seen.refusals + 1 end
    elseif choice <= 65 then
      -- As large as the largest gap: with every block taken, only an exact fit will do.
      local size = pool:stats().largest_free
      local exact = size > 0 and attempt({ size = size, usage = { "storage" } }, gaps, blocks)
      if exact and blocks == MAX_BLOCKS then seen.exact_fits = seen.exact_fits + 1 end
    elseif choice <= 98 then
      table.remove(live, rng:int(1, #live)).resource:release()
    else
      seen.moves = seen.moves
        + dev
          :defragment({ pool = pool, strategy = rng:pick { "fast", "balanced", "full", "all" } })
          :run().moves
    end
  end

  -- Were two to share real memory, the later fill would spoil the earlier.
  for index, entry in ipairs(live) do
    entry.resource:fill(index)
  end
  assert(dev:verify() == #live)
  dev:check()
end

describe("placement of real resources", function()
  it("never overlaps, keeps alignment, granularity and totals, and refuses only what does not fit", function()
    local first, seen = (tonumber(os.getenv "SEED") or 1) * 1000, { refusals = 0, exact_fits = 0, moves = 0 }
    for seed = first, first + 11 do
      local passed, problem = pcall(exercise, seed, seen)
      assert.is_true(passed, ("seed %d: %s"):format(seed, problem))
    end
    assert.is_true(seen.refusals > 0 and seen.exact_fits > 0 and seen.moves > 0)
  end)
end)
