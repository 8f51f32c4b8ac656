-- What the model makes of a list of commands: its faults, or else its events, its barriers and its results.
local Journal = require "tests.oracle.model.journal"
local aliasing = require "tests.oracle.model.aliasing"
local automatic = require "tests.oracle.model.automatic"
local contents = require "tests.oracle.model.contents"
local hazards = require "tests.oracle.model.hazards"
local host = require "tests.oracle.model.host"
local operands = require "tests.oracle.model.operands"
local ownership = require "tests.oracle.model.ownership"
local scopes = require "tests.oracle.model.scopes"
local shapes = require "tests.oracle.shapes"

local List = {}
List.__index = List

-- An `immediate` list brings its own barriers, and handles ownership itself.
function List.new(model, work, immediate)
  local list = { model = model, work = work, immediate = immediate, journal = Journal.new() }
  list.faults, list.results, list.script_barriers = {}, {}, 0
  -- The cells that it writes, and its writes to what another queue owns.
  list.written, list.taken = {}, {}
  list.automatic = (immediate or model.setup.barriers == "auto") and automatic.new(list)
  return setmetatable(list, List)
end

function List:fault(code, resource, earlier)
  local fault = { code = code, resource = resource.name, line = self.line, earlier = earlier }
  self.faults[#self.faults + 1] = fault
  return fault
end

-- Gives an event or a barrier its place in submission order.
function List:stamp(thing)
  thing.work, thing.order, thing.barriers_before = self.work, self.model:next_order(), #self.work.barriers
  thing.command, thing.index, thing.line = self.command, self.index, self.line
  return thing
end

-- Without `cells`, it covers all memory.
function List:add_barrier(from, to, cells)
  local barrier = self:stamp { from = from, to = to, cells = cells and {} }
  for _, cell in ipairs(cells or {}) do
    barrier.cells[cell] = true
  end
  self.journal:append(self.work.barriers, barrier)
  return barrier
end

-- Happens-before is transitive, so a write stands for all the earlier events of its cell.
function List:record(event)
  if not event.writes then return self.journal:append(event.cell.events, event) end
  self.journal:set(event.cell, "events", { event })
  self.written[#self.written + 1] = event.cell
end

-- Notes the races that only a wait can cure, and those that a barrier can, unless barriers are automatic. Returns the
-- earlier events for which one must be added.
function List:judge(event)
  local unordered = {}
  for _, history in ipairs(aliasing.histories(event.cell)) do
    local races, superseded = hazards.races(history, event)
    for _, earlier in ipairs(races) do
      if earlier.work.queue ~= self.work.queue then
        self:fault("queue_hazard", event.cell.resource, earlier)
      elseif not self.automatic then
        local fault = self:fault("missing_barrier", event.cell.resource, earlier)
        fault.later, fault.previous = event, history[#history]
      elseif not superseded[earlier] then
        unordered[#unordered + 1] = earlier
      end
    end
  end
  return unordered
end

-- A layout change, a release and an acquire may each read and write all the memory of their cells. Returns what `judge`
-- does, for all of them.
function List:rewrite(cells, barrier, layout)
  local events, unordered = {}, {}
  for i, cell in ipairs(cells) do
    events[i] = self:stamp { cell = cell, barrier = barrier, writes = true }
    events[i].order, events[i].barriers_before = barrier.order, barrier.barriers_before
    local found = self:judge(events[i])
    table.move(found, 1, #found, #unordered + 1, unordered)
  end
  for i, cell in ipairs(cells) do
    self:record(events[i])
    if layout then self.journal:set(cell.subresource, "layout", layout) end
  end
  return unordered
end

function List:change_layout(cells, barrier, layout)
  local changing = {}
  for _, cell in ipairs(layout and cells or {}) do
    if cell.subresource.layout ~= layout then changing[#changing + 1] = cell end
  end
  if not self.immediate then ownership.change_layout(changing, self.work.queue, self.journal) end
  self:rewrite(changing, barrier, layout)
end

-- The barrier of a script's command. One that names no accesses is a full one.
function List:script_barrier(command, cells)
  local queue = self.work.queue
  local from = command.from and scopes.first(queue, command.from, command.from_stages) or scopes.EVERYTHING
  local to = command.to and scopes.second(queue, command.to, command.to_stages) or scopes.EVERYTHING
  self.script_barriers = self.script_barriers + 1
  if self.automatic then self.automatic:pass_script_barrier() end
  return self:add_barrier(
    command.acquire_from and scopes.NOTHING or from,
    command.release_to and scopes.NOTHING or to,
    cells
  )
end

local commands = {}

function commands.track() end

function commands:memory_barrier(command)
  self:script_barrier(command)
end

-- A memory barrier, and then an image barrier if there is a layout.
function commands:alias(command)
  local resource = self.model.objects[command.resource]
  aliasing.activate(resource, self.model.setup.cuts, self.journal)
  self:script_barrier(command)
  if command.layout then commands.barrier(self, command) end
end

function commands:barrier(command)
  local resource = self.model.objects[command.resource]
  local part = { resource = resource, cells = shapes.select(resource.cells, command.region) }
  if resource.inactive then return self:fault("alias_hazard", resource) end
  local barrier = self:script_barrier(command, part.cells)
  local half = command.release_to and ownership.release or command.acquire_from and ownership.acquire
  if not half then
    self:change_layout(part.cells, barrier, command.layout)
    -- Vulkan has no image barrier that leaves the layout undefined, so there it covers nothing that an alias wrote.
    for _, cell in ipairs(part.cells) do
      if cell.subresource and cell.subresource.layout == "undefined" then barrier.own_writes_only = true end
    end
    return
  end
  if not half(part, command, self.work, self.journal) then self:fault("wrong_owner", resource) end
  self:rewrite(part.cells, barrier, command.layout)
end

local LAYOUTS_FOR = {
  transfer_read = { transfer_src = true },
  transfer_write = { transfer_dst = true },
  shader_read = { shader_read = true, depth_read = true },
  shader_write = {},
  attachment = { attachment = true },
  depth_read = { depth_read = true, attachment = true },
}

local function layout_suits(command, part, layout)
  if layout == "general" or (layout == "undefined" and command.kind == "move") then return true end
  return LAYOUTS_FOR[part.access][layout] and not (command.set and part.resource.storage)
end

function List:event(part, cell)
  return self:stamp {
    cell = cell,
    region = part.region,
    stage = part.stage,
    access = part.access,
    reads = part.reads,
    writes = part.writes,
  }
end

-- Splits cells into those of each subresource. A buffer's stay together.
local function by_subresource(cells)
  local groups = {}
  for i, cell in ipairs(cells) do
    if i == 1 or cell.subresource ~= cells[i - 1].subresource then groups[#groups + 1] = {} end
    table.insert(groups[#groups], cell)
  end
  return groups
end

function List:check_order(command, part, cells)
  local subresource, races = cells[1].subresource, {}
  local to = self.automatic
    and self.automatic:scope_before(part, command.source and command.source == command.resource)
  if subresource and not layout_suits(command, part, subresource.layout) then
    if self.automatic then return self.automatic:change_layout(subresource, to) end
    self:fault("wrong_layout", part.resource)
  end
  for _, cell in ipairs(cells) do
    races[cell] = self:judge(self:event(part, cell))
  end
  if self.automatic then self.automatic:order(cells, races, to) end
end

function List:check_part(command, part)
  local resource, moving = part.resource, command.kind == "move"
  if resource.inactive then self:fault("alias_hazard", resource) end
  if resource.exclusive and not self.immediate then
    if not moving then ownership.claim(resource, self.work.queue, self.journal) end
    if not part.reads then
      self.taken[#self.taken + 1] = ownership.overwrite(part, self.work, self.line, self.journal)
    elseif not ownership.owns(self.work.queue, part.cells) then
      self:fault("wrong_owner", resource)
    end
  end
  for _, cell in ipairs(part.cells) do
    if part.reads and cell.undefined and not moving then self:fault("undefined_contents", resource) end
    if host.has_unflushed(cell, part.writes) then self:fault("missing_flush", resource) end
  end
  for _, cells in ipairs(by_subresource(part.cells)) do
    self:check_order(command, part, cells)
  end
end

function List:access(command)
  local parts = operands.parts(self.model.objects, command)
  for _, part in ipairs(parts) do
    self:check_part(command, part)
  end
  for _, part in ipairs(parts) do
    for _, cell in ipairs(part.cells) do
      self:record(self:event(part, cell))
      if part.writes then self.journal:set(cell, "needs_invalidate", cell.resource.manual_flush) end
    end
  end
  if self.automatic then self.automatic:end_command() end
  self.results[command] = contents.perform(command, parts, self.journal)
end

-- Of these three, the gravest is promised. A command that has any other fault may be refused for whichever it has.
local GRAVITY = { missing_barrier = 1, wrong_layout = 2, queue_hazard = 3 }

local function gravest(faults)
  local most, kept = 0, {}
  for _, fault in ipairs(faults) do
    if not GRAVITY[fault.code] then return faults end
    most = math.max(most, GRAVITY[fault.code])
  end
  for _, fault in ipairs(faults) do
    if GRAVITY[fault.code] == most then kept[#kept + 1] = fault end
  end
  return kept
end

-- Applies the commands to the model. At the first that is refused, takes them all back and returns its faults, with
-- the queue's `barriers` up to there.
function List:check(recorded)
  for index, command in ipairs(recorded) do
    self.command, self.index, self.line = command, index, command.line
    local apply = commands[command.kind] or List.access
    apply(self, command)
    if self.faults[1] then break end
  end
  if not self.faults[1] then self.faults = ownership.partial_overwrites(self.taken, self.work) end
  if self.faults[1] then
    local faults = gravest(self.faults)
    faults.barriers = { table.unpack(self.work.barriers) }
    self.journal:take_back()
    return faults
  end
  self.index = #recorded + 1
  if self.automatic then self.automatic:show_writes_to_host(self.written) end
end

function List:barrier_count()
  return self.script_barriers + (self.automatic and self.automatic.count or 0)
end

return List
