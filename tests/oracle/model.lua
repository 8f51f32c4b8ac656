-- A slow, plain model of a device. model:apply(step) returns the faults of which the device must raise one, or else
-- nil and what the step must give.
local List = require "tests.oracle.list"
local churn = require "vkchurn"
local graph = require "tests.oracle.graph"
local shapes = require "tests.oracle.shapes"

local Model = {}
Model.__index = Model

Model.QUEUES = { "graphics", "compute", "transfer" }

function Model.new(setup)
  local model = { setup = setup, objects = {}, lists = {}, results = {}, queues = {}, paced = {} }
  model.frame, model.barriers, model.host = 0, 0, graph.node()
  model.delivered = model.host
  for _, name in ipairs(Model.QUEUES) do
    model.queues[name] = { gate = graph.node(), latency = setup.frames_in_flight }
  end
  return setmetatable(model, Model)
end

function Model:knows(work)
  return graph.finished_before(work, self.host)
end

function Model:learn(work)
  if work then self.host = graph.node(self.host, work.finish) end
end

-- A submission. It is on no timeline until it is committed.
function Model:work(name)
  local queue = self.queues[name]
  local work = {
    queue = name,
    value = #queue + 1,
    due = self.frame + queue.latency,
    gate = queue.gate,
  }
  work.start = graph.node(work.gate, self.host)
  work.finish = graph.after(work.start, { queue[#queue] })
  return work
end

function Model:commit(work)
  local queue = self.queues[work.queue]
  queue[work.value], queue.gate = work, work.gate
end

local function fault(code, resource, line)
  return { { code = code, resource = resource, line = line } }
end

-- Returns the objects that a command names, directly or through a set.
function Model:operands(command)
  local found = { self.objects[command.source or command.set or command.resource] }
  if command.source then found[2] = self.objects[command.resource] end
  for _, entry in ipairs(command.set and found[1].entries or {}) do
    found[#found + 1] = self.objects[entry.resource]
  end
  return found
end

-- Those of which it uses the memory.
function Model:used(command)
  local used = {}
  for _, object in ipairs(command.kind == "track" and {} or self:operands(command)) do
    if command.kind ~= "write" or object.storage or object.entries then used[#used + 1] = object end
  end
  return used
end

function Model:unusable(commands, submitting)
  for _, command in ipairs(commands) do
    local faults, operands = {}, self:operands(command)
    for _, object in ipairs(operands) do
      local stale = submitting and command.set and object.cells and operands[1].moves[object] ~= object.moves
      if object.ended or stale then
        local code = object.ended and "released" or "stale_descriptor"
        faults[#faults + 1] =
          { code = code, resource = stale and not object.ended and object.name, line = command.line }
      end
    end
    if faults[1] then return faults end
  end
end

function Model:list(queue, automatic)
  return List.new(self.objects, self:work(queue), automatic or self.setup.barriers == "auto")
end

-- How many resources still hold memory.
function Model:allocations()
  local count = 0
  for _, object in pairs(self.objects) do
    if object.cells and (not object.ended or self:pending(object.uses, self.host)[1]) then
      count = count + 1
    end
  end
  return count
end

function Model.pending(_, uses, moment)
  local pending = {}
  for _, use in ipairs(uses) do
    if not graph.finished_before(use.work, moment) then pending[#pending + 1] = use end
  end
  return pending
end

function Model.blame(code, uses)
  local faults = {}
  for i, use in ipairs(uses) do
    faults[i] = { code = code, resource = use.name, earlier = use }
  end
  return faults[1] and faults
end

local steps = {}

function Model:apply(step)
  return steps[step.kind](self, step)
end

function steps:create(step)
  local cells = step.texture and shapes.texture_cells() or shapes.buffer_cells(self.setup.cuts)
  for _, cell in ipairs(cells) do
    cell.events, cell.mapped = {}, step.residency ~= "gpu"
  end
  self.objects[step.name] = { name = step.name, cells = cells, storage = step.storage, uses = {}, moves = 0 }
end

function steps:set(step)
  local set = { name = step.name, entries = step.entries, uses = {}, moves = {} }
  for _, entry in ipairs(step.entries) do
    set.moves[self.objects[entry.resource]] = self.objects[entry.resource].moves
  end
  self.objects[step.name] = set
end

function steps:retire(step)
  local object = self.objects[step.name]
  if object.ended then return fault "released" end
  object.ended = true
end

function steps:release(step)
  local object = self.objects[step.name]
  return not object.ended and Model.blame("in_use", self:pending(object.uses, self.host))
    or steps.retire(self, step)
end

function steps:record(step)
  local faults = self:unusable(step.commands)
  if not faults then self.lists[step.name] = { queue = step.queue, commands = step.commands } end
  return faults
end

function steps:submit(step)
  local recorded = self.lists[step.name]
  local list = self:list(recorded.queue)
  local faults = self:unusable(recorded.commands, true) or list:check(recorded.commands)
  if faults then return faults end
  self:commit(list.work)
  self.barriers = self.barriers + list:barrier_count()
  for _, command in ipairs(recorded.commands) do
    local result = list:perform(command)
    if result then
      result.work, self.results[command.result] = list.work, result
    end
    for _, object in ipairs(command.kind == "track" and self:operands(command) or self:used(command)) do
      table.insert(object.uses, { work = list.work, line = command.line, name = object.name })
      object.ended = object.ended or command.kind == "track"
    end
  end
  return nil, { value = list.work.value }
end

function steps:result(step)
  local result = self.results[step.name]
  if not graph.finished_before(result.work, self.delivered) then return fault "not_ready" end
  return nil, result
end

local function layouts_of(cells)
  local layouts = {}
  for _, cell in ipairs(cells) do
    layouts[cell] = cell.layout ~= "undefined" and cell.layout or nil
  end
  return layouts
end

-- It has finished, with all that its queue did or waited for; but the host knows so only of the cells that it touched.
function steps:immediate(step)
  local command = step.command
  local list = self:list("transfer", true)
  local part = list:parts(command)[1]
  local layouts = layouts_of(part.cells)
  local faults = self:unusable { command } or list:check { command }
  if faults then return faults end
  local done = graph.node(list.work.finish)
  for _, cell in ipairs(part.cells) do
    cell.events, cell.layout = self:pending(cell.events, done), layouts[cell] or cell.layout
  end
  if #part.cells == #part.resource.cells then part.resource.uses = self:pending(part.resource.uses, done) end
  return nil, list:perform(command)
end

function Model:host_faults(cell, writing, name, faults)
  local count = #faults
  for _, event in ipairs(cell.events) do
    if (graph.writes(event) or (writing and event.access)) and not self:knows(event.work) then
      faults[#faults + 1] = { code = "host_hazard", resource = name, earlier = event }
    end
  end
  local write = cell.events[graph.last_write(cell.events)]
  if writing or not write or #faults > count then return end
  local barriers = graph.host_barriers(cell.events)
  if #self:pending(barriers, self.host) == #barriers then
    faults[#faults + 1] =
      { code = barriers[1] and "host_hazard" or "missing_barrier", resource = name, earlier = write }
  end
end

function steps:host(step)
  local resource, faults = self.objects[step.resource], {}
  if resource.ended then return fault "released" end
  local cells = shapes.select(resource.cells, step.region)
  for _, cell in ipairs(cells) do
    self:host_faults(cell, step.seed, step.resource, faults)
  end
  if faults[1] then return faults end
  if not step.seed then return nil, { bytes = shapes.contents(cells) } end
  shapes.store(cells, churn.pattern(step.seed, shapes.size(cells)))
  for _, cell in ipairs(cells) do
    cell.events = {}
  end
end

function steps:observe(step)
  local bytes = shapes.contents(self.objects[step.resource].cells)
  return nil, { value = bytes and churn.checksum(bytes) }
end

function steps:wait_for(step)
  local queue = self.queues[step.queue]
  queue.gate = graph.after(queue.gate, { self.queues[step.other][step.value] })
end

function steps:wait(step)
  self:learn(self.queues[step.queue][step.value])
  self.delivered = self.host
end

function steps:wait_idle()
  for name, queue in pairs(self.queues) do
    steps.wait(self, { queue = name, value = #queue })
  end
end

function steps:frame()
  self.paced[self.frame], self.frame = #self.queues.graphics, self.frame + 1
  steps.wait(self, { queue = "graphics", value = self.paced[self.frame - self.setup.frames_in_flight] or 0 })
end

function steps:latency(step)
  self.queues[step.queue].latency = step.frames
end

function Model:shows_completed(work)
  local moment = graph.node(work.finish)
  for _, queue in pairs(self.queues) do
    for _, each in ipairs(queue) do
      if each.due > self.frame and graph.finished_before(each, moment) and not self:knows(each) then
        return false
      end
    end
  end
  return true
end

function steps:completed(step)
  local queue, value = self.queues[step.queue], 0
  while queue[value + 1] and self:shows_completed(queue[value + 1]) do
    value = value + 1
  end
  self:learn(queue[value])
  return nil, { value = value }
end

for kind, step in pairs(require "tests.oracle.passes") do
  steps[kind] = step
end

return Model
