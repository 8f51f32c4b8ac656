-- The `app` of a recorded or imported application: it repeats the application's requests on a device, either at
-- their original places or wherever the device's allocator puts them. Stored scenarios call these methods.
local allocate_aliased = require "vkchurn.import.aliases"
local core = require "vkchurn.core"
local expect = require "vkchurn.device.expect"
local fault = require "vkchurn.base.fault"
local have_same_heaps = require("vkchurn.profile").have_same_heaps
local record = require "vkchurn.record"
local refusal = require "vkchurn.import.refusal"
local Requests = require "vkchurn.import.requests"

local RESIDENCIES = { "gpu", "gpu_upload", "upload", "readback" }

---What a recording knows of a block from all of its life.
---@class vkchurn.BlockTraits
---@field dedicated boolean?
---@field fixed boolean? at some time it holds aliases, or binds that were not seen
---@field leaked boolean?
---@field name string? of a leaked one

---@class vkchurn.ReplayedBlock
---@field size integer
---@field memory_type integer
---@field residency vkchurn.Residency
---@field dedicated boolean?
---@field fixed boolean?
---@field heap integer? this and the next are for `requests.lua`
---@field reserved_before integer?
---@field id integer? the device's, while the replay keeps it in the allocator
---@field pool vkchurn.Pool? unless it is in a default one
---@field is_mapped_in_gpu_pool boolean? so its pool does not keep what the CPU touches from moving
---@field mirrored boolean? the mirror holds it, as it did the application's, and the allocator does not know it

---@class vkchurn.AppReplay
---@field resources table<integer, vkchurn.Allocation|{ release: function }> the live ones, by id
---@field pools table<string, vkchurn.Pool> by name; see `pool_for`
---@field counts_leaks boolean?
---@field private dev vkchurn.Device
---@field private info vkchurn.Info
---@field private profile vkchurn.Profile the application's
---@field private described vkchurn.Families?
---@field private requests vkchurn.ReplayedRequests? if the allocator chooses the places, and the recording has families
---@field private original_places boolean
---@field private original_heaps boolean the recorded budgets and memory types mean something on this device
---@field private groups_by_type boolean?
---@field private layout_at_refusal vkchurn.Block[]? before any job
---@field private player any
---@field private has_limits boolean?
---@field private checks_each_moment boolean? the limits are checked as the application's were
---@field private only_freed boolean? since the last frame
---@field blocks table<integer, vkchurn.ReplayedBlock>
---@field private default_types table<string, integer> the memory type in each default pool
---@field private aliased any[] the resources whose bytes the next one shares
local App = {}
App.__index = App

-- A failure shows the locals of its line, and this one's fields would mean nothing to the reader.
function App.__tostring()
  return "the recorded program"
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
    profile = profile,
    original_places = original_places,
    original_heaps = have_same_heaps(profile, info.profile),
    player = core.player(),
    blocks = {},
    resources = {},
    pools = {},
    default_types = {},
    aliased = {},
  }, App)
end

---Says what the resources of each family asked for. Without it, each is taken to want what its block was.
---@param described vkchurn.Families
function App:families(described)
  self.described = described
  if self.original_places then return end
  self.requests = Requests.new(self.dev, self.profile, self.original_heaps, described)
end

---Keeps the blocks of a memory type in one pool, mapped or not, as they are while a program runs. The figures of a
---refusal are then those of the run.
function App:group_blocks_by_type()
  self.groups_by_type = true
end

---The residency of the pool that holds a block at its original place.
---@private
---@param memory_type integer
---@param recorded vkchurn.Residency
---@return vkchurn.Residency
function App:pool_residency(memory_type, recorded)
  local listed = self.groups_by_type and self.info.profile.types[memory_type + 1]
  if not listed then return recorded end
  return memory_type == self.info.residencies.gpu.memory_type and "gpu" or core.mirror.residency(listed, true)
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
  fault.refuse("no earlier line makes the %s %s, or it is gone", what, id)
end

---@param memory_type integer
---@param residency vkchurn.Residency
---@return string
local function pool_name(memory_type, residency)
  return ("memory type %d, %s"):format(memory_type, residency)
end

