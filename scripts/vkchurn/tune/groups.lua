-- Sorts a run's requests into classes, and finds the groups of them that are most likely to want a pool of their own:
-- those that live much longer or shorter than the rest, since a mix of lifetimes is what pins blocks.
local literal = require "vkchurn.base.literal"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"
local Tuner = require "vkchurn.tune.tuner"

-- Further names are told apart only by what comes before their first digit.
local MAX_EXACT_NAMES = 1000
-- A file with more calls than this is a recording, whose lines mean nothing to the program's author.
local MAX_SITES = 200
-- From this many requests on, a difference in lifetimes is taken to be more than chance.
local ENOUGH_REQUESTS = 25
local MAX_GROUPS = 64

---@class vkchurn.RequestSums
---@field count integer
---@field bytes integer
---@field lifetimes number each as a share of the run
---@field mean_live number bytes
---@field largest integer

---Requests that every pool of a candidate takes all or none of. The traits are those of the first.
---@class vkchurn.RequestClass: vkchurn.RequestTraits, vkchurn.RequestSums
---@field own_pool integer? the number of the call that made the script's pool
---@field dedicated boolean
---@field memory_type integer? the one that they get first, unless that is their residency's first choice
---@field is_evicted boolean? they are for the GPU alone, but ask for another heap
---@field has_exact_name boolean

---@class vkchurn.RatedGroup: vkchurn.RequestSums
---@field group vkchurn.Group
---@field by "name"|"site"|"kind"|"size"
---@field promise number higher is tried sooner

local groups = {}

---@param size number
---@return integer size the least power of two that is not below it
function groups.round_up(size)
  local guess = 1 << math.max(0, math.ceil(math.log(math.max(size, 1), 2)) - 1)
  while guess < size do
    guess = guess * 2
  end
  return guess
end

---@return vkchurn.RequestSums
local function no_requests()
  return { count = 0, bytes = 0, lifetimes = 0, mean_live = 0, largest = 0 }
end

---@param sums vkchurn.RequestSums
---@param more vkchurn.RequestSums
local function add_sums(sums, more)
  sums.count, sums.bytes, sums.lifetimes =
    sums.count + more.count, sums.bytes + more.bytes, sums.lifetimes + more.lifetimes
  sums.mean_live, sums.largest = sums.mean_live + more.mean_live, math.max(sums.largest, more.largest)
end

