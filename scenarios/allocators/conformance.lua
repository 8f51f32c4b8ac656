-- What the scenarios of the conformance suite share. They hold any allocator to Vulkan's rules, to the limits of a
-- job and to losing no memory, but not to a policy. vkchurn checks each answer itself, so most of a scenario is about
-- asking hard questions.
local churn = require "vkchurn"

local conformance = {}

---@param base table?
---@param changes table?
---@return table copy of `base`, with those changes
function conformance.with(base, changes)
  local copy = {}
  for _, source in ipairs { base or {}, changes or {} } do
    for key, value in pairs(source) do
      copy[key] = value
    end
  end
  return copy
end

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
  return conformance.with(card, changes)
end

---Calls one of the device's methods, and returns its result, or nil and the fault if that has one of those codes. The
---options are a local, so that the report of any other fault shows what was asked for.
---@param tolerated table<string, true>
---@param method string
local function catch(tolerated, dev, method, options)
  local succeeded, result = pcall(dev[method], dev, options)
  if succeeded then return result end
  if type(result) ~= "table" or not tolerated[result.code] then error(result, 0) end
  return nil, result
end

---For a request that an allocator may refuse.
---@return vkchurn.Allocation? allocation nil if there is no room
function conformance.try(dev, description)
  return (catch({ out_of_memory = true }, dev, "allocate", description))
end

---Calls one of the device's methods, and skips the scenario if the allocator does not support that.
---@param method string
function conformance.optional(dev, method, options)
  local result, fault = catch({ unsupported = true }, dev, method, options)
  return result or churn.skip(fault and fault.message)
end

---Calls one of the device's methods with options that may not suit each other, or the allocator.
---@param method string
---@return any result nil if there is no room, or if the allocator does not support the call
function conformance.attempt(dev, method, options)
  return (catch({ unsupported = true, out_of_memory = true }, dev, method, options))
end

---The `allocator_options` to try on a call: none, and then each that the allocator declares.
---@param call "open"|"allocate"|"pool"|"defragment"
---@return { allocator_options: table? }[] changes to the call's options
function conformance.variants(dev, call)
  local variants = { {} }
  for i, options in ipairs(dev:allocator().variants[call]) do
    variants[i + 1] = { allocator_options = options }
  end
  return variants
end

---@return table[] options of a job for each strategy, and for each of the allocator's own
function conformance.jobs(dev)
  local jobs = conformance.variants(dev, "defragment")
  table.insert(jobs, 2, { strategy = "fast" })
  table.insert(jobs, 3, { strategy = "full" })
  return jobs
end

---Opens another device with the same allocator. It closes this one first, as an allocator may keep its state in
---globals.
---@return vkchurn.Device
function conformance.reopen(dev, options)
  local same = dev:allocator().options
  dev:close()
  local combined = conformance.with(same, options)
  if options.allocator_options then
    combined.allocator_options = conformance.with(options.allocator_options, same.allocator_options)
  end
  return churn.open(combined)
end

---@return vkchurn.Allocation[] allocations as many of that description as there is room for
function conformance.fill(dev, description)
  local allocations = {}
  repeat
    local allocation = conformance.try(dev, description)
    allocations[#allocations + 1] = allocation
  until not allocation
  return allocations
end

---Lets an allocator that frees late catch up.
function conformance.pass_frames(dev)
  for _ = 1, 8 do
    dev:next_frame()
  end
end

---A move handler.
function conformance.decline(move)
  move:skip()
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
