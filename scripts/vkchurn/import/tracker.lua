-- Turns an application's allocations, binds and frees into steps, and finds the layout that is worth a look.
local Ranges = require "vkchurn.import.ranges"
local memory = require "vkchurn.import.memory"
local program = require "vkchurn.record.program"

local DEVICE = program.DEVICE

---@class vkchurn.Tracker
---@field steps vkchurn.Step[]
---@field profile table
---@field aliased integer binds that overlapped a live one
---@field private memories table<any, table>
---@field private reserved table<integer, integer>
---@field private now { blocks: integer, reserved: integer, used: integer }
---@field private peak { blocks: integer, reserved: integer, used: integer, heaps: integer[], step: integer }
local Tracker = {}
Tracker.__index = Tracker

---@param profile table
---@return vkchurn.Tracker
function Tracker.new(profile)
  return setmetatable({
    steps = {},
    profile = profile,
    aliased = 0,
    memories = {},
    reserved = {},
    now = { blocks = 0, reserved = 0, used = 0 },
    peak = { blocks = 0, reserved = 0, used = 0, heaps = {}, step = 0 },
  }, Tracker)
end

---@private
---@param step vkchurn.Step
function Tracker:add(step)
  local now, peak = self.now, self.peak
  self.steps[#self.steps + 1] = step
  if now.reserved > peak.reserved or now.reserved == peak.reserved and now.used > peak.used then
    peak.reserved, peak.used, peak.step = now.reserved, now.used, #self.steps
  end
end

---@private
---@param held table
---@param sign integer
function Tracker:count_block(held, sign)
  local now, peak, heap = self.now, self.peak, held.type.heap
  now.blocks, now.reserved = now.blocks + sign, now.reserved + sign * held.size
  self.reserved[heap] = (self.reserved[heap] or 0) + sign * held.size
  peak.blocks = math.max(peak.blocks, now.blocks)
  peak.heaps[heap] = math.max(peak.heaps[heap] or 0, self.reserved[heap])
end

function Tracker:present()
  self:add(program.step(DEVICE, "next_frame"))
end

---@param handle any
---@param size integer
---@param index integer of a memory type
function Tracker:allocate(handle, size, index)
  self:free(handle)
  local memory_type = self.profile.types[index + 1]
  local held = {
    ref = program.ref { type = "block" },
    description = {
      size = size,
      memory_type = index,
      residency = memory.residency(memory_type, false),
      keep = true,
    },
    size = size,
    type = memory_type,
    ranges = Ranges.new(),
    waiting = {},
  }
  self.memories[handle] = held
  self:count_block(held, 1)
  self:add(program.step(DEVICE, "add_block", held.ref, held.description))
end

---@param handle any
---@return integer? size nil if no such memory is live
function Tracker:size_of(handle)
  return self.memories[handle] and self.memories[handle].size
end

---A block that is ever mapped counts as mapped from its start.
---@param handle any
function Tracker:map(handle)
  local held = self.memories[handle]
  if held then held.description.residency = memory.residency(held.type, true) end
end

---@private
---@param bound table
---@return boolean
function Tracker:place(bound)
  if not bound.memory.ranges:add(bound) then return false end
  bound.ref = program.ref { type = bound.description.kind or "buffer" }
  self.now.used = self.now.used + bound.size
  self:add(program.step(DEVICE, "allocate", bound.ref, bound.description))
  return true
end

---Allocations cannot overlap, so an alias waits until its bytes are free.
---@param handle any of live memory
---@param description table for `dev:allocate`
---@return table bound for `unbind`
function Tracker:bind(handle, description)
  local held = self.memories[handle]
  local bound =
    { memory = held, offset = description.offset, size = description.size, description = description }
  description.block = held.ref
  if not self:place(bound) then
    self.aliased = self.aliased + 1
    table.insert(held.waiting, bound)
  end
  return bound
end

---@private
---@param bound table
function Tracker:release(bound)
  self.now.used = self.now.used - bound.size
  self:add(program.step(bound.ref, "release"))
  bound.ref = nil
end

---@param bound table
function Tracker:unbind(bound)
  local held, still = bound.memory, {}
  bound.gone = true
  if not bound.ref then return end
  held.ranges:remove(bound)
  self:release(bound)
  for _, alias in ipairs(held.waiting) do
    local freed = alias.offset < bound.offset + bound.size and bound.offset < alias.offset + alias.size
    if not (alias.gone or freed and self:place(alias)) then still[#still + 1] = alias end
  end
  held.waiting = still
end

---Vulkan lets memory go before the resources that are bound to it.
---@param handle any
function Tracker:free(handle)
  local held = self.memories[handle]
  if not held then return end
  for _, bound in ipairs(held.ranges:list()) do
    self:release(bound)
  end
  self.memories[handle] = nil
  self:count_block(held, -1)
  self:add(program.step(DEVICE, "remove_block", nil, held.ref))
end

---@param steps vkchurn.Step[]
---@param last integer
---@return vkchurn.LayoutBlock[] blocks as they are after that step
---@return integer frame
local function blocks_after(steps, last)
  local gone, frame = {}, 0
  for i = 1, last do
    local step = steps[i]
    gone[step.method == "remove_block" and step[1] or step.object] = true
    if step.method == "next_frame" then frame = frame + 1 end
  end
  local blocks, by_ref = {}, {}
  for i = 1, last do
    local made, description = steps[i].result, steps[i][1]
    if made and not gone[made] then
      if made.type == "block" then
        by_ref[made] = program.with(description, "keep", nil)
        blocks[#blocks + 1] = by_ref[made]
      else
        table.insert(by_ref[description.block], program.with(description, "block", nil))
      end
    end
  end
  for _, block in ipairs(blocks) do
    table.sort(block, function(a, b)
      return a.offset < b.offset
    end)
    block.dedicated = #block == 1 and block[1].size == block.size or nil
  end
  return blocks, frame
end

---@param notes string[]
---@return vkchurn.LayoutBlock[] blocks at the end, or at the peak if the application freed everything
function Tracker:finish(notes)
  memory.widen(self.profile, self.peak.heaps, self.peak.blocks, notes)
  local clean = self.now.blocks == 0
  local blocks, frame = blocks_after(self.steps, clean and self.peak.step or #self.steps)
  local note = clean
      and "The application freed everything, so the layout shown is its largest, after %d presents."
    or "The layout shown is the one at the end of the capture, after %d presents."
  table.insert(notes, 1, note:format(frame))
  return blocks
end

return Tracker
