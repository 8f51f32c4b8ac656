-- The detailed map of a dump: pools, blocks and ranges, which VMA and D3D12MA write alike.
local fields = require "vkchurn.import.fields"
local memory = require "vkchurn.import.memory"
local mirror = require("vkchurn.core").mirror
local tag = require "vkchurn.import.tag"

---@class vkchurn.DumpMap
---@field layout vkchurn.Layout
---@field alignments { buffer: integer, image: integer } the largest alignment that is assumed for each kind
---@field private order table<table, integer[]> sorts the blocks: by their id in the dump, then as they were read
---@field private assumed boolean some alignment had to be assumed
local Map = {}
Map.__index = Map

-- What each Type of allocation counts as for bufferImageGranularity, where a linear image is like a buffer.
local KINDS = {
  UNKNOWN = "buffer",
  BUFFER = "buffer",
  IMAGE_LINEAR = "buffer",
  IMAGE_UNKNOWN = "image",
  IMAGE_OPTIMAL = "image",
  TEXTURE1D = "image",
  TEXTURE2D = "image",
  TEXTURE3D = "image",
}

---@param origin string
---@param profile table
---@param alignments { buffer: integer, image: integer }
---@return vkchurn.DumpMap
function Map.new(origin, profile, alignments)
  local layout = { origin = origin, profile = profile, pools = {}, blocks = {}, budgets = {}, notes = {} }
  return setmetatable({ layout = layout, alignments = alignments, order = {} }, Map)
end

