-- What the scenarios of the conformance suite share. They hold any allocator to Vulkan's rules, to the limits of a
-- job and to losing no memory, but not to a policy. vkchurn checks each answer itself, so most of a scenario is about
-- asking hard questions.
local churn = require "vkchurn"

local conformance = {}

---A card with memory of its own, for scenarios that must not depend on the device at hand.
---@param changes table? other limits
---@return vkchurn.Profile
function conformance.card(changes)
  local card = {
    heaps = { { size = 32 * churn.GiB, device_local = true }, { size = 8 * churn.GiB, device_local = false } },
    types = {
      { heap = 0, flags = { "device_local" } },
      { heap = 1, flags = { "host_visible", "host_coherent" } },
      { heap = 1, flags = { "host_visible", "host_cached" } },
    },
    granularity = 1,
    atom = 64,
    image_alignment = 256,
    max_allocations = 4096,
    max_allocation_size = 32 * churn.GiB,
  }
  for key, value in pairs(changes or {}) do
    card[key] = value
  end
  return card
end

---Calls `action`, and returns its result, or nil and the fault if it raises one with that code.
---@param code string
local function catch(code, action, ...)
  local succeeded, result = pcall(action, ...)
  if succeeded then return result end
  if type(result) ~= "table" or result.code ~= code then error(result, 0) end
  return nil, result
end

---For a request that an allocator may refuse.
---@return vkchurn.Allocation? allocation nil if there is no room
function conformance.try(dev, description)
  return (catch("out_of_memory", dev.allocate, dev, description))
end

---Calls one of the device's methods, and skips the scenario if the allocator does not support that.
---@param method string
function conformance.optional(dev, method, options)
  local result, fault = catch("unsupported", dev[method], dev, options)
  return result or churn.skip(fault and fault.message)
end

---Allocates and releases at random, with about `live` allocations at a time.
---@param steps integer
---@param live integer
---@param allocate fun(): vkchurn.Allocation?
---@return vkchurn.Allocation[] survivors
function conformance.churn(rng, steps, live, allocate)
  local survivors = {}
  for _ = 1, steps do
    if rng:int(1, 2 * live) <= #survivors then
      table.remove(survivors, rng:int(1, #survivors)):release()
    else
      survivors[#survivors + 1] = allocate()
    end
  end
  return survivors
end

---@param allocations vkchurn.Allocation[]
function conformance.release_all(allocations)
  for _, allocation in ipairs(allocations) do
    allocation:release()
  end
end

return conformance
