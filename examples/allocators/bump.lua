-- A bump allocator. It puts each allocation after the one before, and frees a block once that is empty.
local function align_up(value, alignment)
  return (value + alignment - 1) & -alignment
end

return function(memory)
  local block_size = memory.block_size or 64 << 20
  -- Starting each allocation on a page of its own keeps buffers from images, and keeps atoms apart.
  local page = math.max(memory.profile.granularity, memory.profile.atom)
  local blocks, newest_of_type = {}, {}

  return {
    allocate = function(request)
      local memory_type = request.memory_types[1]
      local block = blocks[newest_of_type[memory_type]]
      local offset = block and align_up(block.top, math.max(request.alignment, page))
      if not block or offset + request.size > block.size then
        local heap = memory.profile.heaps[memory.profile.types[memory_type + 1].heap + 1]
        -- Vulkan forbids asking for more than the heap's size.
        local size = math.max(math.min(block_size, heap.size), request.size)
        local id = size <= heap.size and memory:allocate(memory_type, size)
        if not id then return nil end
        block, offset = { id = id, size = size, live = 0 }, 0
        blocks[id], newest_of_type[memory_type] = block, id
      end
      block.top, block.live = offset + request.size, block.live + 1
      return block.id, offset
    end,

    free = function(id)
      blocks[id].live = blocks[id].live - 1
      if blocks[id].live > 0 then return end
      blocks[id] = nil
      memory:free(id)
    end,
  }
end
