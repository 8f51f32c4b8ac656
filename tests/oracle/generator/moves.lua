-- The things that a program does next. Each takes the generator, and plays a few steps.
local QUEUES = require("tests.oracle.model.device").QUEUES
local scopes = require "tests.oracle.model.scopes"
local shapes = require "tests.oracle.shapes"

local moves = {}

local EVERY_ACCESS = scopes.DEVICE_ACCESSES

function moves:create()
  self:new_resource()
end

function moves:list()
  local list, holdable = self:new_list(self.rng:pick(self.queues)), true
  for _ = 1, self.rng:int(1, 5) do
    local command = self:command(list.queue)
    list.commands[#list.commands + 1] = command
    -- A table may change while a list is held, and a write could then race with itself.
    holdable = holdable and not (self.features.tables and command and command.kind == "write")
  end
  if not self:record(list) then return end
  if holdable and self:chance(10) then return table.insert(self.held, list) end
  self:submit(self.held[1] and self:chance(50) and table.remove(self.held) or list)
end

-- One of the few barriers that a hammering program repeats.
local function habit(self, buffer)
  self.habits = self.habits or {}
  local number = self.rng:int(1, 4)
  if not self.habits[number] then
    local drawn = self:command("graphics", "barrier", buffer)
    if self:chance(50) then
      drawn.from, drawn.from_stages = { "transfer_write" }, nil
    end
    self.habits[number] = drawn
  end
  local usual = self.habits[number]
  local barrier = { kind = usual.kind, resource = usual.resource and buffer.name }
  barrier.from, barrier.from_stages, barrier.to, barrier.to_stages =
    usual.from, usual.from_stages, usual.to, usual.to_stages
  barrier.region = barrier.resource and self:chance(20) and self:region(buffer) or nil
  return barrier
end

local function hammer_command(self, kind, buffer, region, queue)
  local command = { kind = kind, resource = buffer.name, region = region, result = self:name "result" }
  if kind == "upload" then return self:add_data(command, buffer) end
  if kind == "download" then return command end
  command.set, command.resource = self:new_set({ { resource = buffer.name, region = region } }).name, nil
  command.seed, command.stage = self.names, kind == "read" and self:shader_stage(queue) or nil
  return command
end

-- Narrow accesses among wide reads and a few recurring barriers, all on one buffer and rarely waited for: what the
-- checker remembers as done must not change a verdict.
function moves:hammer()
  local buffer, whole = self:pick(self.resources), { offset = 0, size = shapes.BUFFER_SIZE }
  local queue, commands = self:chance(85) and "graphics" or "compute", {}
  for i = 1, self.rng:int(1, 6) do
    local kind =
      self.rng:pick { "upload", "download", "write", "read", "barrier", "barrier", "barrier", "barrier" }
    local region = (kind == "upload" or kind == "write" or self:chance(40)) and self:region(buffer) or whole
    if region ~= whole and self:chance(70) then region = self:one_cell() end
    commands[i] = kind == "barrier" and habit(self, buffer)
      or hammer_command(self, kind, buffer, region, queue)
  end
  self:run_list(queue, commands)
end

-- Writes most cells one by one. The checker remembers a barrier only if it meets many separate writes.
function moves:scatter()
  local buffer, cuts = self:pick(self.resources), self.model.setup.cuts
  local commands =
    { { kind = "memory_barrier", from = EVERY_ACCESS, from_stages = { "all" }, to = EVERY_ACCESS } }
  for i = 1, #cuts - 1 do
    local kind, region =
      self:chance(90) and "upload" or "write", { offset = cuts[i], size = cuts[i + 1] - cuts[i] }
    commands[#commands + 1] = self:chance(90) and hammer_command(self, kind, buffer, region) or nil
  end
  self:run_list("graphics", commands)
end

-- Reads each cell twice, after a wait. So many accesses make the checker drop those that have finished, but the
-- CPU's read of a finished write still needs its barrier.
function moves:prune()
  local buffer, cuts, commands = self:pick(self.resources), self.model.setup.cuts, {}
  self.trial:play { kind = "wait_idle" }
  for i = 0, 2 * (#cuts - 1) - 1 do
    local cell = i % (#cuts - 1) + 1
    local region = { offset = cuts[cell], size = cuts[cell + 1] - cuts[cell] }
    commands[i + 1] = { kind = "use", resource = buffer.name, access = "vertex_read", region = region }
  end
  self:run_list("graphics", commands)
end

-- A read, a few execution dependencies between single stages, and a write: whether that is enough depends only on the
-- logical order of the stages, unless the write also reads what is not visible to it.
function moves:stage_chain()
  local resource = self:pick(self.resources)
  local full = {
    kind = "barrier",
    resource = resource.name,
    from = EVERY_ACCESS,
    from_stages = { "all" },
    to = EVERY_ACCESS,
  }
  if self:chance(50) then full.to = { "shader_read" } end
  full.layout = resource.texture and "general" or nil
  local commands = { full, self:command("graphics", self.rng:pick { "use", "use", "read" }, resource) }
  for _ = 1, self.rng:int(1, 3) do
    local barrier = { kind = "memory_barrier", from = { "none" }, to = { "none" } }
    barrier.from_stages = { self.rng:pick(scopes.STAGES_ON.graphics) }
    barrier.to_stages = { self.rng:pick(scopes.STAGES_ON.graphics) }
    commands[#commands + 1] = barrier
  end
  commands[#commands + 1] = self:command("graphics", resource.texture and "render" or "write", resource)
  self:run_list("graphics", commands)
end

-- A mapping is mostly kept, so that some outlive a move.
local function mapping_of(self, resource)
  if not self.mappings[resource] or self:chance(20) then
    local name = self:name "mapping"
    if self.trial:play { kind = "map", name = name, resource = resource.name } then return nil end
    self.mappings[resource] = name
  end
  return self.mappings[resource]
end

local function touch_mapped(self, resource, writing)
  local step = { kind = "host", resource = resource.name, region = self:region(resource) }
  step.mapping = self:chance(self.features.flushes and 90 or 60) and mapping_of(self, resource) or nil
  if writing then self:add_data(step, resource) end
  local accepted = self:insist(step)
  if accepted and step.mapping and self.features.flushes and self:chance(50) then
    local region = self:chance(80) and (self:chance(50) and step.region or self:region(resource)) or nil
    local kind = (writing or self:chance(20)) and "flush" or "invalidate"
    self:insist { kind = kind, resource = resource.name, mapping = step.mapping, region = region }
  end
end

function moves:touch()
  local resource = self:pick(self.resources, nil, true)
  local kind = self.rng:pick { "upload", "upload", "download", "download", "download", "fill" }
  if resource.residency ~= "gpu" and kind ~= "fill" then
    return touch_mapped(self, resource, kind == "upload")
  end
  local command = self:command("transfer", kind, resource)
  if command and command.kind == kind and (not resource.heap or self:chance(30)) then
    self:run_immediate(command)
  end
end

-- The two usual trips through mapped memory: the CPU writes what the GPU then uses, or it reads what the GPU wrote.
function moves:round_trip()
  local resource = self:pick(self.resources, function(each)
    return each.residency ~= "gpu"
  end)
  if not resource then return end
  local queue, staging = self.rng:pick(self.queues), self:chance(50)
  if staging then touch_mapped(self, resource, true) end
  local kind = staging and self.rng:pick { "download", "download", "upload" }
    or self.rng:pick { "fill", "upload" }
  self:run_list(queue, { self:command(queue, kind, resource) })
  if not staging then touch_mapped(self, resource, false) end
end

function moves:wait()
  local queue, other = self.rng:pick(QUEUES), self.rng:pick(QUEUES)
  local step =
    { kind = self.rng:pick { "wait_for", "wait_for", "wait", "completed", "latency" }, queue = queue }
  step.other, step.frames = other, self.rng:int(0, 3)
  step.value = self.rng:int(0, #self.model.queues[step.kind == "wait" and queue or other])
  self.trial:play(step)
end

function moves:frame()
  self.trial:play { kind = "frame" }
end

function moves:look()
  if self.results[1] and self:chance(70) then return self:insist(self.rng:pick(self.results)) end
  self:observe(self:pick(self.resources))
end

function moves:free()
  local object = self:chance(30) and self:pick(self.sets, nil, true) or self:pick(self.resources, nil, true)
  self:insist { kind = self.rng:pick { "release", "release", "retire" }, name = object.name }
end

function moves:slot()
  self:set_slot(self:descriptor_table())
end

local function begin_pass(self, kind)
  local step, by_name = { kind = kind, moves = {} }, {}
  for _, resource in ipairs(self.movable) do
    if not self.model.objects[resource.name].ended and self:chance(60) then
      local barriers = kind == "begin_pass" and self:chance(15) and { self:barrier(resource) } or {}
      by_name[resource.name] = barriers
      table.insert(step.moves, { kind = "move", resource = resource.name, barriers = barriers })
    end
  end
  local function fit_barriers()
    for _, move in ipairs(step.moves) do
      self.fit_barriers(move.barriers, self.model.job.queue)
    end
    return true
  end
  fit_barriers()
  self:insist(step, function(fault)
    return by_name[fault.resource]
  end, fit_barriers)
end

function moves:job()
  if not self.model.job then
    local job =
      { kind = "job", queue = self.rng:pick(self.queues), mapped = self.features.mapped_moves or nil }
    self.trial:play(job)
    self.movable = {}
    for _, resource in ipairs(self.resources) do
      local moves_at_all = not resource.heap and (resource.residency == "gpu" or job.mapped)
      self.movable[#self.movable + 1] = moves_at_all and resource or nil
    end
  end
  local pass = self.model.job.pass
  if not pass then
    return begin_pass(self, self.rng:pick { "begin_pass", "begin_pass", "step", "step", "run" })
  end
  if not pass.managed then return self:insist { kind = "end_pass" } end
  self.trial:play { kind = self:chance(80) and "step" or "run", moves = {} }
end

return moves
