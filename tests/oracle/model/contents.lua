-- What commands do to the bytes of cells, and what they deliver. A cell's `bytes` are nil when they are not known.
local churn = require "vkchurn"
local shapes = require "tests.oracle.shapes"

local contents = {}

function contents.store(cells, bytes, journal)
  local at = 0
  for _, cell in ipairs(cells) do
    journal:set(cell, "bytes", bytes and bytes:sub(at + 1, at + cell.size))
    journal:set(cell, "undefined", false)
    journal:set(cell, "was_written", true)
    at = at + cell.size
  end
end

-- `reason` says why they are undefined from now on: "unwritten", "alias" or "ownership".
function contents.lose(cells, reason, journal)
  for _, cell in ipairs(cells) do
    journal:set(cell, "bytes", nil)
    journal:set(cell, "undefined", reason)
  end
end

local effects = {}

function effects.upload(command, parts, journal)
  contents.store(parts[1].cells, command.bytes, journal)
end

-- Depth cannot hold every pattern of bits, so what a fill leaves there is not predicted.
function effects.fill(command, parts, journal)
  for _, part in ipairs(parts) do
    local known = part.resource.texture ~= "depth"
    contents.store(part.cells, known and churn.pattern(command.seed, shapes.size(part.cells)) or nil, journal)
  end
end
effects.write = effects.fill

function effects.copy(_, parts, journal)
  contents.store(parts[2].cells, shapes.contents(parts[1].cells), journal)
end

local function cleared_texel(aspect, clear)
  if aspect == "depth" then return string.pack("<f", clear[1]) end
  return aspect == "stencil" and string.char(clear[2]) or string.char(table.unpack(clear))
end

function effects.render(command, parts, journal)
  for _, cell in ipairs(command.clear and parts[1].cells or {}) do
    local texel = cleared_texel(cell.aspect, command.clear)
    contents.store({ cell }, texel:rep(cell.size // #texel), journal)
  end
end

function effects.download(_, parts)
  return { bytes = shapes.contents(parts[1].cells) }
end

function effects.read(_, parts)
  local entries = {}
  for i, part in ipairs(parts) do
    local first = part.cells[1]
    entries[i] = { bytes = shapes.contents(part.cells) }
    entries[i].shape = first.subresource
      and ("%s %d %d"):format(first.aspect, first.subresource.mip, #part.cells)
  end
  return { entries = entries }
end

-- Returns what the command delivers, if anything.
function contents.perform(command, parts, journal)
  local effect = effects[command.kind]
  return effect and effect(command, parts, journal)
end

return contents
