-- Resources that share a heap's bytes, by the Vulkan specification's "Memory Aliasing". A heap is
-- { granularity, residents, cells }, and a resident has `heap` and `place`, a span { first, last } that ends before
-- `last`.
--
-- Each time that a resource becomes active it gets new cells, as if it were another resource. The cells of one such
-- time share a `life`, which is their list. The heap keeps all the cells that its residents ever had.
local hazards = require "tests.oracle.model.hazards"
local shapes = require "tests.oracle.shapes"

local aliasing = {}

local function share_a_page(span, other, page)
  return span.first // page <= (other.last - 1) // page and other.first // page <= (span.last - 1) // page
end

local function intersection(span, other)
  local first, last = math.max(span.first, other.first), math.min(span.last, other.last)
  return first < last and { first = first, last = last } or nil
end

-- The bytes that a span of one resident shares with a span of another, or nil. A span of a buffer that has a page in
-- common with a texture shares all of its bytes.
local function shared(resource, span, other, other_span)
  if (resource.texture == nil) == (other.texture == nil) then return intersection(span, other_span) end
  return share_a_page(span, other_span, resource.heap.granularity) and (other.texture and span or other_span)
end

-- Where a texture keeps a texel is not known, so each of its cells may be anywhere in it.
local function span_of(cell)
  local place = cell.resource.place
  if cell.subresource then return place end
  return { first = place.first + cell.offset, last = place.first + cell.offset + cell.size }
end

function aliasing.is_active(cell)
  return cell.life == cell.resource.cells and not cell.resource.inactive
end

function aliasing.overlapping(resource)
  local found = {}
  for _, other in ipairs(resource.heap and resource.heap.residents or {}) do
    if other ~= resource and shared(resource, resource.place, other, other.place) then
      found[#found + 1] = other
    end
  end
  return found
end

local function by_order(event, other)
  return event.order < other.order
end

local function history_of(cells)
  local history = {}
  for _, cell in ipairs(cells) do
    table.move(cell.events, 1, #cell.events, #history + 1, history)
  end
  table.sort(history, by_order)
  return history
end

-- The histories against which an access to a cell is checked: one for each run of bytes that the same cells share.
-- Once the cell is written, that write stands for what others did.
function aliasing.histories(cell)
  if not cell.resource.heap or hazards.last_write(cell.events) then return { cell.events } end
  local sharers, starts = {}, {}
  for _, other in ipairs(cell.resource.heap.cells) do
    local was_used = other.life ~= cell.life and other.events[1]
    local span = was_used and shared(cell.resource, cell.span, other.resource, other.span)
    if span then
      sharers[#sharers + 1] = { cell = other, span = span }
      starts[span.first], starts[span.last] = true, true
    end
  end
  if not sharers[1] then return { cell.events } end
  local histories, seen = {}, {}
  for start in pairs(starts) do
    local cells, numbers = { cell }, {}
    for number, sharer in ipairs(sharers) do
      if sharer.span.first <= start and start < sharer.span.last then
        cells[#cells + 1], numbers[#numbers + 1] = sharer.cell, number
      end
    end
    local key = table.concat(numbers, " ")
    if not seen[key] then
      seen[key], histories[#histories + 1] = true, history_of(cells)
    end
  end
  return histories
end

function aliasing.activate(resource, cuts, journal)
  for _, other in ipairs(aliasing.overlapping(resource)) do
    journal:set(other, "inactive", true)
  end
  journal:set(resource, "inactive", false)
  journal:set(resource, "cells", shapes.new_cells(resource, cuts))
  for _, cell in ipairs(resource.cells) do
    cell.undefined, cell.span = true, span_of(cell)
    journal:append(resource.heap.cells, cell)
  end
end

-- One that is placed over a live resident starts inactive. Over one that still holds its memory, it starts undefined.
-- Returns false if it only shares a page with another, which is more likely a mistake than an alias.
function aliasing.place(resource, heap, step, holds_memory)
  resource.heap, resource.place = heap, { first = step.offset, last = step.offset + step.footprint }
  local undefined = false
  for _, other in ipairs(aliasing.overlapping(resource)) do
    local apart = other.place.last <= resource.place.first or resource.place.last <= other.place.first
    if apart and holds_memory(other) then return false end
    resource.inactive, undefined = resource.inactive or not other.ended, undefined or holds_memory(other)
  end
  for _, cell in ipairs(resource.cells) do
    cell.undefined, cell.span = cell.undefined or undefined, span_of(cell)
    table.insert(heap.cells, cell)
  end
  table.insert(heap.residents, resource)
  return true
end

return aliasing
