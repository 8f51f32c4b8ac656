-- D3D12 Memory Allocator's JSON dumps, from 2.0. Each heap type becomes a memory type.
local Map = require "vkchurn.import.map"
local fields = require "vkchurn.import.fields"
local memory = require "vkchurn.import.memory"
local tables = require "vkchurn.base.tables"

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

---A custom pool does not say whether it is in video memory, but the totals of video memory (L1) count its blocks.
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

---On heap tier 1, D3D12MA 2.0 writes default pool `type + part` where it means `3 * type + part`. So it repeats
---some pools under the wrong heap type and leaves out the last four. Its pool of upload buffers gives it away, by
---denying buffers.
---@param defaults table
---@return boolean
local function has_misfiled_pools(defaults)
  local pool = fields.table(defaults, "UPLOAD - Buffers", "DefaultPools", {})
  local flags = fields.table(pool, "Flags", "DefaultPools > UPLOAD - Buffers", {})
  return tables.find(flags, "HEAP_FLAG_DENY_BUFFERS") ~= nil
end

---@param defaults table
local function refile_pools(defaults)
  local blocks = {}
  local function each_pool(visit)
    for heap_type = 0, 2 do
      for part = 0, 2 do
        local key = HEAP_TYPES[heap_type + 1].name .. SUFFIXES[part + 2]
        visit(fields.table(defaults, key, "DefaultPools"), heap_type, part)
      end
    end
  end
  each_pool(function(pool, heap_type, part)
    blocks[heap_type + part] = pool.Blocks
  end)
  each_pool(function(pool, heap_type, part)
    pool.Blocks = blocks[3 * heap_type + part] or {}
  end)
end

---@param dump table
---@return vkchurn.Layout
return function(dump)
  if not dump.DefaultPools then
    fields.refuse "the dump has no detailed map: call BuildStatsString with DetailedMap = TRUE"
  end
  local info, total = fields.table(dump, "MemoryInfo", "the dump"), fields.table(dump, "Total", "the dump")
  local profile = read_profile(dump.General, info)
  local map = Map.new("a D3D12MA dump", profile, ALIGNMENTS)
  -- L1 is video memory. L0 is system memory, which is the only heap of a UMA device.
  map:read_budget(0, info.L1)
  map:read_budget(#profile.heaps - 1, info.L0)

  local defaults = fields.table(dump, "DefaultPools", "the dump")
  local customs = fields.table(dump, "CustomPools", "the dump", {})
  local misfiled = has_misfiled_pools(defaults)
  if misfiled then refile_pools(defaults) end
  for i, heap_type in ipairs(HEAP_TYPES) do
    local read_committed = false
    for _, suffix in ipairs(SUFFIXES) do
      local key = heap_type.name .. suffix
      if defaults[key] then
        local pool = fields.table(defaults, key, "DefaultPools")
        -- On tier 1, each of the three pools repeats the heap type's committed allocations.
        if read_committed then pool.DedicatedAllocations = nil end
        map:read_default_pool(i - 1, pool, "DefaultPools > " .. key)
        read_committed = true
      end
    end
    local pools = fields.table(customs, heap_type.name, "CustomPools", {})
    map:read_custom_pools(i - 1, pools, "CustomPools > " .. heap_type.name)
  end

  local layout = map:finish(total.AllocationBytes)
  local missing = misfiled and fields.integer(total, "BlockCount", "Total") - #layout.blocks or 0
  if missing > 0 then
    fields.refuse(
      "on resource heap tier 1, D3D12MA 2.0 lists some blocks twice and leaves out the READBACK blocks, and this "
        .. "dump lacks %d of its %d: write it with D3D12MA 3.0 or later",
      missing,
      missing + #layout.blocks
    )
  end
  layout.gpu = fields.text(dump.General.GPU)
  if dump.General.ResourceHeapTier == 1 then
    table.insert(
      layout.notes,
      "Heap tier 1 keeps buffers and textures in separate heaps. Here they may share."
    )
  end
  return layout
end
