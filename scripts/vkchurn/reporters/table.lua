-- `--table`: the rows of a sweep for people, with a table for each scenario.
local format = require "vkchurn.base.format"
local sweep = require "vkchurn.reporters.sweep"
local tables = require "vkchurn.base.tables"
local text = require "vkchurn.reporters.text"

---@param rows vkchurn.SweepRow[] of one scenario
---@param param_names string[]
---@param figure_names string[]
---@return string[] lines
local function draw(rows, param_names, figure_names)
  local cells = {}
  for number = 1, #rows + 1 do
    cells[number] = {}
  end

  ---Leaves out a column that would be empty.
  ---@param title string
  ---@param cell_of fun(row: vkchurn.SweepRow, title: string): string?
  local function add(title, cell_of)
    local column, is_empty = { title }, true
    for i, row in ipairs(rows) do
      column[i + 1], is_empty = cell_of(row, title) or "-", is_empty and not cell_of(row, title)
    end
    for i, cell in ipairs(is_empty and {} or column) do
      table.insert(cells[i], text.one_line(cell))
    end
  end
  add("profile", rawget)
  add("allocator", rawget)
  for _, name in ipairs(param_names) do
    add(name, function(row)
      return row.texts[name]
    end)
  end
  local first_number = #cells[1] + 1
  add("passed", function(row)
    return ("%d/%d"):format(row.runs - row.failed, row.runs)
  end)
  for _, name in ipairs(figure_names) do
    add(name, function(row)
      local median, worst = sweep.spread(row.samples[name])
      return median and ("%s (%s)"):format(format.stat_pair(name, median, worst --[[@as number]]))
    end)
  end
  return format.columns(cells, first_number)
end

---@param param_names string[]
---@return vkchurn.Reporter
return function(param_names)
  return sweep.reporter(function(rows, names)
    local titles, rows_of = {}, {}
    for i, row in ipairs(rows) do
      titles[i] = text.one_line(row.file .. ": " .. row.name)
      tables.add_to(rows_of, titles[i], row)
    end
    local parts =
      { "\nEach figure is the median over the seeds that finished, with the worst in brackets.\n" }
    for i, title in ipairs(tables.distinct(titles)) do
      parts[i + 1] = ("%s\n  %s\n"):format(
        title,
        table.concat(draw(rows_of[title], param_names, names), "\n  ")
      )
    end
    return titles[1] and table.concat(parts, "\n") .. "\n"
  end)
end
