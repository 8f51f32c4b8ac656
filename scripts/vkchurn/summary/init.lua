-- A device's memory in a few lines of text: each heap against its budget, the largest users, leaks, and a refusal.
-- It reads only stats, snapshots and a fault, so it is the same whoever placed the memory.
local bytes = require("vkchurn.base.format").bytes
local literal = require "vkchurn.base.literal"
local plural = require("vkchurn.base.format").plural
local roles = require "vkchurn.base.roles"
local text_map = require "vkchurn.summary.text_map"

local summary = { plural = plural }

-- A block that is at most this full is nearly empty.
local NEARLY_EMPTY = 0.25

local BLOCKS_LISTED, RANGES_LISTED, USERS_LISTED = 5, 3, 8

---@param lines string[]
---@param format string
---@param ... any
local function add(lines, format, ...)
  lines[#lines + 1] = format:format(...)
end

---Lists the largest few of some ranges.
---@param lines string[]
---@param ranges { name: string?, image: boolean?, size: integer, offset: integer }[] which this sorts
function summary.list_ranges(lines, ranges)
  table.sort(ranges, function(a, b)
    return a.size > b.size or a.size == b.size and a.offset < b.offset
  end)
  for i = 1, math.min(#ranges, RANGES_LISTED) do
    local range = ranges[i]
    local name = range.name and literal.string(range.name)
      or range.image and "an unnamed image"
      or "an unnamed buffer"
    add(lines, "    %s, %s at offset %d", name, bytes(range.size), range.offset)
  end
  if #ranges > RANGES_LISTED then add(lines, "    and %d more", #ranges - RANGES_LISTED) end
end

---A block is pinned if it is nearly empty, and the blocks that could take its allocations have the bytes for them.
---So the only block of a memory type never is: it would be needed wherever its allocations lay.
---@param blocks vkchurn.Block[]
---@return vkchurn.Block[] pinned the one with the most free bytes first
local function pinned_blocks(blocks)
  local function group_of(block)
    return block.memory_type .. " " .. block.pool
  end
  local free_in_group, pinned = {}, {}
  for _, block in ipairs(blocks) do
    if block.used > 0 and not block.dedicated then
      free_in_group[group_of(block)] = (free_in_group[group_of(block)] or 0) + block.size - block.used
    end
  end
  for _, block in ipairs(blocks) do
    if block.used > 0 and block.used <= block.size * NEARLY_EMPTY and not block.dedicated then
      local free_elsewhere = free_in_group[group_of(block)] - (block.size - block.used)
      pinned[#pinned + 1] = free_elsewhere >= block.used and block or nil
    end
  end
  table.sort(pinned, function(a, b)
    local free_a, free_b = a.size - a.used, b.size - b.used
    return free_a > free_b or free_a == free_b and a.id < b.id
  end)
  return pinned
end

---@param lines string[]
---@param snapshot vkchurn.Block[]
---@param heap integer
local function add_wasted_blocks(lines, snapshot, heap)
  local blocks, empty = {}, 0
  for _, block in ipairs(snapshot) do
    if block.memory_heap == heap then
      blocks[#blocks + 1], empty = block, empty + (block.used == 0 and 1 or 0)
    end
  end
  if empty > 0 then add(lines, "  %s, empty", plural(empty, "block")) end

  local pinned = pinned_blocks(blocks)
  for i = 1, math.min(#pinned, BLOCKS_LISTED) do
    local block, line = pinned[i], "  block %d (%s, %s) is pinned by %s of %s in all:"
    add(
      lines,
      line,
      block.id,
      bytes(block.size),
      block.residency,
      plural(#block.ranges, "allocation"),
      bytes(block.used)
    )
    summary.list_ranges(lines, table.move(block.ranges, 1, #block.ranges, 1, {}))
  end
  if #pinned > BLOCKS_LISTED then
    add(lines, "  and %s", plural(#pinned - BLOCKS_LISTED, "more pinned block"))
  end
end

---@param lines string[]
---@param index integer
---@param heap vkchurn.HeapStats
---@param peaks vkchurn.HeapStats
local function add_heap(lines, index, heap, peaks)
  local title = ("\nHeap %d (%s, %s)"):format(index, roles.describe(heap), bytes(heap.size))
  if peaks.peak_blocks == 0 then return add(lines, "%s: unused", title) end

  add(lines, "%s: %s in %s", title, plural(heap.allocations, "allocation"), plural(heap.blocks, "block"))
  if heap.blocks > 0 then
    local line = "  used %s, free %s, largest hole %s, fragmentation %.0f%%"
    add(lines, line, bytes(heap.used), bytes(heap.free), bytes(heap.largest_free), 100 * heap.fragmentation)
  end
  local share = heap.budget > 0 and (" (%.0f%%)"):format(100 * peaks.peak_reserved / heap.budget) or ""
  add(
    lines,
    "  peaks: %s reserved of a budget of %s%s, %s used, %s",
    bytes(peaks.peak_reserved),
    bytes(heap.budget),
    share,
    bytes(peaks.peak_used),
    plural(peaks.peak_blocks, "block")
  )
end

---Lists the allocations of some blocks by name, those with the most bytes first.
---@param lines string[]
---@param snapshot vkchurn.Block[]
local function add_users(lines, snapshot)
  local users, by_name = {}, {}
  for _, block in ipairs(snapshot) do
    for _, range in ipairs(block.ranges) do
      -- The two keys for what has no name are booleans, so that no name can be taken for them.
      local key = range.name or range.image
      local user = by_name[key]
      if not user then
        local label = range.name and literal.string(range.name)
          or range.image and "unnamed images"
          or "unnamed buffers"
        user = { label = label, count = 0, size = 0 }
        users[#users + 1], by_name[key] = user, user
      end
      if not range.leaving then
        user.count, user.size = user.count + 1, user.size + range.size
      end
    end
  end
  table.sort(users, function(a, b)
    return a.size > b.size or a.size == b.size and a.label < b.label
  end)

  local rest = 0
  for i, user in ipairs(users) do
    if i <= USERS_LISTED then
      add(lines, "  %10s in %-17s %s", bytes(user.size), plural(user.count, "allocation"), user.label)
    else
      rest = rest + user.size
    end
  end
  if rest > 0 then add(lines, "  %10s under %s", bytes(rest), plural(#users - USERS_LISTED, "other name")) end
end

---@param snapshot vkchurn.Block[]
---@return integer allocations
---@return integer reserved
local function totals(snapshot)
  local allocations, reserved = 0, 0
  for _, block in ipairs(snapshot) do
    allocations, reserved = allocations + #block.ranges, reserved + block.size
  end
  return allocations, reserved
end

---The explanation of an `out_of_memory` fault, and the map of the heap that refused.
---@param dev vkchurn.Device as it was at the fault
---@param fault vkchurn.Fault
---@return string
function summary.refusal(dev, fault)
  local map = text_map(dev, fault)
  return ("%s: %s%s"):format(fault.code, fault.message, map and "\n\n" .. map or "")
end

---A heap's empty blocks, and what pins those that are nearly empty.
---@param dev vkchurn.Device
---@param heap integer
---@return string text in which each line starts with a newline
function summary.pinned(dev, heap)
  local lines = { "" }
  add_wasted_blocks(lines, dev:snapshot(), heap)
  return table.concat(lines, "\n")
end

---@class vkchurn.SummaryOptions
---@field refusal vkchurn.Fault? raised with the device as it is now
---@field peaks vkchurn.HeapStats[]? for each heap, if the device holds only one moment of a longer run
---@field users vkchurn.Block[]? a snapshot of the peak, to name the largest users from
---@field leaks vkchurn.Block[]? a snapshot of what was never freed

---@param dev vkchurn.Device
---@param options vkchurn.SummaryOptions?
---@return string text without a final newline
function summary.of(dev, options)
  options = options or {}
  local stats, snapshot, lines = dev:stats(), dev:snapshot(), {}
  add(
    lines,
    "%s in %s: %d bytes used, %d free, largest hole %d",
    plural(stats.allocations, "allocation"),
    plural(stats.blocks, "block"),
    stats.used,
    stats.free,
    stats.largest_free
  )
  for i, heap in ipairs(stats.memory_heaps) do
    add_heap(lines, i - 1, heap, options.peaks and options.peaks[i] or heap)
    add_wasted_blocks(lines, snapshot, i - 1)
  end

  local users = options.users or snapshot
  if totals(users) > 0 then
    add(lines, options.users and "\nLargest users, at the peak:" or "\nLargest users:")
    add_users(lines, users)
  end
  if options.leaks and options.leaks[1] then
    local allocations, reserved = totals(options.leaks)
    local line = "\nNever freed: %s of %s in all, with %s"
    add(lines, line, plural(#options.leaks, "block"), bytes(reserved), plural(allocations, "allocation"))
    add_users(lines, options.leaks)
  end
  if options.refusal then add(lines, "\n%s", summary.refusal(dev, options.refusal)) end
  return table.concat(lines, "\n")
end

return summary
