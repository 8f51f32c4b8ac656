-- The `app` of a recorded or imported application: it repeats the application's requests on a device, either at
-- their original places or wherever the device's allocator puts them. Stored scenarios call these methods.
local core = require "vkchurn.core"
local fault = require "vkchurn.fault"

local RESIDENCIES = { "gpu", "gpu_upload", "upload", "readback" }

---@class vkchurn.AppReplay
---@field resources table<integer, vkchurn.Allocation> the live ones, by id
---@field private dev vkchurn.Device
---@field private info vkchurn.Info
---@field private original_places boolean
---@field private original_heaps boolean the recorded budgets and memory types mean something on this device
---@field private unpacker any
---@field private has_limits boolean?
---@field blocks table<integer, { id: integer?, residency: vkchurn.Residency }> `id` is the device's
local App = {}
App.__index = App

---@param a vkchurn.Profile
---@param b vkchurn.Profile
---@return boolean
local function have_same_heaps(a, b)
  for i, heap in ipairs(a.heaps) do
    if not b.heaps[i] or b.heaps[i].size ~= heap.size then return false end
  end
  return #a.heaps == #b.heaps
end

---@param dev vkchurn.Device
---@param profile vkchurn.Profile the application's
---@param original_places boolean? if not, the device's allocator chooses the places
---@return vkchurn.AppReplay
function App.new(dev, profile, original_places)
  local info = dev:info()
  return setmetatable({
    dev = dev,
    info = info,
    original_places = original_places,
    original_heaps = have_same_heaps(profile, info.profile),
    unpacker = core.recording.unpacker(),
    blocks = {},
    resources = {},
  }, App)
end

---The residency that asks an allocator for the memory type that the application chose, if one does.
---@private
---@param memory_type integer
---@param recorded vkchurn.Residency
---@return vkchurn.Residency
function App:residency_for(memory_type, recorded)
  for _, residency in ipairs(self.original_heaps and { recorded, table.unpack(RESIDENCIES) } or {}) do
    local first_choice = self.info.residencies[residency]
    if first_choice and first_choice.memory_type == memory_type then return residency end
  end
  return recorded
end

---@param what string
---@param id any
---@return any # nothing: it raises
local function unknown(what, id)
  fault.raise("invalid_argument", ("no earlier line makes the %s %s, or it is gone"):format(what, id))
end

---@param id integer
---@param size integer
---@param memory_type integer
---@param residency vkchurn.Residency
function App:block(id, size, memory_type, residency)
  if self.original_places then
    local block = { size = size, memory_type = memory_type, residency = residency, keep = true }
    self.blocks[id] = { id = self.dev:add_block(block), residency = residency }
  else
    self.blocks[id] = { residency = self:residency_for(memory_type, residency) }
  end
end

---@param id integer
function App:free(id)
  local block = self.blocks[id] or unknown("block", id)
  if block.id then self.dev:remove_block(block.id) end
  self.blocks[id] = nil
end

for _, kind in ipairs { "buffer", "image" } do
  App[kind] = function(self, id, block_id, offset, size, alignment, name, dedicated, site)
    local block = self.blocks[block_id] or unknown("block", block_id)
    local request = { size = size, alignment = alignment, kind = kind, name = name or site }
    if self.original_places then
      request.block, request.offset = block.id, offset
    else
      request.residency, request.dedicated = block.residency, dedicated
    end
    self.resources[id] = self.dev:allocate(request)
  end
end

---@param id integer
function App:destroy(id)
  local resource = self.resources[id] or unknown("resource", id)
  resource:release()
  self.resources[id] = nil
end

---@param count integer
function App:frames(count)
  for _ = 1, count do
    self.dev:next_frame()
    -- The application's limits were checked at each present.
    if self.has_limits then self.dev:end_frame() end
  end
end

---Makes many of these calls, from their packed form.
---@param text string
function App:play(text)
  self.unpacker:play(text, self)
end

---@param limits table as for `dev:expect`
function App:expect(limits)
  -- Another card's heaps have other numbers.
  if not self.original_heaps then limits.memory_heaps = nil end
  self.has_limits = true
  self.dev:expect(limits)
end

---What the application did wrong, such as a bind or a write that no call here can repeat. With the places left to an
---allocator, only the requests are of interest.
---@param wrong { code: string, cause: string?, message: string }
function App:fault(wrong)
  if self.original_places then fault.raise(wrong.code, wrong.message, { cause = wrong.cause }) end
end

---@param heap integer
---@param bytes integer
function App:budget(heap, bytes)
  if self.original_heaps then self.dev:set_budget(heap, bytes) end
end

---A block that the application did without. It is refused again only to be counted in the stats.
---@param block vkchurn.BlockDescription
function App:survived_refusal(block)
  if not self.original_places then return end
  self.dev:fail_next(1)
  fault.expect("out_of_memory", function()
    self.dev:add_block(block)
  end)
  self.dev:fail_next(0)
end

---Lets the allocator free the blocks that are in use, once they are empty. Without this no job could give any back,
---and so none could cure the refusal that follows.
function App:hand_over_blocks()
  local by_device_id = {}
  for _, block in pairs(self.original_places and self.blocks or {}) do
    by_device_id[block.id] = block
  end
  for _, held in ipairs(self.dev:snapshot()) do
    if held.used > 0 and by_device_id[held.id] then
      self.dev:remove_block(held.id, { once_empty = true })
      by_device_id[held.id].id = nil
    end
  end
end

---Whether the allocator has no way to serve a request either. It might use a hole that the application did not,
---take a smaller block, or fall back to another heap.
---@private
---@param request vkchurn.AllocationDescription
---@param heap_index integer where the application was refused
---@return boolean
function App:cannot_fit(request, heap_index)
  local heap, first_choice =
    self.dev:stats().memory_heaps[heap_index + 1], self.info.residencies[request.residency]
  local last_choice = request.residency == "gpu_upload" and self.info.residencies.upload or first_choice
  return first_choice ~= nil
    and first_choice.memory_heap == heap_index
    and last_choice.memory_heap == heap_index
    and request.size > math.max(heap.largest_free, math.min(heap.budget, heap.size) - heap.reserved)
end

---The request that the application ended on. At the original places it fails again: as the request where that
---cannot fit, since its fault explains more, and otherwise as the block.
---@param refusal vkchurn.RefusedBlock
function App:fatal_refusal(refusal)
  local memory_type, wanted = refusal.memory_type, refusal.request
  local heap = self.original_heaps and self.info.profile.types[memory_type + 1].heap
  if heap and refusal.budget then self.dev:set_budget(heap, refusal.budget) end

  local request = {
    size = wanted.size,
    alignment = wanted.alignment,
    kind = wanted.kind,
    name = wanted.name or wanted.site,
    dedicated = wanted.dedicated,
    residency = self:residency_for(memory_type, refusal.residency),
  }
  if heap and self.original_places and not self:cannot_fit(request, heap) then
    self.dev:add_block { size = refusal.size, memory_type = memory_type, residency = refusal.residency }
  else
    self.dev:allocate(request):release()
  end
end

return App
