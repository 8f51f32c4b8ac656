-- The barriers that a list gets with `barriers = "auto"`. These are vkchurn's choices, and no rules of Vulkan.
local hazards = require "tests.oracle.model.hazards"
local scopes = require "tests.oracle.model.scopes"

local Automatic = {}
Automatic.__index = Automatic

local READS = { "transfer_read", "shader_read", "vertex_read", "index_read", "indirect_read", "depth_read" }

-- `count` is the number of barrier commands so far, and `latest` the index of the command that the last stands before.
function Automatic.new(list)
  return setmetatable({ list = list, count = 0, old_layouts = {} }, Automatic)
end

-- The barriers of one command go into the last barrier command, if that stands after all that they must follow.
function Automatic:end_command()
  if self.must_follow and (not self.latest or self.must_follow >= self.latest) then
    self.count, self.latest = self.count + 1, self.list.index
  end
  self.must_follow = nil
end

function Automatic:pass_script_barrier()
  self.latest = nil
end

-- The narrowest first scope that follows all of these events.
local function scope_after(queue, events)
  local accesses, stages = {}, {}
  for _, event in ipairs(events) do
    accesses[#accesses + 1], stages[#stages + 1] = event.access, event.stage
  end
  local from = scopes.first(queue, accesses, stages)
  for _, event in ipairs(events) do
    for stage in pairs(event.barrier and event.barrier.to.stages or {}) do
      from.stages[stage] = true
    end
    from.all_commands = from.all_commands or (event.barrier and not next(event.barrier.to.stages))
  end
  return from
end

function Automatic:follow(earlier)
  self.must_follow = self.must_follow or 0
  for _, event in ipairs(earlier) do
    if event.work == self.list.work then self.must_follow = math.max(self.must_follow, event.index) end
  end
end

function Automatic:add(earlier, to, cells)
  self:follow(earlier)
  local barrier = self.list:add_barrier(scope_after(self.list.work.queue, earlier), to, cells)
  barrier.automatic = true
  return barrier
end

-- A barrier before a read serves every kind of read, and one before a copy within a resource serves both its halves.
function Automatic:scope_before(part, in_place)
  local queue = self.list.work.queue
  local to = part.writes and scopes.second(queue, { part.access }, { part.stage })
    or scopes.second(queue, READS)
  if in_place then
    to.accesses["transfer transfer_read"], to.accesses["transfer transfer_write"] = true, true
  end
  return to
end

-- `cells` are those of a part in one buffer or subresource, and `races` has the events that each races with. One
-- barrier reaches from the first that races to the last.
function Automatic:order(cells, races, to)
  local earlier, first, last = {}, nil, nil
  for i, cell in ipairs(cells) do
    if races[cell][1] then
      first, last = first or i, i
    end
    table.move(races[cell], 1, #races[cell], #earlier + 1, earlier)
  end
  if first then self:add(earlier, to, { table.unpack(cells, first, last) }) end
end

-- Every access works in "general".
function Automatic:change_layout(subresource, to)
  if subresource.layout ~= "undefined" then self.old_layouts[subresource] = subresource.layout end
  self:follow(self.list:change_layout(subresource, self:add({}, to, subresource.cells), "general"))
end

-- For the lists that vkchurn makes itself.
function Automatic:restore_layouts()
  for subresource, layout in pairs(self.old_layouts) do
    subresource.layout = layout
  end
end

-- For the cells that the list has written since the last call.
local function add_host_barriers(self)
  local list = self.list
  local cells = list.written
  list.written = {}
  for _, cell in ipairs(cells) do
    local write = cell.resource.mapped and hazards.last_write(cell.events)
    if write and not hazards.barriers_to_host(write, list.model.queues)[1] then
      self:add({ write }, scopes.second(list.work.queue, { "host_read" }), { cell })
    end
  end
end

function Automatic:show_writes_to_host()
  add_host_barriers(self)
  self:end_command()
end

-- No later barrier could name the buffers that go inactive. These go into the barrier command of the cmd:alias.
function Automatic:show_writes_before_alias()
  add_host_barriers(self)
  self.must_follow = nil
end

return Automatic