---A target for `core.player`, which sorts the requests that it is played into classes.
---@param tuned_file string
---@param info vkchurn.Info of the device
---@return table classifier
function groups.classifier(tuned_file, info)
  local classes, number_of, exact_names, name_count, sites, site_count = {}, {}, {}, 0, {}, 0
  local function name_key(name)
    if not exact_names[name] and name_count < MAX_EXACT_NAMES then
      name_count = name_count + 1
      exact_names[name] = "=" .. name
    end
    return exact_names[name] or name:match "^%D*" .. "*"
  end
  local function site_key(path, line)
    if site_count > MAX_SITES then return 0 end
    local site = line .. path
    if not sites[site] then
      site_count = site_count + 1
      sites[site], classes.has_too_many_sites = site_count, site_count > MAX_SITES
    end
    return sites[site]
  end

  -- `time` counts the calls. `pool_calls` has the number of the call that made each pool, by the pool's id.
  local classifier, class_of_each, live, pool_calls, time = {}, {}, {}, {}, 0
  local function end_request(id)
    local request = live[id]
    if not request then return end
    local class, lifetime = request.class, time - request.start + 0.0
    class.lifetimes, class.mean_live = class.lifetimes + lifetime, class.mean_live + request.size * lifetime
    live[id] = nil
  end

  local function add_request(
    is_image,
    id,
    pool_id,
    _,
    size,
    _,
    name,
    dedicated,
    path,
    residency,
    line,
    type_bits,
    memory_type
  )
    local pool = pool_calls[pool_id] or 0
    local site, flags = site_key(path or "", line), (is_image and 1 or 0) + (dedicated and 2 or 0)
    local key = string.pack("jjjjjz", groups.round_up(size), site, pool, flags, type_bits or 0, residency)
      .. (name and name_key(name) or "")
    if not number_of[key] then
      local class = no_requests() --[[@as vkchurn.RequestClass]]
      class.name, class.has_exact_name, class.size = name, exact_names[name] ~= nil, size
      class.file, class.line = Tuner.short_file(path, tuned_file), path and line
      class.kind, class.residency = is_image and "image" or "buffer", residency
      class.dedicated, class.own_pool = dedicated == true, pool > 0 and pool or nil
      local usual = info.residencies[residency] or {}
      class.memory_type_bits, class.memory_type =
        type_bits, memory_type ~= usual.memory_type and memory_type or nil
      class.is_evicted = residency == "gpu"
        and memory_type
        and info.profile.types[memory_type + 1].heap ~= usual.memory_heap
      classes[#classes + 1], number_of[key] = class, #classes + 1
    end
    local class = classes[number_of[key]]
    class.count, class.bytes, class.largest =
      class.count + 1, class.bytes + size, math.max(class.largest, size)
    class_of_each[#class_of_each + 1] = string.pack("I4", number_of[key])
    end_request(id) -- One that was refused is never freed.
    live[id], time = { class = class, size = size, start = time }, time + 1
  end

  function classifier.buffer(_, ...)
    add_request(false, ...)
  end
  function classifier.image(_, ...)
    add_request(true, ...)
  end
  function classifier.destroy(_, id)
    end_request(id)
    time = time + 1
  end
  function classifier.frames(_, count)
    time = time + count
  end
  function classifier.other_call(_, number, pool_id)
    if pool_id then pool_calls[pool_id] = number end
    time = time + 1
  end

  ---@return vkchurn.RequestClass[] classes with `has_too_many_sites`
  ---@return string class_of_each request, for `core.player`
  function classifier.finish()
    for id in pairs(live) do
      end_request(id)
    end
    for _, class in ipairs(classes) do
      class.lifetimes, class.mean_live = class.lifetimes / time, class.mean_live / time
    end
    return classes, table.concat(class_of_each)
  end
  return classifier
end

---Calls `join` with each group that a class belongs to. Those that are easiest to put into a program come first.
---@param class vkchurn.RequestClass
---@param by_site boolean
---@param sizes integer[] the limits at which to split by size
---@param join fun(by: string, key: string, value: any, file: string?)
local function each_group_of(class, by_site, sizes, join)
  local stem = class.name and class.name:match "^%D*" or ""
  if class.has_exact_name then join("name", "name", class.name) end
  for after_separator in stem:gmatch "[ ./:_-]()" do
    if after_separator <= #stem then join("name", "prefix", stem:sub(1, after_separator - 1)) end
  end
  if stem ~= "" and stem ~= class.name then join("name", "prefix", stem) end
  if by_site and class.line then join("site", "line", class.line, class.file) end
  join("kind", "kind", class.kind)
  for _, size in ipairs(sizes) do
    if class.size <= size then
      join("size", "max_size", size)
    else
      join("size", "min_size", size + 1)
    end
  end
end

---@param part vkchurn.RequestSums
---@param whole vkchurn.RequestSums all of the part's residency
---@return integer promise a whole number, so that equal groups tie in spite of rounding
local function promise_of(part, whole)
  local others = whole.count - part.count
  if others == 0 or part.count == 1 then return 0 end
  local own, rest = part.lifetimes / part.count, math.max(whole.lifetimes - part.lifetimes, 1e-12) / others
  local certainty = math.sqrt(math.min(part.count, others, ENOUGH_REQUESTS) / ENOUGH_REQUESTS)
  -- Of two halves it is the long-lived one that an engineer expects to move out.
  local promise = (0.01 + math.abs(math.log(own / rest))) * certainty * (own > rest and 1.25 or 1)
  return math.ceil(promise * 1e6)
end

local EASE = { name = 1, site = 2, kind = 3, size = 4 }

---@param a vkchurn.RatedGroup
---@param b vkchurn.RatedGroup
---@return boolean
function groups.is_more_promising(a, b)
  if a.promise ~= b.promise then return a.promise > b.promise end
  if a.by ~= b.by then return EASE[a.by] < EASE[b.by] end
  -- A whole name says more than its start.
  if (a.group.name ~= nil) ~= (b.group.name ~= nil) then return a.group.name ~= nil end
  return literal.value(a.group) > literal.value(b.group)
end

---@param classes vkchurn.RequestClass[]
---@return vkchurn.RatedGroup[] groups the most promising first, and no two with the same requests
function groups.rate(classes)
  local all, by_key, mapped_by_rule, wholes, sizes = {}, {}, {}, {}, {}
  for shift = 10, 28 do
    sizes[#sizes + 1] = 1 << shift
  end
  for _, class in ipairs(classes) do
    if not class.dedicated and not class.own_pool and not class.is_evicted then
      local residency = class.residency
      wholes[residency] = wholes[residency] or no_requests()
      add_sums(wholes[residency], class)
      each_group_of(
        class,
        not (classes --[[@as table]]).has_too_many_sites,
        sizes,
        function(by, field, value, file)
          local rule = table.concat({ field, file or "", value }, "\0")
          local key = table.concat({ residency, class.memory_type or "", rule }, "\0")
          if not by_key[key] then
            local rated = no_requests() --[[@as vkchurn.RatedGroup]]
            rated.by, rated.group =
              by, { [field] = value, file = file, residency = residency ~= "gpu" and residency or nil }
            rated.group.memory_type = class.memory_type
            all[#all + 1], by_key[key] = rated, rated
            if class.memory_type_bits and residency ~= "gpu" then
              tables.add_to(mapped_by_rule, rule, rated)
            end
          end
          add_sums(by_key[key], class)
        end
      )
    end
  end

  -- A program asks for all kinds of mapped memory alike, so its code could not tell such groups apart.
  local is_unclear = {}
  for _, alike in pairs(mapped_by_rule) do
    for _, rated in ipairs(alike) do
      is_unclear[rated] = #alike > 1
    end
  end

  local promising = {}
  for _, rated in ipairs(all) do
    rated.promise = promise_of(rated, wholes[rated.group.residency or "gpu"])
      * (settings.is_named(rated.group) and 2 or 1)
    promising[#promising + 1] = rated.promise > 0 and not is_unclear[rated] and rated or nil
  end
  table.sort(promising, groups.is_more_promising)
  local distinct, seen, count_by = {}, {}, { name = 0, site = 0, kind = 0, size = 0 }
  for _, rated in ipairs(promising) do
    local members = ("%d %d"):format(rated.count, rated.bytes)
    if not seen[members] and count_by[rated.by] < MAX_GROUPS / 4 then
      distinct[#distinct + 1], seen[members], count_by[rated.by] = rated, true, count_by[rated.by] + 1
    end
  end
  return distinct
end

return groups
