-- All the events of a capture, and the layout at any moment of it.
local fields = require "vkchurn.import.fields"

---@class vkchurn.AppHistory: vkchurn.EventSink
---@field events vkchurn.AppEvent[]
local History = {}
History.__index = History

---@return vkchurn.AppHistory
function History.new()
  return setmetatable({ events = {} }, History)
end

---@param event vkchurn.AppEvent
function History:add(event)
  self.events[#self.events + 1] = event
end

---The list holds the event itself, so it has the change already.
function History.amend() end

---@alias vkchurn.Peaks { peak_used: integer, peak_reserved: integer, peak_blocks: integer }

---@param usage table
---@param stat "used"|"reserved"|"blocks"
---@param change integer
local function count(usage, stat, change)
  local peak = "peak_" .. stat
  usage[stat] = usage[stat] + change
  usage[peak] = math.max(usage[peak], usage[stat])
end

---@param profile vkchurn.Profile
---@return vkchurn.Peaks[] peaks for each heap, with `used`, `reserved` and `blocks` as they are at the end
---@return integer largest the event after which the most is reserved and, of those, the most is used
function History:peaks(profile)
  local heaps, blocks, resources = {}, {}, {}
  for i in ipairs(profile.heaps) do
    heaps[i] = { used = 0, reserved = 0, blocks = 0, peak_used = 0, peak_reserved = 0, peak_blocks = 0 }
  end
  local function heap_of(block)
    return heaps[profile.types[block.memory_type + 1].heap + 1]
  end

  local reserved, used, largest = 0, 0, { reserved = 0, used = 0, index = 0 }
  for index, event in ipairs(self.events) do
    ---@cast event any
    local sign = (event.type == "free" or event.type == "destroy") and -1 or 1
    if event.type == "block" or event.type == "free" then
      local block = sign > 0 and event or blocks[event.id]
      blocks[event.id], reserved = block, reserved + sign * block.size
      count(heap_of(block), "reserved", sign * block.size)
      count(heap_of(block), "blocks", sign)
    elseif event.type == "bind" and not event.container or event.type == "destroy" then
      local resource = sign > 0 and event or resources[event.id]
      resources[event.id], used = resource, used + sign * resource.size
      count(heap_of(blocks[resource.block]), "used", sign * resource.size)
    end
    if reserved > largest.reserved or reserved == largest.reserved and used > largest.used then
      largest.reserved, largest.used, largest.index = reserved, used, index
    end
  end
  return heaps, largest.index
end

---The number of the event that is, or holds, a given present.
---@param frame integer from 1
---@return integer
function History:end_of_frame(frame)
  local presents = 0
  for index, event in ipairs(self.events) do
    presents = presents + (event.count or 0)
    if presents >= frame then return index end
  end
  return fields.refuse('there is no frame %d, as it has %d presents: try "peak" or "end"', frame, presents)
end

---@param wanted vkchurn.AppEvent
---@return integer
function History:index_of(wanted)
  local index = #self.events
  while self.events[index] ~= wanted do
    index = index - 1
  end
  return index
end

---@param a vkchurn.Span
---@param b vkchurn.Span
local function by_offset(a, b)
  return a.offset < b.offset
end

---@param last integer the number of an event
---@return vkchurn.LayoutBlock[] blocks as they are after it, oldest first
---@return integer presents until then
function History:layout_after(last)
  local live, made_by, resources, presents = {}, {}, {}, 0
  for index = 1, last do
    local event = self.events[index] --[[@as any]]
    if event.type == "block" then
      local block = { size = event.size, memory_type = event.memory_type, residency = event.residency }
      live[event.id], made_by[block] = block, index
    elseif event.type == "free" then
      made_by[live[event.id]] = nil
    elseif event.type == "bind" and not event.container then
      resources[event.id] = event
    elseif event.type == "destroy" then
      resources[event.id] = nil
    end
    presents = presents + (event.count or 0)
  end

  for _, bind in pairs(resources) do
    local range = { offset = bind.offset, size = bind.size, alignment = bind.alignment, name = bind.name }
    range.kind = bind.kind == "image" and "image" or nil
    table.insert(live[bind.block], range)
  end
  local blocks = {}
  for block in pairs(made_by) do
    table.sort(block, by_offset)
    block.dedicated = #block == 1 and block[1].size == block.size or nil
    blocks[#blocks + 1] = block
  end
  table.sort(blocks, function(a, b)
    return made_by[a] < made_by[b]
  end)
  return blocks, presents
end

return History
