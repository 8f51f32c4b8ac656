-- What the model makes of a list of commands: its faults, or else its events, its barriers and its results.
local Journal = require "tests.oracle.model.journal"
local aliasing = require "tests.oracle.model.aliasing"
local automatic = require "tests.oracle.model.automatic"
local barriers = require "tests.oracle.model.barriers"
local choices = require "tests.oracle.model.choices"
local contents = require "tests.oracle.model.contents"
local hazards = require "tests.oracle.model.hazards"
local host = require "tests.oracle.model.host"
local layouts = require "tests.oracle.model.layouts"
local operands = require "tests.oracle.model.operands"
local ownership = require "tests.oracle.model.ownership"

local List = {}
List.__index = List

-- An `immediate` list brings its own barriers, and handles ownership itself.
function List.new(model, work, immediate)
  local list = { model = model, work = work, immediate = immediate, journal = Journal.new() }
  list.faults, list.results, list.script_barriers = {}, {}, 0
  -- The cells that it writes, and the set of the rarer rules that let it pass.
  list.written, list.reached = {}, {}
  list.automatic = (immediate or model.setup.barriers == "auto") and automatic.new(list)
  return setmetatable(list, List)
end

function List:fault(code, resource, earlier)
  local fault = { code = code, resource = resource.name, line = self.line, earlier = earlier }
  self.faults[#self.faults + 1] = fault
  return fault
end

function List:breaks(rule, resource)
  self:fault(choices.CODES[rule], resource).rule = rule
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

-- Happens-before is transitive, so a write stands for all the earlier events of its cell that it waited for.
function List:record(event)
  if not event.writes then return self.journal:append(event.cell.events, event) end
  local events = {}
  for _, earlier in ipairs(event.cell.events) do
    if event.overtakes and event.overtakes[earlier] then events[#events + 1] = earlier end
  end
  events[#events + 1] = event
  self.journal:set(event.cell, "events", events)
  self.written[#self.written + 1] = event.cell
end

-- Whether a layout change needs no more than submission order to follow an earlier event.
local function may_overtake(event, earlier)
  if not layouts.run_in_order(earlier, event) then return false end
  for _, before in ipairs((hazards.races(earlier.history, event))) do
    if not may_overtake(event, before) then return false end
  end
  return true
end

-- Notes the races that only a wait can cure, and those that a barrier can, unless barriers are automatic. Adds to
-- `unordered` the earlier events for which one must be added, and returns it.
function List:judge(event, history, unordered)
  local races, superseded = hazards.races(history, event)
  for _, earlier in ipairs(races) do
    if earlier.work.queue ~= self.work.queue then
      self:fault("queue_hazard", event.cell.resource, earlier)
    elseif not self.automatic and may_overtake(event, earlier) then
      event.overtakes[earlier], self.reached["layout changes in submission order"] = true, true
    elseif not self.automatic then
      local fault = self:fault("missing_barrier", event.cell.resource, earlier)
      fault.later, fault.previous = event, history[#history]
    elseif not superseded[earlier] then
      unordered[#unordered + 1] = earlier
    end
  end
  return unordered
end

local function follows_only_a_semaphore(list, event, earlier)
  return earlier
    and earlier.work.queue ~= event.work.queue
    and not list.model:knows(earlier.work)
    and not next(event.barrier.from.stages)
end

-- A barrier reads and writes these cells. Returns the earlier events for which an automatic barrier must be added.
-- The event of a layout change keeps the `history` before it, and `overtakes`: the set of earlier changes that it
-- follows only in submission order.
function List:rewrite(cells, barrier, changes_layout)
  local unordered = {}
  for _, cell in ipairs(cells) do
    local event, history =
      self:stamp { cell = cell, barrier = barrier, reads = true, writes = true }, aliasing.history(cell)
    event.order, event.barriers_before = barrier.order, barrier.barriers_before
    if changes_layout then
      event.changes_layout, event.history, event.overtakes = true, { table.unpack(history) }, {}
      if not barrier.automatic and follows_only_a_semaphore(self, event, history[#history]) then
        self.reached["layout change from no stage after a semaphore"] = true
      end
    end
    self:judge(event, history, unordered)
    self:record(event)
  end
  return unordered
end

-- The list's queue uses these cells. An immediate list borrows them, and gives them back.
function List:use(cells)
  if self.immediate then return end
  local resource = cells[1].resource
  for _, cell in ipairs(cells) do
    if cell.release then self.reached["use of a release that was never acquired"] = true end
  end
  for _, cell in ipairs(ownership.use(cells, self.work.queue, self.journal)) do
    self.reached["use without a transfer"] = true
    aliasing.write(cell, self.journal)
  end
  for _, cell in ipairs(resource.texture and {} or resource.cells) do
    if cell.owner and cell.owner ~= self.work.queue then self.reached["buffer with several owners"] = true end
  end
end

-- Returns what List:rewrite does.
function List:change_layout(subresource, barrier, layout)
  self:use(subresource.cells)
  local unordered = self:rewrite(subresource.cells, barrier, true)
  self.journal:set(subresource, "layout", layout)
  aliasing.write(subresource.cells[1], self.journal)
  return unordered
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

-- A move copies nothing of a subresource that has no layout.
local function suits(command, part, layout)
  return (command.kind == "move" and layout == "undefined")
    or layouts.supports(layout, part.access, command.set and part.resource.storage)
end

function List:check_order(command, part, cells)
  local subresource, races = cells[1].subresource, {}
  local to = self.automatic
    and self.automatic:scope_before(part, command.source and command.source == command.resource)
  if subresource and not suits(command, part, subresource.layout) then
    if self.automatic then
      self.automatic:change_layout(subresource, to)
    else
      self:fault("wrong_layout", part.resource)
    end
  end
  for _, cell in ipairs(cells) do
    races[cell] = self:judge(self:event(part, cell), aliasing.history(cell), {})
  end
  if self.automatic then self.automatic:order(cells, races, to) end
end

function List:check_part(command, part)
  local resource, moving = part.resource, command.kind == "move"
  if resource.inactive then self:fault("alias_hazard", resource) end
  if not moving then
    self:use(part.cells)
  elseif choices.would_lose(part.cells, self.work.queue) then
    self:fault("wrong_owner", resource)
  end
  for _, cell in ipairs(part.cells) do
    if part.reads and cell.undefined and not moving then
      self:fault(choices.READING[cell.undefined], resource)
    end
    local write = part.reads and cell.aliases[1] and hazards.last_write(aliasing.history(cell))
    if write and write.cell ~= cell then self.reached["read of what an alias wrote"] = true end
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
  for _, part in ipairs(parts) do
    for _, cell in ipairs(part.writes and part.cells or {}) do
      ownership.modify(cell, self.journal)
      aliasing.write(cell, self.journal)
    end
  end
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
    local apply = barriers.commands[command.kind] or List.access
    apply(self, command)
    if self.faults[1] then break end
  end
  if self.faults[1] then
    local faults = gravest(self.faults)
    faults.barriers = { table.unpack(self.work.barriers) }
    self.journal:take_back()
    return faults
  end
  self.index = #recorded + 1
  if self.automatic then self.automatic:show_writes_to_host() end
end

function List:barrier_count()
  return self.script_barriers + (self.automatic and self.automatic.count or 0)
end

return List
