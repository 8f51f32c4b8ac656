-- The settings that `vkchurn tune` searches: their form, and how they read as a list of changes.
local fault = require "vkchurn.base.fault"
local format = require "vkchurn.base.format"
local literal = require "vkchurn.base.literal"
local shape = require "vkchurn.base.shape"
local tables = require "vkchurn.base.tables"

local settings = {}

---Which requests a pool takes. What is left out matches every request.
---@class vkchurn.Group
---@field name string?
---@field prefix string? how the name starts
---@field line integer? of the call
---@field file string? the last part of that line's path, unless it is the tuned file
---@field kind "buffer"|"image"|nil
---@field min_size integer?
---@field max_size integer?
---@field residency vkchurn.Residency? default "gpu"
---@field memory_type integer? the pool's, if that is not the residency's first choice. A request must allow it

---@class vkchurn.TunedPool: vkchurn.Group
---@field block_size integer

---@class vkchurn.TunedJobs
---@field strategy vkchurn.Strategy?
---@field min_waste number? no job starts while the stat `waste` is below this

---@class vkchurn.AddedJobs: vkchurn.TunedJobs
---@field every integer? frames
---@field max_bytes integer? for one pass
---@field on_refusal boolean? in place of `every`: a whole job after a refusal, and then the request again

---A search never changes one of these in place, so candidates share their parts.
---@class vkchurn.Tuning
---@field block_size integer?
---@field allocator_options table?
---@field pools vkchurn.TunedPool[]? a request goes to the first that takes it
---@field own_pools table<string|integer, { block_size: integer }>? the scenario's, by name or else by order of creation
---@field own_jobs vkchurn.TunedJobs|false|nil the scenario's calls of dev:defragment; false makes them move nothing
---@field defragment vkchurn.AddedJobs?

---What a tuned file also holds, so that it runs as it was tuned.
---@class vkchurn.StoredTuning: vkchurn.Tuning
---@field scenarios string[]? the names of those that it applies to; default all
---@field allocator string?
---@field vma_build vkchurn.VmaBuild?
---@field profile string?
---@field params table<string, vkchurn.ParamValue>? defaults for `--set`

---The keys of a vkchurn.StoredTuning, in the order that a file has them.
settings.CONTEXT_KEYS = { "scenarios", "allocator", "vma_build", "profile", "params" }
settings.TUNING_KEYS = { "block_size", "allocator_options", "pools", "own_pools", "own_jobs", "defragment" }

-- ## Checking

local COUNT, SHARE, TEXT = shape.COUNT, shape.SHARE, shape.TEXT
local POOL = shape.fields {
  name = TEXT,
  prefix = TEXT,
  line = COUNT,
  file = TEXT,
  kind = shape.one_of { "buffer", "image" },
  min_size = COUNT,
  max_size = COUNT,
  residency = TEXT,
  memory_type = shape.number("the index of a memory type", 0, 31),
  block_size = COUNT,
}
local STORED = shape.fields {
  scenarios = shape.list(TEXT),
  allocator = TEXT,
  vma_build = shape.map(TEXT),
  profile = TEXT,
  params = shape.TABLE,
  block_size = COUNT,
  allocator_options = shape.TABLE,
  pools = shape.list(POOL),
  own_pools = shape.map(shape.fields { block_size = COUNT }),
  own_jobs = function(jobs, ...)
    if jobs ~= false then shape.fields { strategy = TEXT, min_waste = SHARE }(jobs, ...) end
  end,
  defragment = shape.fields {
    strategy = TEXT,
    min_waste = SHARE,
    every = COUNT,
    max_bytes = COUNT,
    on_refusal = shape.BOOLEAN,
  },
}

---Raises invalid_argument unless the value is a vkchurn.StoredTuning.
---@param stored any
function settings.check(stored)
  shape.check("tuning", stored, STORED)
  for i, pool in ipairs(stored.pools or {}) do
    if not pool.block_size then fault.refuse("tuning: pools[%d] needs a block_size", i) end
  end
  local jobs = stored.defragment
  if jobs and (jobs.every ~= nil) == (jobs.on_refusal == true) then
    fault.refuse "tuning: defragment needs either `every` or `on_refusal`"
  end
