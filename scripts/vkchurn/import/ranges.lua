-- Disjoint ranges in order of offset. They are kept in short runs, so no change shifts them all.

---@class vkchurn.Ranges
---@field [integer] { offset: integer, size: integer }[]
local Ranges = {}
Ranges.__index = Ranges

local MAX_RUN = 256

---@return vkchurn.Ranges
function Ranges.new()
  return setmetatable({}, Ranges)
end

---The last entry that starts at or before `offset`, or 0. An entry is a range or a run of them.
---@param list table[]
---@param offset integer
---@return integer
local function last_from(list, offset)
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

---@param range { offset: integer, size: integer }
---@return boolean added false if it overlaps another
function Ranges:add(range)
  local last = range.offset + range.size - 1
  local index = math.max(last_from(self, last), 1)
  local run = self[index] or {}
  local at = last_from(run, last)
  if at > 0 and run[at].offset + run[at].size > range.offset then return false end
  table.insert(run, at + 1, range)
  self[index] = run
  if #run > MAX_RUN then
    table.insert(self, index + 1, table.move(run, MAX_RUN // 2 + 1, #run, 1, {}))
    self[index] = table.move(run, 1, MAX_RUN // 2, 1, {})
  end
  return true
end

---@param range { offset: integer, size: integer } one that was added
function Ranges:remove(range)
  local index = last_from(self, range.offset)
  table.remove(self[index], last_from(self[index], range.offset))
  if not self[index][1] then table.remove(self, index) end
end

---@return { offset: integer, size: integer }[]
function Ranges:list()
  local list = {}
  for _, run in ipairs(self) do
    table.move(run, 1, #run, #list + 1, list)
  end
  return list
end

return Ranges
