-- A first-fit allocator with a list of holes for each block. It defragments by moving allocations into older blocks.

local function align_up(value, alignment)
  return (value + alignment - 1) & -alignment
end

---Cuts a place for the allocation out of the block's first hole that is large enough.
---@return integer? offset
local function take(block, size, alignment, movable)
  for index, hole in ipairs(block.holes) do
    local offset = align_up(hole.from, alignment)
    if offset + size <= hole.to then
      table.remove(block.holes, index)
      if offset + size < hole.to then
        table.insert(block.holes, index, { from = offset + size, to = hole.to })
      end
      if hole.from < offset then table.insert(block.holes, index, { from = hole.from, to = offset }) end
      block.taken[offset] = { offset = offset, size = size, alignment = alignment, movable = movable }
      return offset
    end
  end
end

---Makes a hole of an allocation, and joins that with the holes that it touches.
local function give_back(block, offset)
  local holes, index = block.holes, 1
  local hole = { from = offset, to = offset + block.taken[offset].size }
  block.taken[offset] = nil
  while holes[index] and holes[index].to < hole.from do
    index = index + 1
  end
  while holes[index] and holes[index].from <= hole.to do
    local touching = table.remove(holes, index)
    hole.from, hole.to = math.min(hole.from, touching.from), math.max(hole.to, touching.to)
  end
  table.insert(holes, index, hole)
end

local function in_order(block)
  local allocations = {}
  for _, allocation in pairs(block.taken) do
    allocations[#allocations + 1] = allocation
  end
  table.sort(allocations, function(a, b)
    return a.offset < b.offset
  end)
  return allocations
end

return function(memory)
  local block_size = memory.block_size or 64 << 20
  local blocks = {} -- oldest first

  ---Looks in the first `count` blocks.
  local function take_from_blocks(count, memory_type, size, alignment, movable)
    for index = 1, count do
      local block = blocks[index]
      local offset = block.memory_type == memory_type and take(block, size, alignment, movable)
      if offset then return block.id, offset end
    end
  end

  local function add_block(memory_type, size)
    -- Vulkan forbids asking for more than the heap's size.
    if size > memory.profile.heaps[memory.profile.types[memory_type + 1].heap + 1].size then return nil end
    local id = memory:allocate(memory_type, size)
    if not id then return nil end
    blocks[#blocks + 1] =
      { id = id, memory_type = memory_type, holes = { { from = 0, to = size } }, taken = {} }
    return blocks[#blocks]
  end

  local function allocate(request)
    -- An image takes whole pages, so it shares none with a buffer. Everything takes whole atoms.
    local unit = math.max(request.kind == "image" and memory.profile.granularity or 1, memory.profile.atom)
    local size, alignment = align_up(request.size, unit), math.max(request.alignment, unit)
    for _, memory_type in ipairs(request.memory_types) do
      local id, offset = take_from_blocks(#blocks, memory_type, size, alignment, request.movable)
      if id then return id, offset end
      -- Where a whole block is refused, a smaller one may still be given.
      local block = size < block_size and add_block(memory_type, block_size) or add_block(memory_type, size)
      if block then return block.id, take(block, size, alignment, request.movable) end
    end
  end

  local function free(id, offset)
    for index, block in ipairs(blocks) do
      if block.id == id then
        give_back(block, offset)
        if not next(block.taken) then memory:free(table.remove(blocks, index).id) end
        return
      end
    end
  end

  -- An allocation that was offered and is still in its place has declined, so it is left alone until the job ends.
  local offered = {}

  local function plan(limits)
    local moves, bytes = {}, 0
    -- The oldest blocks come first, so that the loop never meets a destination that it has reserved.
    for index, block in ipairs(blocks) do
      if #moves == limits.max_moves then break end
      -- Once one allocation has found no hole, a larger one need not search the same blocks again.
      local too_large = { size = math.huge }
      for _, each in ipairs(in_order(block)) do
        if
          each.movable
          and not offered[each]
          and #moves < limits.max_moves
          and bytes + each.size <= limits.max_bytes
          and (each.size < too_large.size or each.alignment < too_large.alignment)
        then
          local to_block, to_offset =
            take_from_blocks(index - 1, block.memory_type, each.size, each.alignment, true)
          if to_block then
            moves[#moves + 1] =
              { block = block.id, offset = each.offset, to_block = to_block, to_offset = to_offset }
            offered[each], bytes = true, bytes + each.size
          else
            too_large = each
          end
        end
      end
    end
    if #moves == 0 then offered = {} end
    return moves
  end

  -- Each block is freed with its last allocation. With a `close`, vkchurn checks that none is left.
  return { allocate = allocate, free = free, plan = plan, close = function() end }
end
