-- Changes to the model that can be taken back, as a refused list must leave no trace.
local Journal = {}
Journal.__index = Journal

function Journal.new()
  return setmetatable({}, Journal)
end

function Journal:set(object, key, value)
  self[#self + 1] = { object = object, key = key, old = object[key] }
  object[key] = value
end

function Journal:append(list, value)
  self:set(list, #list + 1, value)
end

function Journal:take_back()
  for i = #self, 1, -1 do
    local change = table.remove(self, i)
    change.object[change.key] = change.old
  end
end

return Journal
