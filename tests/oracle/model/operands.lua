-- What each command touches. A part is { resource, cells, stage, access, reads, writes }.
local scopes = require "tests.oracle.model.scopes"
local shapes = require "tests.oracle.shapes"

local operands = {}

-- A binding is an entry of a set, or a slot of a table: { resource, region, moves, uses }. `moves` is the number of
-- times that the resource had moved when it was bound.
function operands.bind(objects, entry)
  local resource = objects[entry.resource]
  return { resource = resource, region = entry.region, moves = resource.moves, uses = {} }
end

-- The slots of a table that a command uses: by default, those that are set when it is recorded.
function operands.slots(objects, command)
  local holder, slots = objects[command.set], {}
  if command.slots or not (holder and holder.slots) then return command.slots end
  for slot = 0, holder.slot_count - 1 do
    slots[#slots + 1] = holder.slots[slot] and slot
  end
  return slots
end

-- The bindings that a command uses. An empty slot gives `false`.
function operands.bindings(objects, command)
  local holder, bindings = objects[command.set], {}
  for i, slot in ipairs(command.recorded_slots or operands.slots(objects, command) or {}) do
    bindings[i] = holder.slots[slot] or false
  end
  return holder and holder.bindings or bindings
end

local WRITES = { transfer_write = true, shader_write = true, attachment = true }

local function part(resource, region, access, stage)
  local made =
    { resource = resource, region = region, cells = shapes.select(resource.cells, region), access = access }
  made.stage, made.writes, made.reads =
    stage or scopes.STAGES_OF[access][1], WRITES[access], not WRITES[access]
  return made
end

local ACCESS_OF = {
  upload = "transfer_write",
  fill = "transfer_write",
  download = "transfer_read",
  move = "transfer_read",
  render = "attachment",
  read = "shader_read",
  write = "shader_write",
}

-- What a command reads comes first.
function operands.parts(objects, command)
  local access, resource = command.access or ACCESS_OF[command.kind], objects[command.resource]
  if command.kind == "copy" then
    return {
      part(objects[command.source], command.source_region, "transfer_read"),
      part(resource, command.region, "transfer_write"),
    }
  elseif not command.set then
    local only = access and part(resource, command.region, access, command.stage)
    if command.kind == "render" then only.reads = not command.clear end
    return { only }
  end
  local parts = {}
  for _, binding in ipairs(operands.bindings(objects, command)) do
    if command.kind ~= "write" or binding.resource.storage then
      parts[#parts + 1] = part(binding.resource, binding.region, access, command.stage)
    end
  end
  return parts
end

-- The objects that a command names itself.
function operands.named(objects, command)
  local named = {}
  for _, key in ipairs { "source", "set", "resource" } do
    named[#named + 1] = objects[command[key]]
  end
  return named
end

return operands
