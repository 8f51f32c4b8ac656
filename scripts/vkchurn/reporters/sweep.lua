-- Gathers results into a row for each scenario, profile, allocator and setting, with each figure's spread over the
-- seeds. `--table` and `--csv` show these rows.
local figures = require "vkchurn.scenario.figures"
local tables = require "vkchurn.base.tables"

local sweep = {}

---@class vkchurn.SweepRow
---@field file string
---@field name string
---@field profile string
---@field allocator string
---@field params table<string, vkchurn.ParamValue>
---@field texts table<string, string> the parameters as they were typed
---@field runs integer one for each seed that was not skipped
---@field failed integer
---@field samples table<string, number[]> each figure of the runs that reached their end

---@param show fun(rows: vkchurn.SweepRow[], figure_names: string[]): string? gets the rows in the order of the results
---@return vkchurn.Reporter
function sweep.reporter(show)
  local reporter, rows, names, last_key = {}, {}, {}, nil

  -- The seed is the axis that changes fastest, so the results of one row come one after another.
  function reporter.result(result)
    if result.status == "skipped" then return end
    local parts, texts = { result.file, result.case.entry.index or 0 }, {}
    for _, choice in ipairs(result.case.choices) do
      if choice.is_param or choice.name ~= "seed" then parts[#parts + 1] = choice.label end
      if choice.is_param then texts[choice.name] = choice.label:sub(#choice.name + 2) end
    end
    local key = table.concat(parts, "\0")
    if key ~= last_key then
      local row =
        { file = result.file, name = result.name, profile = result.profile, allocator = result.allocator }
      row.params, row.texts, row.runs, row.failed, row.samples = result.params, texts, 0, 0, {}
      last_key, rows[#rows + 1] = key, row
    end

    local row = rows[#rows]
    row.runs, row.failed = row.runs + 1, row.failed + (result.failure and 1 or 0)
    for name, value in pairs(figures.are_final(result) and figures.of(result) or {}) do
      tables.add_to(row.samples, name, value)
      names[name] = true
    end
  end

  function reporter.finish()
    return show(rows, figures.names(names))
  end

  return reporter
end

---@param samples number[]?
---@return number? median
---@return number? worst
function sweep.spread(samples)
  if not samples then return nil end
  table.sort(samples)
  local low, high = samples[(#samples + 1) // 2], samples[#samples // 2 + 1]
  local median = low == high and low or low / 2 + high / 2
  return math.tointeger(median) or median, samples[#samples]
end

return sweep
