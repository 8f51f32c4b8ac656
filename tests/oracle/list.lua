-- What the model makes of a list of commands: its faults, or else its barriers and its effect on the bytes.
local churn = require "vkchurn"
local graph = require "tests.oracle.graph"
local shapes = require "tests.oracle.shapes"

local List = {}
List.__index = List

local LACKS = {
  graphics = {},
  compute = { attachment = true },
  transfer = { attachment = true, shader_read = true, shader_write = true },
}
local BEST_LAYOUT = {
  transfer_read = "transfer_src",
  transfer_write = "transfer_dst",
  shader_read = "shader_read",
  attachment = "attachment",
}
local GRAVITY = { missing_barrier = 1, wrong_layout = 2, queue_hazard = 3 }

-- `objects` are the model's, by name. With `automatic`, barriers are added rather than missed.
function List.new(objects, work, automatic)
  local list = { objects = objects, work = work, automatic = automatic }
  list.faults, list.touched, list.undo, list.wanted, list.script_barriers = {}, {}, {}, {}, {}
  return setmetatable(list, List)
end

function List:part(name, region, access)
  local resource = self.objects[name]
  return { resource = resource, cells = shapes.select(resource.cells, region), access = access }
end

-- The parts of resources that a command touches; what it reads comes first.
function List:parts(command)
  local kind = command.kind
  if kind == "track" then return {} end
  if kind == "copy" then
    return {
      self:part(command.source, command.source_region, "transfer_read"),
      self:part(command.resource, command.region, "transfer_write"),
    }
  elseif kind == "read" or kind == "write" then
    local parts = {}
    for _, entry in ipairs(self.objects[command.set].entries) do
      local part = self:part(entry.resource, entry.region, "shader_" .. kind)
      if kind == "read" or part.resource.storage then parts[#parts + 1] = part end
    end
    return parts
  end
  local access = {
    upload = "transfer_write",
    fill = "transfer_write",
    download = "transfer_read",
    move = "transfer_read",
    render = "attachment",
  }
  return { self:part(command.resource, command.region, access[kind]) }
end

function List:scope(accesses)
  local scope = {}
  for _, access in ipairs(accesses) do
    scope[access] = access ~= "none" and not LACKS[self.work.queue][access] or nil
  end
  return scope
end

function List:append(cell, event, layout)
  self.undo[#self.undo + 1] = { cell = cell, layout = cell.layout }
  cell.events[#cell.events + 1], cell.layout = event, layout or cell.layout
end

function List:take_back()
  for i = #self.undo, 1, -1 do
    local cell = self.undo[i].cell
    cell.events[#cell.events], cell.layout = nil, self.undo[i].layout
  end
end

function List:fault(code, part, earlier)
  local fault = { code = code, resource = part.resource.name, line = self.line, earlier = earlier }
  self.faults[#self.faults + 1] = fault
end

-- What a barrier must name to follow an access, or a layout change.
local function source_of(event)
  if event.access then return { [event.access] = true } end
  for access in pairs(event.to) do
    if access ~= "host_read" then return event.to end
  end
  return { everything = true }
end

-- Notes the races that only a wait can cure, and those that a barrier can unless they are to be cured for the script.
-- Returns what such a barrier must cover, or nil.
function List:judge(part, cell, event)
  local from
  for _, race in ipairs(graph.races(cell.events, event)) do
    local earlier = race.event
    if earlier.work.queue ~= self.work.queue then
      self:fault("queue_hazard", part, earlier)
    elseif not self.automatic then
      self:fault("missing_barrier", part, earlier)
    else
      from = from or {}
      for access in pairs(race.current and source_of(earlier) or {}) do
        from[access] = true
      end
      from.everything = from.everything or graph.writes(event) or nil
    end
  end
  return from
end

function List:barrier(command, part)
  self.script_barriers[#self.script_barriers + 1] = self.index
  for _, cell in ipairs(part.cells) do
    local event =
      { work = self.work, line = self.line, from = self:scope(command.from), to = self:scope(command.to) }
    event.transition = command.layout ~= nil and command.layout ~= cell.layout
    if event.transition and self:judge(part, cell, event) then event.from.everything = true end
    self:append(cell, event, command.layout)
  end
end

-- An automatic barrier may stand anywhere after the cell's last access and the script's last barrier.
function List:add_barrier(cell, from, to, layout)
  local after = math.max(self.touched[cell] or 0, self.script_barriers[#self.script_barriers] or 0)
  self.wanted[#self.wanted + 1] = { after = after, before = self.index }
  self:append(
    cell,
    { work = self.work, line = self.line, from = from, to = to, transition = layout ~= nil },
    layout
  )
end

local function layout_suits(command, part, layout)
  if not layout or layout == "general" or (layout == "undefined" and command.kind == "move") then
    return true
  end
  return layout == BEST_LAYOUT[part.access] and not (command.set and part.resource.storage)
end

function List:prepare(command, part, cell, in_place)
  local event, suits = { work = self.work, access = part.access }, layout_suits(command, part, cell.layout)
  if not suits and not self.automatic then self:fault("wrong_layout", part) end
  if not suits and self.automatic then event = { work = self.work, from = {}, to = {}, transition = true } end
  local from = self:judge(part, cell, event)
  if from or event.transition then
    local to = graph.writes { access = part.access } and { part.access } or { "transfer_read", "shader_read" }
    if in_place then to = { "transfer_read", "transfer_write", table.unpack(to) } end
    self:add_barrier(cell, from or {}, self:scope(to), event.transition and "general" or nil)
  end
end

function List:access(command, parts)
  local in_place = command.kind == "copy" and parts[1].cells[1] == parts[2].cells[1]
  for _, part in ipairs(parts) do
    for _, cell in ipairs(part.cells) do
      self:prepare(command, part, cell, in_place)
    end
  end
  for _, part in ipairs(parts) do
    for _, cell in ipairs(part.cells) do
      self:append(cell, { work = self.work, line = self.line, access = part.access })
      self.touched[cell] = self.index
    end
  end
end

function List:show_writes_to_host()
  for cell in pairs(self.touched) do
    local write = cell.mapped and cell.events[graph.last_write(cell.events)]
    if write and write.work == self.work and #graph.host_barriers(cell.events) == 0 then
      self:add_barrier(cell, { [write.access] = true }, { host_read = true })
    end
  end
end

local function gravest(faults)
  local kept = {}
  for _, fault in ipairs(faults) do
    if kept[1] and GRAVITY[fault.code] > GRAVITY[kept[1].code] then kept = {} end
    if not kept[1] or fault.code == kept[1].code then kept[#kept + 1] = fault end
  end
  return kept
end

-- Adds the commands' events to their cells. At the first that is refused, takes them back and returns its faults.
function List:check(commands)
  for index, command in ipairs(commands) do
    self.index, self.line = index, command.line
    local parts = self:parts(command)
    if command.kind == "barrier" then
      self:barrier(command, parts[1])
    else
      self:access(command, parts)
    end
    if self.faults[1] then
      self:take_back()
      return gravest(self.faults)
    end
  end
  self.index = #commands + 1
  if self.automatic then self:show_writes_to_host() end
end

-- The fewest barrier commands that serve: each is put off until the first need that is not yet met.
function List:barrier_count()
  local count, last = #self.script_barriers, 0
  for _, need in ipairs(self.wanted) do
    if last <= need.after then
      count, last = count + 1, need.before
    end
  end
  return count
end

local effects = {}

function effects.upload(command, parts)
  for _, part in ipairs(parts) do
    shapes.store(part.cells, churn.pattern(command.seed, shapes.size(part.cells)))
  end
end
effects.fill, effects.write = effects.upload, effects.upload

function effects.copy(command, parts)
  local bytes = shapes.contents(parts[1].cells)
  if command.rows then
    shapes.store(parts[2].cells, bytes and bytes:sub(1, shapes.ROW):rep(2))
  else
    shapes.store(parts[2].cells, bytes)
  end
end

function effects.render(command, parts)
  local cells = parts[1].cells
  if command.clear then
    shapes.store(cells, string.char(table.unpack(command.clear)):rep(cells[1].size // 4))
  end
end

function effects.download(_, parts)
  return { bytes = shapes.contents(parts[1].cells) }
end

function effects.read(_, parts)
  local entries = {}
  for i, part in ipairs(parts) do
    local first = part.cells[1]
    entries[i] =
      { bytes = shapes.contents(part.cells), shape = first.mip and first.mip .. "," .. #part.cells }
  end
  return { entries = entries }
end

-- Does to the bytes what the command does, and returns what it delivers.
function List:perform(command)
  local effect = effects[command.kind]
  return effect and effect(command, self:parts(command))
end

return List
