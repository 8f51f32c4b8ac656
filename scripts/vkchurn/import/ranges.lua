-- Disjoint ranges in order of offset. They are kept in short chunks, so that an insertion shifts only a few.

---@alias vkchurn.Span { offset: integer, size: integer }

---@class vkchurn.Ranges
---@field [integer] vkchurn.Span[]
local Ranges = {}
Ranges.__index = Ranges

local MAX_CHUNK = 256

---@return vkchurn.Ranges
function Ranges.new()
  return setmetatable({}, Ranges)
end

---The position of the last entry that starts at or before `offset`, or 0.
---@param list table[] ranges, or chunks of them
---@param offset integer
---@return integer
local function last_at_or_before(list, offset)
  local low, high = 0, #list
  while low < high do
    local middle = (low + high + 1) // 2
    if (list[middle][1] or list[middle]).offset <= offset then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

---Adds the range, unless it overlaps another.
---@param range vkchurn.Span
---@return vkchurn.Span? overlapped
function Ranges:add(range)
  local last_byte = range.offset + range.size - 1
  local index = math.max(last_at_or_before(self, last_byte), 1)
  local chunk = self[index] or {}
  local at = last_at_or_before(chunk, last_byte)
  if at > 0 and chunk[at].offset + chunk[at].size > range.offset then return chunk[at] end
  table.insert(chunk, at + 1, range)
  self[index] = chunk
  if #chunk > MAX_CHUNK then
    table.insert(self, index + 1, table.move(chunk, MAX_CHUNK // 2 + 1, #chunk, 1, {}))
    self[index] = table.move(chunk, 1, MAX_CHUNK // 2, 1, {})
  end
  return nil
end

---@param range vkchurn.Span one that was added
function Ranges:remove(range)
  local index = last_at_or_before(self, range.offset)
  table.remove(self[index], last_at_or_before(self[index], range.offset))
  if not self[index][1] then table.remove(self, index) end
end

---@return boolean
function Ranges:is_empty()
  return self[1] == nil
end

---@return vkchurn.Span[]
function Ranges:list()
  local list = {}
  for _, chunk in ipairs(self) do
    table.move(chunk, 1, #chunk, #list + 1, list)
  end
  return list
end

return Ranges
