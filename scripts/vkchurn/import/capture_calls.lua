-- What each call of a GFXReconstruct capture means for memory.
local Tracker = require "vkchurn.import.tracker"
local core = require "vkchurn.core"
local fields = require "vkchurn.import.fields"
local json = require "vkchurn.json"
local memory = require "vkchurn.import.memory"

---What has been read of a capture so far.
---@class vkchurn.CaptureState
---@field sink vkchurn.EventSink
---@field given_profile vkchurn.Profile? for a capture that lacks the memory types
---@field gpus table<any, { name: string?, limits: table?, heaps: table[]?, types: table[]?, budgets: table? }>
---@field gpu_of_device table<any, table>
---@field gpu table? the one that is followed
---@field tracker vkchurn.Tracker? from the first vkAllocateMemory on
---@field types_from ("profile"|"assumption")? if not from the capture
---@field resources table<any, vkchurn.CapturedResource>
---@field answers table<string, vkchurn.AppRequest> memory requirements, by create info
---@field unbound vkchurn.AppRequest? the last requirements that were asked for, until a bind uses them
---@field device_destroyed boolean? and nothing was allocated since
---@field early_presents integer
---@field skipped vkchurn.Skipped calls that made no sense
---@field counts { unsized: integer, other_gpu: integer, sparse: integer }

---@class vkchurn.CapturedResource
---@field type "buffer"|"image"
---@field info table its create info
---@field name string?
---@field requirements table<string, vkchurn.AppRequest> by plane
---@field bindings table<string, vkchurn.Binding> by plane

---A handler for each call, by its name without "vk", a final "2" and a vendor's suffix.
---@type table<string, fun(state: vkchurn.CaptureState, args: table, where: string, result: string)>
local calls = {}

local OUT_OF_MEMORY = {
  VK_ERROR_OUT_OF_DEVICE_MEMORY = true,
  VK_ERROR_OUT_OF_HOST_MEMORY = true,
  VK_ERROR_TOO_MANY_OBJECTS = true,
}

-- For a capture that does not say what memory the GPU has.
local ASSUMED_HEAP_SIZE = 8 << 30
local ASSUMED_FLAGS = "DEVICE_LOCAL HOST_VISIBLE HOST_COHERENT"

-- A disjoint image is bound plane by plane, and any other resource as a whole.
local WHOLE = "whole"
local PLANES = { WHOLE, "PLANE_0", "PLANE_1", "PLANE_2" }

---Flags are a number until GFXReconstruct 0.9, then a hexadecimal string, or names with --expand-flags.
---@param flags any
---@return string[] flags as a profile lists them; a heap's DEVICE_LOCAL has the same bit as a type's
local function read_flags(flags)
  local bits = math.tointeger(tonumber(flags) or 0.5)
  return bits and memory.flags_of_bits(bits) or memory.flags(tostring(flags))
end

---@param parent table
---@param key string
---@param where string
---@return number|string
local function handle(parent, key, where)
  local value = parent[key]
  if type(value) ~= "number" and type(value) ~= "string" then fields.refuse("%s has no %s", where, key) end
  return value
end

---Reads an output structure, or the one that its "2" version wraps.
---@param args table
---@param key string
---@param inner string
---@param where string
---@return table
local function output_of(args, key, inner, where)
  local outer = fields.table(args, key, where)
  return fields.table(outer, inner, where, outer)
end

---The value of a member of any structure in a pNext chain.
---@param structure any
---@param member string
---@return any
local function chained(structure, member)
  while type(structure) == "table" do
    if structure[member] ~= nil then return structure[member] end
    structure = structure.pNext
  end
end

---@param state vkchurn.CaptureState
---@param id any
---@return table
local function gpu_named(state, id)
  state.gpus[id] = state.gpus[id] or {}
  return state.gpus[id]
end

