-- What the importers share about memory: a profile from Vulkan's heaps and types.
local core = require "vkchurn.core"
local fields = require "vkchurn.import.fields"

local memory = {}

---@param bits integer VkMemoryPropertyFlags
---@return string[] flags as a profile lists them
function memory.flags_of_bits(bits)
  local flags = {}
  for bit, flag in ipairs(core.memory_flags) do
    -- The last is "reserved", which stands for every bit that has no name here.
    local set = bit < #core.memory_flags and bits >> (bit - 1) & 1 or bits >> (bit - 1)
    flags[#flags + 1] = set ~= 0 and flag or nil
  end
  return flags
end

---@param names string text that holds Vulkan's name of each flag that is set
---@return string[] flags as a profile lists them
function memory.flags(names)
  local flags = {}
  for _, flag in ipairs(core.memory_flags) do
    flags[#flags + 1] = names:find(flag:upper(), 1, true) and flag or nil
  end
  return flags
end

---@param profile table
---@return vkchurn.Profile
local function checked(profile)
  local ok, result = pcall(require("vkchurn.profile").resolve, profile)
  ---@cast result any
  if ok then return result end
  return fields.refuse("its heaps and types are not valid (%s)", result.message or error(result, 0))
end

---A profile that leaves nothing to the machine that it runs on.
---@param heaps { size: integer, device_local: boolean }[]
---@param types { heap: integer, flags: string[] }[]
---@param limits table Vulkan's limits, any of which may be missing
---@return table
function memory.profile(heaps, types, limits)
  local function limit(key, default)
    return math.max(fields.integer(limits, key, "the device", default), 1)
  end
  -- D3D12 gives a size of 0 to memory that the device lacks.
  for _, heap in ipairs(heaps) do
    heap.size = math.max(heap.size, 1)
  end
  return checked {
    heaps = heaps,
    types = types,
    granularity = limit("bufferImageGranularity", 1),
    atom = limit("nonCoherentAtomSize", 1),
    max_allocations = limit("maxMemoryAllocationCount", 0xFFFFFFFF),
    image_alignment = 1,
  }
end

---A device for the importer's own work, which no recorder, view or runner hears of.
---@param profile vkchurn.Profile
---@return vkchurn.Device
function memory.private_device(profile)
  local defaults = require("vkchurn.device").defaults
  return core.open { profile = profile, device = defaults.device, validate = defaults.validate }
end

---Drivers let an application exceed their limits. This widens a profile to what was really held.
---@param profile table
---@param reserved table<integer, integer> bytes, by the heap's index
---@param blocks integer
---@param notes string[]
function memory.widen(profile, reserved, blocks, notes)
  local largest = 1
  for index, heap in ipairs(profile.heaps) do
    local held = reserved[index - 1] or 0
    if held > heap.size then
      local note = "Heap %d held %d bytes, more than its size of %d, so the profile makes it that large."
      notes[#notes + 1] = note:format(index - 1, held, heap.size)
    end
    heap.size = math.max(heap.size, held)
    largest = math.max(largest, heap.size)
  end
  if blocks > profile.max_allocations then
    local note = "There were %d blocks, more than the device's limit of %d, so the profile allows that many."
    notes[#notes + 1] = note:format(blocks, profile.max_allocations)
  end
  profile.max_allocations = math.max(profile.max_allocations, blocks)
  profile.max_allocation_size = largest
  checked(profile)
end

return memory
