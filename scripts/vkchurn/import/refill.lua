-- Rebuilds a layout in an allocator that cannot be told where to put things. The allocations are requested in the order
-- in which they lie, with fillers in the holes, and the fillers are then released. An allocator that fills its blocks
-- from the start, and makes them as large as the application's were, arrives at the same layout.
local fault = require "vkchurn.base.fault"
local tables = require "vkchurn.base.tables"

-- A large request might get a block to itself, so a filler is at most this share of its block.
local FILLERS_IN_A_BLOCK = 16

-- VMA makes three blocks that are smaller than its preferred size.
local MOST_SMALLER_BLOCKS = 3

---The part of the hole between two allocations that a buffer may take, which is off the pages of images.
---@param before table? nil at the start of the block
---@param after table? nil at its end
---@param block_size integer
---@param granularity integer
---@return integer from
---@return integer to
local function hole_between(before, after, block_size, granularity)
  local from, to = before and before.offset + before.size or 0, after and after.offset or block_size
  if before and before.kind == "image" then from = (from + granularity - 1) & -granularity end
  if after and after.kind == "image" then to = to & -granularity end
  return from, to
end

---@class vkchurn.Refill
---@field dev vkchurn.Device
---@field pools vkchurn.Pool[]
---@field granularity integer
---@field hole_fillers vkchurn.Allocation[]
---@field block_fillers vkchurn.Allocation[] those that fill blocks which the layout does not have
local Refill = {}
Refill.__index = Refill

---@param block vkchurn.LayoutBlock
---@param description table
---@return table description without an offset, and with what leads an allocator to the block's pool
function Refill:request_in(block, description)
  local pool = not block.dedicated and self.pools[block.pool] or nil
  local residency = not pool and block.residency or nil
  local request =
    tables.merged({ pool = pool, residency = residency, dedicated = block.dedicated }, description)
  request.offset = nil
  return request
end

---@param block vkchurn.LayoutBlock
---@param bytes integer
---@param fillers vkchurn.Allocation[]
function Refill:fill(block, bytes, fillers)
  local step = block.size // FILLERS_IN_A_BLOCK + 1
  for filled = 0, bytes - 1, step do
    local request = self:request_in(block, { size = math.min(step, bytes - filled) })
    fillers[#fillers + 1] = fault.catch("out_of_memory", self.dev.allocate, self.dev, request)
  end
end

---An allocator may start with small blocks. Those are filled, until its next one is as large as `block`.
---@param block vkchurn.LayoutBlock
function Refill:skip_smaller_blocks(block)
  for _ = 1, MOST_SMALLER_BLOCKS do
    local probe, before = {}, self.dev:stats().reserved
    self:fill(block, block.size // FILLERS_IN_A_BLOCK, probe)
    if not probe[1] then return end
    local new_block = self.dev:stats().reserved - before
    if new_block == 0 or new_block >= block.size then return probe[1]:release() end
    table.insert(self.block_fillers, probe[1])
    self:fill(block, new_block - probe[1].size, self.block_fillers)
  end
end

---@param block vkchurn.LayoutBlock
---@return vkchurn.Allocation[]
function Refill:add_block(block)
  local allocations = {}
  if not block.dedicated then self:skip_smaller_blocks(block) end
  for i = 1, #block + 1 do
    local from, to = hole_between(block[i - 1], block[i], block.size, self.granularity)
    if not block.dedicated then self:fill(block, to - from, self.hole_fillers) end
    allocations[i] = block[i] and self.dev:allocate(self:request_in(block, block[i]))
  end
  return allocations
end

---Takes the same arguments as `import.restore`, and returns the same. Without pools, all goes to the default ones.
---@param dev vkchurn.Device
---@param blocks vkchurn.LayoutBlock[]
---@param pool_descriptions vkchurn.PoolDescription[]
---@return vkchurn.Allocation[]
---@return vkchurn.Pool[]
return function(dev, blocks, pool_descriptions)
  local self = {
    dev = dev,
    pools = {},
    granularity = dev:info().profile.granularity,
    hole_fillers = {},
    block_fillers = {},
  }
  setmetatable(self, Refill)
  for i, description in ipairs(pool_descriptions) do
    self.pools[i] = fault.catch("unsupported", dev.pool, dev, description)
  end

  -- Small blocks come first, as an allocator's blocks tend to grow.
  local order, of_block, allocations = tables.sorted_keys(blocks), {}, {}
  table.sort(order, function(a, b)
    return blocks[a].size < blocks[b].size or blocks[a].size == blocks[b].size and a < b
  end)
  for _, i in ipairs(order) do
    of_block[i] = self:add_block(blocks[i])
  end

  for _, filler in ipairs(tables.append(self.block_fillers, self.hole_fillers)) do
    filler:release()
  end
  for _, list in ipairs(of_block) do
    tables.append(allocations, list)
  end
  return allocations, self.pools
end
