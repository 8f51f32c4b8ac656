-- Lays a profile over its base, fills in what it leaves out, and checks that heaps and types agree.
local check = require "vkchurn.profile.check"

local layout = {}

---@param memory_type { flags: string[] }
---@param wanted string
---@return boolean
local function has(memory_type, wanted)
  for _, flag in ipairs(memory_type.flags) do
    if flag == wanted then return true end
  end
  return false
end

---The base's types need all its heaps, so those not mentioned stay unless the types are replaced too.
---@param base table
---@param own table
---@return table[]?
local function overlay_heaps(base, own)
  if not own.heaps then return base.heaps end
  local inherited, heaps = base.heaps or {}, {}
  for i = 1, own.types and #own.heaps or math.max(#own.heaps, #inherited) do
    local under, over = inherited[i] or {}, own.heaps[i] or {}
    heaps[i] = { size = over.size or under.size, device_local = over.device_local }
    if over.device_local == nil and not own.types then heaps[i].device_local = under.device_local end
  end
  return heaps
end

---A heap that does not say is device-local if a type says so. With no types, the first is if no other is.
---@param heaps table[]
---@param types table[]?
local function settle_locality(heaps, types)
  local implied = { not types }
  for _, heap in ipairs(heaps) do
    if heap.device_local then implied[1] = false end
  end
  for _, memory_type in ipairs(types or {}) do
    if has(memory_type, "device_local") then implied[memory_type.heap + 1] = true end
  end
  for i, heap in ipairs(heaps) do
    if heap.device_local == nil then heap.device_local = implied[i] or false end
  end
end

---Types as a real card with these heaps has them. The largest device-local heap is the video memory, and any
---other is a BAR. The video memory is mappable when there is no BAR, and serves the host when no heap does.
---@param heaps table[]
---@return table[]
local function types_for(heaps)
  local video, locals = nil, 0
  for _, heap in ipairs(heaps) do
    if heap.device_local then
      locals = locals + 1
      if not video or heap.size > video.size then video = heap end
    end
  end
  local unified, types = locals == #heaps, {}
  for i, heap in ipairs(heaps) do
    local function add(...)
      types[#types + 1] = { heap = i - 1, flags = { ... } }
    end
    if heap.device_local then
      if heap == video then add "device_local" end
      if heap ~= video or locals == 1 then add("device_local", "host_visible", "host_coherent") end
      if heap == video and unified then
        add("device_local", "host_visible", "host_coherent", "host_cached")
      end
    else
      add("host_visible", "host_coherent")
      add("host_visible", "host_coherent", "host_cached")
    end
  end
  return types
end

---@param profile table
---@param inherited boolean the types are the base's
---@param refuse vkchurn.ProfileRefusal
local function check_types(profile, inherited, refuse)
  local heaps, usable = profile.heaps, false
  for i, memory_type in ipairs(profile.types) do
    local function wrong(format, ...)
      local place = inherited and { "heaps" } or { "types", i }
      refuse(place, "%stypes[%d] %s", inherited and "the base's " or "", i, format:format(...))
    end
    local heap = heaps and heaps[memory_type.heap + 1]
    if heaps and not heap then
      wrong("is on heap %d, but heaps count from 0 and the last is heap %d", memory_type.heap, #heaps - 1)
    end
    if heap and has(memory_type, "device_local") and not heap.device_local then
      wrong("has the flag device_local, but its heap %d is not device_local", memory_type.heap)
    end
    for _, flag in ipairs { "host_coherent", "host_cached" } do
      if has(memory_type, flag) and not has(memory_type, "host_visible") then
        wrong("has the flag %s, which needs host_visible", flag)
      end
    end
    usable = usable or not has(memory_type, "reserved")
  end
  if not usable then refuse({ "types" }, "types: every one is reserved, so nothing could be allocated") end
end

---@param base table a finished profile, or an empty table
---@param own table checked fields
---@param refuse vkchurn.ProfileRefusal
---@return vkchurn.Profile
function layout.overlay(base, own, refuse)
  local profile = { heaps = overlay_heaps(base, own), types = own.types or base.types }
  for _, key in ipairs(check.limits) do
    profile[key] = own[key] or base[key]
  end
  if profile.heaps then
    for i, heap in ipairs(profile.heaps) do
      if not heap.size then refuse({ "heaps", i }, "heaps[%d] needs a size", i) end
    end
    settle_locality(profile.heaps, profile.types)
    profile.types = profile.types or types_for(profile.heaps)
  end
  if profile.types then check_types(profile, not own.types, refuse) end
  return profile
end

return layout
