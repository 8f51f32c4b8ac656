-- `--csv`: the rows of a sweep for spreadsheets and scripts, as RFC 4180 has them. Sizes are in bytes.
local output = require "vkchurn.base.output"
local sweep = require "vkchurn.reporters.sweep"
local text = require "vkchurn.reporters.text"

---@param value string|number|boolean|nil
---@return string
local function field(value)
  if type(value) == "number" then return tostring(math.tointeger(value) or value) end
  if type(value) ~= "string" then return value == nil and "" or tostring(value) end
  local clean = text.printable(value)
  -- A spreadsheet would run text that starts like a formula. An apostrophe before it keeps it text.
  if clean:find "^%s*[=+@-]" or clean:find "^\t" then clean = "'" .. clean end
  -- Some spreadsheets also split at semicolons and tabs.
  return clean:find '[",;\t\n]' and '"' .. clean:gsub('"', '""') .. '"' or clean
end

---@param row vkchurn.SweepRow? nil for the header
---@param param_names string[]
---@param figure_names string[]
---@return string
local function line(row, param_names, figure_names)
  local fields = {}
  local function add(title, value)
    fields[#fields + 1] = row and field(value) or field(title)
  end
  local of = row or { params = {}, samples = {} }
  add("file", of.file)
  add("scenario", of.name)
  add("profile", of.profile)
  add("allocator", of.allocator)
  for _, name in ipairs(param_names) do
    add(name, of.params[name])
  end
  add("runs", of.runs)
  add("failed", of.failed)
  for _, name in ipairs(figure_names) do
    local median, worst = sweep.spread(of.samples[name])
    add(name .. "_median", median)
    add(name .. "_worst", worst)
  end
  return table.concat(fields, ",") .. "\r\n"
end

---@param path string
---@param param_names string[]
---@return vkchurn.Reporter
return function(path, param_names)
  return sweep.reporter(function(rows, names)
    local out <close> = output.open(path)
    out:write(line(nil, param_names, names))
    for _, row in ipairs(rows) do
      out:write(line(row, param_names, names))
    end
    out:commit()
  end)
end
