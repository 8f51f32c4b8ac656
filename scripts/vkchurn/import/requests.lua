-- The requests of a replay whose places an allocator chooses: what the application asked of its own allocator, as
-- far as `families.lua` could tell.
local families = require "vkchurn.import.families"
local tables = require "vkchurn.base.tables"

-- Without VK_EXT_memory_budget, VMA takes this share of a heap for its budget.
local VMA_BUDGET_SHARE = 0.8

---@class vkchurn.ReplayedRequests
---@field budgets table<integer, integer> the application's, by heap
---@field package dev vkchurn.Device
---@field package profile vkchurn.Profile the application's
---@field package families vkchurn.Families
---@field package upload_bit integer of the type that "gpu_upload" falls back to, or 0
---@field package device_local integer memory type bits
---@field package lazily_allocated integer memory type bits
---@field package special integer the bits of the memory types that no residency leads to
---@field package has_same_types boolean the device has the application's
---@field package reserved table<integer, integer> what the application held, by heap
---@field package terms table<vkchurn.Family, { memory_type_bits: integer?, spill: boolean? }>
---@field package asks_for_own_block table<vkchurn.Family, boolean>
---@field package pools table<table, { pool: vkchurn.Pool, blocks: integer }> by description
---@field package lazy_pool vkchurn.PoolDescription?
---@field package pool_of table<vkchurn.ReplayedBlock, table> the description for each of the application's blocks
local Requests = {}
Requests.__index = Requests

---@param dev vkchurn.Device
---@param profile vkchurn.Profile the application's
---@param has_same_types boolean
---@param described vkchurn.Families
---@return vkchurn.ReplayedRequests
function Requests.new(dev, profile, has_same_types, described)
  local self = { dev = dev, profile = profile, has_same_types = has_same_types, families = described }
  self.budgets, self.reserved, self.terms, self.asks_for_own_block, self.pools, self.pool_of =
    {}, {}, {}, {}, {}, {}
  self.device_local = families.types_with(profile, "device_local")
  self.lazily_allocated = families.types_with(profile, "lazily_allocated")
  self.special = families.types_with(
    profile,
    "lazily_allocated",
    "protected",
    "device_coherent",
    "rdma_capable",
    "reserved"
  )
  local upload = dev:info().residencies.upload
  self.upload_bit = upload and 1 << upload.memory_type & ~self.device_local or 0
  return setmetatable(self, Requests)
end

-- ## Memory types

---The types that lead an allocator to the application's first choice, and then to what the application fell back to.
---Where that was never seen, they are those that a script's request has.
---@param wanted { memory_type: integer, memory_type_bits: integer, residency: vkchurn.Residency }
---@return { memory_type_bits: integer?, spill: boolean? }
function Requests:terms_for(wanted)
  local own_bit = 1 << wanted.memory_type
  if not self.has_same_types or self.special & own_bit ~= 0 then return {} end
  local on_device, usual = wanted.memory_type_bits & self.device_local, own_bit
  if wanted.residency == "gpu" and own_bit == on_device & -on_device then usual = on_device end
  if wanted.residency == "gpu_upload" then usual = own_bit | self.upload_bit end
  local bits = (self.families.fallbacks[wanted.memory_type] or usual) & wanted.memory_type_bits | own_bit
  return {
    memory_type_bits = bits,
    spill = wanted.residency == "gpu" and bits & ~self.device_local ~= 0 or nil,
  }
end

-- ## The application's blocks

---@param block vkchurn.ReplayedBlock
function Requests:add_block(block)
  block.heap = self.profile.types[block.memory_type + 1].heap
  block.reserved_before = self.reserved[block.heap] or 0
  self.reserved[block.heap] = block.reserved_before + block.size
end

---A pool ends with the last block that the application had in it.
---@param block vkchurn.ReplayedBlock
function Requests:free_block(block)
  self.reserved[block.heap] = self.reserved[block.heap] - block.size
  local description = self.pool_of[block]
  if not description then return end
  local held = self.pools[description]
  self.pool_of[block], held.blocks = nil, held.blocks - 1
  if held.blocks > 0 then return end
  self.pools[description] = nil
  held.pool:retire()
end

---@package
---@param description vkchurn.PoolDescription
---@param block vkchurn.ReplayedBlock
---@return vkchurn.Pool
function Requests:pool_for(description, block)
  description = self.pool_of[block] or description
  if not self.pools[description] then
    local portable = tables.merged(description)
    if not self.has_same_types then portable.memory_type = nil end
    self.pools[description] = { pool = self.dev:pool(portable), blocks = 0 }
  end
  local held = self.pools[description]
  if not self.pool_of[block] then
    self.pool_of[block], held.blocks = description, held.blocks + 1
  end
  return held.pool
end

---An allocator also gives a resource a block of its own unasked: if it is large, or if no full block fits the budget.
---@package
---@param family vkchurn.Family
---@param block vkchurn.ReplayedBlock one that holds only this resource
---@return boolean
function Requests:asked_for_own_block(family, block)
  local heap = self.profile.heaps[block.heap + 1]
  local full_size = self.families.block_size and families.full_block_size(heap, self.families.block_size)
  if not full_size or block.size > full_size // 2 then return false end
  local budget = math.min(self.budgets[block.heap] or heap.size, VMA_BUDGET_SHARE * heap.size)
  if block.reserved_before + math.max(full_size // 8, 2 * block.size) <= budget then
    self.asks_for_own_block[family] = true
  end
  return self.asks_for_own_block[family] == true
end

---Completes a resource's request.
---@param request vkchurn.AllocationDescription `dedicated` says whether the driver prefers that
---@param family vkchurn.Family
---@param block vkchurn.ReplayedBlock where the application put it
function Requests:complete(request, family, block)
  local has_own_block = block.dedicated or request.size == block.size
  request.dedicated = has_own_block and (request.dedicated or self:asked_for_own_block(family, block)) or nil
  request.residency, request.maps_briefly = family.residency, family.maps_briefly

  local pool = not has_own_block and self.families.pools[family.pool]
  if self.has_same_types and self.lazily_allocated >> family.memory_type & 1 ~= 0 then
    -- No residency leads to such memory.
    self.lazy_pool = self.lazy_pool or { name = "lazily allocated", memory_type = family.memory_type }
    pool, request.dedicated = self.lazy_pool, has_own_block
  end
  if pool then
    request.pool, request.residency = self:pool_for(pool, block), nil
    return
  end
  self.terms[family] = self.terms[family] or self:terms_for(family)
  request.memory_type_bits, request.spill = self.terms[family].memory_type_bits, self.terms[family].spill
end

return Requests
