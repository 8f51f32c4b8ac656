-- The figures by which runs are compared: three of the stats, and the scenario's own metrics. Lower is better.
local STANDARD = require("vkchurn.params").standard_figures

local figures = {}

---@param result vkchurn.CaseResult|table a result of this run, or of a JSON report
---@return table<string, number>
function figures.of(result)
  local found = {}
  for name, value in pairs(result.metrics) do
    found[tostring(name)] = type(value) == "number" and value or nil
  end
  for _, name in ipairs(STANDARD) do
    local value = result.stats and result.stats[name]
    found[name] = type(value) == "number" and value or nil
  end
  return found
end

---Whether the scenario ran to its end. One that stopped early has figures that look better than they are.
---@param result vkchurn.CaseResult|table
---@return boolean
function figures.are_final(result)
  return result.status == "passed" or result.failure ~= nil and result.failure.code == "regression"
end

---The names in any of the tables: the standard ones first, then the metrics in order of name.
---@param ... table<string, any>
---@return string[]
function figures.names(...)
  local names, present, metrics = {}, {}, {}
  for _, each in ipairs { ... } do
    for name in pairs(each) do
      present[name] = true
    end
  end
  for _, name in ipairs(STANDARD) do
    names[#names + 1], present[name] = present[name] and name, nil
  end
  for name in pairs(present) do
    metrics[#metrics + 1] = name
  end
  table.sort(metrics)
  return table.move(metrics, 1, #metrics, #names + 1, names)
end

return figures
