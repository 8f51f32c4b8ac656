-- Works out what an application asked of its allocator, from the signs that the mirror has gathered of its resources.
-- core/mirror/families.h says what a family and a sign are. A recording starts with the result, and `requests.lua`
-- makes requests from it.
local core = require "vkchurn.core"
local tables = require "vkchurn.base.tables"

-- Of VkBufferUsageFlags.
local TRANSFER_SOURCE, TRANSFER_DESTINATION, UNIFORM, STORAGE = 0x1, 0x2, 0x10, 0x20

---@class vkchurn.SeenFamily
---@field number integer
---@field name string?
---@field site string?
---@field kind "buffer"|"image"
---@field is_optimal boolean
---@field usage integer
---@field memory_type_bits integer
---@field memory_type integer
---@field in_mapped_block boolean
---@field least_block integer
---@field largest_block integer
---@field repeated_block integer
---@field circle integer
---@field signs table<string, true>

---@class vkchurn.SeenFamilies
---@field [integer] vkchurn.SeenFamily
---@field fallbacks integer[]
---@field abandoned_types integer
---@field mapped_types integer
---@field reads_budgets boolean

---What the members of a family ask for.
---@class vkchurn.Family
---@field name string? for the reader
---@field usage integer? for the reader: VkBufferUsageFlags or VkImageUsageFlags
---@field memory_type_bits integer
---@field memory_type integer the application's first choice
---@field residency vkchurn.Residency "gpu" unless the CPU touches them
---@field maps_briefly boolean?
---@field pool integer? a place in `pools`

---@class vkchurn.Families
---@field [integer] vkchurn.Family by number
---@field pools vkchurn.PoolDescription[] those that the application seems to have
---@field fallbacks table<integer, integer> by memory type: all those that were tried when it was full
---@field block_size integer? the most that the application's can be; nil if no block held several resources

local families = {}

families.VMA_BLOCK_SIZE = 256 << 20
local VMA_SMALL_HEAP = 1 << 30

---The size that VMA's blocks grow to in a heap.
---@param heap { size: integer }
---@param block_size integer its preferredLargeHeapBlockSize
---@return integer
function families.full_block_size(heap, block_size)
  return heap.size <= VMA_SMALL_HEAP and heap.size // 8 or block_size
end

---@param profile vkchurn.Profile
---@param ... string flags
---@return integer bits of the memory types that have any of them
function families.types_with(profile, ...)
  local bits = 0
  for i, listed in ipairs(assert(profile.types)) do
    for _, flag in ipairs { ... } do
      if tables.find(listed.flags, flag) then bits = bits | 1 << i - 1 end
    end
  end
  return bits
end

-- ## Whether the CPU touches them

---Joins the signs of the families that differ only in whether their block was mapped.
---@param seen vkchurn.SeenFamilies
---@return table<vkchurn.SeenFamily, table<string, true>>
local function joined_signs(seen)
  local by_key, by_family = {}, {}
  for _, family in ipairs(seen) do
    local parts = { family.kind, family.usage, family.memory_type, family.name or "", family.site or "" }
    local key = table.concat(parts, "\0")
    by_key[key] = by_key[key] or {}
    by_family[family] = by_key[key]
    for sign in pairs(family.signs) do
      by_key[key][sign] = true
    end
  end
  return by_family
end

---Nothing but the CPU can fill a buffer that neither a copy nor a shader writes.
---@param family vkchurn.SeenFamily
---@return boolean
local function is_filled_by_cpu(family)
  return family.kind == "image" or family.usage ~= 0 and family.usage & (TRANSFER_DESTINATION | STORAGE) == 0
end

---@param family vkchurn.SeenFamily in a memory type that the application may choose for either kind of resource
---@param signs table<string, true>
---@param all_prefer_mapped boolean so that it says nothing if these do
---@return boolean
local function is_touched(family, signs, all_prefer_mapped)
  -- Some members of a family may be touched, and others not.
  if signs.mapped_before_bind then return family.in_mapped_block end
  if is_filled_by_cpu(family) then return true end
  if signs.chose_unmapped then return false end
  if signs.mapped_after_bind or signs.chose_mapped and not all_prefer_mapped then return true end
  return not signs.lived_unmapped and (family.usage & UNIFORM ~= 0 or family.usage == TRANSFER_DESTINATION)
end

---Before VMA_MEMORY_USAGE_AUTO, VMA let the CPU map everything, and so put even images in mapped blocks first.
---@param seen vkchurn.SeenFamilies
---@param signs_of table<vkchurn.SeenFamily, table<string, true>>
---@return boolean
local function do_all_prefer_mapped(seen, signs_of)
  local found = false
  for _, family in ipairs(seen) do
    local signs = signs_of[family]
    if signs.chose_unmapped then return false end
    local is_untouched = family.is_optimal or signs.lived_unmapped and not is_touched(family, signs, true)
    found = found or signs.chose_mapped and is_untouched
  end
  return found == true
end

---@param family vkchurn.SeenFamily one that the CPU touches
---@param info vkchurn.Info
---@return vkchurn.Residency
local function host_residency(family, info)
  local listed = info.profile.types[family.memory_type + 1]
  -- With unified memory one type serves several residencies, which go different ways on another card.
  if (info.residencies.upload or {}).memory_type == family.memory_type then
    if family.usage == TRANSFER_SOURCE then return "upload" end
  elseif tables.find(listed.flags, "host_cached") then
    return "readback"
  end
  return core.mirror.residency(listed, true)
end