---@param entry table
---@return string?
local function name_of(entry)
  if entry.Name then return fields.text(entry.Name) end
  -- VMA 2.x writes a name or a pointer under the same key.
  local data = fields.text(entry.UserData)
  if data and not (data:find "^0x%x+$" or data:find "^%x+$" and (#data == 8 or #data == 16)) then
    return data
  end
end

---@private
---@param block vkchurn.LayoutBlock
---@param entry table
---@param offset integer
---@param size integer
---@param where string
function Map:add_range(block, entry, offset, size, where)
  if not KINDS[entry.Type] then
    fields.refuse(
      "%s: the range at offset %d has no Type such as FREE, BUFFER or IMAGE_OPTIMAL",
      where,
      offset
    )
  end
  local image = KINDS[entry.Type] == "image"
  local residency, alignment, movable = tag.read(entry.CustomData)
  if residency then
    block.residency = residency
  else
    alignment, self.assumed = image and self.alignments.image or self.alignments.buffer, true
  end
  if offset > 0 then
    alignment = math.min(alignment --[[@as integer]], offset & -offset)
  end
  local range = { offset = offset, size = size, alignment = alignment, name = name_of(entry) }
  if image then range.kind = "image" end
  if movable == false then range.movable = false end
  block[#block + 1] = range
end

---@private
---@param memory_type integer
---@param size integer
---@param mapped boolean
---@param id integer
---@param where string
---@return vkchurn.LayoutBlock
function Map:add_block(memory_type, size, mapped, id, where)
  if size == 0 then fields.refuse("%s has a size of 0", where) end
  local blocks = self.layout.blocks
  local residency = mirror.residency(self:memory_type(memory_type, where), mapped)
  local block = { memory_type = memory_type, size = size, residency = residency }
  blocks[#blocks + 1] = block
  self.order[block] = { id, #blocks }
  return block
end

---@private
---@param index integer
---@param where string
---@return table
function Map:memory_type(index, where)
  return self.layout.profile.types[index + 1]
    or fields.refuse("%s: no heap lists memory type %d", where, index)
end

---@param source table
---@param where string
---@return table[]
local function entries_in_order(source, where)
  local entries, last, sorted = fields.list(source, "Suballocations", where), 0, true
  for _, entry in ipairs(entries) do
    local offset = fields.integer(entry, "Offset", where)
    entry.Offset, last, sorted = offset, offset, sorted and offset >= last
  end
  if not sorted then table.sort(entries, function(a, b)
    return a.Offset < b.Offset
  end) end
  return entries
end

---@private
---@param block vkchurn.LayoutBlock
---@param source table
---@param where string
function Map:read_ranges(block, source, where)
  local from, to = 0, 0
  for _, entry in ipairs(entries_in_order(source, where)) do
    local offset, size = entry.Offset, fields.integer(entry, "Size", where)
    if size > 0 then
      if offset < to then
        fields.refuse("%s: the range at offset %d overlaps the one from %d to %d", where, offset, from, to)
      end
      from, to = offset, offset + size
      if to > block.size then
        fields.refuse(
          "%s: the range from %d to %d ends outside the block of %d bytes",
          where,
          from,
          to,
          block.size
        )
      end
      if entry.Type ~= "FREE" then self:add_range(block, entry, offset, size, where) end
    elseif entry.Type ~= "FREE" then
      fields.refuse("%s: the allocation at offset %d has a size of 0", where, offset)
    end
  end
end

---@param memory_type integer
---@param parent table
---@param key string of a list of dedicated allocations
---@param where string
function Map:read_dedicated(memory_type, parent, key, where)
  local place = where .. " > " .. key
  for _, entry in ipairs(fields.list(parent, key, where, {})) do
    local block =
      self:add_block(memory_type, fields.integer(entry, "Size", place), false, math.maxinteger, place)
    block.dedicated = true
    self:add_range(block, entry, 0, block.size, place)
  end
end

---Reads a pool's blocks and dedicated allocations.
---@param memory_type integer
---@param source table
---@param where string
function Map:read_pool(memory_type, source, where)
  for _, entry in ipairs(fields.numbered(fields.table(source, "Blocks", where), "", where .. " > Blocks")) do
    local mapped = fields.integer(entry.value, "MapRefCount", entry.where, 0) > 0
    local size = fields.integer(entry.value, "TotalBytes", entry.where)
    self:read_ranges(
      self:add_block(memory_type, size, mapped, entry.number, entry.where),
      entry.value,
      entry.where
    )
  end
  self:read_dedicated(memory_type, source, "DedicatedAllocations", where)
end

---@param memory_type integer
---@param source table
---@param where string
function Map:read_default_pool(memory_type, source, where)
  self:read_pool(memory_type, source, where)
  local preferred = fields.integer(source, "PreferredBlockSize", where, 0)
  if preferred > (self.layout.block_size or 0) then self.layout.block_size = preferred end
end

---@param memory_type integer
---@param source table
---@param where string
---@param name string?
function Map:read_custom_pool(memory_type, source, where, name)
  local blocks, pools = self.layout.blocks, self.layout.pools
  local first = #blocks + 1
  self:read_pool(memory_type, source, where)

  -- A pool has one residency, so one mapped block makes all of it mapped.
  local residency = mirror.residency(self:memory_type(memory_type, where), false)
  for i = first, #blocks do
    if blocks[i][1] and residency == "gpu" or i == first then residency = blocks[i].residency end
  end
  for i = first, #blocks do
    blocks[i].pool, blocks[i].residency = #pools + 1, residency
  end
  local size = fields.integer(source, source.BlockSize and "BlockSize" or "PreferredBlockSize", where, 0)
  local most = fields.integer(fields.table(source, "BlockCount", where, {}), "Max", where, 0)
  pools[#pools + 1] = {
    name = name,
    memory_type = memory_type,
    residency = residency,
    block_size = size > 0 and size or nil,
    max_blocks = most > 0 and math.min(math.max(most, #blocks - first + 1), 0xFFFFFFFF) or nil,
  }
end

---Reads a list of custom pools, each named "<index>" or "<index> - <name>".
---@param memory_type integer
---@param pools table
---@param where string
function Map:read_custom_pools(memory_type, pools, where)
  for _, entry in ipairs(fields.numbered(pools, "", where)) do
    local name = fields.text(entry.value.Name)
    name = name and not name:find "^%d+$" and (name:match "^%d+ %- (.+)$" or name) or nil
    self:read_custom_pool(memory_type, entry.value, entry.where, name)
  end
end

---@param heap_index integer
---@param heap any the dump's entry for it
function Map:read_budget(heap_index, heap)
  local entry = type(heap) == "table" and heap.Budget
  -- VMA 2.x calls it Budget, and the later formats BudgetBytes.
  self.layout.budgets[heap_index] = type(entry) == "table"
      and fields.budget(entry.BudgetBytes or entry.Budget)
    or nil
end

---@param stated any the total of allocated bytes that the dump states
---@return vkchurn.Layout
function Map:finish(stated)
  local layout, order = self.layout, self.order
  table.sort(layout.blocks, function(a, b)
    a, b = order[a], order[b]
    return a[1] < b[1] or a[1] == b[1] and a[2] < b[2]
  end)

  local reserved, used, notes = {}, 0, layout.notes
  for _, block in ipairs(layout.blocks) do
    local heap = layout.profile.types[block.memory_type + 1].heap
    reserved[heap] = math.min((reserved[heap] or 0) + block.size, 1 << 60)
    for _, range in ipairs(block) do
      used = used + range.size
    end
  end
  memory.widen(layout.profile, reserved, #layout.blocks, notes)
  if type(stated) == "number" and stated ~= used then
    notes[#notes + 1] = ("The dump's total is %.0f bytes in use, but its map holds %d."):format(stated, used)
  end
  if self.assumed then
    local note = "A dump holds no alignments. Each is assumed to be the largest power of two that divides the "
      .. "offset, up to %d for buffers and %d for images."
    notes[#notes + 1] = note:format(self.alignments.buffer, self.alignments.image)
  end
  return layout
end

return Map
