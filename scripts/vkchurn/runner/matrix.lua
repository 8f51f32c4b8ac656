-- Scenarios × profiles × seeds, cut into shards. Cases are worked out from their numbers and never stored.
local matrix = {}

---@class vkchurn.Case
---@field entry vkchurn.Entry
---@field profile string? from the command line; nil if the scenario sets its own
---@field seed integer? likewise

---What a scenario sets wins, so it runs once along that axis.
---@param entry vkchurn.Entry
---@param settings vkchurn.Settings
---@return string[]? profiles
---@return integer[]? seeds the first and the last
---@return integer seed_count
---@return integer size
local function axes(entry, settings)
  local profiles = entry.index and not entry.profile and settings.profiles or nil
  local seeds = entry.index and not entry.seed and settings.seeds or nil
  local seed_count = seeds and seeds[2] - seeds[1] + 1 or 1
  return profiles, seeds, seed_count, (profiles and #profiles or 1) * seed_count
end

---Shard I of N takes every Nth case from the Ith on.
---@param entries vkchurn.Entry[]
---@param settings vkchurn.Settings
---@return fun(): vkchurn.Case? next_case
---@return integer total
function matrix.cases(entries, settings)
  local shard, shards = table.unpack(settings.shard or { 1, 1 })
  local whole = 0
  for _, entry in ipairs(entries) do
    whole = whole + select(4, axes(entry, settings))
  end

  local current, offset = 1, shard - 1
  local function next_case()
    while entries[current] do
      local profiles, seeds, seed_count, size = axes(entries[current], settings)
      if offset < size then
        local cell = offset
        offset = offset + shards
        return {
          entry = entries[current],
          profile = profiles and profiles[cell // seed_count + 1],
          seed = seeds and seeds[1] + cell % seed_count,
        }
      end
      current, offset = current + 1, offset - size
    end
  end
  return next_case, (whole - shard) // shards + 1
end

---The scenario's name, and its cell of the matrix.
---@param case vkchurn.Case
---@return string
function matrix.label(case)
  local cell = { case.profile }
  cell[#cell + 1] = case.seed and "seed " .. case.seed
  return #cell == 0 and case.entry.name or ("%s [%s]"):format(case.entry.name, table.concat(cell, ", "))
end

return matrix
