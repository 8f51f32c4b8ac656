-- What vkchurn chooses where Vulkan leaves a result undefined, or names no fault. None of this is a rule of Vulkan.
local Journal = require "tests.oracle.model.journal"
local aliasing = require "tests.oracle.model.aliasing"
local contents = require "tests.oracle.model.contents"
local ownership = require "tests.oracle.model.ownership"
local shapes = require "tests.oracle.shapes"

local choices = {}

-- Vulkan lets a program read undefined contents. vkchurn refuses, with a code for each reason that they are undefined.
choices.READING =
  { unwritten = "undefined_contents", alias = "undefined_contents", ownership = "wrong_owner" }

-- The code for breaking each rule of Vulkan.
choices.CODES = {
  ["acquire without a release"] = "wrong_owner",
  ["halves name other queues"] = "wrong_owner",
  ["halves name other ranges"] = "wrong_owner",
  ["halves name other layouts"] = "wrong_owner",
  ["new layout is undefined"] = "wrong_layout",
  ["layout change from the host's stage"] = "invalid_argument",
  ["layout lacks its usage"] = "missing_usage",
  ["queue lacks a stage"] = "unsupported",
  ["queue lacks an access"] = "unsupported",
  ["no stage can do an access"] = "invalid_argument",
  ["transfer names the host's stage"] = "invalid_argument",
}

-- Vulkan would ignore the layout "undefined" on an image that is still in it, but vkchurn never takes that name.
function choices.refuses_layout(layout)
  return layout == "undefined"
end

-- A cmd:fill needs no usage, so whether this layout may be named is known only when the list is submitted.
choices.LAYOUT_CHECKED_AT_SUBMIT = "transfer_dst"

-- A release and a move exist to carry contents along. So like a read, they are refused where the queue would lose them.
function choices.would_lose(cells, queue)
  for _, cell in ipairs(cells) do
    if cell.release or (cell.owner or queue) ~= queue then return true end
  end
  return false
end

-- A buffer and a texture that only share a page alias too, but that is more likely a mistake, and is `misaligned`.
function choices.only_share_a_page(resource, other)
  return resource.place.last <= other.place.first or other.place.last <= resource.place.first
end

-- Of resources that alias, only one is active, and to use another is an `alias_hazard`. One that is placed over a live
-- one starts inactive.
function choices.starts_inactive(resource)
  for _, rival in ipairs(aliasing.rivals(resource)) do
    if not rival.ended then return true end
  end
  return false
end

-- The bytes that no buffer has written since they were last made undefined, count as undefined by aliasing.
function choices.discard_unwritten(resource, journal)
  for _, cell in ipairs(resource.cells) do
    if cell.subresource or cell.undefined or not cell.was_written then
      contents.lose({ cell }, "alias", journal)
    end
  end
end

-- What a buffer acquires outlasts a cmd:alias, even if nothing had written it.
function choices.count_as_written(cells, journal)
  for _, cell in ipairs(cells) do
    journal:set(cell, "was_written", true)
  end
end

-- The image goes on with new cells, and its old ones stay in the heap as those of another alias. So each of its earlier
-- accesses counts for all of its memory.
local function start_anew(texture, journal)
  local past = { name = texture.name, heap = texture.heap, place = texture.place, cells = texture.cells }
  past.ended, past.inactive, past.uses = true, true, {}
  for _, cell in ipairs(texture.cells) do
    journal:set(cell, "resource", past)
  end
  journal:set(texture, "cells", shapes.new_cells(texture))
  aliasing.place(texture, texture.heap, texture.place, journal)
end

-- Going inactive counts as a write by an alias, whether or not one follows. So it abandons the resource's releases.
local function deactivate(resource, journal)
  if resource.inactive then return end
  journal:set(resource, "inactive", true)
  if resource.texture then return start_anew(resource, journal) end
  for _, cell in ipairs(resource.cells) do
    ownership.modify(cell, journal)
  end
end

function choices.activate(resource, journal)
  for _, rival in ipairs(aliasing.rivals(resource)) do
    deactivate(rival, journal)
  end
  deactivate(resource, journal)
  journal:set(resource, "inactive", false)
  choices.discard_unwritten(resource, journal)
end

-- Here vkchurn is more lenient than Vulkan. A barrier that changes the layout of part of an image, or transfers it, is
-- taken to cover what aliases wrote there, though only a barrier on all of the image is sure to.
function choices.covers_own_write(barrier, later)
  return barrier == later.barrier
end

-- Immediate calls and observers complete the transfers that are under way, and begin them again when they are done.
-- Returns what `action` does.
function choices.borrowing(resource, action)
  local releases, journal = {}, Journal.new()
  for _, cell in ipairs(resource.cells) do
    releases[#releases + 1] = cell.release
    if cell.release then ownership.acquire(cell.release.cells, journal) end
  end
  local faults, answer = action()
  for _, release in ipairs(releases) do
    ownership.suspend(release, journal)
  end
  return faults, answer
end

return choices
