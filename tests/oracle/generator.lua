-- Writes a random program step by step, and plays it as it goes.
local Model = require "tests.oracle.model"
local insist = require "tests.oracle.insist"
local shapes = require "tests.oracle.shapes"

local Generator = {}
Generator.__index = Generator
Generator.insist = insist

local QUEUES = Model.QUEUES
local ACCESSES =
  { "none", "transfer_read", "transfer_write", "shader_read", "shader_write", "attachment", "host_read" }
local LAYOUTS = { "general", "transfer_src", "transfer_dst", "shader_read", "attachment" }

function Generator.new(rng, trial)
  local generator = { rng = rng, trial = trial, model = trial.model, names = 0 }
  generator.resources, generator.sets, generator.results, generator.held = {}, {}, {}, {}
  -- Few queues make for long chains of barriers, and many for waits.
  generator.queues =
    rng:pick { QUEUES, QUEUES, { "graphics" }, { "graphics", "graphics", "compute", "transfer" } }
  return setmetatable(generator, Generator)
end

function Generator:chance(percent)
  return self.rng:int(1, 100) <= percent
end

function Generator:name(prefix)
  self.names = self.names + 1
  return prefix .. self.names
end

-- A live one that suits; with `sloppy`, now and then a released one.
function Generator:pick(candidates, suits, sloppy)
  local fitting, any = {}, sloppy and self:chance(2)
  for _, each in ipairs(candidates) do
    if (any or not self.model.objects[each.name].ended) and (not suits or suits(each)) then
      fitting[#fitting + 1] = each
    end
  end
  return fitting[1] and self.rng:pick(fitting)
end

function Generator:span(count)
  local first = self.rng:int(0, count - 1)
  return first, self.rng:int(1, count - first)
end

-- With `wide`, a texture's region may have several subresources.
function Generator:region(resource, wide)
  if resource.texture then
    local mip, mips = self:span(shapes.MIPS)
    local layer, layers = self:span(shapes.LAYERS)
    return { mip = mip, layer = layer, mips = wide and mips or nil, layers = wide and layers or nil }
  end
  if self:chance(20) then return { offset = 0, size = shapes.BUFFER_SIZE } end
  local cuts = self.model.setup.cuts
  local first, count = self:span(#cuts - 1)
  return { offset = cuts[first + 1], size = cuts[first + count + 1] - cuts[first + 1] }
end

function Generator:accesses()
  return { self.rng:pick(ACCESSES), self:chance(30) and self.rng:pick(ACCESSES) or nil }
end

function Generator:barrier(resource)
  local barrier = { kind = "barrier", resource = resource.name, from = self:accesses(), to = self:accesses() }
  barrier.region = self:chance(50) and self:region(resource, true) or nil
  barrier.layout = resource.texture and self:chance(50) and self.rng:pick(LAYOUTS) or nil
  return barrier
end

-- Returns the regions of a copy, or nil if those drawn would overlap or not fit.
function Generator:copy_regions(source, target)
  local from = self:region(source)
  if source.texture and target.texture then
    local to = { mip = from.mip, layer = self:region(target).layer }
    if source ~= target or to.layer ~= from.layer then return from, to end
    if from.mip == 0 then return from, to, true end
  elseif source.texture or target.texture then
    local texels = { mip = 0, layer = self.rng:int(0, shapes.LAYERS - 1) }
    local bytes = { offset = self.rng:int(0, 3) * shapes.ROW, size = 2 * shapes.ROW }
    bytes.row_stride = self:chance(50) and 2 * shapes.ROW or nil
    if source.texture then return texels, bytes end
    return bytes, texels
  else
    local offset = from.offset % shapes.PERIOD + self.rng:int(0, 2) * shapes.PERIOD
    local apart = source ~= target or math.abs(offset - from.offset) >= from.size
    if apart and offset + from.size <= shapes.BUFFER_SIZE then
      return from, { offset = offset, size = from.size }
    end
  end
end

function Generator:new_set()
  local step, taken = { kind = "set", name = self:name "set", entries = {} }, {}
  for i = 1, self.rng:int(1, 3) do
    local resource = self:pick(self.resources)
    step.entries[i] =
      { resource = resource.name, region = self:chance(60) and self:region(resource, true) or nil }
    step.storage, step.repeats, taken[resource] =
      step.storage or resource.storage, step.repeats or taken[resource], true
  end
  self.trial:play(step)
  self.sets[#self.sets + 1] = step
  return step
end

local COMMANDS =
  { "upload", "upload", "download", "copy", "copy", "fill", "render", "read", "read", "write", "barrier" }

-- May give nil.
function Generator:command(queue)
  local kind, resource = self.rng:pick(COMMANDS), self:pick(self.resources, nil, true)
  local command =
    { kind = kind, resource = resource.name, seed = self.rng:int(1, 9999), result = self:name "result" }
  if self:chance(1) then
    return { kind = "track", resource = (self:chance(70) and self:pick(self.sets) or resource).name }
  elseif kind == "barrier" then
    return self:barrier(resource)
  elseif kind == "copy" then
    local source = self:pick(self.resources)
    command.source, command.source_region, command.region, command.rows =
      source.name, self:copy_regions(source, resource)
    return command.region and command
  elseif kind == "read" or kind == "write" then
    if queue == "transfer" then return nil end
    local set = self:chance(60) and self:pick(self.sets, nil, true) or self:new_set()
    command.set, command.resource = set.name, nil
    return (kind == "read" or set.storage and not set.repeats) and command or nil
  elseif kind == "render" then
    if queue ~= "graphics" or not resource.texture then return nil end
    command.clear = self:chance(70) and { command.seed % 256, 1, 2, 3 } or nil
  end
  command.region = kind ~= "fill" and self:region(resource) or nil
  return command
end

local function copied(commands)
  local copies = {}
  for i, command in ipairs(commands) do
    copies[i] = {}
    for key, value in pairs(command) do
      copies[i][key] = value
    end
  end
  return copies
end

-- The device keeps what was recorded, so the trial is given copies that later changes leave alone.
function Generator:record(list)
  local commands = copied(list.commands)
  local fault = self.trial:play { kind = "record", name = list.name, queue = list.queue, commands = commands }
  for i, command in ipairs(commands) do
    list.commands[i].line = command.line
  end
  return not fault
end

function Generator:submit(list)
  local submitted = self:insist({ kind = "submit", name = list.name }, function()
    return list.commands
  end, function()
    return self:record(list)
  end)
  for _, command in ipairs(submitted and list.commands or {}) do
    local method = ({ download = "bytes", read = "checksums" })[command.kind]
    if method then table.insert(self.results, { kind = "result", name = command.result, method = method }) end
  end
end

local moves = {}

function moves:create()
  local texture = not self.hammering and self:chance(40)
  local step = { kind = "create", name = self:name(texture and "texture" or "buffer"), texture = texture }
  step.storage = self.hammering or self:chance(texture and 40 or 80)
  step.residency = not texture and self:chance(40) and self.rng:pick { "upload", "gpu_upload", "readback" }
    or "gpu"
  self.trial:play(step)
  self.resources[#self.resources + 1], self.resources[step.name] = step, step
  if self:chance(70) then
    self.trial:play { kind = "immediate", command = { kind = "fill", resource = step.name, seed = self.names } }
  end
end

function moves:list()
  local list = { name = self:name "list", queue = self.rng:pick(self.queues), commands = {} }
  for _ = 1, self.rng:int(1, 5) do
    list.commands[#list.commands + 1] = self:command(list.queue)
  end
  if not self:record(list) then return end
  if self:chance(10) then return table.insert(self.held, list) end
  self:submit(self.held[1] and self:chance(50) and table.remove(self.held) or list)
end

-- Narrow accesses among wide reads and a few recurring barriers, all on one buffer and rarely waited for: what the
-- checker defers, and what it remembers as done, must not change a verdict.
function moves:hammer()
  local buffer, whole = self:pick(self.resources), { offset = 0, size = shapes.BUFFER_SIZE }
  local list = { name = self:name "list", queue = self:chance(85) and "graphics" or "compute", commands = {} }
  self.habits = self.habits or { self:barrier(buffer), self:barrier(buffer), self:barrier(buffer) }
  for i = 1, self.rng:int(1, 6) do
    local kind =
      self.rng:pick { "upload", "download", "download", "write", "read", "barrier", "barrier", "barrier" }
    local command = { kind = kind, resource = buffer.name, seed = i, result = self:name "result" }
    command.region = (kind == "upload" or kind == "write" or self:chance(30)) and self:region(buffer) or whole
    if kind == "barrier" then
      local habit = self.rng:pick(self.habits)
      command.from, command.to = habit.from, habit.to
    elseif kind == "read" or kind == "write" then
      command.set = self:name "set"
      self.trial:play {
        kind = "set",
        name = command.set,
        entries = { { resource = buffer.name, region = command.region } },
      }
    end
    list.commands[i] = command
  end
  self:record(list)
  self:submit(list)
end

function moves:touch()
  local resource = self:pick(self.resources, nil, true)
  local kind, seed = self.rng:pick { "upload", "download", "download", "fill" }, self.rng:int(1, 9999)
  local region = kind ~= "fill" and self:region(resource) or nil
  if resource.residency == "gpu" or kind == "fill" then
    local command = { kind = kind, resource = resource.name, region = region, seed = seed }
    return self:insist { kind = "immediate", command = command }
  end
  local step =
    { kind = "host", resource = resource.name, region = region, seed = kind == "upload" and seed or nil }
  step.mapping = self:chance(50)
  self:insist(step, nil, function(barriers, fault)
    local list = {
      name = self:name "list",
      queue = self.rng:pick { fault.earlier.queue, "transfer" },
      commands = barriers,
    }
    return self:record(list) and not self.trial:play { kind = "submit", name = list.name }
  end)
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
  self.trial:play { kind = "observe", resource = self:pick(self.resources).name }
end

function moves:free()
  local object = self:chance(30) and self:pick(self.sets, nil, true) or self:pick(self.resources, nil, true)
  self:insist { kind = self.rng:pick { "release", "release", "retire" }, name = object.name }
end

function Generator:begin_pass(kind)
  local step, by_name = { kind = kind, moves = {} }, {}
  for _, resource in ipairs(self.movable) do
    if not self.model.objects[resource.name].ended and self:chance(60) then
      local barriers = kind == "begin_pass" and self:chance(15) and { self:barrier(resource) } or {}
      by_name[resource.name] = barriers
      table.insert(step.moves, { kind = "move", resource = resource.name, barriers = barriers })
    end
  end
  self:insist(step, function(fault)
    return by_name[fault.resource]
  end)
end

function moves:job()
  if not self.model.job then
    self.trial:play { kind = "job", queue = self.rng:pick(self.queues) }
    self.movable = {}
    for _, resource in ipairs(self.resources) do
      self.movable[#self.movable + 1] = resource.residency == "gpu" and resource or nil
    end
  end
  local pass = self.model.job.pass
  if not pass then
    return self:begin_pass(self.rng:pick { "begin_pass", "begin_pass", "step", "step", "run" })
  end
  if not pass.managed then return self:insist { kind = "end_pass" } end
  self.trial:play { kind = self:chance(80) and "step" or "run", moves = {} }
end

local function weighted(choices)
  local list = {}
  for name, weight in choices:gmatch "(%a+) (%d+)" do
    for _ = 1, tonumber(weight) do
      list[#list + 1] = moves[name]
    end
  end
  return list
end

local EVERYTHING = weighted "list 9, touch 3, job 4, wait 2, frame 1, look 1, free 1"
local HAMMERING = weighted "hammer 9, touch 2, wait 1"

function Generator:write_program(length)
  self.hammering = self:chance(20)
  for _ = 1, self.hammering and 1 or self.rng:int(1, 3) do
    moves.create(self)
  end
  for _ = 1, length do
    local move = self.rng:pick(self.hammering and HAMMERING or EVERYTHING)
    if not self:pick(self.resources) then move = moves.create end
    move(self)
  end
  self.trial:play { kind = "wait_idle" }
  for _, step in ipairs(self.results) do
    self.trial:play(step)
  end
  for _, resource in ipairs(self.resources) do
    if not self.model.objects[resource.name].ended then
      self.trial:play { kind = "observe", resource = resource.name }
    end
  end
end

return Generator
