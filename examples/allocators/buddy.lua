-- A buddy allocator. Each allocation takes a piece whose size is a power of two, and which is aligned to that size.
-- A piece is halved to serve a smaller request, and two halves join again once both are free.

---The least power of two that is not below `size`.
local function round_up(size)
  local power = 1
  while power < size do
    power = power * 2
  end
  return power
end

---Takes the smallest free piece that is large enough, and halves it down to `size`.
---@return integer? offset
local function take(block, size)
  local found = size
  while found <= block.size and not (block.free[found] and next(block.free[found])) do
    found = found * 2
  end
  if found > block.size then return nil end
  -- The lowest offset is taken, as the order of a table's keys may differ from run to run.
  local offset = block.size
  for each in pairs(block.free[found]) do
    offset = math.min(offset, each)
  end
  block.free[found][offset] = nil
  while found > size do
    found = found // 2
    block.free[found] = { [offset + found] = true }
  end
  block.taken[offset] = size
  return offset
end

---@return boolean empty
local function give_back(block, offset)
  local size = block.taken[offset]
  block.taken[offset] = nil
  while block.free[size][offset ~ size] do
    block.free[size][offset ~ size] = nil
    offset, size = offset & ~size, size * 2
  end
  block.free[size][offset] = true
  return size == block.size
end

return function(memory)
  local block_size = round_up(memory.block_size or 64 << 20)
  local blocks = {}

  local function add_block(memory_type, size)
    -- Vulkan forbids asking for more than the heap's size.
    if size > memory.profile.heaps[memory.profile.types[memory_type + 1].heap + 1].size then return nil end
    local id = memory:allocate(memory_type, size)
    if not id then return nil end
    blocks[#blocks + 1] =
      { id = id, memory_type = memory_type, size = size, taken = {}, free = { [size] = { [0] = true } } }
    return blocks[#blocks]
  end

  return {
    allocate = function(request)
      -- An image takes at least a whole page, so it shares none with a buffer.
      local page = request.kind == "image" and memory.profile.granularity or 1
      local size = round_up(math.max(request.size, request.alignment, page, memory.profile.atom))
      for _, memory_type in ipairs(request.memory_types) do
        for _, block in ipairs(blocks) do
          local offset = block.memory_type == memory_type and take(block, size)
          if offset then return block.id, offset end
        end
        local block = add_block(memory_type, math.max(size, block_size))
        if block then return block.id, take(block, size) end
      end
    end,

    free = function(id, offset)
      for index, block in ipairs(blocks) do
        if block.id == id and give_back(block, offset) then
          table.remove(blocks, index)
          return memory:free(id)
        end
      end
    end,
  }
end