---@param seen vkchurn.SeenFamilies
---@param info vkchurn.Info
---@return table<integer, vkchurn.Family>
---@return boolean all_prefer_mapped
local function describe_each(seen, info)
  local described, signs_of = {}, joined_signs(seen)
  local all_prefer_mapped = do_all_prefer_mapped(seen, signs_of)
  local device_local = families.types_with(info.profile, "device_local")
  for _, family in ipairs(seen) do
    local signs, own_bit, choices =
      signs_of[family], 1 << family.memory_type, family.memory_type_bits & device_local
    -- A mappable type other than the first device-local one is chosen only to be mapped.
    local touched = not family.is_optimal
      and seen.mapped_types & own_bit ~= 0
      and (own_bit ~= choices & -choices or is_touched(family, signs, all_prefer_mapped))
    local is_kept_mapped = signs.mapped_before_bind
      or (signs.mapped_after_bind or not signs.lived_unmapped) and not signs.unmapped_at_once
    described[family.number] = {
      name = family.name or family.site,
      usage = family.usage,
      memory_type_bits = family.memory_type_bits,
      memory_type = family.memory_type,
      residency = touched and host_residency(family, info) or "gpu",
      maps_briefly = touched and not is_kept_mapped or nil,
    }
  end
  return described, all_prefer_mapped
end

-- ## Pools

---Families of one memory type that have shared blocks.
---@class vkchurn.Circle
---@field [integer] vkchurn.SeenFamily
---@field least_block integer
---@field largest_block integer
---@field passed_over_room boolean?

---@param seen vkchurn.SeenFamilies
---@return table<integer, vkchurn.Circle[]> by memory type
local function circles_by_type(seen)
  local by_number, by_type = {}, {}
  for _, family in ipairs(seen) do
    if family.largest_block > 0 then
      local circle = by_number[family.circle] or { least_block = math.maxinteger, largest_block = 0 }
      if not circle[1] then tables.add_to(by_type, family.memory_type, circle) end
      by_number[family.circle], circle[#circle + 1] = circle, family
      circle.least_block = math.min(circle.least_block, family.least_block)
      circle.largest_block = math.max(circle.largest_block, family.largest_block)
      circle.passed_over_room = circle.passed_over_room or family.signs.passed_over_room
    end
  end
  return by_type
end

---A pool's blocks have one size, while those outside pools start at an eighth of the full size and grow.
---@param circles vkchurn.Circle[]
---@param heap { size: integer }
---@return vkchurn.Circle circle the one that is most likely in no pool
local function default_circle(circles, heap)
  local first_block = families.full_block_size(heap, families.VMA_BLOCK_SIZE) // 8
  local function likeness(circle)
    local grows = circle.least_block < circle.largest_block
    return (grows and 2 or circle.least_block == first_block and 1 or 0) - 1 / circle.largest_block
  end
  local best = circles[1]
  for _, circle in ipairs(circles) do
    if likeness(circle) > likeness(best) then best = circle end
  end
  return best
end

---Families are in different pools if they never shared a block, although one got a new block while another had room.
---@param seen vkchurn.SeenFamilies
---@param profile vkchurn.Profile
---@param described vkchurn.Families
local function find_pools(seen, profile, described)
  local by_type = circles_by_type(seen)
  for _, memory_type in ipairs(tables.sorted_keys(by_type)) do
    local circles = by_type[memory_type]
    local default = default_circle(circles, profile.heaps[profile.types[memory_type + 1].heap + 1])
    for _, circle in ipairs(circles) do
      if circle ~= default and (circle.passed_over_room or default.passed_over_room) then
        local first = described[circle[1].number]
        table.insert(described.pools, {
          name = first.name,
          memory_type = memory_type,
          residency = first.residency,
          block_size = circle.least_block == circle.largest_block and circle.largest_block or nil,
        })
        for _, family in ipairs(circle) do
          described[family.number].pool = #described.pools
        end
      end
    end
  end
end

-- ## The whole

---Blocks that have stopped growing show the block size. Otherwise it may be as large as VMA's default.
---@param seen vkchurn.SeenFamilies
---@param profile vkchurn.Profile
---@param described vkchurn.Families
---@return integer?
local function largest_likely_block_size(seen, profile, described)
  local largest, repeated, has_shared_blocks = 0, 0, false
  for _, family in ipairs(seen) do
    has_shared_blocks = has_shared_blocks or family.largest_block > 0
    local heap = profile.heaps[profile.types[family.memory_type + 1].heap + 1]
    if heap.size > VMA_SMALL_HEAP and not described[family.number].pool then
      largest, repeated = math.max(largest, family.largest_block), math.max(repeated, family.repeated_block)
    end
  end
  if not has_shared_blocks then return nil end
  return repeated > 0 and repeated == largest and largest or math.max(largest, families.VMA_BLOCK_SIZE)
end

---@param dev vkchurn.Device whose mirror has recorded the application
---@return vkchurn.Families
---@return table vma_options the `allocator_options` that make VMA behave as the application's allocator did
function families.describe(dev)
  local seen, info = core.mirror.families(dev), dev:info() ---@type vkchurn.SeenFamilies, vkchurn.Info
  local described, all_prefer_mapped = describe_each(seen, info)
  ---@cast described vkchurn.Families
  described.pools, described.fallbacks = {}, {}
  find_pools(seen, info.profile, described)
  described.block_size = largest_likely_block_size(seen, info.profile, described)
  for i, tried in ipairs(seen.fallbacks) do
    local own_bit = 1 << i - 1
    if tried & ~own_bit ~= 0 or seen.abandoned_types & own_bit ~= 0 then
      described.fallbacks[i - 1] = tried | own_bit
    end
  end
  return described, { memory_budget = seen.reads_budgets, old_usages = all_prefer_mapped or nil }
end

return families
