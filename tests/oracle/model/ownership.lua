-- Exclusive resources, by the Vulkan specification's "Queue Family Ownership Transfer". Once it is used, each cell has
-- an `owner`, which is a queue's name or "nobody". Between the two halves of a transfer it also has a `release`.
local aliasing = require "tests.oracle.model.aliasing"

local ownership = {}

local function give(cells, owner, journal)
  for _, cell in ipairs(cells) do
    journal:set(cell, "owner", owner)
    journal:set(cell, "release", nil)
  end
end

-- The whole resource belongs to the queue that first uses it.
function ownership.claim(resource, queue, journal)
  if not resource.cells[1].owner then give(resource.cells, queue, journal) end
end

function ownership.owns(queue, cells)
  for _, cell in ipairs(cells) do
    if cell.owner and (cell.owner ~= queue or cell.release) then return false end
  end
  return true
end

-- Contents that are not needed need no transfer. If the queue did not own all that it writes, returns the write.
function ownership.overwrite(part, work, line, journal)
  if ownership.owns(work.queue, part.cells) then return nil end
  give(part.cells, work.queue, journal)
  return { part = part, line = line }
end

-- Returns a fault for each such write, unless its list has overwritten the rest of the buffer or subresource too.
function ownership.partial_overwrites(writes, work)
  local faults = {}
  for _, write in ipairs(writes) do
    local resource, whole = write.part.resource, true
    for _, written in ipairs(write.part.cells) do
      for _, cell in ipairs((written.subresource or resource).cells) do
        whole = whole
          and (not cell.owner or cell.owner == work.queue and (not cell.release or cell.release.work == work))
      end
    end
    if not whole and aliasing.is_active(write.part.cells[1]) then
      faults[#faults + 1] = { code = "wrong_owner", resource = resource.name, line = write.line }
    end
  end
  return faults
end

-- A layout change reads the contents. Where they are another queue's, it turns them into nobody's.
function ownership.change_layout(cells, queue, journal)
  for _, cell in ipairs(cells) do
    if cell.resource.exclusive then
      ownership.claim(cell.resource, queue, journal)
      local keeps = cell.subresource.layout == "undefined" or ownership.owns(queue, { cell })
      give({ cell }, keeps and queue or "nobody", journal)
    end
  end
end

-- This and `acquire` return whether the queue may do so.
function ownership.release(part, command, work, journal)
  ownership.claim(part.resource, work.queue, journal)
  if not ownership.owns(work.queue, part.cells) then return false end
  local release = { work = work, to = command.release_to, size = #part.cells }
  for _, cell in ipairs(part.cells) do
    journal:set(cell, "release", release)
  end
  return true
end

-- The two halves must have the same queues, range and layout. An acquire that names no layout takes the release's.
function ownership.acquire(part, command, work, journal)
  local release = part.cells[1].release
  if not release or release.to ~= work.queue or release.size ~= #part.cells then return false end
  for _, cell in ipairs(part.cells) do
    if cell.release ~= release or cell.owner ~= command.acquire_from then return false end
    if command.layout and command.layout ~= cell.subresource.layout then return false end
  end
  give(part.cells, work.queue, journal)
  return true
end

return ownership
