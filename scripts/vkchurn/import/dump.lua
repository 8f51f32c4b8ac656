-- `dev:dump`: the device's memory as the JSON of Vulkan Memory Allocator 3.x, for the viewers that read it.
local fault = require "vkchurn.base.fault"
local json = require "vkchurn.base.json"
local output = require "vkchurn.base.output"
local tag = require "vkchurn.import.tag"

-- VkPhysicalDeviceType
local DEVICE_TYPES = { other = 0, integrated = 1, discrete = 2, virtual = 3, cpu = 4 }

-- VkBufferUsageFlagBits and VkImageUsageFlagBits
local USAGES = {
  BUFFER = {
    transfer_src = 1,
    transfer_dst = 2,
    texel = 4,
    uniform = 16,
    storage = 32,
    index = 64,
    vertex = 128,
    indirect = 256,
  },
  IMAGE_OPTIMAL = {
    transfer_src = 1,
    transfer_dst = 2,
    sampled = 4,
    storage = 8,
    color_attachment = 16,
    depth_attachment = 32,
  },
}

---@return table
local function new_stats()
  return { BlockCount = 0, BlockBytes = 0, AllocationCount = 0, AllocationBytes = 0, UnusedRangeCount = 0 }
end

---@param stats table
---@param kind "Allocation"|"UnusedRange"
---@param size integer
local function count_range(stats, kind, size)
  local min, max = kind .. "SizeMin", kind .. "SizeMax"
  stats[kind .. "Count"] = stats[kind .. "Count"] + 1
  stats[min], stats[max] = math.min(stats[min] or size, size), math.max(stats[max] or size, size)
end

---@param range vkchurn.Range
---@param residency string
---@return table
local function allocation_entry(range, residency)
  local kind, usage = range.image and "IMAGE_OPTIMAL" or "BUFFER", 0
  for _, name in ipairs(range.usage or {}) do
    usage = usage | (USAGES[kind][name] or 0)
  end
  local data = tag.write(residency, range.alignment, range.movable)
  return {
    Offset = range.offset,
    Type = kind,
    Size = range.size,
    Usage = usage,
    Name = range.name,
    CustomData = data,
  }
end

---@param block vkchurn.Block
---@return table[] entries for the allocations and the holes, which together cover the block
local function suballocations(block)
  local entries, at = {}, 0
  local function free_until(offset)
    if offset > at then entries[#entries + 1] = { Offset = at, Type = "FREE", Size = offset - at } end
  end
  for _, range in ipairs(block.ranges) do
    free_until(range.offset)
    entries[#entries + 1], at = allocation_entry(range, block.residency), range.offset + range.size
  end
  free_until(block.size)
  return entries
end

---@param pool table
---@param block vkchurn.Block
---@param totals table[] the stats that the block counts towards
local function add_block(pool, block, totals)
  local entries = suballocations(block)
  for _, stats in ipairs(totals) do
    stats.BlockCount, stats.BlockBytes = stats.BlockCount + 1, stats.BlockBytes + block.size
    stats.AllocationBytes = stats.AllocationBytes + block.used
    for _, entry in ipairs(entries) do
      count_range(stats, entry.Type == "FREE" and "UnusedRange" or "Allocation", entry.Size)
    end
  end
  if block.dedicated and #entries == 1 and #block.ranges == 1 then
    entries[1].Offset = nil
    return table.insert(pool.DedicatedAllocations, entries[1])
  end
  pool.Blocks[tostring(block.id)] = {
    MapRefCount = block.residency == "gpu" and 0 or 1,
    TotalBytes = block.size,
    UnusedBytes = block.size - block.used,
    Allocations = #block.ranges,
    UnusedRanges = #entries - #block.ranges,
    Suballocations = entries,
  }
end

local SPECIAL_FLAGS = {
  lazily_allocated = "LAZILY_ALLOCATED",
  protected = "PROTECTED",
  device_coherent = "DEVICE_COHERENT_AMD",
  device_uncached = "DEVICE_UNCACHED_AMD",
  rdma_capable = "RDMA_CAPABLE_NV",
}

---VMA has no flag for "reserved". A type that is reserved for no stated reason is written as lazily allocated, so that
---an import reserves it again.
---@param flags string[] a profile's, where "reserved" comes last
---@return string[]
local function flag_names(flags)
  local names = {}
  for i, flag in ipairs(flags) do
    if flag ~= "reserved" then
      names[i] = SPECIAL_FLAGS[flag] or flag:upper()
    elseif not SPECIAL_FLAGS[flags[i - 1]] then
      names[i] = SPECIAL_FLAGS.lazily_allocated
    end
  end
  return names
end

---@param info table
---@param stats vkchurn.Stats
---@return table dump with the heaps and types, but no blocks yet
local function empty_dump(info, stats)
  local profile, heaps = info.profile, {}
  for i, heap in ipairs(stats.memory_heaps) do
    heaps["Heap " .. i - 1] = {
      Flags = { heap.device_local and "DEVICE_LOCAL" or nil },
      Size = heap.size,
      Budget = { BudgetBytes = heap.budget, UsageBytes = heap.reserved },
      Stats = new_stats(),
      MemoryPools = json.object {},
    }
  end
  for i, memory_type in ipairs(profile.types) do
    local flags = flag_names(memory_type.flags)
    heaps["Heap " .. memory_type.heap].MemoryPools["Type " .. i - 1] = { Flags = flags, Stats = new_stats() }
  end
  local general = {
    API = "Vulkan",
    apiVersion = info.api_version,
    GPU = info.name,
    deviceType = DEVICE_TYPES[info.type],
    maxMemoryAllocationCount = profile.max_allocations,
    bufferImageGranularity = profile.granularity,
    nonCoherentAtomSize = profile.atom,
    memoryHeapCount = #profile.heaps,
    memoryTypeCount = #profile.types,
  }
  return {
    General = general,
    Total = new_stats(),
    MemoryInfo = heaps,
    DefaultPools = json.object {},
    CustomPools = json.object {},
  }
end

---@param dump table
---@param block vkchurn.Block the first of its pool
---@return table
local function add_pool(dump, block)
  local key = "Type " .. block.memory_type
  local pool = { PreferredBlockSize = block.block_size, Blocks = json.object {}, DedicatedAllocations = {} }
  if not block.pool_name then
    dump.DefaultPools[key] = pool
    return pool
  end
  local list = dump.CustomPools[key] or {}
  pool.Name = #list .. (block.pool_name ~= "" and " - " .. block.pool_name or "")
  dump.CustomPools[key], list[#list + 1] = list, pool
  return pool
end

---@param dev vkchurn.Device
---@param path string
return function(dev, path)
  if type(path) ~= "string" then fault.refuse("dump takes a path, not a %s", type(path)) end
  local dump, pools = empty_dump(dev:info(), dev:stats()), {}
  for _, block in ipairs(dev:snapshot()) do
    local key, heap = "Type " .. block.memory_type, dump.MemoryInfo["Heap " .. block.memory_heap]
    local id = block.pool_name and block.pool or key
    pools[id] = pools[id] or add_pool(dump, block)
    add_block(pools[id], block, { dump.Total, heap.Stats, heap.MemoryPools[key].Stats })
  end
  local ok, stop = pcall(output.write, path, json.encode(dump) .. "\n")
  ---@cast stop any
  if not ok then fault.refuse("%s", stop) end
end
