-- Vulkan Memory Allocator's JSON dumps, in the 2.x and 3.x layouts.
local Map = require "vkchurn.import.map"
local fields = require "vkchurn.import.fields"
local memory = require "vkchurn.import.memory"

local vma = {}

-- The largest alignments that desktop drivers commonly ask for.
local ALIGNMENTS = { buffer = 256, image = 65536 }

local NO_MAP = "the dump has no detailed map: call vmaBuildStatsString with detailedMap = VK_TRUE"

---@param owner table
---@param where string
---@return string
local function flag_names(owner, where)
  local names = {}
  for i, flag in ipairs(fields.table(owner, "Flags", where)) do
    names[i] = tostring(flag)
  end
  return table.concat(names, " ")
end

---@param parent table holds the heaps
---@param where string
---@param limits table
---@return table
local function read_profile(parent, where, limits)
  local heaps, types, count = {}, {}, 0
  for i, heap in ipairs(fields.numbered(parent, "Heap ", where)) do
    if heap.number ~= i - 1 then fields.refuse("%s has no Heap %d", where, i - 1) end
    heaps[i] = {
      size = fields.integer(heap.value, "Size", heap.where),
      device_local = flag_names(heap.value, heap.where):find "DEVICE_LOCAL" ~= nil,
    }
    local listed = fields.table(heap.value, "MemoryPools", heap.where, heap.value)
    for _, entry in ipairs(fields.numbered(listed, "Type ", heap.where)) do
      if types[entry.number + 1] then fields.refuse("two heaps list memory type %d", entry.number) end
      types[entry.number + 1] =
        { heap = heap.number, flags = memory.flags(flag_names(entry.value, entry.where)) }
      count = count + 1
    end
  end
  for i = 1, count do
    if not types[i] then fields.refuse("no heap lists memory type %d", i - 1) end
  end
  return memory.profile(heaps, types, limits)
end

---@param origin string
---@param parent table holds the heaps
---@param where string
---@param limits table
---@return vkchurn.DumpMap
local function new_map(origin, parent, where, limits)
  local map = Map.new(origin, read_profile(parent, where, limits), ALIGNMENTS)
  for index = 0, #map.layout.profile.heaps - 1 do
    map:read_budget(index, parent["Heap " .. index])
  end
  return map
end

---@param dump table
---@param key string
---@return { number: integer, value: table, where: string }[]
local function by_type(dump, key)
  return fields.numbered(fields.table(dump, key, "the dump", {}), "Type ", key)
end

---@param dump table
---@return vkchurn.Layout
function vma.read_3(dump)
  if not dump.DefaultPools then fields.refuse(NO_MAP) end
  local map =
    new_map("a VMA 3.x dump", fields.table(dump, "MemoryInfo", "the dump"), "MemoryInfo", dump.General)
  map.layout.gpu = fields.text(dump.General.GPU)
  for _, pool in ipairs(by_type(dump, "DefaultPools")) do
    map:read_default_pool(pool.number, pool.value, pool.where)
  end
  for _, pools in ipairs(by_type(dump, "CustomPools")) do
    map:read_custom_pools(pools.number, pools.value, pools.where)
  end
  return map:finish(fields.table(dump, "Total", "the dump").AllocationBytes)
end

---@param dump table
---@return vkchurn.Layout
function vma.read_2(dump)
  -- VMA leaves out empty sections. Only the totals show whether the allocator is empty or the detailed map is missing.
  local detailed = dump.DefaultPools or dump.Pools or dump.DedicatedAllocations
  if not detailed and fields.integer(dump.Total, "Blocks", "Total") > 0 then fields.refuse(NO_MAP) end

  local map = new_map("a VMA 2.x dump", dump, "the dump", {})
  for _, pool in ipairs(by_type(dump, "DefaultPools")) do
    map:read_default_pool(pool.number, pool.value, pool.where)
  end
  for _, pool in ipairs(fields.numbered(fields.table(dump, "Pools", "the dump", {}), "", "Pools")) do
    local memory_type = fields.integer(pool.value, "MemoryTypeIndex", pool.where)
    map:read_custom_pool(memory_type, pool.value, pool.where, fields.text(pool.value.Name))
  end
  for _, list in ipairs(by_type(dump, "DedicatedAllocations")) do
    map:read_dedicated(list.number, dump.DedicatedAllocations, "Type " .. list.number, "DedicatedAllocations")
  end
  table.insert(
    map.layout.notes,
    "A 2.x dump holds no device limits and no mappings. Granularity and atom are assumed to be 1, and "
      .. "device-local blocks unmapped."
  )
  return map:finish(dump.Total.UsedBytes)
end

return vma
