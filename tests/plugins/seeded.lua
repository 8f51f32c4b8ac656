-- A bump allocator with the one bug that `options.bug` names, or with none. seeded.c is its twin.
return function(memory, options)
  local bug, blocks, live = options.bug, {}, {}

  local function take(request)
    local memory_type = bug == "memory_type" and 0 or request.memory_types[1]
    blocks[memory_type] = blocks[memory_type] or { id = memory:allocate(memory_type, 1 << 20), top = 0 }
    local block = blocks[memory_type]
    local alignment = math.max(
      bug == "misaligned" and 1 or request.alignment,
      bug == "granularity" and 1 or request.kind == "image" and memory.profile.granularity or 1,
      bug == "atom" and 1 or memory.profile.atom
    )
    local offset = (block.top + alignment - 1) & -alignment
    if offset + request.size > 1 << 20 and bug ~= "out_of_bounds" then return nil end
    block.top = offset + request.size
    return block.id, offset
  end

  local moves_left = 0
  return {
    allocate = function(request)
      local block, offset = take(request)
      live[#live + 1], moves_left = block and { block = block, offset = offset, request = request }, #live + 1
      return block, bug == "overlap" and 0 or offset
    end,
    free = function(block, offset)
      for i = #live, 1, -1 do
        if live[i].block == block and live[i].offset == offset then table.remove(live, i) end
      end
      if bug == "freed_block" then memory:free(block) end
    end,
    -- Moves the oldest allocation to the top, once for each allocation.
    plan = function(limits)
      local moves = {}
      for i = 1, math.min(moves_left, bug == "pass_limit" and #live or limits.max_moves) do
        local from = live[i]
        local block, offset = take(from.request)
        moves[i] = { block = from.block, offset = from.offset, to_block = block, to_offset = offset }
        live[#live + 1] = { block = block, offset = offset, request = from.request }
      end
      if bug ~= "endless" then moves_left = moves_left - #moves end
      return moves
    end,
    close = function()
      for _, block in pairs(bug ~= "leak" and blocks or {}) do
        memory:free(block.id)
      end
    end,
  }
end
