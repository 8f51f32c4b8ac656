-- What Lua's `table` library lacks.
local tables = {}

---@param list any[]
---@param wanted any
---@return integer? position of the first item that equals `wanted`
function tables.find(list, wanted)
  for position, item in ipairs(list) do
    if item == wanted then return position end
  end
end

---Adds the items of `more` to the end of `list`.
---@generic T
---@param list T[]
---@param more T[]
---@return T[] list
function tables.append(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

---Adds an item to the list under a key, and makes that list if there is none.
---@param lists table<any, any[]>
---@param key any
---@param item any
function tables.add_to(lists, key, item)
  local list = lists[key] or {}
  lists[key], list[#list + 1] = list, item
end

---@generic T
---@param list T[]
---@return T[] firsts without the items that equal an earlier one
function tables.distinct(list)
  local firsts, seen = {}, {}
  for _, item in ipairs(list) do
    firsts[#firsts + 1], seen[item] = not seen[item] and item or nil, true
  end
  return firsts
end

---@param list table[]
---@param key string
---@return any[] values that the items have under the key. One that has none is left out
function tables.pluck(list, key)
  local values = {}
  for _, item in ipairs(list) do
    values[#values + 1] = item[key]
  end
  return values
end

---@generic K
---@param fields table<K, any> whose keys can be compared
---@return K[]
function tables.sorted_keys(fields)
  local keys = {}
  for key in next, fields do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---A new table with the fields of both. Where both have a key, the second's value is taken.
---@param first table?
---@param second table?
---@return table
function tables.merged(first, second)
  local all = {}
  for key, value in next, first or {} do
    all[key] = value
  end
  for key, value in next, second or {} do
    all[key] = value
  end
  return all
end

return tables
