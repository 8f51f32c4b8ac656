-- Follows an application's memory by its Vulkan handles, and turns that into events that a scenario can replay.
-- It holds only what is live, and knows nothing of where the calls come from.
local Ranges = require "vkchurn.import.ranges"
local memory = require "vkchurn.import.memory"

---@class vkchurn.AppEvent
---@field type "block"|"free"|"bind"|"destroy"|"frames"|"budget"|"refusal"|"source"
---@field id integer? of a block or a resource; it is used again once that is gone
---@field count integer? of frames
---@field heap integer? whose budget is set
---@field text string? a line of source
---@field line integer? belongs to the sink

---@class vkchurn.BlockEvent: vkchurn.AppEvent
---@field size integer
---@field memory_type integer
---@field residency vkchurn.Residency

---What a resource needs of memory.
---@class vkchurn.AppRequest
---@field size integer
---@field alignment integer
---@field kind "buffer"|"image" a linear image is a "buffer", as it is for bufferImageGranularity
---@field name string?
---@field site string? where the application made it, or else its usage
---@field dedicated boolean? the driver requires or prefers a block of its own

---@class vkchurn.BindEvent: vkchurn.AppEvent, vkchurn.AppRequest
---@field block integer
---@field offset integer
---@field container boolean? it spans a block that holds other resources, and so is no request

---@class vkchurn.RefusalEvent: vkchurn.BlockEvent
---@field request vkchurn.AppRequest what the block was wanted for
---@field fatal boolean? the application ended on it
---@field budget integer? makes the heap refuse the block, where the profile's limits alone would not

---Takes the events. `amend` tells it that an earlier event has changed, as when a name follows the bind.
---@class vkchurn.EventSink
---@field add fun(self: any, event: vkchurn.AppEvent)
---@field amend fun(self: any, event: vkchurn.AppEvent)

---A resource's place in a block.
---@class vkchurn.Binding
---@field offset integer
---@field size integer
---@field event vkchurn.BindEvent
---@field block vkchurn.TrackedBlock
---@field serial integer
---@field placed boolean? the scenario holds an allocation for it
---@field waits_for vkchurn.Binding? the placed binding that it aliases
---@field aliases table<vkchurn.Binding, true>? the bindings that wait for it

---@class vkchurn.TrackedBlock
---@field event vkchurn.BlockEvent
---@field ranges vkchurn.Ranges its placed bindings
---@field spanned_by vkchurn.Binding? a placed buffer that covers all of it
---@field freed boolean?

---@class vkchurn.Tracker
---@field profile vkchurn.Profile
---@field frames integer
---@field counts { aliases: integer, containers: integer, refusals: integer }
---@field peak_reserved table<integer, integer> by the heap's index
---@field peak_blocks integer
---@field private sink vkchurn.EventSink
---@field private blocks table<any, vkchurn.TrackedBlock>
---@field private block_count integer
---@field private newest_blocks table<integer, vkchurn.BlockEvent> by memory type
---@field private reserved table<integer, integer>
---@field private budgets table<integer, integer>
---@field private binds integer
---@field private frames_sent integer
---@field private block_ids table
---@field private resource_ids table
---@field private last_refusal table? until the application gets memory again
local Tracker = {}
Tracker.__index = Tracker

---@param ids { highest: integer, [integer]: integer } its list holds the ids that are free again
---@return integer
local function take_id(ids)
  if ids[1] then return table.remove(ids) end
  ids.highest = ids.highest + 1
  return ids.highest
end

---@param profile vkchurn.Profile the memory that the application saw
---@param sink vkchurn.EventSink
---@return vkchurn.Tracker
function Tracker.new(profile, sink)
  return setmetatable({
    profile = profile,
    sink = sink,
    frames = 0,
    frames_sent = 0,
    counts = { aliases = 0, containers = 0, refusals = 0 },
    blocks = {},
    block_count = 0,
    peak_blocks = 0,
    newest_blocks = {},
    reserved = {},
    peak_reserved = {},
    budgets = {},
    binds = 0,
    block_ids = { highest = 0 },
    resource_ids = { highest = 0 },
  }, Tracker)
