-- Resources that share memory, by the Vulkan specification's "Memory Aliasing" and "Buffer-Image Granularity".
--
-- A cell in a heap has a `span` of the heap's bytes, from `first` to just before `last`, and `aliases`: the cells of
-- other resources that alias it. Buffers are placed so that two of their cells have the same bytes, or none in common.
local contents = require "tests.oracle.model.contents"
local ownership = require "tests.oracle.model.ownership"

local aliasing = {}

local function padded(span, granularity)
  return { first = span.first // granularity * granularity, last = -(-span.last // granularity) * granularity }
end

-- Buffers are linear, and these images are not. One of each kind alias if they only share a page.
local function overlap(cell, other, granularity)
  local page = (cell.subresource == nil) == (other.subresource == nil) and 1 or granularity
  local span, other_span = padded(cell.span, page), padded(other.span, page)
  return span.first < other_span.last and other_span.first < span.last
end

-- Only buffers are host-accessible, and so read memory in the same way. No image has VK_IMAGE_CREATE_ALIAS_BIT.
local function are_consistent(cell, other)
  return not cell.subresource and not other.subresource
end

-- The cell, and those that hold the same bytes in the same way.
function aliasing.twins(cell)
  local twins = { cell }
  for _, alias in ipairs(cell.aliases) do
    if are_consistent(cell, alias) then twins[#twins + 1] = alias end
  end
  return twins
end

local SHARED_BY_TWINS =
  { "bytes", "undefined", "was_written", "was_transferred", "unflushed", "needs_invalidate" }

local function share(cell, twin, journal)
  for _, key in ipairs(SHARED_BY_TWINS) do
    journal:set(twin, key, cell[key])
  end
end

-- A buffer that is bound later finds what its twins share. What has been transferred is shared with none.
local function inherit(cell, twin, journal)
  journal:set(cell, "unflushed", twin.unflushed)
  journal:set(cell, "needs_invalidate", twin.needs_invalidate)
  if twin.was_written and not twin.undefined and not twin.was_transferred then share(twin, cell, journal) end
end

-- Binds a resource to a span of a heap, its `place`. Every subresource of an image overlaps all of that.
function aliasing.place(resource, heap, place, journal)
  resource.heap, resource.place = heap, place
  for _, cell in ipairs(resource.cells) do
    cell.span = cell.subresource and resource.place
      or { first = place.first + cell.offset, last = place.first + cell.offset + cell.size }
    for _, other in ipairs(heap.cells) do
      if overlap(cell, other, heap.granularity) then
        journal:append(cell.aliases, other)
        journal:append(other.aliases, cell)
        if are_consistent(cell, other) then inherit(cell, other, journal) end
      end
    end
  end
  for _, cell in ipairs(resource.cells) do
    journal:append(heap.cells, cell)
  end
end

-- The resources that alias some of this one.
function aliasing.rivals(resource)
  local rivals, seen = {}, {}
  for _, cell in ipairs(resource.cells) do
    for _, alias in ipairs(cell.aliases) do
      if not seen[alias.resource] then rivals[#rivals + 1] = alias.resource end
      seen[alias.resource] = true
    end
  end
  return rivals
end

-- An image that is made undefined must also leave the layout "undefined" again before it is used.
local function spoil(cell, journal)
  contents.lose({ cell }, "alias", journal)
  if cell.subresource then journal:set(cell.subresource, "layout", "undefined") end
end

-- What was written through one buffer can be read through another. To any other alias it is undefined.
function aliasing.write(cell, journal)
  journal:set(cell, "was_transferred", false)
  for _, alias in ipairs(cell.aliases) do
    ownership.modify(alias, journal)
    if are_consistent(cell, alias) then
      share(cell, alias, journal)
    else
      spoil(alias, journal)
    end
  end
end

-- A release or an acquire leaves every alias undefined, even a buffer ("Queue Family Ownership Transfer").
function aliasing.transfer(cell, journal)
  journal:set(cell, "was_transferred", true)
  for _, alias in ipairs(cell.aliases) do
    ownership.modify(alias, journal)
    spoil(alias, journal)
  end
end

-- Uses of two aliases need a memory dependency if one of them writes, just as two uses of one resource do. So a cell's
-- history is its own events and those of its aliases, in submission order.
function aliasing.history(cell)
  if not cell.aliases[1] then return cell.events end
  local history, place = {}, {}
  for _, each in ipairs { cell, table.unpack(cell.aliases) } do
    for _, event in ipairs(each.events) do
      history[#history + 1] = event
      place[event] = #history
    end
  end
  table.sort(history, function(event, other)
    if event.order ~= other.order then return event.order < other.order end
    return place[event] < place[other]
  end)
  return history
end

function aliasing.share_memory(cell, other)
  if cell == other then return true end
  return cell.resource ~= other.resource
    and cell.span ~= nil
    and overlap(cell, other, cell.resource.heap.granularity)
end

-- A barrier on a buffer or an image can separate two aliases, but must contain all of it that overlaps the other. Of an
-- image, that is every subresource. A buffer's barrier is on an area of memory, whichever buffer names that.
function aliasing.contains_overlap(barrier, cell)
  if not cell.subresource then
    for _, twin in ipairs(aliasing.twins(cell)) do
      if barrier.cells[twin] then return true end
    end
    return false
  end
  for _, each in ipairs(cell.resource.cells) do
    if not barrier.cells[each] then return false end
  end
  return true
end

return aliasing
