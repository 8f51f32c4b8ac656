-- What to try next. Each function takes the best tuning so far, and gives its neighbours in one respect.
local groups = require "vkchurn.tune.groups"
local literal = require "vkchurn.base.literal"
local settings = require "vkchurn.tune.settings"
local tables = require "vkchurn.base.tables"

local with = settings.with

local proposals = {}

local KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
local USUAL_BLOCK_SIZE = 64 * MIB
local MAX_POOLS = 4
local WASTES = { 0.1, 0.2, 0.4 }

-- How many of each sort of group are tried for a pool.
local GROUPS_TRIED = { name = 3, site = 2, kind = 1, size = 2 }

---What the command line says of the search.
---@class vkchurn.SearchChoices
---@field block_sizes integer[]? those to try, if the user has named them
---@field option_values table<string, vkchurn.ParamValue[]> for each key of `allocator_options`
---@field job_strategies vkchurn.Strategy[] the usual one first
---@field terms vkchurn.TuningTerms

---What can be changed.
---@class vkchurn.SearchSpace: vkchurn.RunFacts, vkchurn.SearchChoices
---@field figures vkchurn.Figures of the run that the facts are from
---@field can_move boolean? jobs may be added
---@field is_long boolean each trial takes long, so those that seldom help are left out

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

---@generic T
---@param values T[]
---@param space vkchurn.SearchSpace
---@return T[] values only every other one for a long run. The search steps from the best of those to the rest.
local function thinned(values, space)
  if not space.is_long then return values end
  local kept = {}
  for i = 1, #values, 2 do
    kept[#kept + 1] = values[i]
  end
  return kept
end

---No engine wants blocks below 1 MiB, unless the run is too small to fill them.
---@param space vkchurn.SearchSpace
---@return integer
local function least_block_size(space)
  local usual = math.max(math.min(groups.round_up(space.figures.peak_used / 16), MIB), 4 * KIB)
  return space.terms.min_block or usual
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
  until size > math.min(groups.round_up(figures.peak_used), GIB)
  return sizes
end

---@param size integer
---@param space vkchurn.SearchSpace
---@return integer[]
local function sizes_near(size, space)
  local sizes = {}
  for _, near in ipairs { 2 * size, size // 2 } do
    sizes[#sizes + 1] = near >= least_block_size(space) and near or nil
  end
  return sizes
end

---@type vkchurn.Proposal
function proposals.block_size(tuning, space)
  local near = tuning.block_size and sizes_near(tuning.block_size, space)
  return add_each({}, tuning, { "block_size" }, space.block_sizes or near or thinned(ladder(space), space))
end

---@type vkchurn.Proposal
function proposals.allocator_options(tuning, space)
  local list = {}
  for _, key in ipairs((literal.keys(space.option_values))) do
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
  size = math.max(size, groups.round_up(rated.largest), groups.round_up(least_block_size(space)))
  return with(tuning, { "pools", #(tuning.pools or {}) + 1 }, with(rated.group, { "block_size" }, size))
end

---@type vkchurn.Proposal
function proposals.new_pool(tuning, space)
  local list, tried, pools, is_pooled = {}, {}, tuning.pools or {}, {}
  for _, pool in ipairs(pools) do
    is_pooled[literal.value(with(pool, { "block_size" }, nil))] = true
  end
  for _, rated in ipairs(#pools < MAX_POOLS and space.groups or {}) do
    if not is_pooled[literal.value(rated.group)] and (tried[rated.by] or 0) < GROUPS_TRIED[rated.by] then
      list[#list + 1], tried[rated.by] = with_pool(tuning, rated, space), (tried[rated.by] or 0) + 1
    end
  end
  return list
end

---Other blocks for the last pool.
---@type vkchurn.Proposal
function proposals.pool_size(tuning, space)
  local last = #tuning.pools
  return add_each(
    {},
    tuning,
    { "pools", last, "block_size" },
    sizes_near(tuning.pools[last].block_size, space)
  )
end

---A name in place of the sizes or the kind that the last pool takes.
---@type vkchurn.Proposal
function proposals.named_pool(tuning, space)
  local named, pool = {}, tuning.pools[#tuning.pools]
  for _, rated in ipairs(settings.is_named(pool) and {} or space.groups) do
    local is_wanted = settings.is_named(rated.group) and #named < GROUPS_TRIED.name
    named[#named + 1] = is_wanted and with(rated.group, { "block_size" }, pool.block_size) or nil
  end
  return add_each({}, tuning, { "pools", #tuning.pools }, named)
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
  if not space.has_own_jobs or space.terms.keep_jobs then return {} end
  local list = add_each(
    { with(tuning, { "own_jobs" }, false) },
    tuning,
    { "own_jobs", "strategy" },
    space.job_strategies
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
    for _, every in ipairs(space.can_move and thinned(intervals(space.figures.frames), space) or {}) do
      local first =
        { every = every, strategy = space.job_strategies[1], min_waste = WASTES[2], max_bytes = pass }
      list[#list + 1] = with(tuning, { "defragment" }, first)
    end
    return list
  end
  add_each(list, tuning, { "defragment", "strategy" }, space.job_strategies)
  if jobs.on_refusal then return list end
  add_each(list, tuning, { "defragment", "every" }, intervals(space.figures.frames))
  add_each(list, tuning, { "defragment", "min_waste" }, WASTES)
  return add_each(list, tuning, { "defragment", "max_bytes" }, { pass // 4, pass, 4 * pass })
end

---@type vkchurn.Proposal
function proposals.fewer_changes(tuning)
  return tables.pluck(settings.changes(tuning), "without")
end

---For a run that no single change cures, where nothing shows which way to go: pools, and jobs whenever they might
---help, with every other block size.
---@type vkchurn.Proposal
function proposals.last_resorts(tuning, space)
  local list, starts = {}, { tuning }
  for i, size in ipairs(space.block_sizes or ladder(space)) do
    starts[#starts + 1] = i % 2 == 1 and with(tuning, { "block_size" }, size) or nil
  end
  for _, start in ipairs(starts) do
    tables.append(list, proposals.new_pool(start, space))
    if space.can_move then
      list[#list + 1] = with(start, { "defragment" }, { on_refusal = true, strategy = "full" })
      for _, every in ipairs(intervals(space.figures.frames)) do
        list[#list + 1] = with(start, { "defragment" }, { every = every, strategy = "full" })
      end
    end
  end
  return list
end

return proposals
