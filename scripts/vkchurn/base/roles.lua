-- The roles of heaps. A role names a heap by what it is for, and so means the same on every profile.
local roles = {}

---The heaps where "gpu", "gpu_upload" and "upload" land, as core/profile/ finds them.
roles.names = { "vram", "bar", "host" }

---@param heap vkchurn.HeapStats
---@return string text such as "vram, bar". A heap without a role is told by where it lies
function roles.describe(heap)
  if heap.roles[1] then return table.concat(heap.roles, ", ") end
  return heap.device_local and "device-local" or "not device-local"
end

return roles
