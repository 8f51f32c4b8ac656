-- The contents of all the tables and upvalues that some values lead to, kept so that they can be put back. With it,
-- one load of a file serves many scenarios, and each still finds the state that the top level left.
local Snapshot = {}

-- A scenario may have changed the standard library by the time that it is restored.
local next, type = next, type
local getmetatable, setmetatable = debug.getmetatable, debug.setmetatable
local getupvalue, setupvalue = debug.getupvalue, debug.setupvalue

-- The runner resets these itself: the standard streams, and the state of math.random.
local RESET_ELSEWHERE = { io.stdin, io.stdout, io.stderr, (select(2, getupvalue(math.random, 1))) }

---@class vkchurn.Snapshot
---@field package seen table<any, true>
---@field package tables table<table, table> a copy of each
---@field package metatables table<table, table>
---@field package upvalues table<function, { n: integer, [integer]: any }>

---@param roots any[]
---@param base vkchurn.Snapshot? what it holds is left out
---@return vkchurn.Snapshot? snapshot nil if the roots lead to a userdata or a coroutine, which Lua cannot copy
function Snapshot.take(roots, base)
  local self = { seen = {}, tables = {}, metatables = {}, upvalues = {} } ---@type vkchurn.Snapshot
  local seen, in_base, pending = self.seen, base and base.seen or {}, {}
  local function reach(value)
    local kind = type(value)
    if kind == "table" or kind == "function" or kind == "userdata" or kind == "thread" then
      if not (seen[value] or in_base[value]) then
        seen[value], pending[#pending + 1] = true, value
      end
    end
  end
  for _, value in next, RESET_ELSEWHERE do
    seen[value] = true
  end
  for _, root in next, roots do
    reach(root)
  end

  while #pending > 0 do
    local value = pending[#pending]
    pending[#pending] = nil
    if type(value) == "table" then
      local copy = {}
      for key, field in next, value do
        copy[key] = field
        reach(key)
        reach(field)
      end
      self.tables[value], self.metatables[value] = copy, getmetatable(value)
      reach(self.metatables[value])
    elseif type(value) == "function" then
      local values = { n = 0 }
      while getupvalue(value, values.n + 1) do
        local _, upvalue = getupvalue(value, values.n + 1)
        values[values.n + 1], values.n = upvalue, values.n + 1
        reach(upvalue)
      end
      self.upvalues[value] = values.n > 0 and values or nil
    else
      return nil
    end
  end
  return self
end

---@param self vkchurn.Snapshot
function Snapshot.restore(self)
  for original, copy in next, self.tables do
    setmetatable(original, nil)
    for key in next, original do
      if copy[key] == nil then original[key] = nil end
    end
    for key, field in next, copy do
      original[key] = field
    end
    setmetatable(original, self.metatables[original])
  end
  for closure, values in next, self.upvalues do
    for index = 1, values.n do
      setupvalue(closure, index, values[index])
    end
  end
end

return Snapshot
