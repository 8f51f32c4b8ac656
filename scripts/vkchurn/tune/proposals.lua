-- What to try next. Each function takes the best tuning so far, and gives its neighbours in one respect.
local groups = require "vkchurn.tune.groups"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"

local with = settings.with

local proposals = {}

local KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
local USUAL_BLOCK_SIZE = 64 * MIB
local MAX_POOLS = 4
local STRATEGIES = { "fast", "balanced", "full" }
local WASTES = { 0.1, 0.2, 0.3, 0.5 }

-- How many of each sort of group are tried, unless the run still fails.
local GROUPS_TRIED = { name = 4, site = 3, kind = 1, size = 2 }

---What can be changed.
---@class vkchurn.SearchSpace: vkchurn.RunFacts
---@field figures vkchurn.Figures of the run that the facts are from
---@field block_sizes integer[]? those to try, if the user has named them
---@field option_values table<string, vkchurn.ParamValue[]> for each key of `allocator_options`
---@field can_move boolean? jobs may be added

---@alias vkchurn.Proposal fun(tuning: vkchurn.Tuning, space: vkchurn.SearchSpace): vkchurn.Tuning[]

---@param list vkchurn.Tuning[]
---@param tuning vkchurn.Tuning
---@param path any[]
---@param values any[]
---@return vkchurn.Tuning[] list
local function add_each(list, tuning, path, values)
  for _, value in ipairs(values) do
    list[#list + 1] = with(tuning, path, value)
  end
  return list
end

---No engine wants blocks below 1 MiB, unless the run is too small to fill them.
---@param space vkchurn.SearchSpace
---@return integer
local function least_block_size(space)
  return math.max(math.min(groups.round_up(space.figures.peak_used / 16), MIB), 4 * KIB)
end

---Powers of two from where a run would hold a few hundred blocks to where it needs one.
---@param space vkchurn.SearchSpace
---@param least integer?
---@return integer[]
local function ladder(space, least)
  local sizes, figures = {}, space.figures
  local size = groups.round_up(math.max(figures.mean_used / 256, least or 0, least_block_size(space)))
  repeat
    sizes[#sizes + 1], size = size, 2 * size
  until size > math.min(groups.round_up(figures.peak_reserved), GIB)
  return sizes
end

---@param size integer
---@param space vkchurn.SearchSpace
---@return integer[]
local function sizes_near(size, space)
  local sizes = {}
  for _, near in ipairs { size // 2, 2 * size, size // 4, 4 * size } do
    sizes[#sizes + 1] = near >= least_block_size(space) and near or nil
  end
  return sizes
end

---@type vkchurn.Proposal
function proposals.block_size(tuning, space)
  local near = tuning.block_size and sizes_near(tuning.block_size, space)
  return add_each({}, tuning, { "block_size" }, space.block_sizes or near or ladder(space))
end

---@type vkchurn.Proposal
function proposals.allocator_options(tuning, space)
  local list = {}
  for _, key in ipairs((require("vkchurn.base.literal").keys(space.option_values))) do
    add_each(list, tuning, { "allocator_options", key }, space.option_values[key])
  end
  return list
end

---A first guess: a few blocks hold what is live on average, and the largest request fits in one.
---@param tuning vkchurn.Tuning
---@param rated vkchurn.RatedGroup
---@param space vkchurn.SearchSpace
---@return vkchurn.Tuning
local function with_pool(tuning, rated, space)
  local size = math.min(groups.round_up(rated.mean_live / 4), tuning.block_size or USUAL_BLOCK_SIZE)
  size = math.max(size, groups.round_up(rated.largest), least_block_size(space))
  return with(tuning, { "pools", #(tuning.pools or {}) + 1 }, with(rated.group, { "block_size" }, size))
end

---@type vkchurn.Proposal
function proposals.new_pool(tuning, space)
  local list, tried = {}, {}
  for _, rated in ipairs(#(tuning.pools or {}) < MAX_POOLS and space.groups or {}) do
    tried[rated.by] = (tried[rated.by] or 0) + 1
    list[#list + 1] = tried[rated.by] <= GROUPS_TRIED[rated.by] and with_pool(tuning, rated, space) or nil
  end
  return list
end

---A name in place of the sizes or the kind that a pool takes.
---@type vkchurn.Proposal
function proposals.named_pools(tuning, space)
  local list = {}
  for i, pool in ipairs(tuning.pools or {}) do
    local named = {}
    for _, rated in ipairs(settings.is_named(pool) and {} or space.groups) do
      local is_wanted = settings.is_named(rated.group) and #named < GROUPS_TRIED.name
      named[#named + 1] = is_wanted and with(rated.group, { "block_size" }, pool.block_size) or nil
    end
    add_each(list, tuning, { "pools", i }, named)
  end
  return list
end

---@type vkchurn.Proposal
function proposals.pool_sizes(tuning, space)
  local list = {}
  for i, pool in ipairs(tuning.pools or {}) do
    add_each(list, tuning, { "pools", i, "block_size" }, sizes_near(pool.block_size, space))
  end
  return list
end

---@type vkchurn.Proposal
function proposals.own_pools(tuning, space)
  local list = {}
  for i = 1, math.min(#space.own_pools, MAX_POOLS) do
    local pool = space.own_pools[i]
    add_each(list, tuning, { "own_pools", pool.key, "block_size" }, ladder(space, pool.largest))
  end
  return list
end

---@type vkchurn.Proposal
function proposals.own_jobs(tuning, space)
  if not space.has_own_jobs then return {} end
  local list = add_each(
    { with(tuning, { "own_jobs" }, false) },
    tuning,
    { "own_jobs", "strategy" },
    STRATEGIES
  )
  return add_each(list, tuning, { "own_jobs", "min_waste" }, WASTES)
end

---Round numbers of frames that give a run from a few jobs to a hundred.
---@param frames number
---@return integer[]
local function intervals(frames)
  local list = {}
  for _, every in ipairs { 3, 10, 30, 100, 300, 1000, 3000, 10000, 30000 } do
    list[#list + 1] = every <= frames / 3 and every >= frames / 100 and every or nil
  end
  return list
end

---@type vkchurn.Proposal
function proposals.defragment(tuning, space)
  local list, jobs = {}, tuning.defragment
  local pass = math.max(groups.round_up(space.figures.mean_used / 16), MIB)
  if not jobs then
    for _, every in ipairs(space.can_move and intervals(space.figures.frames) or {}) do
      local first = { every = every, strategy = "balanced", min_waste = WASTES[2], max_bytes = pass }
      list[#list + 1] = with(tuning, { "defragment" }, first)
    end
    return list
  end
  add_each(list, tuning, { "defragment", "strategy" }, STRATEGIES)
  if jobs.on_refusal then return list end
  add_each(list, tuning, { "defragment", "every" }, intervals(space.figures.frames))
  add_each(list, tuning, { "defragment", "min_waste" }, WASTES)
  return add_each(list, tuning, { "defragment", "max_bytes" }, { pass // 4, pass, 4 * pass })
end

---@type vkchurn.Proposal
function proposals.fewer_changes(tuning)
  return tables.pluck(settings.changes(tuning), "without")
end

---For a run that no single change cures, where nothing shows which way to go: each group with each block size, and
---jobs whenever they might help.
---@type vkchurn.Proposal
function proposals.last_resorts(tuning, space)
  local list, starts = {}, add_each({ tuning }, tuning, { "block_size" }, space.block_sizes or ladder(space))
  for _, start in ipairs(space.can_move and starts or {}) do
    local after_refusal = { on_refusal = true, strategy = "full" }
    list[#list + 1] = with(start, { "defragment" }, after_refusal)
    for _, every in ipairs(intervals(space.figures.frames)) do
      list[#list + 1] = with(start, { "defragment" }, { every = every, strategy = "full" })
    end
  end
  for _, rated in ipairs(space.groups) do
    for _, start in ipairs(starts) do
      list[#list + 1] = with_pool(start, rated, space)
    end
  end
  return list
end

return proposals
