-- D3D12 Memory Allocator's JSON dumps, from 2.0. Each heap type becomes a memory type.
local Map = require "vkchurn.import.map"
local fields = require "vkchurn.import.fields"
local memory = require "vkchurn.import.memory"

-- D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT
local ALIGNMENTS = { buffer = 65536, image = 65536 }

local HEAP_TYPES = {
  { name = "DEFAULT", video = true, flags = "DEVICE_LOCAL" },
  { name = "UPLOAD", flags = "HOST_VISIBLE HOST_COHERENT" },
  { name = "READBACK", flags = "HOST_VISIBLE HOST_COHERENT HOST_CACHED" },
  { name = "GPU_UPLOAD", video = true, flags = "DEVICE_LOCAL HOST_VISIBLE HOST_COHERENT" },
  { name = "CUSTOM" },
}

-- Resource heap tier 1 splits each default pool in three.
local SUFFIXES = { "", " - Buffers", " - Textures", " - Textures RT/DS" }

---A custom heap does not say where it is, but each segment's totals do.
---@param info table
---@return boolean
local function custom_is_video(info)
  local stats = info
  for _, key in ipairs { "L1", "MemoryPools", "CUSTOM", "Stats" } do
    stats = fields.table(stats, key, "MemoryInfo", {})
  end
  return fields.integer(stats, "BlockCount", "MemoryInfo", 0) > 0
end

---@param general table
---@param info table
---@return table
local function read_profile(general, info)
  local video = fields.integer(general, "DedicatedVideoMemory", "General")
  local system = fields.integer(general, "DedicatedSystemMemory", "General", 0)
    + fields.integer(general, "SharedSystemMemory", "General")
  local heaps = { { size = math.min(video + system, 1 << 48), device_local = true } }
  if general.UMA ~= true then
    heaps =
      { { size = video, device_local = true }, { size = math.min(system, 1 << 48), device_local = false } }
  end
  local types = {}
  for i, heap_type in ipairs(HEAP_TYPES) do
    if not heap_type.flags then heap_type = HEAP_TYPES[custom_is_video(info) and 1 or 2] end
    types[i] = { heap = heap_type.video and 0 or #heaps - 1, flags = memory.flags(heap_type.flags) }
  end
  return memory.profile(heaps, types, {})
end

---@param dump table
---@return vkchurn.Layout
return function(dump)
  if not dump.DefaultPools then
    fields.refuse "the dump has no detailed map: call BuildStatsString with DetailedMap = TRUE"
  end
  local profile = read_profile(dump.General, fields.table(dump, "MemoryInfo", "the dump"))
  local map = Map.new("a D3D12MA dump", profile, ALIGNMENTS)
  local defaults = fields.table(dump, "DefaultPools", "the dump")
  local customs = fields.table(dump, "CustomPools", "the dump", {})
  for i, heap_type in ipairs(HEAP_TYPES) do
    local seen = false
    for _, suffix in ipairs(SUFFIXES) do
      local key = heap_type.name .. suffix
      if defaults[key] then
        local pool = fields.table(defaults, key, "DefaultPools")
        -- Each of the three repeats the heap type's committed allocations.
        if seen then pool.DedicatedAllocations = nil end
        map:read_default_pool(i - 1, pool, "DefaultPools > " .. key)
        seen = true
      end
    end
    local pools = fields.table(customs, heap_type.name, "CustomPools", {})
    map:read_custom_pools(i - 1, pools, "CustomPools > " .. heap_type.name)
  end

  local layout = map:finish(fields.table(dump, "Total", "the dump").AllocationBytes)
  layout.gpu = fields.text(dump.General.GPU)
  if dump.General.ResourceHeapTier == 1 then
    table.insert(
      layout.notes,
      "Heap tier 1 keeps buffers and textures in separate heaps. Here they may share."
    )
  end
  return layout
end
