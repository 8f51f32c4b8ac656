-- Turns each call of a GFXReconstruct capture into the messages that vkchurn's Vulkan layer would have sent for it.
local core = require "vkchurn.core"
local fields = require "vkchurn.import.fields"
local json = require "vkchurn.base.json"
local literal = require "vkchurn.base.literal"
local memory = require "vkchurn.import.memory"
local recording = require "vkchurn.import.recording"
local sparse = require "vkchurn.import.capture_sparse"
local tables = require "vkchurn.base.tables"

---What has been read of a capture so far.
---@class vkchurn.CaptureState
---@field calls vkchurn.Recording
---@field given_profile vkchurn.Profile? for a capture that lacks the memory types
---@field gpus table<any, { name: string?, limits: table?, heaps: table[]?, types: table[]?, budgets: table? }>
---@field gpu_of_device table<any, table>
---@field gpu table? the one that is followed
---@field profile vkchurn.Profile that GPU's
---@field dev vkchurn.Device whose mirror gets the messages, from the first vkAllocateMemory on
---@field last_key integer the mirror knows each block and each bind by a key that is never used again
---@field blocks table<any, vkchurn.CapturedBlock> the live ones, by handle
---@field types_from ("profile"|"assumption")? if not from the capture
---@field resources table<any, vkchurn.CapturedResource>
---@field answers table<string, vkchurn.AppRequest> memory requirements, by create info
---@field unbound vkchurn.AppRequest? the last requirements that were asked for, until a bind uses them
---@field device_destroyed boolean? and nothing was allocated since
---@field presents integer
---@field wanted_present any the one whose layout was asked for
---@field calls_at_present integer? the length of the recording there
---@field last_refusal { block: vkchurn.RefusedBlock, presents: integer, grants: integer, stats: vkchurn.Stats }?
---@field skipped vkchurn.Skipped calls that made no sense
---@field counts { unsized: integer, other_gpu: integer, sparse: integer }

---@class vkchurn.CapturedBlock
---@field key integer
---@field size integer
---@field memory_type integer
---@field counts_as_full boolean?

---@class vkchurn.CapturedResource
---@field is_unseen boolean? what the mirror holds for it is only a stand-in
---@field type "buffer"|"image"
---@field info table its create info
---@field name string?
---@field requirements table<string, vkchurn.AppRequest> by plane
---@field bindings table<string, integer> keys, by plane
---@field blocks table<string, vkchurn.CapturedBlock> what it is bound to, by plane
---@field sparse_requirements table[]? what the driver said of its tiles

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
---@param where string
---@param message_type string
---@param message table?
local function tell(state, where, message_type, message)
  local news, raised = core.mirror.tell(state.dev, message_type, message)
  if news == "fault" or news == "refusal" then fields.refuse("%s: %s", where, raised.message) end
end

---@param state vkchurn.CaptureState
---@return integer
local function new_key(state)
  state.last_key = state.last_key + 1
  return state.last_key
end

