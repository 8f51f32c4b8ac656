-- What a script's barriers do to the model, by the rules of ownership.lua, layouts.lua and aliasing.lua. Each of
-- `barriers.commands` takes the list and the command.
local aliasing = require "tests.oracle.model.aliasing"
local choices = require "tests.oracle.model.choices"
local layouts = require "tests.oracle.model.layouts"
local ownership = require "tests.oracle.model.ownership"
local scopes = require "tests.oracle.model.scopes"
local shapes = require "tests.oracle.shapes"

local barriers = { commands = {} }

local function names_host(command, side)
  return command[side] ~= nil
    and not ownership.ignores(command, side)
    and scopes.names_host(command[side], command[side .. "_stages"])
end

local function lacks_usage(command, resource)
  return command.layout and not layouts.suits_image(command.layout, resource)
end

local function breaking(rule)
  return rule and { code = choices.CODES[rule], rule = rule }
end

-- The faults for which a barrier cannot be recorded, whatever came before it.
function barriers.invalid(command, queue, resource)
  local faults = {}
  for _, side in ipairs { "from", "to" } do
    if command[side] and not ownership.ignores(command, side) then
      faults[#faults + 1] = breaking(scopes.broken_rule(queue, command[side], command[side .. "_stages"]))
    end
    if names_host(command, side) and not ownership.may_name_host(command) then
      faults[#faults + 1] = breaking "transfer names the host's stage"
    end
  end
  if lacks_usage(command, resource) and command.layout ~= choices.LAYOUT_CHECKED_AT_SUBMIT then
    faults[#faults + 1] = breaking "layout lacks its usage"
  end
  if choices.refuses_layout(command.layout) then faults[#faults + 1] = { code = "invalid_argument" } end
  return faults[1] and faults
end

-- One that names no accesses is a full barrier.
local function add(list, command, cells)
  local queue = list.work.queue
  local from = command.from and scopes.first(queue, command.from, command.from_stages) or scopes.EVERYTHING
  local to = command.to and scopes.second(queue, command.to, command.to_stages) or scopes.EVERYTHING
  list.script_barriers = list.script_barriers + 1
  if list.automatic then list.automatic:pass_script_barrier() end
  return list:add_barrier(
    ownership.ignores(command, "from") and scopes.NOTHING or from,
    ownership.ignores(command, "to") and scopes.NOTHING or to,
    cells
  )
end

local function check_layouts(list, command, cells)
  if lacks_usage(command, cells[1].resource) then list:breaks("layout lacks its usage", cells[1].resource) end
  for _, subresource in ipairs(shapes.subresources(cells)) do
    local old = subresource.layout
    local rule =
      layouts.broken_rule(old, command.layout or old, command.release_to, names_host(command, "from"))
    if rule then list:breaks(rule, cells[1].resource) end
  end
end

local function change_layouts(list, command, cells, barrier)
  check_layouts(list, command, cells)
  for _, subresource in ipairs(command.layout and shapes.subresources(cells) or {}) do
    if subresource.layout ~= command.layout then list:change_layout(subresource, barrier, command.layout) end
  end
end

-- Each half may read and write all the memory of its range.
local function perform_transfer(list, cells, barrier)
  list:rewrite(cells, barrier)
  for _, cell in ipairs(cells) do
    aliasing.transfer(cell, list.journal)
  end
end

local function release(list, command, cells, barrier)
  if choices.would_lose(cells, list.work.queue) then list:fault("wrong_owner", cells[1].resource) end
  list:use(cells)
  check_layouts(list, command, cells)
  perform_transfer(list, cells, barrier)
  ownership.release(cells, list.work.queue, command.release_to, command.layout, list.journal)
end

local function acquire(list, command, cells, barrier)
  local rule = ownership.mismatch(cells, command.acquire_from, list.work.queue, command.layout)
  if rule then list:breaks(rule, cells[1].resource) end
  perform_transfer(list, cells, barrier)
  if rule then return end
  ownership.acquire(cells, list.journal)
  choices.count_as_written(cells, list.journal)
  list.reached[#cells < #cells[1].resource.cells and "acquire of a range" or "acquire of a whole resource"] =
    true
end

function barriers.commands.memory_barrier(list, command)
  add(list, command)
end

function barriers.commands.barrier(list, command)
  local resource = list.model.objects[command.resource]
  local cells = shapes.select(resource.cells, command.region)
  if resource.inactive then list:fault("alias_hazard", resource) end
  local perform = command.release_to and release or command.acquire_from and acquire or change_layouts
  perform(list, command, cells, add(list, command, cells))
end

-- It is a memory barrier, and then an image barrier if it has a layout.
function barriers.commands.alias(list, command)
  local resource = list.model.objects[command.resource]
  if list.automatic and resource.mapped then list.automatic:show_writes_before_alias() end
  choices.activate(resource, list.journal)
  add(list, command)
  if command.layout then barriers.commands.barrier(list, command) end
end

return barriers
