-- Numbers and tables as people read them.
local roles = require "vkchurn.base.roles"
local tables = require "vkchurn.base.tables"

local format = {}

local UNITS <const> = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" }

---The fields of stats and locations that count bytes.
local IN_BYTES <const> = {}
local BYTE_FIELDS <const> = "budget bytes_freed bytes_moved free largest_free peak_reserved peak_used reclaimable "
  .. "reserved size staging uploaded used"
for name in BYTE_FIELDS:gmatch "%S+" do
  IN_BYTES[name] = true
end

---@param name string a stat's, which may follow a role, as in "vram.used"
---@return boolean?
local function is_in_bytes(name)
  local role, stat = name:match "^(%l+)%.(.*)$"
  return IN_BYTES[tables.find(roles.names, role) and stat or name]
end

---As the core's messages give a size: "512 B", "1.5 MiB", "45.13 GiB".
---@param count number
---@return string
function format.bytes(count)
  local unit = 1
  while count >= 1024 and unit < #UNITS do
    count, unit = count / 1024, unit + 1
  end
  return ("%.4g %s"):format(count, UNITS[unit])
end

---The number that "8MiB" or "1.5 GiB" stands for.
---@param text string
---@return number? bytes an integer, if it is whole
function format.parse_bytes(text)
  local digits, unit = text:match "^([%d.]+) ?(%a+)$"
  for power, name in ipairs(UNITS) do
    local count = name == unit and tonumber(digits) and tonumber(digits) * 1024.0 ^ (power - 1)
    if count then return math.tointeger(count) or count end
  end
end

---The value of a stat or a metric, with a unit if it counts bytes.
---@param name string
---@param value number
---@return string
function format.stat(name, value)
  if is_in_bytes(name) then return format.bytes(value) end
  local whole = math.tointeger(value)
  return whole and tostring(whole) or (math.abs(value) < 1000 and "%.4g" or "%.1f"):format(value)
end

---Two values of one stat, with all their digits if they differ and would otherwise look alike.
---@param name string
---@param a number
---@param b number
---@return string
---@return string
function format.stat_pair(name, a, b)
  local first, second = format.stat(name, a), format.stat(name, b)
  if first ~= second or a == b then return first, second end
  local exact = is_in_bytes(name) and "%.16g B" or "%.16g"
  return exact:format(a), exact:format(b)
end

---@param count integer
---@param noun string
---@return string
function format.plural(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---Lines up the columns of a table.
---@param rows any[][]
---@param first_on_right integer? this column and those after it hold numbers, and are aligned on the right
---@return string[] lines
function format.columns(rows, first_on_right)
  local function width(cell)
    return utf8.len(tostring(cell)) or #tostring(cell)
  end
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, width(cell))
    end
  end
  for number, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      local padding = (" "):rep(widths[i] - width(cell))
      cells[i] = i >= (first_on_right or math.huge) and padding .. cell or cell .. padding
    end
    lines[number] = table.concat(cells, "  "):match "^(.*%S)" or ""
  end
  return lines
end

return format
