-- Every scenario crossed with every axis, cut into shards. A case is worked out from its number and never stored,
-- so a run of any size starts at once.
local axes = require "vkchurn.runner.axes"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

local matrix = {}

---One run of one scenario. An axis that the scenario overrides has no value here.
---@class vkchurn.Case
---@field entry vkchurn.Entry
---@field choices vkchurn.Choice[] in the order of the axes
---@field profile string?
---@field allocator string?
---@field seed integer?
---@field words string[]? the command line that repeats it, if it comes from no file
---@field params table<string, vkchurn.ParamValue>

-- Cases are numbered by 64-bit integers, which this limit keeps from overflowing.
local MAX_CASES = 1e18

-- A filter on labels has to look at every case, which for this many takes about a second.
local MAX_LABELS = 200000

---@param own vkchurn.Axis[]
---@param one number 1 counts exactly, and 1.0 cannot overflow
---@return number
local function count_cases(own, one)
  local count = one
  for _, axis in ipairs(own) do
    count = count * axis.count
  end
  return count
end

---@param entry vkchurn.Entry
---@param own vkchurn.Axis[]
---@param number integer among the entry's cases, from 0
---@return vkchurn.Case
local function make_case(entry, own, number)
  local case = { entry = entry, choices = {}, params = {} }
  for i = #own, 1, -1 do
    local choice = own[i].at(number % own[i].count + 1)
    local holder = choice.is_param and case.params or case ---@type table
    case.choices[i], holder[choice.name] = choice, choice.value
    number = number // own[i].count
  end
  return case
end

---Shard I of N takes every Nth case from the Ith on.
---@param entries vkchurn.Entry[]
---@param settings vkchurn.Settings
---@return fun(): vkchurn.Case? next_case
---@return integer total
function matrix.cases(entries, settings)
  local shard, shards = table.unpack(settings.shard or { 1, 1 })
  local all, in_all_shards = axes.of_run(settings), 0
  for _, entry in ipairs(entries) do
    local own = axes.of_entry(all, entry)
    status.need(in_all_shards + count_cases(own, 1.0) <= MAX_CASES, "a run can have at most 10^18 cases")
    in_all_shards = in_all_shards + count_cases(own, 1)
  end

  local current, number = 1, shard - 1
  local function next_case()
    while entries[current] do
      local own = axes.of_entry(all, entries[current])
      local count = count_cases(own, 1) --[[@as integer]]
      if number < count then
        number = number + shards
        return make_case(entries[current], own, number - shards)
      end
      current, number = current + 1, number - count
    end
  end
  return next_case, (in_all_shards - shard) // shards + 1
end

---The scenario's name, and in brackets the value of each axis.
---@param case vkchurn.Case
---@return string
function matrix.label(case)
  local labels = tables.pluck(case.choices, "label")
  return #labels == 0 and case.entry.name or ("%s [%s]"):format(case.entry.name, table.concat(labels, ", "))
end

---The cases whose label contains `settings.filter`, which are then cut into shards.
---@param entries vkchurn.Entry[]
---@param settings vkchurn.Settings
---@return fun(): vkchurn.Case? next_case
---@return integer total
---@return integer in_all_shards
function matrix.labelled_cases(entries, settings)
  local shard, shards = table.unpack(settings.shard or { 1, 1 })
  local next_case, total = matrix.cases(entries, setmetatable({ shard = false }, { __index = settings }))
  local advice = "no scenario's name matches --filter, and it searches the labels of at most %d cases"
  status.need(total <= MAX_LABELS, advice:format(MAX_LABELS))
  local kept, count = {}, 0
  for case in next_case do
    if matrix.label(case):find(settings.filter, 1, true) then
      kept[#kept + 1], count = count % shards == shard - 1 and case or nil, count + 1
    end
  end
  local position = 0
  local function next_kept()
    position = position + 1
    return kept[position]
  end
  return next_kept, #kept, count
end

return matrix
