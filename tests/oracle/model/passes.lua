-- The model's steps for a job that moves chosen resources in one pass. `self` is the model.
local List = require "tests.oracle.model.list"
local graph = require "tests.oracle.model.graph"
local scopes = require "tests.oracle.model.scopes"

local steps = {}

function steps:job(step)
  if self.job then return { { code = "invalid_state" } } end
  self.job = { queue = step.queue }
end

-- A pass is one list: the handlers' barriers, and then the copies. Automatic layout changes are undone after it.
local function check_pass(self, moves, work)
  local commands, list = {}, List.new(self, work)
  for _, move in ipairs(moves) do
    table.move(move.barriers, 1, #move.barriers, #commands + 1, commands)
  end
  local faults = self:invalid(commands, work.queue)
    or list:check(table.move(moves, 1, #moves, #commands + 1, commands))
  if not faults and list.automatic then list.automatic:restore_layouts() end
  return faults
end

-- A managed pass orders its own copies, but cannot copy what the CPU has not flushed.
local function unflushed(self, moves)
  local faults = {}
  for _, move in ipairs(moves) do
    for _, cell in ipairs(self.objects[move.resource].cells) do
      if cell.unflushed then faults[#faults + 1] = { code = "missing_flush", resource = move.resource } end
    end
  end
  return faults[1] and faults
end

local function switch(self, move, pass)
  local resource, list = self.objects[move.resource], List.new(self, pass.work)
  -- A managed move leaves the past as it is, so that it can neither cause nor hide a race.
  for _, cell in ipairs(pass.managed and {} or resource.cells) do
    local copy = list:stamp { cell = cell, stage = "transfer", access = "transfer_write", writes = true }
    copy.line = move.line
    cell.events, cell.needs_invalidate = { copy }, resource.manual_flush
  end
  -- The pass itself makes a mapped buffer's new copy visible to the host.
  if resource.mapped and not pass.managed then
    list:add_barrier(scopes.EVERYTHING, scopes.second(pass.work.queue, { "host_read" }), resource.cells).automatic =
      true
  end
  resource.moves, resource.copy = resource.moves + 1, pass.work
  table.insert(pass.resources, resource)
  table.move(resource.uses, 1, #resource.uses, #pass.old_uses + 1, pass.old_uses)
end

local function begin_pass(self, moves, managed)
  local work = self:work(self.job.queue)
  local faults = (managed and unflushed or check_pass)(self, moves, work)
  if faults then return faults end
  work.managed = managed
  self.job.pass = { work = moves[1] and work, managed = managed, resources = {}, old_uses = {} }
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
  for _, resource in ipairs(pass.resources) do
    resource.copy = nil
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
    and self.blame("pass_ended_early", graph.pending(pass.old_uses, graph.after(self.host, { pass.work })))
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
    local faults = begin_pass(self, step.moves, true)
    if faults then return faults end
    if step.moves[1] then return nil, { value = false } end
  elseif not may_end(self, pass) then
    return nil, { value = false }
  end
  return end_pass(self)
end

function steps:run(step)
  local faults = not self.job.pass and begin_pass(self, step.moves, true)
  if faults then return faults end
  end_pass(self)
end

return steps
