-- A slow, plain model of a device. model:apply(step) returns the faults of which the device must raise one, or else
-- nil and what the step must give.
local Journal = require "tests.oracle.model.journal"
local List = require "tests.oracle.model.list"
local aliasing = require "tests.oracle.model.aliasing"
local barriers = require "tests.oracle.model.barriers"
local choices = require "tests.oracle.model.choices"
local churn = require "vkchurn"
local graph = require "tests.oracle.model.graph"
local operands = require "tests.oracle.model.operands"
local shapes = require "tests.oracle.shapes"

local Model = {}
Model.__index = Model

Model.QUEUES = { "graphics", "compute", "transfer" }

function Model.new(setup)
  local model =
    { setup = setup, objects = {}, lists = {}, results = {}, mappings = {}, queues = {}, paced = {} }
  model.frame, model.order, model.barriers, model.host = 0, 0, 0, graph.node()
  model.delivered = model.host
  for _, name in ipairs(Model.QUEUES) do
    model.queues[name] = { gate = graph.node(), latency = setup.frames_in_flight, barriers = {} }
  end
  return setmetatable(model, Model)
end

function Model:next_order()
  self.order = self.order + 1
  return self.order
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
    barriers = queue.barriers,
  }
  work.start = graph.node(work.gate, self.host)
  work.finish = graph.after(work.start, { queue[#queue] })
  return work
end

function Model:commit(work)
  local queue = self.queues[work.queue]
  queue[work.value], queue.gate = work, work.gate
end

local function fault(code)
  return { { code = code } }
end

-- The faults of the first command that names something which is gone. A set goes stale, and a table's slots are read,
-- only when the list is submitted.
function Model:unusable(commands, submitting)
  for _, command in ipairs(commands) do
    local faults = {}
    local function add(code, resource)
      faults[#faults + 1] = { code = code, resource = resource, line = command.line }
    end
    for _, object in ipairs(operands.named(self.objects, command)) do
      if object.ended then add "released" end
    end
    local reads_bindings = submitting or (command.set and self.objects[command.set].bindings)
    for _, binding in ipairs(reads_bindings and operands.bindings(self.objects, command) or {}) do
      if not binding then
        add "invalid_state"
      elseif binding.resource.ended then
        add "released"
      elseif submitting and binding.moves ~= binding.resource.moves then
        add("stale_descriptor", binding.resource.name)
      end
    end
    if faults[1] then return faults end
  end
end

function Model:holds_memory(object)
  return not object.ended or graph.pending(object.uses, self.host)[1] ~= nil
end

-- How many resources still hold memory of their own.
function Model:allocations()
  local count = 0
  for _, object in pairs(self.objects) do
    local allocated = object.cells and not object.heap
    if allocated and self:holds_memory(object) then count = count + 1 end
  end
  return count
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

function steps:heap(step)
  self.objects[step.name] = { name = step.name, uses = {}, cells = {}, granularity = step.granularity }
end

function steps:create(step)
  local resource = { name = step.name, texture = step.texture, storage = step.storage, uses = {}, moves = 0 }
  resource.exclusive, resource.mapped, resource.atom = step.exclusive, step.residency ~= "gpu", step.atom or 1
  resource.manual_flush = self.setup.flush == "manual" and step.atom ~= nil
  resource.cells = shapes.new_cells(resource, self.setup.cuts)
  for _, cell in ipairs(resource.cells) do
    cell.undefined = self.setup.uninitialized == "fail" and "unwritten"
  end
  resource.usage = {}
  for _, usage in ipairs(shapes.usage(step)) do
    resource.usage[usage] = true
  end
  if step.heap then
    local journal = Journal.new()
    aliasing.place(
      resource,
      self.objects[step.heap],
      { first = step.offset, last = step.offset + step.footprint },
      journal
    )
    for _, rival in ipairs(aliasing.rivals(resource)) do
      if choices.only_share_a_page(resource, rival) and self:holds_memory(rival) then
        journal:take_back()
        return fault "misaligned"
      end
      if self:holds_memory(rival) then choices.discard_unwritten(resource, journal) end
    end
    resource.inactive = choices.starts_inactive(resource)
  end
  self.objects[step.name] = resource
end

function steps:set(step)
  local set = { name = step.name, bindings = {}, uses = {} }
  for i, entry in ipairs(step.entries) do
    set.bindings[i] = operands.bind(self.objects, entry)
  end
  self.objects[step.name] = set
end

function steps:table(step)
  self.objects[step.name] = { name = step.name, slots = {}, slot_count = step.slot_count, uses = {} }
end

function steps:set_slot(step)
  local holder = self.objects[step.name]
  if holder.ended then return fault "released" end
  local old = holder.slots[step.slot]
  local faults = old and Model.blame("in_use", graph.pending(old.uses, self.host))
  if faults then return faults end
  holder.slots[step.slot] = step.entry and operands.bind(self.objects, step.entry)
end

function steps:retire(step)
  local object = self.objects[step.name]
  if object.ended then return fault "released" end
  object.ended = true
end

function steps:release(step)
  local object = self.objects[step.name]
  return not object.ended and Model.blame("in_use", graph.pending(object.uses, self.host))
    or steps.retire(self, step)
end

-- The fault of the first barrier that is not valid on this queue.
function Model:invalid(commands, queue)
  for _, command in ipairs(commands) do
    local faults = barriers.commands[command.kind]
      and barriers.invalid(command, queue, self.objects[command.resource])
    if faults then return faults end
  end
end

function steps:record(step)
  for _, command in ipairs(step.commands) do
    command.recorded_slots = operands.slots(self.objects, command)
  end
  for _, command in ipairs(step.commands) do
    local faults = self:unusable { command } or self:invalid({ command }, step.queue)
    if faults then return faults end
  end
  self.lists[step.name] = { queue = step.queue, commands = step.commands }
end

function Model:note_uses(command, work)
  local used = operands.named(self.objects, command)
  for _, binding in ipairs(operands.bindings(self.objects, command)) do
    table.insert(binding.uses, { work = work, line = command.line })
    if command.kind ~= "write" or binding.resource.storage then used[#used + 1] = binding.resource end
  end
  for _, object in ipairs(used) do
    table.insert(object.uses, { work = work, line = command.line, name = object.name })
    object.ended = object.ended or command.kind == "track"
  end
end

function steps:submit(step)
  local recorded = self.lists[step.name]
  local list = List.new(self, self:work(recorded.queue))
  local faults = self:unusable(recorded.commands, true) or list:check(recorded.commands)
  if faults then return faults end
  self:commit(list.work)
  self.barriers = self.barriers + list:barrier_count()
  for _, command in ipairs(recorded.commands) do
    local result = list.results[command]
    if result then
      result.work, self.results[command.result] = list.work, result
    end
    self:note_uses(command, list.work)
  end
  return nil, { value = list.work.value, reached = list.reached }
end

function steps:result(step)
  local result = self.results[step.name]
  if not graph.finished_before(result.work, self.delivered) then return fault "not_ready" end
  return nil, result
end

-- It has finished, with all that its queue did or waited for; but the host knows so only of the cells that it touched.
-- It leaves layouts as they were, and its barriers serve nothing else.
local function run_at_once(self, step)
  local command, work = step.command, self:work "transfer"
  local list, barrier_count = List.new(self, work, true), #work.barriers
  local part = operands.parts(self.objects, command)[1]
  local faults = self:unusable { command } or list:check { command }
  if faults then return faults end
  for i = #work.barriers, barrier_count + 1, -1 do
    work.barriers[i] = nil
  end
  local done, resource = graph.node(work.finish), part.resource
  for _, cell in ipairs(resource.cells) do
    local touched = cell.events[1] and cell.events[#cell.events].work == work
    for _, twin in ipairs(touched and aliasing.twins(cell) or {}) do
      twin.events = graph.pending(twin.events, done)
    end
  end
  list.automatic:restore_layouts()
  if #part.cells == #resource.cells then resource.uses = graph.pending(resource.uses, done) end
  return nil, list.results[command]
end

function steps:immediate(step)
  return choices.borrowing(self.objects[step.command.resource], function()
    return run_at_once(self, step)
  end)
end

local function observe(resource)
  local faults = {}
  if resource.inactive then return fault "alias_hazard" end
  for _, cell in ipairs(resource.cells) do
    if cell.undefined then faults[#faults + 1] = { code = choices.READING[cell.undefined] } end
    if cell.unflushed then faults[#faults + 1] = { code = "missing_flush" } end
  end
  if faults[1] then return faults end
  local bytes = shapes.contents(resource.cells)
  return nil, { value = bytes and churn.checksum(bytes) }
end

function steps:observe(step)
  local resource = self.objects[step.resource]
  return choices.borrowing(resource, function()
    return observe(resource)
  end)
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
  local graphics = self.queues.graphics
  local value = #graphics
  -- To wait for a managed pass could tell the host of what the script never waited for.
  while value > 0 and graphics[value].managed do
    value = value - 1
  end
  self.paced[self.frame], self.frame = value, self.frame + 1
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

for _, more in ipairs { require "tests.oracle.model.passes", require("tests.oracle.model.host").steps } do
  for kind, step in pairs(more) do
    steps[kind] = step
  end
end

return Model