end

---Frames in which nothing happens to memory become one event.
---@private
function Tracker:send_frames()
  self.sink:add { type = "frames", count = self.frames - self.frames_sent }
  self.frames_sent = self.frames
end

---@private
---@param event vkchurn.AppEvent
function Tracker:send(event)
  if self.frames > self.frames_sent then self:send_frames() end
  self.sink:add(event)
end

function Tracker:frame()
  self.frames = self.frames + 1
end

---@param heap integer
---@param bytes integer
function Tracker:set_budget(heap, bytes)
  self.budgets[heap] = bytes
  self:send { type = "budget", heap = heap, budget = bytes }
end

---@private
---@param event vkchurn.BlockEvent
---@param change 1|-1
function Tracker:count_block(event, change)
  local heap = self.profile.types[event.memory_type + 1].heap
  self.block_count = self.block_count + change
  self.reserved[heap] = (self.reserved[heap] or 0) + change * event.size
  self.peak_blocks = math.max(self.peak_blocks, self.block_count)
  self.peak_reserved[heap] = math.max(self.peak_reserved[heap] or 0, self.reserved[heap])
end

---@param handle any names the VkDeviceMemory
---@param size integer
---@param memory_type integer
function Tracker:allocate(handle, size, memory_type)
  self:free(handle)
  local event = {
    type = "block",
    id = take_id(self.block_ids),
    size = size,
    memory_type = memory_type,
    residency = memory.residency(self.profile.types[memory_type + 1], false),
  }
  self.blocks[handle] = { event = event, ranges = Ranges.new() }
  self.newest_blocks[memory_type], self.last_refusal = event, nil
  self:count_block(event, 1)
  self:send(event)
end

---A vkAllocateMemory that failed for lack of memory.
---@param size integer
---@param memory_type integer
---@param request vkchurn.AppRequest? the resource that the block was for, if that is known
function Tracker:refuse(size, memory_type, request)
  local listed, newest = self.profile.types[memory_type + 1], self.newest_blocks[memory_type]
  local event = {
    type = "refusal",
    size = size,
    memory_type = memory_type,
    residency = newest and newest.residency or memory.residency(listed, false),
    request = request or { size = size, alignment = 1, kind = "buffer" },
  }
  self.counts.refusals = self.counts.refusals + 1
  self.last_refusal = {
    event = event,
    frame = self.frames,
    blocks = self.block_count,
    reserved = self.reserved[listed.heap] or 0,
    budget = self.budgets[listed.heap] or math.maxinteger,
  }
  self:send(event)
end

---@param handle any
---@return integer? size nil if no such block is live
function Tracker:block_size(handle)
  local block = self.blocks[handle]
  return block and block.event.size
end

---@return boolean empty no block is live
function Tracker:is_empty()
  return self.block_count == 0
end

---A block that is ever mapped counts as mapped from its start.
---@param handle any
function Tracker:map(handle)
  local event = self.blocks[handle] and self.blocks[handle].event
  local residency = event and memory.residency(self.profile.types[event.memory_type + 1], true)
  if not residency or residency == event.residency then return end
  event.residency = residency
  self.sink:amend(event)
end

---A scenario's allocations cannot overlap, so an alias waits until its bytes are free.
---@private
---@param binding vkchurn.Binding
function Tracker:place(binding)
  local block, event = binding.block, binding.event
  local obstacle = block.ranges:add(binding) --[[@as vkchurn.Binding?]]
  binding.waits_for = obstacle
  if obstacle then
    obstacle.aliases = obstacle.aliases or {}
    obstacle.aliases[binding] = true
    return
  end
  if event.kind == "buffer" and event.size == block.event.size then block.spanned_by = binding end
  binding.placed, event.id = true, take_id(self.resource_ids)
  self:send(event)
end

---@private
---@param binding vkchurn.Binding
function Tracker:unplace(binding)
  binding.placed, binding.block.spanned_by = false, nil
  binding.block.ranges:remove(binding)
  table.insert(self.resource_ids, binding.event.id)
