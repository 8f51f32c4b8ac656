-- Queue family ownership, by the Vulkan specification's "Resource Sharing Mode" and "Queue Family Ownership Transfer".
--
-- Ownership goes by ranges of a buffer and by subresources of an image, so each cell of an exclusive resource has an
-- `owner`, which is nil until its first use. Between the halves of a transfer it has a `release` instead:
-- { from, to, cells, old_layouts, new_layouts, contents }.
local contents = require "tests.oracle.model.contents"
local shapes = require "tests.oracle.shapes"

local ownership = {}

-- An access to some texels uses their whole subresource.
local function units(cell)
  return cell.subresource and cell.subresource.cells or { cell }
end

-- An acquire must not follow any modification but its release, whether on a queue, by the host or through an alias. It
-- must also match the release's range exactly, so none of that can be acquired any more.
function ownership.modify(cell, journal)
  for _, released in ipairs(cell.release and cell.release.cells or {}) do
    journal:set(released, "release", nil)
  end
end

-- Any queue may start to use any range. The first use acquires it. So does a later one without a transfer, but the
-- contents are then undefined. A release that was never acquired is void once its range is used.
-- Returns the cells whose contents are lost.
function ownership.use(cells, queue, journal)
  local lost = {}
  for _, used in ipairs(cells[1].resource.exclusive and cells or {}) do
    for _, cell in ipairs(units(used)) do
      if cell.owner and cell.owner ~= queue then lost[#lost + 1] = cell end
      journal:set(cell, "owner", queue)
      ownership.modify(cell, journal)
    end
  end
  contents.lose(lost, "ownership", journal)
  return lost
end

-- From a release until the matching acquire, the contents and the layout are undefined.
function ownership.suspend(release, journal)
  for _, cell in ipairs(release.cells) do
    release.contents[cell] = { bytes = cell.bytes, undefined = cell.undefined }
    journal:set(cell, "owner", nil)
    journal:set(cell, "release", release)
    if cell.subresource then journal:set(cell.subresource, "layout", "undefined") end
  end
  contents.lose(release.cells, "ownership", journal)
end

-- The queue must have used the cells first.
function ownership.release(cells, from, to, layout, journal)
  local release = { from = from, to = to, cells = cells, old_layouts = {}, new_layouts = {}, contents = {} }
  for _, subresource in ipairs(shapes.subresources(cells)) do
    release.old_layouts[subresource] = subresource.layout
    release.new_layouts[subresource] = layout or subresource.layout
  end
  ownership.suspend(release, journal)
end

-- An acquire needs a release between the same two families, of exactly the same range, none of which has been used or
-- modified since. Both halves must name the same old and new layouts. Returns the rule that it breaks, if any.
function ownership.mismatch(cells, from, to, layout)
  local release = cells[1].release
  if not release then return "acquire without a release" end
  if release.from ~= from or release.to ~= to then return "halves name other queues" end
  if #release.cells ~= #cells then return "halves name other ranges" end
  for _, cell in ipairs(cells) do
    if cell.release ~= release then return "halves name other ranges" end
  end
  for subresource, old in pairs(release.old_layouts) do
    if (layout or old) ~= release.new_layouts[subresource] then return "halves name other layouts" end
  end
end

-- The layout changes once, between the two halves, and the contents are as they were released.
function ownership.acquire(cells, journal)
  local release = cells[1].release
  for _, cell in ipairs(cells) do
    if cell.subresource then
      journal:set(cell.subresource, "layout", release.new_layouts[cell.subresource])
    end
    journal:set(cell, "bytes", release.contents[cell].bytes)
    journal:set(cell, "undefined", release.contents[cell].undefined)
    journal:set(cell, "owner", release.to)
    journal:set(cell, "release", nil)
  end
end

-- A release ignores its second scope, and an acquire its first (VUID-vkCmdPipelineBarrier2-srcStageMask-09675 and
-- -dstStageMask-09676). `side` is "from" or "to".
function ownership.ignores(barrier, side)
  return (side == "from" and barrier.acquire_from or side == "to" and barrier.release_to) and true or false
end

-- Neither half may name the host's stage (VUID-VkBufferMemoryBarrier2-srcStageMask-03851 and
-- VUID-VkImageMemoryBarrier2-srcStageMask-03854).
function ownership.may_name_host(barrier)
  return not (barrier.release_to or barrier.acquire_from)
end

return ownership
