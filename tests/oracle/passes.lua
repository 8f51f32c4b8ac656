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
local function check_pass(self, moves, work)
  local lists, faults = {}, {}
  for _, move in ipairs(moves) do
    local list = List.new(self.objects, work, self.setup.barriers == "auto")
    local commands = { table.unpack(move.barriers) }
    commands[#commands + 1] = move
    local found = list:check(commands)
    lists[#lists + 1] = not found and list or nil
    table.move(found or {}, 1, #(found or {}), #faults + 1, faults)
  end
  for _, list in ipairs(lists) do
    list:take_back()
  end
  return faults
end

local function switch(self, move, pass)
  local resource = self.objects[move.resource]
  for _, barrier in ipairs(move.barriers) do
    for _, cell in ipairs(shapes.select(resource.cells, barrier.region)) do
      cell.layout = barrier.layout or cell.layout
    end
  end
  -- A managed move leaves the past as it is, so that it can neither cause nor hide a race.
  for _, cell in ipairs(pass.managed and {} or resource.cells) do
    cell.events = { { work = pass.work, line = move.line, access = "transfer_write" } }
  end
  resource.moves = resource.moves + 1
  table.move(resource.uses, 1, #resource.uses, #pass.old_uses + 1, pass.old_uses)
end

local function begin_pass(self, moves, managed)
  local work = self:work(self.job.queue)
  local faults = managed and {} or check_pass(self, moves, work)
  if faults[1] then return faults end
  self.job.pass = { work = moves[1] and work, managed = managed, old_uses = {} }
  if moves[1] then self:commit(work) end
  for _, move in ipairs(moves) do
    switch(self, move, self.job.pass)
  end
  return nil, { value = #self.queues[work.queue] }
end

local function follows_only_known_work(self, work)
  for _, queue in pairs(self.queues) do
    for _, each in ipairs(queue) do
      if each ~= work and graph.finished_before(each, graph.node(work.finish)) and not self:knows(each) then
        return false
      end
    end
  end
  return true
end

-- The host learns of a pass that the script began, and of a managed one only if that tells it nothing else.
local function end_pass(self)
  local pass = self.job.pass
  if pass.work and (not pass.managed or follows_only_known_work(self, pass.work)) then
    self:learn(pass.work)
  end
  self.job = nil
  return nil, { value = true }
end

function steps:begin_pass(step)
  return begin_pass(self, step.moves, false)
end

function steps:end_pass()
  local pass = self.job.pass
  local faults = not pass.managed
    and self.blame("pass_ended_early", self:pending(pass.old_uses, graph.after(self.host, { pass.work })))
  if faults then return faults end
  return end_pass(self)
end

local function may_end(self, pass)
  for _, use in ipairs(pass.old_uses) do
    if not self:shows_completed(use.work) then return false end
  end
  return not pass.work or self:shows_completed(pass.work)
end

function steps:step(step)
  local pass = self.job.pass
  if not pass then
    begin_pass(self, step.moves, true)
    if step.moves[1] then return nil, { value = false } end
  elseif not may_end(self, pass) then
    return nil, { value = false }
  end
  return end_pass(self)
end

function steps:run(step)
  if not self.job.pass then begin_pass(self, step.moves, true) end
  end_pass(self)
end

return steps
