-- Draws regions, barriers and the other commands of a list. These are methods of the generator.
local churn = require "vkchurn"
local scopes = require "tests.oracle.model.scopes"
local shapes = require "tests.oracle.shapes"

local Generator = {}

local ACCESSES =
  { "none", "transfer_read", "transfer_write", "shader_read", "shader_write", "attachment", "host_read" }
local DRAW_ACCESSES = { "vertex_read", "index_read", "indirect_read", "depth_read" }
local LAYOUTS = { "general", "transfer_src", "transfer_dst", "shader_read", "attachment" }

-- Returns the first and the number of some of `count` things.
function Generator:span(count)
  local first = self.rng:int(0, count - 1)
  return first, self.rng:int(1, count - first)
end

function Generator:buffer_region()
  if self:chance(20) then return { offset = 0, size = shapes.BUFFER_SIZE } end
  local cuts = self.model.setup.cuts
  local first, count = self:span(#cuts - 1)
  return { offset = cuts[first + 1], size = cuts[first + count + 1] - cuts[first + 1] }
end

function Generator:one_cell()
  local cuts = self.model.setup.cuts
  local i = self.rng:int(1, #cuts - 1)
  return { offset = cuts[i], size = cuts[i + 1] - cuts[i] }
end

-- What a barrier or a view may name.
function Generator:range(resource)
  if not resource.texture then return self:buffer_region() end
  local range = {}
  range.mip, range.mips = self:span(shapes.TEXTURES[resource.texture].mips)
  range.layer, range.layers = self:span(shapes.LAYERS)
  return range
end

-- What a transfer may name.
function Generator:region(resource)
  local range = self:range(resource)
  if not resource.texture then return range end
  local region = { mip = range.mip, layer = range.layer }
  if resource.texture == "depth" then
    region.aspect = self.rng:pick { "depth", "stencil" }
  elseif region.mip == 0 and self.features.boxes and self:chance(70) then
    local tile, tiles = self:span(shapes.WIDTH // shapes.TILE_WIDTH)
    region.x, region.width = tile * shapes.TILE_WIDTH, tiles * shapes.TILE_WIDTH
    region.y, region.height = self:span(shapes.HEIGHT)
  end
  return region
end

-- Gives an upload or a write of the CPU its `bytes`, and as `data` the Lua that makes them.
function Generator:add_data(write, resource)
  local size, seed =
    shapes.size(shapes.select(self.model.objects[resource.name].cells, write.region)), self.rng:int(1, 9999)
  if write.region.aspect == "depth" then
    write.data = ('("<f"):pack(%d / 16384):rep(%d)'):format(seed, size // 4)
    write.bytes = ("<f"):pack(seed / 16384):rep(size // 4)
  else
    write.data, write.bytes = ("churn.pattern(%d, %d)"):format(seed, size), churn.pattern(seed, size)
  end
  return write
end

function Generator:accesses()
  local accesses = {}
  for i = 1, self:chance(30) and 2 or 1 do
    accesses[i] = self.rng:pick(self.features.stages and self:chance(20) and DRAW_ACCESSES or ACCESSES)
  end
  return accesses
end

-- Stages of which one can do each access, and now and then another. Half of the time they are left to the default.
function Generator:stages(accesses)
  if not self.features.stages or self:chance(50) then return nil end
  local stages = {}
  for _, access in ipairs(accesses) do
    local able = access == "none" and scopes.STAGES_ON.graphics or scopes.STAGES_OF[access]
    stages[#stages + 1] = self:chance(10) and "all" or self.rng:pick(able)
  end
  stages[#stages + 1] = self:chance(20) and self.rng:pick(scopes.STAGES_ON.graphics) or nil
  return stages
end

-- `side` is "from" or "to".
function Generator:draw_scope(barrier, side)
  barrier[side] = self:accesses()
  barrier[side .. "_stages"] = self:stages(barrier[side])
  return barrier
end

local function kept(names, suits)
  local found = {}
  for _, name in ipairs(names or {}) do
    found[#found + 1] = suits(name) and name or nil
  end
  return found[1] and found
end

local function fit_scope(barrier, side, queue)
  local key = side .. "_stages"
  local stages = kept(barrier[key], function(stage)
    return scopes.are_valid(queue, {}, { stage })
  end)
  barrier[key] = stages and scopes.are_valid(queue, barrier[side], stages) and stages or nil
  barrier[side] = kept(barrier[side], function(access)
    local on_device = access ~= "host_read" or not (barrier.release_to or barrier.acquire_from)
    return on_device and scopes.are_valid(queue, { access }, barrier[key])
  end) or { "none" }
end

-- Barriers are drawn with no queue in mind. This drops the stages and accesses that theirs lacks, unless a barrier is
-- to stay `as_drawn`.
function Generator.fit_barriers(commands, queue)
  for _, command in ipairs(commands) do
    for _, side in ipairs(command.from and not command.as_drawn and { "from", "to" } or {}) do
      fit_scope(command, side, queue)
    end
  end
end

function Generator:draw_scopes(barrier)
  return self:draw_scope(self:draw_scope(barrier, "from"), "to")
end

function Generator:any_layout(texture)
  return texture.texture == "depth" and self:chance(30) and "depth_read" or self.rng:pick(LAYOUTS)
end

function Generator:layout(resource)
  return resource.texture and self:chance(50) and self:any_layout(resource) or nil
end

function Generator:barrier(resource)
  local barrier = self:draw_scopes { kind = "barrier", resource = resource.name }
  barrier.region, barrier.layout = self:chance(50) and self:range(resource) or nil, self:layout(resource)
  return barrier
end

function Generator:alias(resource)
  local alias = { kind = "alias", resource = resource.name }
  if self:chance(70) then self:draw_scopes(alias).layout = self:layout(resource) end
  return alias
end

local function cells_in_common(cells, region, other)
  return shapes.select(shapes.select(cells, region), other)[1] ~= nil
end

-- Returns the regions of a copy, or nil if those drawn would not fit.
function Generator:copy_regions(source, target)
  local from = self:region(source)
  if source.texture and source.texture == target.texture then
    local to = { mip = from.mip, layer = self:region(target).layer }
    from.aspect = nil
    if from.width then
      to.x, to.width = self.rng:pick { 0, shapes.WIDTH - from.width }, from.width
      to.y, to.height = self.rng:pick { 0, shapes.HEIGHT - from.height }, from.height
    end
    return from, to
  elseif source.texture == "depth" or target.texture == "depth" then
    return nil
  elseif source.texture or target.texture then
    local texels = { mip = 0, layer = self.rng:int(0, shapes.LAYERS - 1) }
    local bytes = { offset = self.rng:int(0, 3) * shapes.ROW, size = 2 * shapes.ROW }
    bytes.row_stride = self:chance(50) and 2 * shapes.ROW or nil
    if source.texture then return texels, bytes end
    return bytes, texels
  end
  local offset = from.offset % shapes.PERIOD + self.rng:int(0, 2) * shapes.PERIOD
  if offset + from.size <= shapes.BUFFER_SIZE then return from, { offset = offset, size = from.size } end
end

-- Each takes a command that has its kind, its resource and a name for its result. It completes and returns the command,
-- or returns nothing if the queue or the resource cannot do it.
local draw = {}

local function can_transfer(resource, queue)
  return resource.texture ~= "depth" or queue == "graphics"
end

function draw:fill(command, resource, queue)
  command.seed = self.rng:int(1, 9999)
  return can_transfer(resource, queue) and command
end

function draw:download(command, resource, queue)
  command.region = self:region(resource)
  return can_transfer(resource, queue) and command
end

function draw:upload(command, resource, queue)
  return draw.download(self, command, resource, queue) and self:add_data(command, resource)
end

function draw:copy(command, target, queue)
  local source = self:pick(self.resources)
  command.source, command.source_region, command.region = source.name, self:copy_regions(source, target)
  if not command.region or not can_transfer(source, queue) then return nil end
  local cells = self.model.objects[source.name].cells
  return not (source == target and cells_in_common(cells, command.source_region, command.region)) and command
end

function draw:render(command, resource, queue)
  if queue ~= "graphics" or not resource.texture then return nil end
  local range, value = self:range(resource), self.rng:int(0, 255)
  command.region = { mip = range.mip, layer = range.layer }
  if self:chance(70) then
    command.clear = resource.texture == "depth" and { value / 256, value } or { value, 1, 2, 3 }
  end
  return command
end

function Generator:shader_stage(queue)
  return self.features.stages and queue == "graphics" and self.rng:pick(scopes.STAGES_OF.shader_read) or nil
end

function draw:read(command, _, queue)
  command.resource, command.stage = nil, self:shader_stage(queue)
  return queue ~= "transfer" and self:add_descriptors(command)
end

function draw:write(command, _, queue)
  command.resource, command.seed = nil, self.rng:int(1, 9999)
  return queue ~= "transfer" and self:add_descriptors(command) and self:writes_each_once(command) and command
end

local function can_draw_from(resource, access, queue)
  if access == "depth_read" then return resource.texture == "depth" and queue == "graphics" end
  return not resource.texture and scopes.can_do(queue, scopes.STAGES_OF[access][1], access)
end

function draw:use(command, resource, queue)
  if not self.features.stages or queue == "transfer" then return nil end
  command.access = self.rng:pick { "shader_read", self.rng:pick(DRAW_ACCESSES) }
  if command.access == "shader_read" then
    command.stage = self:shader_stage(queue) or "compute"
    if self:chance(50) then return draw.read(self, command, resource, queue) end
  elseif not can_draw_from(resource, command.access, queue) then
    return nil
  end
  command.region = self:chance(60) and self:range(resource) or nil
  return command
end

function draw:barrier(_, resource)
  if self.features.stages and self:chance(30) then return self:draw_scopes { kind = "memory_barrier" } end
  return self:barrier(resource)
end

function draw:alias(_, resource)
  return resource.heap and self:alias(resource)
end

local KINDS = {
  "upload",
  "upload",
  "download",
  "copy",
  "copy",
  "fill",
  "render",
  "read",
  "read",
  "write",
  "use",
  "use",
  "barrier",
  "alias",
}

-- May give nil. `kind` and `resource` are drawn if they are left out.
function Generator:command(queue, kind, resource)
  kind, resource = kind or self.rng:pick(KINDS), resource or self:pick(self.resources, nil, true)
  if self:chance(1) and not self.features.hammering then
    return { kind = "track", resource = (self:chance(70) and self:pick(self.sets) or resource).name }
  end
  return draw[kind](
    self,
    { kind = kind, resource = resource.name, result = self:name "result" },
    resource,
    queue
  ) or nil
end

return Generator