end

---DXVK and vkd3d-proton bind one buffer over each block, and then place images within it. Such a buffer takes no
---bytes of its own. One that stays alone in its block is an ordinary request.
---@private
---@param binding vkchurn.Binding a new one
---@return boolean is_container
function Tracker:find_container(binding)
  local block = binding.block
  local spans = binding.event.kind == "buffer" and binding.size == block.event.size
  local container = spans and not block.ranges:is_empty() and binding or block.spanned_by
  if not container then return false end
  container.event.container, self.counts.containers = true, self.counts.containers + 1
  if container.placed then
    self:unplace(container)
    self.sink:amend(container.event)
  end
  return container == binding
end

---@param handle any of a live block, which the resource must lie within
---@param offset integer
---@param request vkchurn.AppRequest
---@return vkchurn.Binding binding for `name` and `destroy`
function Tracker:bind(handle, offset, request)
  local block = self.blocks[handle]
  -- The lowest set bit is the largest alignment that both the request and the offset have.
  local alignments = request.alignment | offset | 1 << 30
  local event = {
    type = "bind",
    block = block.event.id,
    offset = offset,
    size = request.size,
    alignment = alignments & -alignments,
    kind = request.kind,
    name = request.name,
    dedicated = request.dedicated,
  }
  self.binds, self.last_refusal = self.binds + 1, nil
  local binding = { offset = offset, size = request.size, event = event, block = block, serial = self.binds }
  if not self:find_container(binding) then self:place(binding) end
  if binding.waits_for then self.counts.aliases = self.counts.aliases + 1 end
  return binding
end

---@param binding vkchurn.Binding
---@param name string?
function Tracker:name(binding, name)
  if name == binding.event.name then return end
  binding.event.name = name
  if binding.event.id then self.sink:amend(binding.event) end
end

---@param a vkchurn.Binding
---@param b vkchurn.Binding
local function bound_earlier(a, b)
  return a.serial < b.serial
end

---@param binding vkchurn.Binding
function Tracker:destroy(binding)
  if binding.waits_for then binding.waits_for.aliases[binding] = nil end
  if not binding.placed then return end
  self:unplace(binding)
  self:send { type = "destroy", id = binding.event.id }
  if not binding.aliases or binding.block.freed then return end

  local aliases = {}
  for alias in pairs(binding.aliases) do
    aliases[#aliases + 1] = alias
  end
  table.sort(aliases, bound_earlier)
  for _, alias in ipairs(aliases) do
    self:place(alias)
  end
end

---Vulkan lets a block be freed before the resources that are bound to it.
---@param handle any
function Tracker:free(handle)
  local block = self.blocks[handle]
  if not block then return end
  self.blocks[handle], block.freed = nil, true
  for _, binding in ipairs(block.ranges:list()) do
    self:destroy(binding --[[@as vkchurn.Binding]])
  end
  self:count_block(block.event, -1)
  table.insert(self.block_ids, block.event.id)
  self:send { type = "free", id = block.event.id }
end

---Ends the events. The application ended on its last refusal if it got no memory afterwards, and presented no more
---than the frame that it was in.
---@param succeeded boolean? it is known to have ended well
---@return vkchurn.RefusalEvent? fatal
function Tracker:finish(succeeded)
  if self.frames > self.frames_sent then self:send_frames() end
  local last, profile = self.last_refusal, self.profile
  if succeeded or not last or self.frames > last.frame + 1 then return nil end

  local event = last.event
  local heap = profile.heaps[profile.types[event.memory_type + 1].heap + 1]
  local within_limits = last.reserved + event.size <= math.min(heap.size, last.budget)
    and event.size <= profile.max_allocation_size
    and last.blocks < profile.max_allocations
  -- Other processes may have taken the rest of the heap. All that is known is that it held this much.
  event.fatal, event.budget = true, within_limits and last.reserved or nil
  self.sink:amend(event)
  return event
end

return Tracker
