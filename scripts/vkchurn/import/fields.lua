-- Checked reads from decoded JSON. Each error names the place in the document.
local fields = {}

fields.MAX_SIZE = 1 << 48

---The name of an allocation that stands in for binds whose sizes or places a capture does not give.
fields.UNSEEN_BINDS = "(binds of unknown size)"

local MAX_SKIPPED_LISTED = 5

---The metatable of the errors that a bad input causes, as opposed to a bug of the importer.
fields.Problem = {}

---@param format string
---@param ... any
---@return any # nothing: it raises
function fields.refuse(format, ...)
  error(setmetatable({ message = format:format(...) }, fields.Problem))
end

---How many parts of an input were left out, and why the first few were.
---@alias vkchurn.Skipped { count: integer, [integer]: string }

---Calls `read`. If it finds the input at fault, that costs only this part of the input.
---@param skipped vkchurn.Skipped
---@param read function
---@param ... any
---@return any result nil if it was skipped
function fields.skip_if_bad(skipped, read, ...)
  local ok, result = pcall(read, ...)
  if ok then return result end
  if getmetatable(result) ~= fields.Problem then error(result, 0) end
  skipped.count = skipped.count + 1
  if #skipped < MAX_SKIPPED_LISTED then skipped[#skipped + 1] = result.message end
end

---@param value any
---@param where string
---@param key string|integer
---@param wanted string
local function mismatch(value, where, key, wanted)
  if value == nil then fields.refuse("%s has no %s", where, key) end
  local found = type(value) == "number" and ("%.16g"):format(value) or "a " .. type(value)
  fields.refuse("%s: %s is %s, not %s", where, key, type(value) == "userdata" and "null" or found, wanted)
end

---An object or a list.
---@param parent table
---@param key string|integer
---@param where string
---@param default table? makes the key optional
---@return table
function fields.table(parent, key, where, default)
  local value = parent[key]
  if value == nil and default then return default end
  if type(value) ~= "table" then mismatch(value, where, key, "an object or a list") end
  return value
end

---@param parent table
---@param key string
---@param where string
---@param default table? makes the key optional
---@return table[] list of objects
function fields.list(parent, key, where, default)
  local list = fields.table(parent, key, where, default)
  if list[1] == nil and next(list) then mismatch(list, where, key, "a list") end
  for i = 1, #list do
    if type(list[i]) ~= "table" then
      mismatch(list[i], where, ("entry %d of %s"):format(i, key), "an object")
    end
  end
  return list
end

---A size, an offset or a count.
---@param parent table
---@param key string
---@param where string
---@param default integer? makes the key optional
---@return integer
function fields.integer(parent, key, where, default)
  local value = parent[key]
  if value == nil and default then return default end
  local integer = type(value) == "number" and math.tointeger(value)
  if not integer or integer < 0 or integer > fields.MAX_SIZE then
    mismatch(value, where, key, "a whole number from 0 to 2^48")
  end
  return integer --[[@as integer]]
end

---Drivers report budgets of 0 and of nearly 2^64, which say nothing.
---@param value any
---@return integer?
function fields.budget(value)
  return type(value) == "number" and value > 0 and value <= fields.MAX_SIZE and math.tointeger(value) or nil
end

---@param value any
---@return string? text nil unless `value` is a string with something in it
function fields.text(value)
  if type(value) ~= "string" or value == "" then return nil end
  return value:find("\0", 1, true) and value:gsub("\0", " ") or value
end

---The objects under keys such as "Heap 0" or "12", or the entries of a list, in order of their numbers.
---@param parent table
---@param prefix string
---@param where string
---@return { number: integer, value: table, where: string }[]
function fields.numbered(parent, prefix, where)
  local entries = {}
  for key in pairs(parent) do
    local number = tonumber(tostring(key):match("^" .. prefix .. "(%d%d?%d?%d?%d?%d?%d?%d?%d?%d?)$"))
    if number then
      local value = fields.table(parent, key, where)
      entries[#entries + 1] = { number = number, value = value, where = where .. " > " .. key }
    end
  end
  table.sort(entries, function(a, b)
    return a.number < b.number
  end)
  return entries
end

return fields
