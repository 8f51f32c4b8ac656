-- The figures by which runs are compared: three of the stats, the peak of each heap's role, and the scenario's own
-- metrics. Lower is better.
local roles = require "vkchurn.base.roles"
local tables = require "vkchurn.base.tables"

local figures = {}

local STATS = { "peak_reserved", "peak_blocks", "bytes_moved" }

---The figures that every scenario has, in the order in which tables give them.
figures.standard = tables.append({}, STATS)

---@type table<string, string> the role of each figure that is a heap's peak
figures.role_of = {}

for _, role in ipairs(roles.names) do
  local name = role .. ".peak_reserved"
  figures.standard[#figures.standard + 1], figures.role_of[name] = name, role
end

---The standard figures of a run, each summed over all the devices that it opened.
---@class vkchurn.Totals: { [string]: integer|{ peak_reserved: integer } }
---@field devices integer how many of them allocated a block

---@param totals vkchurn.Totals? nil before the first device
---@param stats vkchurn.Stats one device's
---@return vkchurn.Totals
function figures.add(totals, stats)
  totals = totals or { devices = 0 }
  totals.devices = totals.devices + (stats.driver_allocations > 0 and 1 or 0)
  for _, name in ipairs(STATS) do
    totals[name] = (totals[name] or 0) + stats[name]
  end
  for _, role in ipairs(roles.names) do
    totals[role] = totals[role] or { peak_reserved = 0 }
    totals[role].peak_reserved = totals[role].peak_reserved + (stats[role] and stats[role].peak_reserved or 0)
  end
  return totals
end

---Counts a device that has done its work in the outcome's totals. The outcome also keeps the full stats and timings of
---one device: the scenario's own, or, if that stayed empty, the first that allocated a block.
---@param outcome vkchurn.Outcome
---@param dev vkchurn.Device
---@param is_own boolean
function figures.measure(outcome, dev, is_own)
  local stats = dev:stats()
  local is_first_to_work = not outcome.totals or outcome.totals.devices == 0
  outcome.totals = figures.add(outcome.totals, stats)
  local has_worked = stats.driver_allocations > 0
  if has_worked and (is_own or is_first_to_work) or is_own and is_first_to_work then
    local timings = dev:timings()
    outcome.stats, outcome.timings = stats, { frames = dev.frame, cpu = timings.cpu, gpu = timings.gpu }
    -- An application's work on the GPU is not timed.
    if timings.gpu.max == 0 and require("vkchurn.core").mirror.grants(dev) > 0 then
      outcome.timings.gpu = nil
    end
  end
end

---@param result vkchurn.CaseResult|table a result of this run, or of a JSON report
---@return table<string, number>
function figures.of(result)
  local found = {}
  for name, value in pairs(result.metrics) do
    found[tostring(name)] = type(value) == "number" and value or nil
  end
  -- A report of release 0.2.0 has no totals, and no roles.
  local standard = result.totals or result.stats or {}
  for _, name in ipairs(figures.standard) do
    local heap = standard[figures.role_of[name]]
    local value = type(heap) == "table" and heap.peak_reserved or standard[name]
    found[name] = type(value) == "number" and value or nil
  end
  return found
end

---@param failure vkchurn.Failure
---@return boolean
function figures.is_from_baseline(failure)
  return failure.code == "regression"
    or type(failure.fault) == "table" and failure.fault.cause == "--baseline"
end

---Whether the scenario ran to its end. One that stopped early has figures that look better than they are.
---@param result vkchurn.CaseResult|table
---@return boolean
function figures.are_final(result)
  return result.status == "passed" or result.failure ~= nil and figures.is_from_baseline(result.failure)
end

---The names in either table: the standard ones first, then the metrics in order of name.
---@param first table<string, any>
---@param second table<string, any>?
---@return string[]
function figures.names(first, second)
  local names, present = {}, tables.merged(first, second)
  for _, name in ipairs(figures.standard) do
    names[#names + 1], present[name] = present[name] and name, nil
  end
  return tables.append(names, tables.sorted_keys(present))
end

return figures
