-- The `app` of a recorded or imported application: it repeats the application's requests on a device, either at
-- their original places or wherever the device's allocator puts them. Stored scenarios call these methods.
local allocate_aliased = require "vkchurn.import.aliases"
local core = require "vkchurn.core"
local expect = require "vkchurn.device.expect"
local fault = require "vkchurn.base.fault"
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
---@field private player any
---@field private has_limits boolean?
---@field private checks_each_moment boolean? the limits are checked as the application's were
---@field private only_freed boolean? since the last frame
---@field blocks table<integer, vkchurn.ReplayedBlock>
---@field private default_types table<string, integer> the memory type in each default pool
---@field private aliased any[] the resources whose bytes the next one shares
local App = {}
App.__index = App

---@param a vkchurn.Profile
---@param b vkchurn.Profile
---@return boolean
local function have_same_heaps(a, b)
  for i, heap in ipairs(a.heaps) do
    if not b.heaps[i] or b.heaps[i].size ~= heap.size then return false end
  end
  return #a.heaps == #b.heaps and #a.types == #b.types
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
  if self.original_places then return end
  self.described, self.requests =
    described, Requests.new(self.dev, self.profile, self.original_heaps, described)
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
  if self.default_types[default] == memory_type then return nil end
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
      residency = residency,
      dedicated = traits.dedicated,
      keep = true,
    }
    description.pool = self:pool_for(description)
    block.id, block.pool = self.dev:add_block(description), description.pool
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
  for _, held in ipairs(self.dev:snapshot()) do
    if held.used > 0 and by_device_id[held.id] then
      self.dev:remove_block(held.id, { once_empty = true })
      by_device_id[held.id].id = nil
    end
  end
end

---The request that the application ended on. At the original places it fails again: as the request where that
---cannot fit, since its fault explains more, and otherwise as the block.
---@param refused vkchurn.RefusedBlock
function App:fatal_refusal(refused)
  local memory_type, wanted = refused.memory_type, refused.request
  local heap = self.original_heaps and self.info.profile.types[memory_type + 1].heap
  local request = {
    size = wanted.size,
    alignment = wanted.alignment,
    kind = wanted.kind,
    name = wanted.name or wanted.site,
    dedicated = wanted.dedicated,
    residency = self:residency_for(memory_type, refused.residency),
    pool = self.pools[pool_name(memory_type, refused.residency)],
  }
  if request.pool then request.residency = refused.residency end
  if self.requests then
    local terms = self.requests:terms_for {
      memory_type = memory_type,
      memory_type_bits = 0xFFFFFFFF,
      residency = request.residency,
    }
    request.memory_type_bits, request.spill = terms.memory_type_bits, terms.spill
  end
  if
    heap
    and self.original_places
    and refused.budget
    and refusal.only_other_types_have_room(self.dev, refused, heap)
  then
    -- The budget is only a guess at why the driver refused, so nothing shows that freeing other types would help.
    self.dev:set_budget(heap, self.info.profile.heaps[heap + 1].size)
    local message =
      { block = math.maxinteger, block_size = refused.size, memory_type = memory_type, driver_refused = true }
    return record.tell(self.dev, "allocate", message)
  end
  if heap and refused.budget then self.dev:set_budget(heap, refused.budget) end
  if heap and self.original_places and not refusal.fails_alike(self.dev, request, memory_type, heap) then
    self.dev:add_block { size = refused.size, memory_type = memory_type, residency = refused.residency }
  else
    self.dev:allocate(request):release()
  end
end

return App
