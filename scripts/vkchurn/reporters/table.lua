-- `--table`: the rows of a sweep for people, with a table for each scenario.
local format = require "vkchurn.base.format"
local Sweep = require "vkchurn.reporters.sweep"
local text = require "vkchurn.reporters.text"

---@param rows vkchurn.SweepRow[] of one scenario
---@param param_names string[]
---@param figure_names string[]
---@return string[] lines
local function draw(rows, param_names, figure_names)
  local columns = {} ---@type { title: string, cell: fun(row: vkchurn.SweepRow): string? }[]
  ---Leaves out a column that would be empty.
  local function add(title, cell)
    for _, row in ipairs(rows) do
      if cell(row) then return table.insert(columns, { title = title, cell = cell }) end
    end
  end
  for _, field in ipairs { "profile", "allocator" } do
    add(field, function(row)
      return row[field]
    end)
  end
  for _, name in ipairs(param_names) do
    add(name, function(row)
      return row.texts[name]
    end)
  end
  local first_number = #columns + 1
  add("passed", function(row)
    return ("%d/%d"):format(row.runs - row.failed, row.runs)
  end)
  for _, name in ipairs(figure_names) do
    add(name, function(row)
      local median, worst = Sweep.spread(row.samples[name])
      return median and ("%s (%s)"):format(format.stat_pair(name, median, worst --[[@as number]]))
    end)
  end

  local cells = { {} }
  for i, column in ipairs(columns) do
    cells[1][i] = text.one_line(column.title)
    for number, row in ipairs(rows) do
      cells[number + 1] = cells[number + 1] or {}
      cells[number + 1][i] = text.one_line(column.cell(row) or "-")
    end
  end
  return format.columns(cells, first_number)
end

---@param param_names string[]
---@return vkchurn.Reporter
return function(param_names)
  local reporter, sweep = {}, Sweep.new()

  function reporter.result(result)
    sweep:add(result)
  end

  function reporter.finish()
    local titles, rows_of = {}, {}
    for _, row in ipairs(sweep.rows) do
      local title = text.one_line(row.file .. ": " .. row.name)
      titles[#titles + 1], rows_of[title] = not rows_of[title] and title or nil, rows_of[title] or {}
      table.insert(rows_of[title], row)
    end
    if #titles == 0 then return nil end
    local parts, names =
      { "\nEach figure is the median over the seeds that finished, with the worst in brackets.\n" },
      sweep:figure_names()
    for _, title in ipairs(titles) do
      parts[#parts + 1] = ("%s\n  %s\n"):format(
        title,
        table.concat(draw(rows_of[title], param_names, names), "\n  ")
      )
    end
    return table.concat(parts, "\n") .. "\n"
  end

  return reporter
end
