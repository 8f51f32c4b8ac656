-- Writes a random program step by step, and plays it as it goes.
local QUEUES = require("tests.oracle.model.device").QUEUES
local moves = require "tests.oracle.generator.moves"
local rare_moves = require "tests.oracle.generator.rare_moves"

local Generator = { insist = require "tests.oracle.generator.insist" }
Generator.__index = Generator

for _, methods in ipairs {
  require "tests.oracle.generator.commands",
  (require "tests.oracle.generator.objects"),
} do
  for name, method in pairs(methods) do
    Generator[name] = method
  end
end

-- `features` is the set of those that this program uses.
function Generator.new(rng, trial, features)
  local generator = { rng = rng, trial = trial, model = trial.model, features = features, names = 0 }
  generator.resources, generator.sets, generator.tables, generator.mappings = {}, {}, {}, {}
  generator.results, generator.held = {}, {}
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

function Generator:new_list(queue, commands)
  return { name = self:name "list", queue = queue, commands = commands or {} }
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
  self.fit_barriers(list.commands, list.queue)
  local commands = copied(list.commands)
  local fault = self.trial:play { kind = "record", name = list.name, queue = list.queue, commands = commands }
  for i, command in ipairs(commands) do
    list.commands[i].line = command.line
    if fault and command.advised and self.model:invalid({ command }, list.queue) then
      self.trial:differ("the advised barrier is not valid: %s", fault)
    end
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
  return submitted
end

function Generator:run_list(queue, commands)
  local list = self:new_list(queue, commands)
  return self:record(list) and self:submit(list)
end

-- How much an immediate call tells the host of other aliases' accesses is not promised, so those have finished before.
function Generator:run_immediate(command)
  if self.resources[command.resource].heap then self.trial:play { kind = "wait_idle" } end
  self:insist { kind = "immediate", command = command }
end

function Generator:observe(resource)
  if not self.model.objects[resource.name].ended then
    self.trial:play { kind = "observe", resource = resource.name }
  end
end

local function weighted(weights)
  local list = {}
  for name, weight in weights:gmatch "([%a_]+) (%d+)" do
    for _ = 1, tonumber(weight) do
      list[#list + 1] = moves[name] or rare_moves[name]
    end
  end
  return list
end

function Generator:choose_moves()
  if self.features.hammering then return weighted "hammer 18, scatter 4, prune 1, touch 4, wait 2" end
  local features = self.features
  return weighted(
    "list 9, touch 3, job 4, wait 2, frame 1, look 1, free 1, layout_run 1, layout_after_wait 1"
      .. (features.stages and ", stage_chain 2, odd_barrier 1" or "")
      .. (features.aliasing and ", list 6, create 1, share_bytes 3" or "")
      .. (features.ownership and ", hand_over 5, abandon 2, stream 2" or "")
      .. (features.tables and ", slot 3" or "")
      .. ((features.noncoherent or features.mapped_moves) and ", touch 3, round_trip 5" or "")
  )
end

function Generator:write_program(length)
  for _ = 1, self.features.hammering and 1 or self.rng:int(self.features.aliasing and 2 or 1, 3) do
    self:new_resource()
  end
  local choices = self:choose_moves()
  for _ = 1, length do
    local move = self:pick(self.resources) and self.rng:pick(choices) or moves.create
    move(self)
  end
  self.trial:play { kind = "wait_idle" }
  for _, step in ipairs(self.results) do
    self.trial:play(step)
  end
  for _, resource in ipairs(self.resources) do
    self:observe(resource)
  end
end

return Generator
