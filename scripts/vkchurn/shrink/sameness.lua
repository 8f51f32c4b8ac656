-- Decides whether two failures are the same one, from the faults alone.
local sameness = {}

---How the shrinker compares faults of one code. A code that is not listed must come from the same method of the same
---object, and name the same resource.
---@class vkchurn.FaultKind
---@field of_memory boolean? it comes from the state of memory, so any call may meet it. See memory_cause.lua
---@field of_allocator boolean? it comes from the state of the allocator, so any call may meet it too
---@field by_wording boolean? it covers many mistakes, which only their wording tells apart

---@type table<string, vkchurn.FaultKind>
local KINDS = {
  expectation = { of_memory = true },
  out_of_memory = { of_memory = true },
  bad_placement = { of_allocator = true },
  allocator_failed = { of_allocator = true },
  crash = { of_allocator = true },
  exit = { of_allocator = true },
  invalid_argument = { by_wording = true },
  invalid_state = { by_wording = true },
  unsupported = { by_wording = true },
}

---@param fault vkchurn.Fault
---@return vkchurn.FaultKind
function sameness.kind(fault)
  return KINDS[fault.code] or {}
end

---@param fault vkchurn.Fault
---@return string
local function essentials(fault)
  local kind, parts = sameness.kind(fault), { fault.code }
  local function add(value)
    parts[#parts + 1] = tostring(value)
  end
  add(fault.cause)
  add(fault.min)
  add(fault.max)
  -- An empty program breaks any `min` limit with a value of 0, which would explain nothing.
  add(fault.value == 0)
  -- Whether memory is fragmented depends on what is asked of it.
  add(fault.cause == "fragmented" and fault.requested)
  add(not (kind.of_memory or kind.of_allocator) and fault.resource)
  -- Sizes and offsets change as a program shrinks, so a fault of the core is known by its wording without them.
  add(kind.by_wording and (fault.wording or fault.message))
  -- An allocator's own words come only as text. A number after a colon is one of its lines, and must stay.
  add(fault.code == "allocator_failed" and fault.message:gsub("([^:%d])%d+", "%1"))
  for _, side in ipairs { "earlier", "later" } do
    add(type(fault[side]) == "table" and ("%s on %s"):format(fault[side].access, fault[side].queue))
  end
  return table.concat(parts, "\n")
end

---@param leaks vkchurn.Leak[]
---@param allowed vkchurn.Leak[]
---@return boolean
local function leaks_only(leaks, allowed)
  local known = {}
  for _, leak in ipairs(allowed) do
    known[leak.name or leak.kind] = true
  end
  for _, leak in ipairs(leaks) do
    if not known[leak.name or leak.kind] then return false end
  end
  return true
end

---The step at which a replay failed, and how: by a fault, by leaks at the scenario's end, or by the worker's death.
---@class vkchurn.ReplayFailure
---@field step vkchurn.Step
---@field fault vkchurn.Fault|{ code: string, leaks: vkchurn.Leak[]?, died: vkchurn.Death? }

---@param original vkchurn.ReplayFailure
---@param other vkchurn.ReplayFailure
---@return boolean
function sameness.of_failures(original, other)
  if essentials(original.fault) ~= essentials(other.fault) then return false end
  -- Dropping a release makes a leak too, but not the one that is being looked for.
  if original.fault.leaks then return leaks_only(other.fault.leaks, original.fault.leaks) end
  -- An earlier call of the same method will do, such as a job's first pass in place of its seventh.
  local kind = sameness.kind(original.fault)
  return kind.of_memory
    or kind.of_allocator
    or original.step.object == other.step.object and original.step.method == other.step.method
end

---@param original vkchurn.Death
---@param other vkchurn.Death
---@return boolean
function sameness.of_deaths(original, other)
  return original.signal == other.signal and original.status == other.status and original.call == other.call
end

return sameness
