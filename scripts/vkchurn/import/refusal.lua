-- What a replay must know of the device's memory, to be refused for the same cause as the application was.
local refusal = {}

---Whether the allocator would look for the request in the refused memory type alone, and has no way to serve it. It
---might use a hole that the application did not, take a smaller block, or fall back to another heap.
---@param dev vkchurn.Device
---@param request vkchurn.AllocationDescription
---@param memory_type integer
---@param heap_index integer
---@return boolean
function refusal.fails_alike(dev, request, memory_type, heap_index)
  for _, block in ipairs(dev:snapshot()) do
    local is_searched = block.pool_name == (request.pool and request.pool.name)
      and block.residency == request.residency
      and not block.dedicated
    if is_searched then
      local is_other_type = block.memory_heap == heap_index and block.memory_type ~= memory_type
      local outgrows_pool = request.pool and request.size > block.block_size
      if is_other_type or outgrows_pool or block.largest_free >= request.size then return false end
    end
  end
  local residencies = dev:info().residencies
  local heap, first_choice = dev:stats().memory_heaps[heap_index + 1], residencies[request.residency]
  local last_choice = request.residency == "gpu_upload" and residencies.upload or first_choice
  local stays_on_heap = request.pool
    or first_choice and first_choice.memory_heap == heap_index and last_choice.memory_heap == heap_index
  return stays_on_heap and request.size > math.min(heap.budget, heap.size) - heap.reserved or false
end

---Whether all that could make room is free bytes in other memory types.
---@param dev vkchurn.Device
---@param refused vkchurn.RefusedBlock
---@param heap_index integer
---@return boolean
function refusal.only_other_types_have_room(dev, refused, heap_index)
  local own, others = 0, 0
  for _, block in ipairs(dev:snapshot()) do
    if block.memory_type == refused.memory_type then
      own = own + block.size - block.used
    elseif block.memory_heap == heap_index then
      others = others + block.size - block.used
    end
  end
  return own < refused.request.size and others > 0
end

return refusal
