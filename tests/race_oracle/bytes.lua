-- Sets of bytes. A range is { block, first, after }, where `after` is the first byte past it.
local Bytes = {}
Bytes.__index = Bytes

function Bytes.new()
  return setmetatable({}, Bytes)
end

function Bytes.range(block, first, after)
  return { block = block, first = first, after = after }
end

function Bytes.overlap(a, b)
  return a.block == b.block and a.first < b.after and b.first < a.after
end

-- The range, grown to multiples of `unit`.
function Bytes.widen(range, unit)
  return Bytes.range(range.block, range.first // unit * unit, -(-range.after // unit) * unit)
end

-- The range, shrunk to multiples of `unit`, or nil if nothing is left.
function Bytes.narrow(range, unit)
  local first, after = -(-range.first // unit) * unit, range.after // unit * unit
  return first < after and Bytes.range(range.block, first, after) or nil
end

function Bytes:meets(range)
  for _, each in ipairs(self) do
    if Bytes.overlap(each, range) then return true end
  end
  return false
end

function Bytes:remove(range)
  for i = #self, 1, -1 do
    local each = self[i]
    if Bytes.overlap(each, range) then
      table.remove(self, i)
      if each.first < range.first then
        table.insert(self, Bytes.range(each.block, each.first, range.first))
      end
      if range.after < each.after then
        table.insert(self, Bytes.range(each.block, range.after, each.after))
      end
    end
  end
end

-- Joins the range with those that it touches.
function Bytes:add(range)
  local joined = Bytes.range(range.block, range.first, range.after)
  local with_neighbours = Bytes.range(range.block, range.first - 1, range.after + 1)
  for i = #self, 1, -1 do
    if Bytes.overlap(self[i], with_neighbours) then
      local each = table.remove(self, i)
      joined.first, joined.after = math.min(joined.first, each.first), math.max(joined.after, each.after)
    end
  end
  table.insert(self, joined)
end

return Bytes
