-- GFXReconstruct captures as JSON Lines, read a line at a time. Only the calls about memory are decoded.
local Tracker = require "vkchurn.import.tracker"
local fields = require "vkchurn.import.fields"
local json = require "vkchurn.json"
local memory = require "vkchurn.import.memory"

---@class vkchurn.ImportedCapture: vkchurn.Layout
---@field steps vkchurn.Step[]

---A handler for each call, by its name without "vk" and without a vendor's suffix.
---@type table<string, fun(state: table, args: table, where: string)>
local calls = {}

---Flags are a number until 0.9, then a hexadecimal string, or names with --expand-flags.
---@param flags any
---@return string names
local function flag_names(flags)
  local bits, names = math.tointeger(tonumber(flags) or 0.5), {}
  if not bits then return tostring(flags) end
  for bit, name in ipairs(memory.PROPERTIES) do
    if bits >> (bit - 1) & 1 == 1 then names[#names + 1] = name end
  end
  return table.concat(names, " ")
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

function calls.GetPhysicalDeviceProperties(state, args, where)
  state.properties[handle(args, "physicalDevice", where)] =
    output_of(args, "pProperties", "properties", where)
end

function calls.GetPhysicalDeviceMemoryProperties(state, args, where)
  local source, heaps, types = output_of(args, "pMemoryProperties", "memoryProperties", where), {}, {}
  for i, heap in ipairs(fields.list(source, "memoryHeaps", where)) do
    if i > fields.integer(source, "memoryHeapCount", where, i) then break end
    local device_local = flag_names(heap.flags):find "DEVICE_LOCAL" ~= nil
    heaps[i] = { size = fields.integer(heap, "size", where), device_local = device_local }
  end
  for i, entry in ipairs(fields.list(source, "memoryTypes", where)) do
    if i > fields.integer(source, "memoryTypeCount", where, i) then break end
    types[i] = {
      heap = fields.integer(entry, "heapIndex", where),
      flags = memory.flags(flag_names(entry.propertyFlags)),
    }
  end
  state.memory[handle(args, "physicalDevice", where)] = { heaps = heaps, types = types }
end

function calls.CreateDevice(state, args, where)
  state.gpus[handle(args, "pDevice", where)] = handle(args, "physicalDevice", where)
end

---The first GPU that allocates is the one that is followed.
---@param state table
---@param gpu any
---@param where string
local function follow(state, gpu, where)
  local known = state.memory[gpu]
    or fields.refuse(
      "%s allocates before any vkGetPhysicalDeviceMemoryProperties: capture from the start",
      where
    )
  local properties = state.properties[gpu] or {}
  local profile = memory.profile(known.heaps, known.types, fields.table(properties, "limits", where, {}))
  state.gpu, state.name, state.tracker = gpu, fields.text(properties.deviceName), Tracker.new(profile)
  for _ = 1, state.early_presents do
    state.tracker:present()
  end
end

function calls.AllocateMemory(state, args, where)
  local gpu = state.gpus[handle(args, "device", where)] or state.gpu or next(state.memory)
  if not state.tracker then follow(state, gpu, where) end
  if gpu ~= state.gpu then
    state.elsewhere = state.elsewhere + 1
    return
  end
  local info = fields.table(args, "pAllocateInfo", where)
  local size, index =
    fields.integer(info, "allocationSize", where), fields.integer(info, "memoryTypeIndex", where)
  if not state.tracker.profile.types[index + 1] then
    fields.refuse("%s: there is no memory type %d", where, index)
  end
  if size == 0 then fields.refuse("%s allocates 0 bytes", where) end
  state.tracker:allocate(handle(args, "pMemory", where), size, index)
end

function calls.FreeMemory(state, args)
  if state.tracker then state.tracker:free(args.memory) end
end

function calls.MapMemory(state, args, where)
  if state.tracker then state.tracker:map(fields.table(args, "pMemoryMapInfo", where, args).memory) end
end

function calls.QueuePresent(state)
  if state.tracker then return state.tracker:present() end
  state.early_presents = state.early_presents + 1
end

---Both extensions that name objects.
function calls.SetDebugUtilsObjectName(state, args, where)
  local info = fields.table(args, "pNameInfo", where)
  local resource = state.resources[info.objectHandle or info.object]
  if resource then resource.description.name = fields.text(info.pObjectName) end
end
calls.DebugMarkerSetObjectName = calls.SetDebugUtilsObjectName

---@param args table
---@param where string
---@return integer size
---@return integer alignment
local function requirements(args, where)
  local source = output_of(args, "pMemoryRequirements", "memoryRequirements", where)
  return fields.integer(source, "size", where), fields.integer(source, "alignment", where)
end

---@param state table
---@param resource table?
---@param info table
---@param where string
local function bind(state, resource, info, where)
  local room = state.tracker and state.tracker:size_of(info.memory)
  if not (resource and room) or resource.bound then return end
  local description, offset = resource.description, fields.integer(info, "memoryOffset", where)
  if (description.size or 0) == 0 then
    state.unsized = state.unsized + 1
    return
  end
  if offset + description.size > room then
    fields.refuse("%s binds %d bytes at offset %d of a memory of %d", where, description.size, offset, room)
  end
  local either = (description.alignment or 1) | offset | 1 << 30
  description.offset, description.alignment = offset, either & -either
  resource.bound = state.tracker:bind(info.memory, description)
end

for _, Kind in ipairs { "Buffer", "Image" } do
  local key = Kind:lower()

  calls["Create" .. Kind] = function(state, args, where)
    local info, asked = fields.table(args, "pCreateInfo", where), state.asked[key]
    local description = asked or { size = key == "buffer" and fields.integer(info, "size", where) or nil }
    if key == "image" and info.tiling ~= "VK_IMAGE_TILING_LINEAR" then description.kind = "image" end
    state.resources[handle(args, "p" .. Kind, where)], state.asked[key] = { description = description }, nil
  end

  -- Asked before the resource exists, so the answer is for the next one.
  calls["GetDevice" .. Kind .. "MemoryRequirements"] = function(state, args, where)
    local size, alignment = requirements(args, where)
    state.asked[key] = { size = size, alignment = alignment }
  end

  calls["Get" .. Kind .. "MemoryRequirements"] = function(state, args, where)
    local resource = state.resources[fields.table(args, "pInfo", where, args)[key]]
    if resource and not resource.bound then
      resource.description.size, resource.description.alignment = requirements(args, where)
    end
  end

  calls["Bind" .. Kind .. "Memory"] = function(state, args, where)
    for _, info in ipairs(fields.list(args, "pBindInfos", where, { args })) do
      bind(state, state.resources[info[key]], info, where)
    end
  end

  calls["Destroy" .. Kind] = function(state, args)
    local resource = state.resources[args[key]]
    if not resource then return end
    if resource.bound then state.tracker:unbind(resource.bound) end
    state.resources[args[key]] = nil
  end
end

local HANDLERS = setmetatable({}, {
  __index = function(known, name)
    known[name] = calls[name:match "^vk(.-)2?%u*$"] or false
    return known[name]
  end,
})

---@param state table
---@param line string
---@param number integer
---@return string? problem if the line is not JSON
local function read_line(state, line, number)
  -- A plain search gets there many times faster than the pattern.
  local name = line:match('"name"%s*:%s*"(vk%w+)"', line:find('"name"', 1, true) or #line)
  local handler = name and HANDLERS[name]
  if not handler then return not line:find "^%s*{" and "it is not an object" or nil end

  local entry, problem = json.decode_floats(line)
  if type(entry) ~= "table" then return problem or "it is not an object" end
  local where = name .. " in line " .. number
  local call = fields.table(entry, entry.vkFunc and "vkFunc" or "function", where)
  if not tostring(call["return"]):find "^VK_ERROR" then
    handler(state, fields.table(call, "args", where), where)
  elseif handler == calls.AllocateMemory then
    state.refused = state.refused + 1
  end
end

---@param state table
---@return vkchurn.ImportedCapture
local function finish(state)
  local tracker, notes =
    state.tracker or fields.refuse "the capture has no vkAllocateMemory that succeeded", {}
  local blocks = tracker:finish(notes)
  for _, count in ipairs {
    { tracker.aliased, "%d binds alias a live resource. Each is placed only once its bytes are free." },
    { state.unsized, "%d images are left out, as the application never asked for their sizes." },
    { state.refused, "%d calls of vkAllocateMemory failed, and are left out." },
    { state.elsewhere, "%d allocations on another GPU are left out." },
  } do
    if count[1] > 0 then notes[#notes + 1] = count[2]:format(count[1]) end
  end
  return {
    origin = "a GFXReconstruct capture",
    gpu = state.name,
    profile = tracker.profile,
    pools = {},
    blocks = blocks,
    notes = notes,
    steps = tracker.steps,
  }
end

---@param head string the whole lines that were read to tell the format
---@param file file* the rest
---@return vkchurn.ImportedCapture
return function(head, file)
  local state = { properties = {}, memory = {}, gpus = {}, resources = {}, asked = {} }
  state.early_presents, state.unsized, state.refused, state.elsewhere = 0, 0, 0, 0

  -- A line is read one turn late, so that a broken last line is known to be the last.
  local number, held, held_number = 0, "{}", 0
  for _, lines in ipairs { head:gmatch "([^\n]*)\n?", (file:lines()) } do
    for line in lines do
      number = number + 1
      if line:find "%S" then
        local problem = read_line(state, held, held_number)
        if problem then fields.refuse("line %d is not JSON Lines: %s", held_number, problem) end
        held, held_number = line, number
      end
    end
  end
  if not json.decode_floats(held) or read_line(state, held, held_number) then
    fields.refuse(
      "the file is cut off in line %d, or that line is not JSON: delete it to import the rest",
      held_number
    )
  end
  return finish(state)
end
