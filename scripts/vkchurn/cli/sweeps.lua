-- Reads `--set NAME=A,B`.
local format = require "vkchurn.base.format"
local params = require "vkchurn.scenario.params"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

local sweeps = {}

local BOOLEANS = { ["true"] = true, ["false"] = false }

---@param text string
---@return vkchurn.ParamValue
local function value_of(text)
  if BOOLEANS[text] ~= nil then return BOOLEANS[text] end
  local sign, rest = text:match "^(%-?)(.*)$"
  local bytes = format.parse_bytes(rest)
  local number = tonumber(text) or bytes and (sign == "-" and -bytes or bytes)
  return number and number - number == 0 and number or text
end

---A wrong value of a device option is wrong usage, so it is found here and not by each scenario.
---@param name string
---@param value vkchurn.ParamValue
---@param text string
local function check_device_option(name, value, text)
  local valid = not tables.find(params.device_options, name)
    or type(value) == "number" and math.tointeger(value) and value >= 1
  local example = name == "block_size" and ", such as 8MiB" or ""
  status.need(valid, ("--set %s takes a whole number from 1 up%s, not '%s'"):format(name, example, text))
end

---@param arguments string[]? of each `--set`. Those that have one name are joined
---@return vkchurn.Sweep[]
function sweeps.parse(arguments)
  local list, by_name, seen = {}, {}, {}
  for _, argument in ipairs(arguments or {}) do
    local name, texts = argument:match "^%s*(.-)%s*=(.*)$"
    status.need(
      name and name:find(params.NAME),
      ("--set takes NAME=A,B, such as block_size=8MiB,64MiB, not '%s'"):format(argument)
    )
    if not by_name[name] then
      by_name[name], seen[name] = { name = name, values = {}, texts = {} }, {}
      list[#list + 1] = by_name[name]
    end
    for text in (texts .. ","):gmatch "%s*(.-)%s*," do
      status.need(text ~= "", ("--set %s has an empty value"):format(name))
      local value = value_of(text)
      check_device_option(name, value, text)
      if not seen[name][value] then
        seen[name][value] = true
        table.insert(by_name[name].values, value)
        table.insert(by_name[name].texts, text)
      end
    end
  end
  return list
end

return sweeps
