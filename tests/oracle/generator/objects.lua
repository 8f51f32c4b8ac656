-- Makes resources, heaps, sets and tables. These are methods of the generator, and it keeps the step that made each.
local churn = require "vkchurn"
local operands = require "tests.oracle.model.operands"
local shapes = require "tests.oracle.shapes"
local source = require "tests.oracle.source"

local Generator = {}

local SLOT_COUNT = 4
local LARGEST = { texture = "color", storage = true }

function Generator:requirements(step)
  return self.trial.env.dev:requirements(source.description(step))
end

-- A heap's pages are the real device's if those are larger than the profile's.
function Generator:new_heap()
  local real <close> = churn.open { device = self.model.setup.device, validate = self.model.setup.validate }
  local step = { kind = "heap", name = "heap", size = 8 * self:requirements(LARGEST) + 4096 }
  step.granularity = math.max(real:info().profile.granularity, self.trial.env.dev:info().profile.granularity)
  step.residency = self:chance(20) and "readback" or "gpu"
  self.trial:play(step)
  return step
end

-- Residents start near one another, so that most overlap, some in part, and some only share a page.
function Generator:place(step)
  local largest, size, alignment = self:requirements(LARGEST), self:requirements(step)
  local near = self.rng:pick { 0, 0, 0, 64, 64, 128, largest // 2, largest - 64, largest }
  if step.texture and self:chance(30) then near = shapes.BUFFER_SIZE end
  -- Two buffers then have the same cuts where they overlap.
  if not step.texture then alignment = math.max(alignment, shapes.PERIOD) end
  step.heap, step.residency = self.heap.name, self.heap.residency
  step.offset, step.footprint = near // alignment * alignment, size
end

function Generator:new_resource()
  local step = { kind = "create", residency = "gpu" }
  if not self.features.hammering and self:chance(40) then
    step.texture = self.features.depth and self:chance(40) and "depth" or "color"
  end
  step.name = self:name(step.texture and "texture" or "buffer")
  step.storage = self.features.hammering
    or (step.texture ~= "depth" and self:chance(step.texture and 40 or 80))
  step.exclusive = self.features.ownership and self:chance(70)
  self.heap = self.heap or (self.features.aliasing and self:new_heap())
  if self.heap and self:chance(85) and not (step.texture and self.heap.residency ~= "gpu") then
    self:place(step)
  elseif
    not step.texture and self:chance((self.features.noncoherent or self.features.mapped_moves) and 80 or 40)
  then
    step.residency = self.features.noncoherent and self:chance(80) and "readback"
      or self.rng:pick { "upload", "gpu_upload", "readback" }
  end
  if self.trial:play(step) then return end
  self.resources[#self.resources + 1], self.resources[step.name] = step, step
  if step.texture ~= "depth" and self:chance(70) then
    self:run_immediate { kind = "fill", resource = step.name, seed = self.names }
  end
end

function Generator:entry()
  local resource = self:pick(self.resources)
  return { resource = resource.name, region = self:chance(60) and self:range(resource) or nil }
end

function Generator:new_set(entries)
  local step = { kind = "set", name = self:name "set", entries = entries or {} }
  for i = 1, entries and 0 or self.rng:int(1, 3) do
    step.entries[i] = self:entry()
  end
  self.trial:play(step)
  self.sets[#self.sets + 1] = step
  return step
end

function Generator:set_slot(descriptors, slot)
  slot = slot or self.rng:int(0, SLOT_COUNT - 1)
  self:insist {
    kind = "set_slot",
    name = descriptors.name,
    slot = slot,
    entry = self:chance(90) and self:entry() or nil,
  }
end

function Generator:descriptor_table()
  local step = self:pick(self.tables)
  if step then return step end
  step = { kind = "table", name = self:name "table", slot_count = SLOT_COUNT }
  self.trial:play(step)
  self.tables[#self.tables + 1] = step
  for slot = 0, SLOT_COUNT - 1 do
    self:set_slot(step, slot)
  end
  return step
end

-- Gives the command a set, or a table and perhaps some of its slots, and returns the command.
function Generator:add_descriptors(command)
  if not (self.features.tables and self:chance(70)) then
    command.set = (self:chance(60) and self:pick(self.sets, nil, true) or self:new_set()).name
    return command
  end
  command.set = self:descriptor_table().name
  if self:chance(75) then
    local slot = self.rng:int(0, SLOT_COUNT - 1)
    command.slots = { slot, self:chance(50) and (slot + self.rng:int(1, SLOT_COUNT - 1)) % SLOT_COUNT or nil }
  end
  return command
end

-- Whether a shader's write has something to write, and would not race with itself.
function Generator:writes_each_once(command)
  local seen, any = {}, false
  for _, binding in ipairs(operands.bindings(self.model.objects, command)) do
    if binding then
      if seen[binding.resource] then return false end
      seen[binding.resource], any = true, any or binding.resource.storage
    end
  end
  return any
end

return Generator