end

-- ## Deriving one from another

---A copy in which the value at a path of keys is another. nil takes it out.
---@generic T: table
---@param fields T?
---@param path any[]
---@param value any
---@return T
function settings.with(fields, path, value)
  local key = path[1]
  if path[2] ~= nil then
    value = settings.with(fields and fields[key] or nil, { table.unpack(path, 2) }, value)
    if next(value) == nil then value = nil end
  end
  local copy = tables.merged(fields)
  copy[key] = value
  return copy
end

---Whether a group is known by a name or a line, which says why its requests live as they do. Such a group is likelier
---than one of sizes or kinds to hold in another run.
---@param group vkchurn.Group
---@return boolean
function settings.is_named(group)
  return (group.name or group.prefix or group.line) ~= nil
end

-- ## In words

---@param group vkchurn.TunedPool
---@return string
function settings.describe_group(group)
  local words = { group.residency, group.kind and group.kind .. "s" or "requests" }
  if not group.residency then words = { words[2] } end
  local function add(template, value)
    words[#words + 1] = value and template:format(value) or nil
  end
  add("named %s", group.name and literal.string(group.name))
  add("named %s...", group.prefix and literal.string(group.prefix))
  add("from line %d", group.line)
  add("of %s", group.file and literal.string(group.file))
  add("in memory type %d", group.memory_type)
  add("above %s", group.min_size and format.bytes(group.min_size - 1))
  local max_size = group.max_size
  add("up to %s", max_size and format.bytes(math.min(max_size, group.block_size)))
  return table.concat(words, " ")
end

---@param jobs vkchurn.AddedJobs|vkchurn.TunedJobs
---@return string
local function describe_terms(jobs)
  local text = jobs.strategy and " with " .. jobs.strategy or ""
  if jobs.min_waste then text = ("%s if waste is %g%% or more"):format(text, 100 * jobs.min_waste) end
  return jobs.max_bytes and ("%s, %s a pass"):format(text, format.bytes(jobs.max_bytes)) or text
end

---One thing for an engineer to do.
---@class vkchurn.Change
---@field kind string the key of the settings that holds it
---@field text string
---@field without vkchurn.Tuning all the other changes

---@param tuning vkchurn.Tuning
---@return vkchurn.Change[]
function settings.changes(tuning)
  local changes = {}
  local function add(path, remainder, text, ...)
    local without = settings.with(tuning, path, remainder)
    changes[#changes + 1] = { kind = path[1], text = text:format(...), without = without }
  end
  if tuning.block_size then add({ "block_size" }, nil, "block size %s", format.bytes(tuning.block_size)) end
  for _, key in ipairs((literal.keys(tuning.allocator_options or {}))) do
    add({ "allocator_options", key }, nil, "%s = %s", key, literal.value(tuning.allocator_options[key]))
  end
  for i, pool in ipairs(tuning.pools or {}) do
    local others = { table.unpack(tuning.pools) }
    table.remove(others, i)
    local group, size = settings.describe_group(pool), format.bytes(pool.block_size)
    add({ "pools" }, others[1] and others, "a pool for %s (blocks of %s)", group, size)
  end
  local own_keys, unnamed = literal.keys(tuning.own_pools or {})
  for position = 1, #own_keys + unnamed do
    local key = own_keys[position] or position - #own_keys
    local size = format.bytes(tuning.own_pools[key].block_size)
    add({ "own_pools", key }, nil, "blocks of %s in its pool %s", size, literal.value(key))
  end
  if tuning.own_jobs == false then add({ "own_jobs" }, nil, "drop its own defragmentation") end
  if tuning.own_jobs then
    add({ "own_jobs" }, nil, "run its own defragmentation%s", describe_terms(tuning.own_jobs))
  end
  local jobs = tuning.defragment
  if jobs then
    local when = jobs.every and ("every %d frames"):format(jobs.every) or "and ask again after a refusal"
    add({ "defragment" }, nil, "defragment %s%s", when, describe_terms(jobs))
  end
  return changes
end

return settings
