-- What the importers share about memory: a profile from Vulkan's heaps and types, and residencies.
local fields = require "vkchurn.import.fields"

local memory = {}

local MAX_HEAPS, MAX_TYPES = 16, 32
memory.MAX_TYPES = MAX_TYPES

-- The bits of VkMemoryPropertyFlags in order. Those past the fourth make a type that nothing picks unasked.
memory.PROPERTIES = {
  "DEVICE_LOCAL",
  "HOST_VISIBLE",
  "HOST_COHERENT",
  "HOST_CACHED",
  "LAZILY_ALLOCATED",
  "PROTECTED",
  "DEVICE_COHERENT",
}

---@param bits integer
---@return string names
function memory.flag_names(bits)
  local names = {}
  for bit, name in ipairs(memory.PROPERTIES) do
    if bits >> (bit - 1) & 1 == 1 then names[#names + 1] = name end
  end
  return table.concat(names, " ")
end

---@param names string text that holds Vulkan's name of each flag that is set
---@return string[] flags as a profile lists them
function memory.flags(names)
  local flags = {}
  for bit, name in ipairs(memory.PROPERTIES) do
    if names:find(name, 1, true) then
      flags[#flags + 1] = bit <= 4 and name:lower() or "reserved"
      if bit > 4 then break end
    end
  end
  return flags
end

---@param memory_type { flags: string[] }
---@param flag string
---@return boolean
function memory.has(memory_type, flag)
  return table.concat(memory_type.flags, " "):find(flag, 1, true) ~= nil
end

---@param memory_type { flags: string[] }
---@param mapped boolean
---@return string
function memory.residency(memory_type, mapped)
  if not memory.has(memory_type, "host_visible") then return "gpu" end
  if memory.has(memory_type, "device_local") then return mapped and "gpu_upload" or "gpu" end
  return memory.has(memory_type, "host_cached") and "readback" or "upload"
end

---@param limits table Vulkan's limits, any of which may be missing
---@param key string
---@return integer
local function power_of_two(limits, key)
  local value = math.max(fields.integer(limits, key, "the device", 1), 1)
  if value & (value - 1) ~= 0 then fields.refuse("the device's %s, %d, is not a power of two", key, value) end
  return value
end

---A profile that leaves nothing to the machine that it runs on.
---@param heaps { size: integer, device_local: boolean }[]
---@param types { heap: integer, flags: string[] }[]
---@param limits table Vulkan's limits, any of which may be missing
---@return table
function memory.profile(heaps, types, limits)
  if #heaps == 0 or #heaps > MAX_HEAPS or #types == 0 or #types > MAX_TYPES then
    local wanted = "Vulkan allows 1 to %d heaps and 1 to %d memory types, and this has %d and %d"
    fields.refuse(wanted, MAX_HEAPS, MAX_TYPES, #heaps, #types)
  end
  for index, memory_type in ipairs(types) do
    if not heaps[memory_type.heap + 1] then
      fields.refuse("memory type %d is in heap %d, which is not listed", index - 1, memory_type.heap)
    end
  end
  return {
    heaps = heaps,
    types = types,
    granularity = power_of_two(limits, "bufferImageGranularity"),
    atom = power_of_two(limits, "nonCoherentAtomSize"),
    max_allocations = fields.integer(limits, "maxMemoryAllocationCount", "the device", 0xFFFFFFFF),
    image_alignment = 1,
  }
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
    if held > 1 << 48 then fields.refuse("heap %d holds more than 2^48 bytes", index - 1) end
    if held > heap.size then
      local note = "Heap %d held %d bytes, more than its size of %d, so the profile makes it that large."
      notes[#notes + 1] = note:format(index - 1, held, heap.size)
    end
    heap.size = math.max(heap.size, held, 1)
    largest = math.max(largest, heap.size)
  end
  if blocks > profile.max_allocations then
    local note = "There were %d blocks, more than the device's limit of %d, so the profile allows that many."
    notes[#notes + 1] = note:format(blocks, profile.max_allocations)
  end
  profile.max_allocations = math.max(profile.max_allocations, blocks, 1)
  profile.max_allocation_size = largest
  local ok, problem = pcall(require("vkchurn.profile").resolve, profile)
  ---@cast problem any
  if not ok then
    fields.refuse("its heaps and types do not make a %s", problem.message or error(problem, 0))
  end
end

return memory