---@param state vkchurn.CaptureState
---@param gpu table
---@param where string
local function follow(state, gpu, where)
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

  -- The mirror is to take whatever the driver took, so its device has the memory types but none of the limits.
  local heaps, types = {}, table.move(profile.types, 1, #profile.types, 1, {})
  for i, heap in ipairs(profile.heaps) do
    heaps[i] = { size = fields.MAX_SIZE, device_local = heap.device_local }
  end
  for i = 2, state.types_from == "assumption" and core.max_types or 0 do
    types[i] = types[1]
  end
  state.gpu, state.profile, state.dev = gpu, profile, memory.private_device(memory.profile(heaps, types, {}))
  core.mirror.record(state.dev, state.calls)
  for _ = 1, state.presents do
    tell(state, where, "frame")
  end
end

---@param state vkchurn.CaptureState
---@param info table a VkMemoryAllocateInfo
---@param where string
---@return integer
local function memory_type_of(state, info, where)
  local index, types = fields.integer(info, "memoryTypeIndex", where), assert(state.profile.types)
  if state.types_from == "assumption" and index < core.max_types then
    for i = #types + 1, index + 1 do
      types[i] = { heap = 0, flags = memory.flags(ASSUMED_FLAGS) }
    end
  end
  if not types[index + 1] then fields.refuse("%s: there is no memory type %d", where, index) end
  return index
end

---@param state vkchurn.CaptureState
---@param size integer
---@param memory_type integer
local function refuse_block(state, size, memory_type)
  local message =
    { block = new_key(state), block_size = size, memory_type = memory_type, driver_refused = true }
  for key, value in pairs(state.unbound or {}) do
    message[key] = value
  end
  local _, _, block = core.mirror.tell(state.dev, "allocate", message)
  local last, grants = state.last_refusal, core.mirror.grants(state.dev)
  -- As for a launched program, the first choice of memory type says what went wrong.
  local is_fallback = last
    and last.grants == grants
    and last.presents == state.presents
    and last.block.request.size == block.request.size
    and last.block.memory_type ~= memory_type
  state.last_refusal = is_fallback and last
    or { block = block, presents = state.presents, grants = grants, stats = state.dev:stats() }
  recording.add_refusal(state.calls, block, state.last_refusal.block)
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
    refuse_block(state, size, memory_type)
  elseif result:find "^VK_ERROR" then
    fields.refuse("%s failed with %s", where, result:match "^[%w_]*")
  else
    local id, block =
      handle(args, "pMemory", where), { key = new_key(state), size = size, memory_type = memory_type }
    calls.FreeMemory(state, { memory = id }, where, result)
    tell(state, where, "allocate", { block = block.key, block_size = size, memory_type = memory_type })
    state.blocks[id], state.device_destroyed = block, false
  end
end

---The first GPU that allocates is the one that is followed.
function calls.AllocateMemory(state, args, where, result)
  local gpu = state.gpu_of_device[handle(args, "device", where)] or state.gpu or select(2, next(state.gpus))
  if not state.dev then follow(state, gpu or {}, where) end
  if gpu and gpu ~= state.gpu then
    state.counts.other_gpu = state.counts.other_gpu + 1
    return
  end
  if state.types_from == "profile" then
    local index = fields.integer(fields.table(args, "pAllocateInfo", where), "memoryTypeIndex", where)
    if index >= #state.profile.types then
      fields.refuse("%s uses memory type %d, which the profile lacks: it is another GPU's", where, index)
    end
  end
  fields.skip_if_bad(state.skipped, allocate, state, args, where, result)
end

function calls.FreeMemory(state, args, where)
  local block = state.blocks[args.memory]
  if not block then return end
  state.blocks[args.memory] = nil
  tell(state, where, "free", { block = block.key })
end

function calls.MapMemory(state, args, where)
  local block = state.blocks[fields.table(args, "pMemoryMapInfo", where, args).memory]
  if block then tell(state, where, "map", { block = block.key, size = (state.unbound or {}).size }) end
end

function calls.UnmapMemory(state, args, where)
  local block = state.blocks[fields.table(args, "pMemoryUnmapInfo", where, args).memory]
  if block then tell(state, where, "unmap", { block = block.key }) end
end

function calls.QueuePresent(state, _, where)
  state.presents = state.presents + 1
  if state.dev then tell(state, where, "frame") end
  if state.presents == state.wanted_present then state.calls_at_present = state.calls:length() end
end

---Has bytes count as used, in which the application bound something whose size or place is not known.
---@param state vkchurn.CaptureState
---@param block vkchurn.CapturedBlock
---@param offset any they run from here, if that is within the block, to its end
---@param where string
---@return integer key
local function bind_unseen(state, block, offset, where)
  local from = type(offset) == "number" and offset >= 0 and offset < block.size and math.tointeger(offset)
    or 0
  local message = { resource = new_key(state), block = block.key, offset = from, size = block.size - from }
  -- A buffer over a whole block could be taken for a container.
  message.kind, message.alignment, message.name = "image", 1, fields.UNSEEN_BINDS
  tell(state, where, "unseen_bind", message)
  return message.resource
end

---Has each block that a call names count as full, until it is freed.
---@param state vkchurn.CaptureState
---@param args table
---@param where string
local function bind_whole_blocks(state, args, where)
  local block = state.blocks[args.memory]
  if block and not block.counts_as_full then
    block.counts_as_full, state.counts.sparse = true, state.counts.sparse + 1
    bind_unseen(state, block, 0, where)
  end
  for _, key in ipairs((literal.keys(args))) do
    if type(args[key]) == "table" then bind_whole_blocks(state, args[key], where) end
  end
  for _, entry in ipairs(args) do
    if type(entry) == "table" then bind_whole_blocks(state, entry, where) end
  end
end

-- This stands for each vkBind...Memory that has no handler, such as those of video sessions and tensors.
calls.BindOtherMemory = bind_whole_blocks

function calls.SetDebugUtilsObjectName(state, args, where)
  local info = fields.table(args, "pNameInfo", where)
  local resource = state.resources[info.objectHandle or info.object]
  if not resource then return end
  resource.name = fields.text(info.pObjectName)
  for _, request in pairs(resource.requirements) do
    request.name = resource.name
  end
  for _, key in pairs(resource.is_unseen and {} or resource.bindings) do
    tell(state, where, "name", { resource = key, name = resource.name })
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
    memory_types = fields.integer(answer, "memoryTypeBits", where, 0xFFFFFFFF) & 0xFFFFFFFF,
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
---@param block vkchurn.CapturedBlock
---@param info table a VkBindBufferMemoryInfo or a VkBindImageMemoryInfo
---@param where string
---@return integer? key nil if its size is not known
local function bind_seen(state, resource, block, info, where)
  if not resource then return fields.refuse("%s binds a resource that no earlier line creates", where) end
  local plane = plane_of(info)
  local request, offset =
    requirements_of(state, resource, plane, where), fields.integer(info, "memoryOffset", where)
  if request == state.unbound then state.unbound = nil end
  if not request or request.size == 0 then
    state.counts.unsized = state.counts.unsized + 1
    return nil
  end
  if offset + request.size > block.size then
    fields.refuse("%s binds %d bytes at offset %d of a block of %d", where, request.size, offset, block.size)
  end
  -- The lowest set bit is the largest alignment that both the request and the offset have.
  local alignments = request.alignment | offset
  local key = new_key(state)
  tell(state, where, "bind", {
    resource = key,
    block = block.key,
    offset = offset,
    size = request.size,
    alignment = alignments & -alignments,
    kind = request.kind,
    -- Flags that the capture spells out by name are left out.
    usage = (math.tointeger(tonumber(resource.info.usage) or 0) or 0) & 0xFFFFFFFF,
    -- The bind has happened, so it is not judged.
    memory_types = request.memory_types and request.memory_types | 1 << block.memory_type,
    dedicated = request.dedicated,
    name = resource.name,
  })
  return key
end

---@param state vkchurn.CaptureState
---@param resource vkchurn.CapturedResource?
---@param info table a VkBindBufferMemoryInfo or a VkBindImageMemoryInfo
---@param where string
local function bind(state, resource, info, where)
  local block, plane = state.blocks[info.memory], plane_of(info)
  -- A swapchain's image is bound to no block, and another GPU's resources are counted by their blocks.
  if not block then return end
  if resource and resource.bindings[plane] then
    -- Vulkan binds a resource only once, so a second block holds something that the capture does not show.
    if block ~= resource.blocks[plane] then bind_whole_blocks(state, info, where) end
    return
  end
  local seen = fields.skip_if_bad(state.skipped, bind_seen, state, resource, block, info, where)
  local key = seen or bind_unseen(state, block, info.memoryOffset, where)
  if resource then
    resource.bindings[plane], resource.is_unseen = key, resource.is_unseen or not seen
    resource.blocks[plane] = block
  end
end

function calls.GetImageSparseMemoryRequirements(state, args, where)
  local image = state.resources[fields.table(args, "pInfo", where, args).image]
  -- A first call asks only for their number.
  if not image or type(args.pSparseMemoryRequirements) ~= "table" then return end
  image.sparse_requirements = fields.list(args, "pSparseMemoryRequirements", where)
end

---Adds the messages for one sparse bind to those of its batch.
---@param state vkchurn.CaptureState
---@param batch { unbinds: table[], binds: table[] }
---@param resource vkchurn.CapturedResource?
---@param read_runs function one of `sparse`
---@param info table a VkSparseMemoryBind or a VkSparseImageMemoryBind
---@param where string
---@return true
local function add_sparse_bind(state, batch, resource, read_runs, info, where)
  local needs = resource and requirements_of(state, resource, WHOLE, where)
  if not resource or not needs then
    return fields.refuse("%s binds a resource whose requirements no earlier line gives", where)
  end
  local runs, replaces_all = read_runs(resource, needs, info, where)
  local block, last = state.blocks[info.memory], runs[#runs]
  local start = block and fields.integer(info, "memoryOffset", where) or 0
  if block and last and start + last.offset + last.size > block.size then
    fields.refuse("%s binds pages past the end of a block of %d bytes", where, block.size)
  end
  if needs == state.unbound then state.unbound = nil end
  local key, alignments = resource.bindings[WHOLE] or new_key(state), needs.alignment | start
  resource.bindings[WHOLE] = key
  for _, run in ipairs(runs) do
    local unbind = { resource = key, address = run.address, size = run.size, name = resource.name }
    table.insert(batch.unbinds, tables.merged(unbind, { size = replaces_all and math.maxinteger or nil }))
    batch.binds[#batch.binds + 1] = block
      and tables.merged(unbind, {
        block = block.key,
        offset = start + run.offset,
        alignment = alignments & -alignments,
        kind = needs.kind,
      })
  end
  return true
end

local SPARSE_LISTS = {
  { key = "pBufferBinds", resource = "buffer", read_runs = sparse.bytes },
  { key = "pImageOpaqueBinds", resource = "image", read_runs = sparse.bytes },
  { key = "pImageBinds", resource = "image", read_runs = sparse.tiles },
}

---@param state vkchurn.CaptureState
---@param args table
---@param where string
---@return true
local function bind_sparse(state, args, where)
  local function list(parent, key)
    return type(parent[key]) == "table" and fields.list(parent, key, where) or {}
  end
  for _, info in ipairs(list(args, "pBindInfo")) do
    local batch = { unbinds = {}, binds = {} }
    for _, kind in ipairs(SPARSE_LISTS) do
      for _, group in ipairs(list(info, kind.key)) do
        local resource = state.resources[group[kind.resource]]
        for _, each in ipairs(list(group, "pBinds")) do
          if
            not fields.skip_if_bad(
              state.skipped,
              add_sparse_bind,
              state,
              batch,
              resource,
              kind.read_runs,
              each,
              where
            )
          then
            bind_whole_blocks(state, each, where)
          end
        end
      end
    end
    -- What the binds replace goes first, or a page that passes from one tile to another would look aliased.
    for _, message in ipairs(tables.append(batch.unbinds, batch.binds)) do
      tell(state, where, "bind_pages", message)
    end
  end
  return true
end

function calls.QueueBindSparse(state, args, where)
  if state.dev and not fields.skip_if_bad(state.skipped, bind_sparse, state, args, where) then
    bind_whole_blocks(state, args, where)
  end
end

for Type, key in pairs { Buffer = "buffer", Image = "image" } do
  calls["Create" .. Type] = function(state, args, where)
    local info = fields.table(args, "pCreateInfo", where)
    state.resources[handle(args, "p" .. Type, where)] =
      { type = key, info = info, requirements = {}, bindings = {}, blocks = {} }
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

  calls["Bind" .. Type .. "Memory"] = function(state, args, where, result)
    local infos = fields.skip_if_bad(state.skipped, fields.list, args, "pBindInfos", where, { args })
    if not infos then return bind_whole_blocks(state, args, where) end
    for _, info in ipairs(infos) do
      -- In a call that failed, only a VkBindMemoryStatus can say that one of the binds is good to use.
      if not result:find "^VK_ERROR" or chained(info, "pResult") == "VK_SUCCESS" then
        bind(state, state.resources[info[key]], info, where)
      end
    end
  end

  calls["Destroy" .. Type] = function(state, args, where)
    local resource = state.resources[args[key]]
    if not resource then return end
    state.resources[args[key]] = nil
    for _, plane in ipairs(PLANES) do
      if resource.bindings[plane] then
        tell(state, where, "destroy", { resource = resource.bindings[plane] })
      end
      if resource.requirements[plane] == state.unbound then state.unbound = nil end
    end
  end
end

return calls