---@param gpu table
---@param heaps table[]
---@param types table[]
---@param where string
local function read_memory(gpu, heaps, types, where)
  gpu.heaps, gpu.types = {}, {}
  for i, heap in ipairs(heaps) do
    local device_local = read_flags(heap.flags)[1] == "device_local"
    gpu.heaps[i] = { size = fields.integer(heap, "size", where), device_local = device_local }
  end
  for i, entry in ipairs(types) do
    gpu.types[i] = {
      heap = fields.integer(entry, entry.heap_index and "heap_index" or "heapIndex", where),
      flags = read_flags(entry.property_flags or entry.propertyFlags),
    }
  end
end

function calls.GetPhysicalDeviceProperties(state, args, where)
  local gpu = gpu_named(state, handle(args, "physicalDevice", where))
  local properties = output_of(args, "pProperties", "properties", where)
  gpu.name, gpu.limits = fields.text(properties.deviceName), fields.table(properties, "limits", where, {})
end

function calls.GetPhysicalDeviceMemoryProperties(state, args, where)
  local gpu = gpu_named(state, handle(args, "physicalDevice", where))
  local properties = output_of(args, "pMemoryProperties", "memoryProperties", where)
  local function counted(key, count_key)
    local list = fields.list(properties, key, where)
    return table.move(list, 1, math.min(fields.integer(properties, count_key, where, #list), #list), 1, {})
  end
  read_memory(
    gpu,
    counted("memoryHeaps", "memoryHeapCount"),
    counted("memoryTypes", "memoryTypeCount"),
    where
  )
  local budgets = chained(args.pMemoryProperties, "heapBudget")
  if type(budgets) == "table" then gpu.budgets = budgets end
end

-- A trimmed capture has these two notes of GFXReconstruct's own in place of the queries above.
function calls.SetDevicePropertiesCommand(state, args, where)
  gpu_named(state, handle(args, "physical_device_id", where)).name = fields.text(args.device_name)
end

function calls.SetDeviceMemoryPropertiesCommand(state, args, where)
  if not args.memory_types then return end -- the first 1.0 releases write only the GPU's id
  local gpu = gpu_named(state, handle(args, "physical_device_id", where))
  read_memory(gpu, fields.list(args, "memory_heaps", where), fields.list(args, "memory_types", where), where)
end

function calls.CreateDevice(state, args, where)
  state.gpu_of_device[handle(args, "pDevice", where)] =
    gpu_named(state, handle(args, "physicalDevice", where))
end

function calls.DestroyDevice(state, args)
  if state.gpu and state.gpu_of_device[args.device] == state.gpu then state.device_destroyed = true end
end

---@param state vkchurn.CaptureState
---@param gpu table
local function follow(state, gpu)
  local profile = state.given_profile
  if gpu.heaps then
    profile = memory.profile(gpu.heaps, gpu.types, gpu.limits or {})
  elseif profile then
    state.types_from = "profile"
  else
    local heaps = { { size = ASSUMED_HEAP_SIZE, device_local = true } }
    profile = memory.profile(heaps, { { heap = 0, flags = memory.flags(ASSUMED_FLAGS) } }, gpu.limits or {})
    state.types_from = "assumption"
  end
  state.gpu, state.tracker = gpu, Tracker.new(profile, state.sink)
  for _ = 1, state.early_presents do
    state.tracker:frame()
  end
end

---@param state vkchurn.CaptureState
---@param info table a VkMemoryAllocateInfo
---@param where string
---@return integer
local function memory_type_of(state, info, where)
  local index, types = fields.integer(info, "memoryTypeIndex", where), assert(state.tracker.profile.types)
  if state.types_from == "assumption" and index < core.max_types then
    for i = #types + 1, index + 1 do
      types[i] = { heap = 0, flags = memory.flags(ASSUMED_FLAGS) }
    end
  end
  if not types[index + 1] then fields.refuse("%s: there is no memory type %d", where, index) end
  return index
end

---@param state vkchurn.CaptureState
---@param args table
---@param where string
---@param result string
local function allocate(state, args, where, result)
  local info = fields.table(args, "pAllocateInfo", where)
  -- A size that has wrapped around is a common reason for a refusal.
  if OUT_OF_MEMORY[result] and type(info.allocationSize) == "number" then
    info.allocationSize = math.min(info.allocationSize, fields.MAX_SIZE)
  end
  local size, memory_type = fields.integer(info, "allocationSize", where), memory_type_of(state, info, where)
  if size == 0 then fields.refuse("%s allocates 0 bytes", where) end

  if OUT_OF_MEMORY[result] then
    state.tracker:refuse(
      size,
      memory_type,
      state.unbound and state.unbound.size <= size and state.unbound or nil
    )
  elseif result:find "^VK_ERROR" then
    fields.refuse("%s failed with %s", where, result:match "^[%w_]*")
  else
    state.tracker:allocate(handle(args, "pMemory", where), size, memory_type)
    state.device_destroyed = false
  end
end

---The first GPU that allocates is the one that is followed.
function calls.AllocateMemory(state, args, where, result)
  local gpu = state.gpu_of_device[handle(args, "device", where)] or state.gpu or select(2, next(state.gpus))
  if not state.tracker then follow(state, gpu or {}) end
  if gpu and gpu ~= state.gpu then
    state.counts.other_gpu = state.counts.other_gpu + 1
    return
  end
  if state.types_from == "profile" then
    local index = fields.integer(fields.table(args, "pAllocateInfo", where), "memoryTypeIndex", where)
    if index >= #state.tracker.profile.types then
      fields.refuse("%s uses memory type %d, which the profile lacks: it is another GPU's", where, index)
    end
  end
  fields.skip_if_bad(state.skipped, allocate, state, args, where, result)
end

function calls.FreeMemory(state, args)
  if state.tracker then state.tracker:free(args.memory) end
end

function calls.MapMemory(state, args, where)
  if state.tracker then state.tracker:map(fields.table(args, "pMemoryMapInfo", where, args).memory) end
end

function calls.QueuePresent(state)
  if state.tracker then return state.tracker:frame() end
  state.early_presents = state.early_presents + 1
end

function calls.QueueBindSparse(state)
  state.counts.sparse = state.counts.sparse + 1
end

function calls.SetDebugUtilsObjectName(state, args, where)
  local info = fields.table(args, "pNameInfo", where)
  local resource = state.resources[info.objectHandle or info.object]
  if not resource then return end
  resource.name = fields.text(info.pObjectName)
  for _, request in pairs(resource.requirements) do
    request.name = resource.name
  end
  for _, binding in pairs(resource.bindings) do
    state.tracker:name(binding, resource.name)
  end
end
calls.DebugMarkerSetObjectName = calls.SetDebugUtilsObjectName

---Vulkan gives resources the same requirements if they were created alike.
---@param info table a VkBufferCreateInfo or a VkImageCreateInfo
---@param plane string
---@return string
local function create_info_key(info, plane)
  local shape = info.size
    or json.encode { info.imageType or "", info.format or "", info.extent or "", info.tiling or "" }
  local key = "%s %s %s %s %s %s %s"
  return key:format(plane, shape, info.mipLevels, info.arrayLayers, info.samples, info.usage, info.flags)
end

---@param structure table any that may name a plane of a disjoint image, itself or in its pNext chain
---@return string
local function plane_of(structure)
  return tostring(chained(structure, "planeAspect") or ""):match "PLANE_[012]" or WHOLE
end

---@param resource_type "buffer"|"image"
---@param info table its create info
---@param args table of a call that asks for memory requirements
---@param where string
---@return vkchurn.AppRequest
local function read_requirements(resource_type, info, args, where)
  local answer = output_of(args, "pMemoryRequirements", "memoryRequirements", where)
  local alignment = fields.integer(answer, "alignment", where) | 1 << 30
  local prefers = chained(args.pMemoryRequirements, "prefersDedicatedAllocation")
  return {
    size = fields.integer(answer, "size", where),
    alignment = alignment & -alignment,
    kind = info.tiling == "VK_IMAGE_TILING_LINEAR" and "buffer" or resource_type,
    dedicated = (prefers == true or prefers == 1) or nil,
  }
end

---What the driver answered for this resource, or for one created alike. A buffer at least knows its own size.
---@param state vkchurn.CaptureState
---@param resource vkchurn.CapturedResource
---@param plane string
---@param where string
---@return vkchurn.AppRequest?
local function requirements_of(state, resource, plane, where)
  local known = resource.requirements[plane] or state.answers[create_info_key(resource.info, plane)]
  if known or resource.type == "image" then return known end
  return { size = fields.integer(resource.info, "size", where), alignment = 1, kind = "buffer" }
end

---@param state vkchurn.CaptureState
---@param resource vkchurn.CapturedResource?
---@param info table a VkBindBufferMemoryInfo or a VkBindImageMemoryInfo
---@param where string
local function bind(state, resource, info, where)
  local block_size, plane = state.tracker and state.tracker:block_size(info.memory), plane_of(info)
  -- A swapchain's image is bound to no block, and another GPU's resources are counted by their blocks.
  if not block_size then return end
  if not resource then return fields.refuse("%s binds a resource that no earlier line creates", where) end
  if resource.bindings[plane] then return end
  local request, offset =
    requirements_of(state, resource, plane, where), fields.integer(info, "memoryOffset", where)
  if request == state.unbound then state.unbound = nil end
  if not request or request.size == 0 then
    state.counts.unsized = state.counts.unsized + 1
    return
  end
  if offset + request.size > block_size then
    fields.refuse("%s binds %d bytes at offset %d of a block of %d", where, request.size, offset, block_size)
  end
  resource.bindings[plane] = state.tracker:bind(info.memory, offset, request)
  state.tracker:name(resource.bindings[plane], resource.name)
end

for Type, key in pairs { Buffer = "buffer", Image = "image" } do
  calls["Create" .. Type] = function(state, args, where)
    local info = fields.table(args, "pCreateInfo", where)
    state.resources[handle(args, "p" .. Type, where)] =
      { type = key, info = info, requirements = {}, bindings = {} }
  end

  -- This asks about a resource that does not exist yet, and may never.
  calls["GetDevice" .. Type .. "MemoryRequirements"] = function(state, args, where)
    local question = fields.table(args, "pInfo", where)
    local info = fields.table(question, "pCreateInfo", where)
    state.unbound = read_requirements(key, info, args, where)
    state.answers[create_info_key(info, plane_of(question))] = state.unbound
  end

  calls["Get" .. Type .. "MemoryRequirements"] = function(state, args, where)
    local question = fields.table(args, "pInfo", where, args)
    local resource, plane = state.resources[question[key]], plane_of(question)
    if not resource or resource.bindings[plane] then return end
    local request = read_requirements(key, resource.info, args, where)
    request.name, resource.requirements[plane], state.unbound = resource.name, request, request
    -- An application may ask once for many images that are alike.
    if key == "image" then state.answers[create_info_key(resource.info, plane)] = request end
  end

  calls["Bind" .. Type .. "Memory"] = function(state, args, where)
    for _, info in ipairs(fields.list(args, "pBindInfos", where, { args })) do
      fields.skip_if_bad(state.skipped, bind, state, state.resources[info[key]], info, where)
    end
  end

  calls["Destroy" .. Type] = function(state, args)
    local resource = state.resources[args[key]]
    if not resource then return end
    state.resources[args[key]] = nil
    for _, plane in ipairs(PLANES) do
      if resource.bindings[plane] then state.tracker:destroy(resource.bindings[plane]) end
      if resource.requirements[plane] == state.unbound then state.unbound = nil end
    end
  end
end

return calls
