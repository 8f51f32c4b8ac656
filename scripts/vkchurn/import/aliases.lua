-- Aliases in a replay whose places an allocator chooses. Resources that share bytes get one allocation that covers them
-- all, as an application would ask its allocator for, and it lasts until the last of them is destroyed.

---@class vkchurn.AliasGroup
---@field package from integer the bytes of the original block that its members have covered
---@field package to integer
---@field package members integer how many are live
---@field package allocation vkchurn.Allocation?
---@field package merged_into vkchurn.AliasGroup?
local Group = {}
Group.__index = Group

---@package
---@return vkchurn.AliasGroup
function Group:current()
  if not self.merged_into then return self end
  self.merged_into = self.merged_into:current()
  return self.merged_into
end

---@package
---@param other vkchurn.AliasGroup
function Group:take_in(other)
  if other == self then return end
  if other.allocation then other.allocation:release() end
  self.from, self.to = math.min(self.from, other.from), math.max(self.to, other.to)
  self.members, other.merged_into = self.members + other.members, self
end

---Stands for the release of one member.
function Group:release()
  local group = self:current()
  group.members = group.members - 1
  if group.members == 0 then group.allocation:release() end
end

---@param dev vkchurn.Device
---@param request vkchurn.AllocationDescription
---@param offset integer where the application bound the resource
---@param aliased vkchurn.AliasGroup[] those of the resources whose bytes it shares
---@return vkchurn.AliasGroup
return function(dev, request, offset, aliased)
  local own = setmetatable({ from = offset, to = offset + request.size, members = 1 }, Group)
  local group = (aliased[1] or own):current()
  group:take_in(own)
  for _, other in ipairs(aliased) do
    group:take_in(other:current())
  end
  request.size = group.to - group.from
  if group.allocation and group.allocation.size >= request.size then return group end
  if group.allocation then group.allocation:release() end
  group.allocation = dev:allocate(request)
  return group
end