---A default pool takes all blocks of one residency and heap, but nothing can move from one memory type to another. So
---each type after the first gets a pool of its own.
---@private
---@param block { size: integer, memory_type: integer, residency: vkchurn.Residency }
---@return vkchurn.Pool?
function App:pool_for(block)
  local memory_type, residency = block.memory_type, block.residency
  local listed = self.info.profile.types[memory_type + 1] or unknown("memory type", memory_type)
  local default, name = residency .. listed.heap, pool_name(memory_type, residency)
  self.default_types[default] = self.default_types[default] or memory_type
  -- In a default pool, a refused "gpu_upload" request would be made a second time, as "upload".
  local would_fall_back = self.groups_by_type and residency == "gpu_upload"
  if self.default_types[default] == memory_type and not would_fall_back then return nil end
  self.pools[name] = self.pools[name]
    or self.dev:pool { name = name, memory_type = memory_type, residency = residency, block_size = block.size }
  return self.pools[name]
end

---Call it after each block and each resource that is made.
---@package
function App:after_grant()
  self.only_freed = false
  if self.checks_each_moment and core.mirror.passed_ceiling(self.dev) then
    record.check_limits(self.dev, "moment")
  end
end

---@param id integer
---@param size integer
---@param memory_type integer
---@param residency vkchurn.Residency
---@param traits vkchurn.BlockTraits?
function App:block(id, size, memory_type, residency, traits)
  traits = traits or {}
  local block = { size = size, memory_type = memory_type, residency = residency }
  block.dedicated, block.fixed = traits.dedicated, traits.fixed
  if not self.original_places then
    if self.requests then self.requests:add_block(block) end
    block.residency = self:residency_for(memory_type, residency)
  elseif traits.fixed or traits.leaked and self.counts_leaks then
    -- An allocator's allocations cannot overlap, and its blocks are never leaks.
    local message = { block = id, block_size = size, memory_type = memory_type }
    message.dedicated_block, block.mirrored = traits.dedicated or traits.fixed, true
    record.tell(self.dev, "allocate", message)
    if traits.name then record.tell(self.dev, "name_block", { block = id, name = traits.name }) end
  else
    local description = {
      size = size,
      memory_type = memory_type,
      residency = self:pool_residency(memory_type, residency),
      dedicated = traits.dedicated,
      keep = true,
    }
    description.pool = self:pool_for(description)
    block.id, block.pool = self.dev:add_block(description), description.pool
    block.is_mapped_in_gpu_pool = residency ~= "gpu" and description.residency == "gpu"
  end
  self.blocks[id] = block
  self:after_grant()
end

---@param id integer
function App:free(id)
  local block = self.blocks[id] or unknown("block", id)
  if block.mirrored then record.tell(self.dev, "free", { block = id }) end
  if self.requests then self.requests:free_block(block) end
  if block.id then self.dev:remove_block(block.id) end
  if block.id and block.pool and core.read_stat(block.pool, "blocks") == 0 then
    self.pools[block.pool.name] = nil
    block.pool:release()
  end
  self.blocks[id] = nil
end

---The application's process or device ended before it had freed the block. The next calls free it all the same.
---@param id integer
function App:abandon(id)
  if (self.blocks[id] or unknown("block", id)).mirrored then
    record.tell(self.dev, "abandon", { block = id })
  end
end

---The next buffer or image shares bytes with this one.
---@param id integer
function App:alias(id)
  table.insert(self.aliased, self.resources[id] or unknown("resource", id))
end

---Ends a resource in a block that the mirror holds.
---@param resource { dev: vkchurn.Device, id: integer }
local function release_mirrored(resource)
  record.tell(resource.dev, "destroy", { resource = resource.id })
end

for _, kind in ipairs { "buffer", "image" } do
  App[kind] = function(self, id, block_id, offset, size, alignment, name, dedicated, site, family)
    local block, aliased = self.blocks[block_id] or unknown("block", block_id), self.aliased
    local request = { size = size, alignment = alignment, kind = kind, name = name or site }
    if aliased[1] then self.aliased = {} end
    if block.mirrored then
      request.resource, request.block, request.offset = id, block_id, offset
      record.tell(self.dev, "bind", request)
      self.resources[id] = { dev = self.dev, id = id, release = release_mirrored }
    elseif self.original_places then
      request.block, request.offset = block.id, offset
      if block.is_mapped_in_gpu_pool then
        request.movable = ((self.described or {})[family] or block).residency == "gpu"
      end
      self.resources[id] = self.dev:allocate(request)
    else
      request.residency, request.dedicated = block.residency, dedicated
      if family and self.requests then
        self.requests:complete(request, self.described[family] or unknown("family", family), block)
      end
      self.resources[id] = block.fixed and allocate_aliased(self.dev, request, offset, aliased)
        or self.dev:allocate(request)
    end
    self:after_grant()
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
  self.only_freed = true
  for _ = 1, count do
    if self.checks_each_moment then expect.follow(self.dev, "the application", self.dev.frame + 1) end
    self.dev:next_frame()
    -- The application's limits were checked at each present.
    if self.has_limits then self.dev:end_frame() end
  end
