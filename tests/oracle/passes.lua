-- The model's steps for a job that moves chosen resources in one pass. `self` is the model.
local List = require "tests.oracle.list"
local graph = require "tests.oracle.graph"
local shapes = require "tests.oracle.shapes"

local steps = {}

function steps:job(step)
  if self.job then return { { code = "invalid_state" } } end
  self.job = { queue = step.queue }
end

-- Resources are independent, and the order in which a pass takes them is not promised.
local function check_pass(self, moves, awaited, managed)
  local work, lists, faults = self:work(self.job.queue, awaited), {}, {}
  for _, move in ipairs(moves) do
    local list = List.new(self.objects, work, managed or self.setup.barriers == "auto")
    local commands = { table.unpack(move.barriers) }
    commands[#commands + 1] = move
    local found = list:check(commands)
    lists[#lists + 1] = not found and list or nil
    table.move(found or {}, 1, #(found or {}), #faults + 1, faults)
  end
  for _, list in ipairs(lists) do
    list:take_back()
  end
  return work, faults
end

local function switch(self, move, pass)
  local resource = self.objects[move.resource]
  for _, barrier in ipairs(move.barriers) do
    for _, cell in ipairs(shapes.select(resource.cells, barrier.region)) do
      cell.layout = barrier.layout or cell.layout
    end
  end
  for _, cell in ipairs(resource.cells) do
    cell.events = { { work = pass.work, line = move.line, access = "transfer_write" } }
  end
  resource.moves, pass.moved[resource] = resource.moves + 1, true
  table.move(resource.uses, 1, #resource.uses, #pass.old_uses + 1, pass.old_uses)
end

local function begin_pass(self, moves, managed)
  local work, faults = check_pass(self, moves, {}, managed)
  if faults[1] and not managed then return faults end
  local awaited = {}
  for i, race in ipairs(faults) do
    awaited[i] = race.earlier.work
  end
  work = faults[1] and self:work(work.queue, awaited) or work
  self.job.pass = { work = moves[1] and work, managed = managed, moved = {}, old_uses = {} }
  if moves[1] then self:commit(work) end
  for _, move in ipairs(moves) do
    switch(self, move, self.job.pass)
  end
  return nil, { value = #self.queues[work.queue] }
end

local function end_pass(self)
  local pass = self.job.pass
  self:learn(pass.work)
  for _, use in ipairs(pass.old_uses) do
    self:learn(use.work)
  end
  self.job = nil
  return nil, { value = true }
end

function steps:begin_pass(step)
  return begin_pass(self, step.moves, false)
end

function steps:end_pass()
  local pass = self.job.pass
  local faults =
    self.blame("pass_ended_early", self:pending(pass.old_uses, graph.after(self.host, { pass.work })))
  if faults then return faults end
  return end_pass(self)
end

-- The program polls every queue first, so that step() has nothing more to learn.
function steps:step(step)
  local pass = self.job.pass
  if not pass then
    begin_pass(self, step.moves, true)
    if step.moves[1] then return nil, { value = false } end
  elseif self:pending(pass.old_uses, self.host)[1] or (pass.work and not self:knows(pass.work)) then
    return nil, { value = false }
  end
  return end_pass(self)
end

function steps:run(step)
  if not self.job.pass then begin_pass(self, step.moves, true) end
  end_pass(self)
end

return steps
