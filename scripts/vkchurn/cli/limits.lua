-- Reads the arguments of `--budget` and `--max`.
local options = require "vkchurn.cli.options"
local roles = require "vkchurn.base.roles"
local tables = require "vkchurn.base.tables"

local limits = {}

---@param text string?
---@return string|integer|nil heap a role or an index
local function heap_of(text)
  return tables.find(roles.names, text) and text
    or text and math.tointeger(tonumber(text:match "^%d%d?$" or ""))
end

---@param text string
---@return vkchurn.GivenBudget?
---@return string?
function limits.budget(text)
  local name, size = text:match "^(%w+)=(.+)$"
  local heap, bytes = heap_of(name), size == "0" and 0 or size and options.size(size)
  if heap and bytes then return { heap = heap, bytes = bytes, text = text } end
  local wrong = "--budget takes vram, bar, host or a heap's index, and a size, such as vram=512MiB, not '%s'"
  return nil, wrong:format(text)
end

---@param text string
---@return { heap: string|integer|nil, stat: string, value: number, text: string }?
---@return string?
function limits.max(text)
  local name, rest = text:match "^(%w+)%.(.*)$"
  local heap = heap_of(name)
  local stat, given = (heap and rest or text):match "^([%a_]+)=(.+)$"
  local value = given and (tonumber(given) or options.size(given))
  if value and not heap_of(stat) then return { heap = heap, stat = stat, value = value, text = text } end
  local wrong = "--max takes a stat and a value, such as blocks=64, or vram.reserved=3GiB for one of vram, bar "
    .. "and host, not '%s'"
  return nil, wrong:format(text)
end

---@param given { heap: string|integer|nil, stat: string, value: number }[]
---@return table limits as `dev:expect` takes them
function limits.expected(given)
  local expected = {}
  local function part(parent, key)
    parent[key] = parent[key] or {}
    return parent[key]
  end
  for _, limit in ipairs(given) do
    local heap, owner = limit.heap, expected
    if type(heap) == "string" then owner = part(expected, heap) end
    if type(heap) == "number" then owner = part(part(expected, "memory_heaps"), heap + 1) end
    owner[limit.stat] = { max = limit.value }
  end
  return expected
end

return limits