end

---Makes many of these calls, from their packed form.
---@param text string
function App:play(text)
  self.player:play(text, self)
end

---Limits that are checked as a script's are. Recordings of format 2 call this.
---@param limits table as for `dev:expect`
function App:expect(limits)
  -- Another card's heaps have other numbers.
  if not self.original_heaps then limits.memory_heaps = nil end
  self.has_limits = true
  self.dev:expect(limits)
end

---Limits that are checked as a launched program's are: some at every moment, and the rest at each frame and its end.
---@param limits table as for `dev:expect`
function App:limit(limits)
  self.checks_each_moment, expect.stands_for_application[self.dev] = true, true
  self:expect(limits)
end

---The program has ended.
function App:ended()
  if self.checks_each_moment then record.check_limits(self.dev, "end", self.only_freed) end
end

---The run's failure, if no call here can repeat it: a wrong bind, say, or the program's exit status. With the places
---left to an allocator, only the requests are of interest.
---@param wrong { code: string, message: string, cause: string?, signal: string?, stack: string[]? }
function App:fault(wrong)
  if not self.original_places then return end
  fault.raise(wrong.code, wrong.message, { cause = wrong.cause, signal = wrong.signal, stack = wrong.stack })
end

---@param heap integer
---@param bytes integer
function App:budget(heap, bytes)
  if self.requests then self.requests.budgets[heap] = bytes end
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
    if block.id then by_device_id[block.id] = block end
  end
  self.layout_at_refusal = self.dev:snapshot()
  for _, held in ipairs(self.layout_at_refusal) do
    if held.used > 0 and by_device_id[held.id] then
      self.dev:remove_block(held.id, { once_empty = true })
      by_device_id[held.id].id = nil
    end
  end
end

---Has the built-in allocator ask for the block that the application was refused, and for no other.
---@private
---@param request vkchurn.AllocationDescription
---@param refused vkchurn.RefusedBlock
function App:ask_as_application(request, refused)
  local dev, memory_type = self.dev, refused.memory_type
  local heap = self.info.profile.types[memory_type + 1].heap
  if refused.on_purpose then
    dev:fail_next(1)
  elseif refused.budget and refusal.only_other_types_have_room(dev, refused, heap) then
    -- The budget is only a guess at why the driver refused, so nothing shows that freeing other types would help.
    dev:set_budget(heap, self.info.profile.heaps[heap + 1].size)
    local message =
      { block = math.maxinteger, block_size = refused.size, memory_type = memory_type, driver_refused = true }
    return record.tell(dev, "allocate", message)
  elseif refused.budget then
    dev:set_budget(heap, refused.budget)
  end

  request.residency = self:pool_residency(memory_type, refused.residency)
  request.pool = self.pools[pool_name(memory_type, request.residency)]
  local new_pool = not request.pool
    and not refusal.suits_default_pool(dev, request.residency, memory_type)
    and dev:pool {
      name = pool_name(memory_type, request.residency),
      memory_type = memory_type,
      residency = request.residency,
      block_size = refused.size,
    }
  request.pool = request.pool or new_pool or nil
  request.memory_type_bits = not request.pool and 1 << memory_type or nil
  request.dedicated = request.dedicated
    or refusal.needs_own_block(self.layout_at_refusal or dev:snapshot(), request)
  request.allocator_options = refused.size > request.size and { new_block_size = refused.size } or nil
  dev:allocate(request):release()
  if new_pool then new_pool:release() end
  if refused.on_purpose then dev:fail_next(0) end
end

---The request that the application ended on. At the original places it fails again, unless a job has made room.
---@param refused vkchurn.RefusedBlock
function App:fatal_refusal(refused)
  local memory_type, wanted = refused.memory_type, refused.request
  local request = {
    size = wanted.size,
    alignment = wanted.alignment,
    kind = wanted.kind,
    name = wanted.name or wanted.site,
    dedicated = wanted.dedicated,
  }
  if self.original_places then return self:ask_as_application(request, refused) end

  request.residency = self:residency_for(memory_type, refused.residency)
  if self.requests then
    local terms = self.requests:terms_for {
      memory_type = memory_type,
      memory_type_bits = 0xFFFFFFFF,
      residency = request.residency,
    }
    request.memory_type_bits, request.spill = terms.memory_type_bits, terms.spill
  end
  if self.original_heaps and refused.budget then
    self.dev:set_budget(self.info.profile.types[memory_type + 1].heap, refused.budget)
  end
  self.dev:allocate(request):release()
end

return App
