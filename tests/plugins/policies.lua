-- A free list with the one unusual but sound `policy`, or the one `bug`, that its options name.
return function(memory, options)
  local policy, bug, profile = options.policy, options.bug, memory.profile
  local block_size, blocks, quarantine = memory.block_size or 64 << 20, {}, {}
  local unit = math.max(profile.granularity, profile.atom)
  local books, refused_type, offered, passes = { blocks = 0, allocations = 0 }, {}, {}, 0

  local function round_up(value, multiple)
    return (value + multiple - 1) // multiple * multiple
  end

  -- Each block lists what is taken in order of offset, between two markers.
  local function take(block, wanted)
    local count = block.lost and 0 or #block.taken - 1
    local first = policy == "random" and math.random(count) or 1
    for step = 0, count - 1 do
      local i = policy == "top_down" and count - step or (first + step - 1) % count + 1
      local from, to = block.taken[i].offset + block.taken[i].size, block.taken[i + 1].offset
      local offset = policy == "top_down" and (to - wanted.size) & -wanted.alignment
        or round_up(from, wanted.alignment)
      if offset >= from and offset + wanted.size <= to then
        if bug == "loses_padding" and offset > from then
          table.insert(block.taken, i + 1, { offset = from, size = offset - from })
          i = i + 1
        end
        table.insert(
          block.taken,
          i + 1,
          { offset = offset, size = wanted.size, alignment = wanted.alignment, movable = wanted.movable }
        )
        block.live, books.allocations = block.live + 1, books.allocations + 1
        return offset
      end
    end
  end

  local function drop_empty_blocks(spared)
    for i = #blocks, 1, -1 do
      local block = blocks[i]
      if block.live == 0 and not block.lost and not (spared and spared(block)) then
        memory:free(table.remove(blocks, i).id)
        books.blocks = books.blocks - 1
      end
    end
  end

  local function is_kept(block)
    return policy == "keeps_until_needed" or bug == "hoards_large_blocks" and block.size > 100 << 20
  end

  local function give_back(block, offset)
    for i = #block.taken - 1, 2, -1 do
      if block.taken[i].offset == offset then table.remove(block.taken, i) end
    end
    block.live = block.live - 1
    block.lost = bug == "loses_empty_blocks" and block.live == 0
    drop_empty_blocks(is_kept)
  end

  local function add_block(memory_type, size)
    local fits_heap = size <= profile.heaps[profile.types[memory_type + 1].heap + 1].size
    local id = (fits_heap or bug == "above_heap") and memory:allocate(memory_type, size)
    if not id then return nil end
    local markers = { { offset = 0, size = 0 }, { offset = size, size = 0 } }
    blocks[#blocks + 1] = { id = id, memory_type = memory_type, size = size, taken = markers, live = 0 }
    books.blocks = books.blocks + 1
    return blocks[#blocks]
  end

  local function take_from_first(count, memory_type, wanted)
    for i = 1, count do
      local offset = blocks[i].memory_type == memory_type and take(blocks[i], wanted)
      if offset then return blocks[i].id, offset end
    end
  end

  local function allocate(request)
    local memory_type = request.memory_types[1]
    local size = round_up(request.size, unit)
    local wanted = {
      size = size,
      alignment = math.max(request.alignment, unit),
      movable = request.movable or request.mapped,
    }
    if bug == "by_the_clock" then
      wanted.alignment = wanted.alignment << require("luv").hrtime() // 1000 % 2
    end
    local id, offset = take_from_first(policy == "a_block_each" and 0 or #blocks, memory_type, wanted)
    if id or refused_type[memory_type] then return id, offset end
    local usual = policy == "a_block_each" and size or math.max(size, block_size)
    local block = add_block(memory_type, usual)
    if not block and policy == "keeps_until_needed" then drop_empty_blocks() end
    block = block or add_block(memory_type, size)
    if block then return block.id, take(block, wanted) end
    refused_type[memory_type] = bug == "remembers_refusal"
    if bug == "miscounts_refusal" then books.allocations = books.allocations + 1 end
    if bug == "refusal_loses_a_hole" and blocks[1] then
      local taken = blocks[1].taken
      taken[2].size = taken[3].offset - taken[2].offset
    end
    if bug == "piles_up" then add_block(memory_type, unit) end
  end

  local function free(id, offset)
    books.allocations = books.allocations - 1
    for _, block in ipairs(blocks) do
      if block.id == id then table.insert(quarantine, { block, offset }) end
    end
    local held = quarantine[1] and quarantine[1][1]
    -- What is held back is small, and never the last of its block.
    while
      quarantine[1]
      and not (
        policy == "quarantine"
        and #quarantine < 8
        and held.live > 16
        and quarantine[#quarantine][1] == held
      )
    do
      give_back(table.unpack(table.remove(quarantine, 1)))
    end
  end

  local function plan_moves(limits)
    local moves, bytes = {}, 0
    for index, block in ipairs(blocks) do
      for _, each in ipairs(table.move(block.taken, 2, #block.taken - 1, 1, {})) do
        local stays = not each.movable or offered[each] or each.size > limits.max_bytes
        if each.alignment and stays and bug == "stops_at_obstacle" and index > 1 then return moves end
        if
          each.alignment
          and not stays
          and #moves < limits.max_moves
          and bytes + each.size <= limits.max_bytes
        then
          local to_block, to_offset = take_from_first(index - 1, block.memory_type, each)
          if to_block then
            moves[#moves + 1] =
              { block = block.id, offset = each.offset, to_block = to_block, to_offset = to_offset }
            offered[each], bytes = true, bytes + each.size
          end
        end
      end
    end
    return moves
  end

  local function plan(limits)
    while quarantine[1] do
      give_back(table.unpack(table.remove(quarantine)))
    end
    passes = passes + 1
    local moves = bug == "gives_up_early" and passes > 2 and {} or plan_moves(limits)
    if #moves == 0 then
      offered, passes = {}, 0
    end
    return moves
  end

  return {
    allocate = allocate,
    free = free,
    plan = plan,
    totals = function()
      return books
    end,
  }
end
