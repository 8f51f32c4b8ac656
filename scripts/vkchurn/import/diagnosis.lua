-- What is wrong with a layout, and what would help. Each remedy is really run, on a device of its own.
local bytes = require("vkchurn.format").bytes
local churn = require "vkchurn"
local fault = require "vkchurn.fault"
local literal = require "vkchurn.record.literal"

local STRATEGIES = { "fast", "balanced", "full" }

-- A block that is at most this full is nearly empty.
local NEARLY_EMPTY = 0.25

local BLOCKS_LISTED, ALLOCATIONS_LISTED = 5, 3

-- What a dump's buffers are assumed to need at most.
local REQUEST_ALIGNMENT = 256

---@class vkchurn.Diagnosis
---@field layout vkchurn.Layout
---@field gpu { device: string?, validate: boolean? }
---@field lines string[]
---@field comparison vkchurn.Comparison?
local Diagnosis = {}
Diagnosis.__index = Diagnosis

---@param count integer
---@param noun string
---@return string
local function plural(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@param format string
---@param ... any
function Diagnosis:say(format, ...)
  self.lines[#self.lines + 1] = format:format(...)
end

---@return vkchurn.Device
---@return vkchurn.Allocation[]
function Diagnosis:open()
  local layout, gpu = self.layout, self.gpu
  local dev = churn.open {
    profile = layout.profile,
    block_size = layout.block_size,
    device = gpu.device,
    validate = gpu.validate,
  }
  return dev, (layout.restore(dev))
end

---@param ranges table[] descriptions, which this sorts
---@param indent string
function Diagnosis:list(ranges, indent)
  table.sort(ranges, function(a, b)
    return a.size > b.size or a.size == b.size and a.offset < b.offset
  end)
  for i = 1, math.min(#ranges, ALLOCATIONS_LISTED) do
    local range = ranges[i]
    local name = range.name and literal.string(range.name) or "an unnamed " .. (range.kind or "buffer")
    self:say("%s%s, %s at offset %d", indent, name, bytes(range.size), range.offset)
  end
  if #ranges > ALLOCATIONS_LISTED then self:say("%sand %d more", indent, #ranges - ALLOCATIONS_LISTED) end
end

---@param heap integer
function Diagnosis:pins(heap)
  local layout, pinned, empty = self.layout, {}, 0
  for id, block in ipairs(layout.blocks) do
    if layout.profile.types[block.memory_type + 1].heap == heap then
      local used = 0
      for _, range in ipairs(block) do
        used = used + range.size
      end
      if used == 0 then
        empty = empty + 1
      elseif used <= block.size * NEARLY_EMPTY then
        pinned[#pinned + 1] = { id = id, block = block, used = used, free = block.size - used }
      end
    end
  end
  table.sort(pinned, function(a, b)
    return a.free > b.free or a.free == b.free and a.id < b.id
  end)
  if empty > 0 then self:say("  %s with nothing in it", plural(empty, "block")) end
  for i = 1, math.min(#pinned, BLOCKS_LISTED) do
    local block = pinned[i].block
    local line = "  block %d (%s, %s) is pinned by %s of %s in all:"
    self:say(
      line,
      pinned[i].id,
      bytes(block.size),
      block.residency,
      plural(#block, "allocation"),
      bytes(pinned[i].used)
    )
    self:list(table.move(block, 1, #block, 1, {}), "    ")
  end
  if #pinned > BLOCKS_LISTED then self:say("  and %d more nearly empty blocks", #pinned - BLOCKS_LISTED) end
end

---@param stats vkchurn.Stats
function Diagnosis:heaps(stats)
  for i, heap in ipairs(stats.memory_heaps) do
    local title = ("\nHeap %d (%s, %s)"):format(
      i - 1,
      heap.device_local and "device" or "host",
      bytes(heap.size)
    )
    if heap.blocks == 0 then
      self:say("%s: unused", title)
    else
      self:say("%s: %s in %s", title, plural(heap.allocations, "allocation"), plural(heap.blocks, "block"))
      local line = "  used %s, free %s, largest hole %s, fragmentation %.0f%%"
      self:say(line, bytes(heap.used), bytes(heap.free), bytes(heap.largest_free), 100 * heap.fragmentation)
      self:pins(i - 1)
    end
  end
end

---@param before vkchurn.Stats
function Diagnosis:strategies(before)
  local movable = {}
  for _, block in ipairs(self.layout.blocks) do
    if block.residency == "gpu" then
      movable[self.layout.profile.types[block.memory_type + 1].heap + 1] = true
    end
  end
  if not next(movable) then
    return self:say '\nNo block is "gpu" memory, so defragmentation would move nothing.'
  end

  local row = "%-10s %4s %13s %13s %13s %9s %12s"
  self:say(
    "\n" .. row,
    "Strategy",
    "heap",
    "blocks freed",
    "bytes freed",
    "largest hole",
    "moves",
    "bytes moved"
  )
  for _, strategy in ipairs(STRATEGIES) do
    local dev <close> = self:open()
    local job = dev:defragment({ strategy = strategy }):run()
    -- The cost is the whole job's, so it stands once.
    local name, moves, moved = strategy, tostring(job.moves), bytes(job.bytes_moved)
    for i, heap in ipairs(dev:stats().memory_heaps) do
      if movable[i] then
        local old = before.memory_heaps[i]
        local freed = bytes(old.reserved - heap.reserved)
        self:say(row, name, i - 1, old.blocks - heap.blocks, freed, bytes(heap.largest_free), moves, moved)
        name, moves, moved = "", "", ""
      end
    end
    if self.comparison then self.comparison:add(strategy, dev, job) end
  end
end

---@param dev vkchurn.Device
---@param size integer
---@param stats vkchurn.Stats
---@param budget "reserved"|"size" which figure of each heap in `stats` the request must stay within
---@return vkchurn.Location?
---@return vkchurn.Fault? refusal
local function probe(dev, size, stats, budget)
  for i, heap in ipairs(stats.memory_heaps) do
    dev:set_budget(i - 1, heap[budget])
  end
  local ok, result = pcall(dev.allocate, dev, { size = size, alignment = REQUEST_ALIGNMENT })
  ---@cast result any
  if not ok and not (fault.is(result) and result.code == "out_of_memory") then error(result, 0) end
  if not ok then
    return nil, result --[[@as vkchurn.Fault]]
  end
  return result:location()
end

---@param size integer
---@param stats vkchurn.Stats as dumped
function Diagnosis:room(size, stats)
  local dev <close>, allocations = self:open()
  local job = dev:defragment({ room = size }):run()
  if self.comparison then self.comparison:add("room for " .. bytes(size), dev, job) end
  if not (job.reached and probe(dev, size, stats, "reserved")) then
    return self:say "  No moves open a hole of that size in its pool."
  end

  local line = "  Cheapest way to make room: dev:defragment{ room = %d } moves %s, %s in all:"
  self:say(line, size, plural(job.moves, "allocation"), bytes(job.bytes_moved))
  local moved, index = {}, 0
  for id, block in ipairs(self.layout.blocks) do
    for _, range in ipairs(block) do
      index = index + 1
      local now = allocations[index]:location()
      if now.block ~= id or now.offset ~= range.offset then moved[#moved + 1] = range end
    end
  end
  self:list(moved, "    ")
end

---@param dev vkchurn.Device as dumped; this changes it
---@param size integer
function Diagnosis:request(dev, size)
  local stats = dev:stats()
  local title, hole = ('\nA "gpu" request of %s'):format(bytes(size)), probe(dev, size, stats, "reserved")
  if hole then return self:say("%s fits, in block %d at offset %d.", title, hole.block, hole.offset) end
  local _, refusal = probe(dev, size, stats, "size")
  if refusal then
    self:say("%s does not fit: out_of_memory (%s).", title, refusal.cause)
  else
    self:say("%s does not fit in any hole. It would take a new block, and the heap has room for one.", title)
  end
  self:room(size, stats)
end

---@param layout vkchurn.Layout
---@param settings { device: string?, validate: boolean?, request: integer?, report_title: string? }
---@return string text
---@return string? html if there is a `report_title`
return function(layout, settings)
  local self = setmetatable({ layout = layout, gpu = settings, lines = {} }, Diagnosis)
  local dev <close> = self:open()
  if settings.report_title then
    self.comparison = require("vkchurn.views.comparison").new(settings.report_title, dev)
  end

  local stats = dev:stats()
  local line = "%s in %s: %d bytes used, %d free, largest hole %d"
  self:say(
    line,
    plural(stats.allocations, "allocation"),
    plural(stats.blocks, "block"),
    stats.used,
    stats.free,
    stats.largest_free
  )
  self:heaps(stats)
  self:strategies(stats)
  if settings.request then self:request(dev, settings.request) end
  return table.concat(self.lines, "\n") .. "\n", self.comparison and self.comparison:html()
end
