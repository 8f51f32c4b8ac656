-- Moves that lead to the rules of ownership, layouts and aliasing, which commands drawn one by one seldom reach. Each
-- takes the generator, and plays a few steps.
local QUEUES = require("tests.oracle.model.device").QUEUES
local scopes = require "tests.oracle.model.scopes"
local shapes = require "tests.oracle.shapes"

local moves = {}

local function is_exclusive(resource)
  return resource.exclusive
end

local function is_texture(resource)
  return resource.texture
end

local function other_queue(self, queue)
  local other = self.rng:pick(QUEUES)
  return other ~= queue and other or other_queue(self, queue)
end

local function wait_for_all_of(self, queue, other)
  self.trial:play { kind = "wait_for", queue = queue, other = other, value = #self.model.queues[other] }
end

-- Mostly by the queue that owns the start of the range. Returns the release, and its queue.
local function draw_release(self, resource)
  local release = self:barrier(resource)
  if self:chance(40) then release.region = nil end
  local first = shapes.select(self.model.objects[resource.name].cells, release.region)[1]
  local owner = self:chance(90) and first.owner or self.rng:pick(QUEUES)
  if first.subresource and first.subresource.layout == "undefined" and self:chance(90) then
    release.layout = "general"
  end
  release.release_to = other_queue(self, owner)
  return release, owner
end

-- Now and then it differs from the release in one way.
local function draw_acquire(self, resource, release, owner)
  local acquire = self:barrier(resource)
  acquire.acquire_from = self:chance(8) and other_queue(self, release.release_to) or owner
  if self:chance(90) then acquire.region = release.region end
  if self:chance(65) then acquire.layout = release.layout end
  return acquire
end

function moves:hand_over()
  local resource = self:pick(self.resources, is_exclusive)
  if not resource then return end
  local release, owner = draw_release(self, resource)
  local heir, acquire = release.release_to, draw_acquire(self, resource, release, owner)
  if self:chance(95) then self:run_list(owner, { release }) end
  if self:chance(90) then self:run_list(heir, { acquire, (self:command(heir, nil, resource)) }) end
end

-- Some queue uses what was released, without acquiring it. The acquire may still come, too late.
function moves:abandon()
  local resource = self:pick(self.resources, is_exclusive)
  if not resource then return end
  local release, owner = draw_release(self, resource)
  if not self:run_list(owner, { release }) then return end
  local queue = self.rng:pick(QUEUES)
  self:run_list(queue, { self:command(queue, self.rng:pick { "fill", "upload", "download" }, resource) })
  if self:chance(50) then
    self:run_list(release.release_to, { draw_acquire(self, resource, release, owner) })
  end
end

-- A queue writes a range of an exclusive buffer and reads it back, whoever owns the rest.
function moves:stream()
  local buffer = self:pick(self.resources, function(each)
    return each.exclusive and not each.texture
  end)
  if not buffer then return end
  local region = self:buffer_region()
  self:run_list(self.rng:pick(QUEUES), {
    self:add_data({ kind = "upload", resource = buffer.name, region = region }, buffer),
    { kind = "download", resource = buffer.name, region = region, result = self:name "result" },
  })
end

local function layout_change(self, texture)
  local barrier = self:barrier(texture)
  barrier.layout = self:any_layout(texture)
  if self:chance(80) then
    barrier.from, barrier.from_stages = { "none" }, nil
  end
  return barrier
end

-- Layout changes in a row, which mostly have nothing but submission order between them, and then an access.
function moves:layout_run()
  local texture, queue = self:pick(self.resources, is_texture), self.rng:pick(self.queues)
  if not texture then return end
  if self:chance(50) then self.trial:play { kind = "wait_idle" } end
  local commands = {}
  for i = 1, self.rng:int(2, 3) do
    commands[i] = layout_change(self, texture)
  end
  commands[#commands + 1] = self:chance(60) and self:command(queue, nil, texture) or nil
  self:run_list(queue, commands)
end

-- An access, and a layout change that mostly follows it by a semaphore alone, or else by a barrier to all stages.
function moves:layout_after_wait()
  local texture, queue = self:pick(self.resources, is_texture), self.rng:pick(QUEUES)
  if not texture then return end
  self:run_list(queue, { self:command(queue, self.rng:pick { "fill", "download" }, texture) })
  if self:chance(30) then
    local to_all =
      self:draw_scope({ kind = "memory_barrier", to = { "none" }, to_stages = { "all" } }, "from")
    return self:run_list(queue, { to_all, layout_change(self, texture) })
  end
  local next_queue = other_queue(self, queue)
  wait_for_all_of(self, next_queue, queue)
  self:run_list(next_queue, { layout_change(self, texture) })
end

-- One buffer of the heap is written, and another is read.
function moves:share_bytes()
  local writer = self:pick(self.resources, function(each)
    return each.heap and not each.texture
  end)
  local reader = self:pick(self.resources, function(each)
    return each.heap and not each.texture and each ~= writer
  end)
  if not reader then return end
  local queue = self.rng:pick(self.queues)
  local next_queue = self:chance(75) and queue or self.rng:pick(self.queues)
  self:run_list(
    queue,
    { self:alias(writer), self:command(queue, self.rng:pick { "fill", "upload" }, writer) }
  )
  self:run_list(next_queue, { self:alias(reader), self:command(next_queue, "download", reader) })
end

-- A barrier that is not made to fit its queue, on a texture that has only some usages.
function moves:odd_barrier()
  local step = { kind = "create", name = self:name "texture", residency = "gpu" }
  step.texture, step.exclusive = self.rng:pick { "color", "depth" }, self:chance(30)
  step.usage = { self.rng:pick(shapes.usage(step)), self.rng:pick(shapes.usage(step)) }
  self.trial:play(step)
  for _ = 1, self.rng:int(1, 3) do
    local queue, barrier = self.rng:pick(QUEUES), self:barrier(step)
    barrier.as_drawn, barrier.layout = true, self:chance(80) and self.rng:pick(shapes.LAYOUTS) or nil
    barrier.release_to = step.exclusive and self:chance(50) and other_queue(self, queue) or nil
    if self:chance(50) then
      barrier.from, barrier.from_stages = { "none" }, { self:chance(50) and "host" or "all" }
      barrier.to, barrier.to_stages = scopes.DEVICE_ACCESSES, { "all" }
    elseif self:chance(30) then
      barrier.to_stages = { self.rng:pick(scopes.STAGES_ON[queue]) }
    end
    local list = self:new_list(queue, { barrier })
    if self:record(list) then self.trial:play { kind = "submit", name = list.name } end
  end
  self.trial:play { kind = "retire", name = step.name }
end

return moves
