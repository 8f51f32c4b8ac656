-- The CPU's accesses, by the Vulkan specification's "Host Access to Device Memory Objects". A mapped resource has an
-- `atom`, which is 1 on coherent memory. With `manual_flush`, its cells may be `unflushed`, or `needs_invalidate`.
local Journal = require "tests.oracle.model.journal"
local aliasing = require "tests.oracle.model.aliasing"
local choices = require "tests.oracle.model.choices"
local contents = require "tests.oracle.model.contents"
local graph = require "tests.oracle.model.graph"
local hazards = require "tests.oracle.model.hazards"
local ownership = require "tests.oracle.model.ownership"
local shapes = require "tests.oracle.shapes"

local host = { steps = {} }

-- The cells of a region that is rounded out to atoms. A buffer starts on an atom, and no atom divides a cell.
local function cells_of_atoms(resource, region)
  local atom, offset = resource.atom, region.offset or 0
  local first, last = offset // atom * atom, -(-(offset + (region.size or shapes.BUFFER_SIZE)) // atom) * atom
  return shapes.select(resource.cells, { offset = first, size = last - first })
end

-- Whether the device's access to a cell meets a write of the CPU that was not flushed. A flush writes whole atoms, so
-- it would undo what the device writes beside those bytes.
function host.has_unflushed(cell, writing)
  if not cell.resource.manual_flush then return false end
  for _, each in ipairs(writing and cells_of_atoms(cell.resource, cell) or { cell }) do
    if each.unflushed then return true end
  end
  return false
end

-- Returns the fault of reading the cell's last write now, if the host cannot see it yet.
local function unseen_write(model, cell)
  local write = hazards.last_write(aliasing.history(cell))
  if not write then return nil end
  local barriers = hazards.barriers_to_host(write, model.queues)
  if #graph.pending(barriers, model.host) < #barriers then return nil end
  local waits = barriers[1] or not model:knows(write.work)
  return {
    code = waits and "host_hazard" or "missing_barrier",
    resource = cell.resource.name,
    earlier = write,
  }
end

local function access_faults(model, resource, step)
  local faults, region, writing = {}, step.region, step.bytes
  local function add(code, earlier)
    faults[#faults + 1] = { code = code, resource = resource.name, earlier = earlier }
  end
  if resource.inactive then add "alias_hazard" end
  if resource.copy and not model:knows(resource.copy) then add "host_hazard" end
  for _, cell in ipairs(cells_of_atoms(resource, region)) do
    for _, event in ipairs(graph.pending(aliasing.history(cell), model.host)) do
      if event.writes or writing then add("host_hazard", event) end
    end
  end
  for _, cell in ipairs(writing and {} or shapes.select(resource.cells, region)) do
    faults[#faults + 1] = unseen_write(model, cell)
    if cell.undefined then add(choices.READING[cell.undefined]) end
    if cell.needs_invalidate and step.mapping then add "missing_invalidate" end
  end
  return faults[1] and faults
end

-- Returns the resource, or nil and the faults of using this mapping of it.
local function mapped(model, step)
  local resource = model.objects[step.resource]
  if resource.ended then return nil, { { code = "released" } } end
  if step.mapping and model.mappings[step.mapping] ~= resource.moves then
    return nil, { { code = "stale_mapping" } }
  end
  return resource
end

function host.steps:map(step)
  local resource, faults = mapped(self, { resource = step.resource })
  self.mappings[step.name] = resource and resource.moves
  return faults
end

local function touch(self, step)
  local resource, faults = mapped(self, step)
  faults = faults or access_faults(self, resource, step)
  if faults then return faults end
  local cells = shapes.select(resource.cells, step.region)
  if not step.bytes then return nil, { bytes = shapes.contents(cells) } end
  contents.store(cells, step.bytes, Journal.new())
  for _, cell in ipairs(cells) do
    cell.needs_invalidate, cell.unflushed = false, resource.manual_flush
    ownership.modify(cell, Journal.new())
    aliasing.write(cell, Journal.new())
    for _, twin in ipairs(aliasing.twins(cell)) do
      twin.events = {}
    end
  end
  if not step.mapping then host.steps.flush(self, step) end
end

-- With a `mapping`, the script flushes and invalidates. Without, it calls `upload` or `download`, which do so for it.
function host.steps:host(step)
  if step.mapping then return touch(self, step) end
  return choices.borrowing(self.objects[step.resource], function()
    return touch(self, step)
  end)
end

function host.steps:flush(step)
  local resource, faults = mapped(self, step)
  for _, cell in ipairs(resource and cells_of_atoms(resource, step.region or {}) or {}) do
    for _, twin in ipairs(aliasing.twins(cell)) do
      twin.unflushed = false
    end
  end
  return faults
end

-- It shows only what the device has made available to the host by now, and loses what the CPU has not flushed.
function host.steps:invalidate(step)
  local resource, faults = mapped(self, step)
  if faults then return faults end
  local cells = cells_of_atoms(resource, step.region or {})
  for _, cell in ipairs(cells) do
    if cell.unflushed then return { { code = "missing_flush", resource = resource.name } } end
  end
  for _, cell in ipairs(cells) do
    for _, twin in ipairs(unseen_write(self, cell) and {} or aliasing.twins(cell)) do
      twin.needs_invalidate = false
    end
  end
end

return host
