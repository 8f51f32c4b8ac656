-- What a replay must know of the device's memory, to be refused for the same cause as the application was.
local refusal = {}

---Whether a request that names no pool would be looked for, and asked for, in this memory type alone.
---@param dev vkchurn.Device
---@param residency vkchurn.Residency
---@param memory_type integer
---@return boolean
function refusal.suits_default_pool(dev, residency, memory_type)
  local info, found = dev:info(), false
  local heap = info.profile.types[memory_type + 1].heap
  for _, block in ipairs(dev:snapshot()) do
    if not block.pool_name and block.residency == residency and block.memory_heap == heap then
      if block.memory_type ~= memory_type then return false end
      found = true
    end
  end
  return found or residency ~= "gpu_upload" and (info.residencies[residency] or {}).memory_type == memory_type
end

---Whether the allocator might use a hole that the application did not, or find the request too large for its pool.
---@param blocks vkchurn.Block[] as they were at the refusal
---@param request vkchurn.AllocationDescription
---@return true?
function refusal.needs_own_block(blocks, request)
  for _, block in ipairs(blocks) do
    local is_searched = block.pool_name == (request.pool and request.pool.name)
      and block.residency == request.residency
    local has_hole = not block.dedicated and block.largest_free >= request.size
    if is_searched and (has_hole or request.pool and request.size > block.block_size) then return true end
  end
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
