-- Image layouts, by the Vulkan specification's "Image Layouts" and "Image Layout Transitions". Each subresource has one
-- `layout`, which its depth and stencil share. It starts as "undefined".
local layouts = {}

-- What each layout supports, by the description of VkImageLayout. "general" supports everything, and is the only one
-- for a storage image. "undefined" supports nothing.
local SUPPORTS = {
  undefined = {},
  transfer_src = { transfer_read = true },
  transfer_dst = { transfer_write = true },
  shader_read = { shader_read = true },
  attachment = { attachment = true, depth_read = true },
  depth_read = { depth_read = true, shader_read = true },
}

function layouts.supports(layout, access, as_storage)
  return layout == "general" or (not as_storage and SUPPORTS[layout][access]) or false
end

-- The usage that an image needs for a barrier to name each layout (VUID-VkImageMemoryBarrier2-oldLayout-01208 to
-- -01213).
local function usage_for(layout, texture)
  return ({
    transfer_src = "transfer_src",
    transfer_dst = "transfer_dst",
    shader_read = "sampled",
    attachment = texture .. "_attachment",
    depth_read = "depth_attachment",
  })[layout]
end

function layouts.suits_image(layout, resource)
  local usage = usage_for(layout, resource.texture)
  return not usage or resource.usage[usage] or false
end

-- Returns the rule that a barrier breaks by going from one layout to another, if any. Equal layouts are ignored, unless
-- the barrier transfers ownership.
function layouts.broken_rule(old, new, transfers_ownership, from_host)
  if old == new and not transfers_ownership then return nil end
  -- VUID-VkImageMemoryBarrier2-newLayout-01198
  if new == "undefined" then return "new layout is undefined" end
  -- VUID-VkImageMemoryBarrier2-srcStageMask-03855
  if from_host and old ~= "undefined" and old ~= "general" then
    return "layout change from the host's stage"
  end
end

-- A layout change reads and writes all of its subresource, in no stage, after the availability operation of its barrier
-- and before the visibility operation. It is among "all operations performed by all commands", so a semaphore's wait or
-- an earlier barrier whose second scope is ALL_COMMANDS orders it, even if its own barrier's first scope is empty.
-- hazards.lua takes those two from there.
--
-- Beyond that, the layout changes of one queue run in submission order. That holds only for those which really touch
-- memory, and must not be relied on to order anything else. So the later change need not wait for the earlier, but it
-- must still wait for all that the earlier one waited for, and later accesses must wait for both.
--
-- Two aliases need a memory dependency in any case ("Memory Aliasing"), and a release or an acquire is more than a
-- layout change.
function layouts.run_in_order(earlier, later)
  return earlier.changes_layout
    and later.changes_layout
    and earlier.work.queue == later.work.queue
    and earlier.cell == later.cell
end

return layouts
