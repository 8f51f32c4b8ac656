-- `pairs`, `next` and `table.sort` that give one order on every run. Lua's own depend on addresses, a random seed and
-- the clock, so with them one scenario seed would not give one run. bindings/isolate/order.c says how keys are ordered.
local isolate = require "vkchurn.isolate"
local serial_of = require("vkchurn.core").serial_of

local order = {}

local keys_after = isolate.keys_after
local lua_next, lua_pairs, rawequal, rawget, type = next, pairs, rawequal, rawget, type
local lua_sort = table.sort

-- A traversal must not keep the entries of a weak table alive.
local WEAK_KEYS, WEAK_VALUES = { __mode = "k" }, { __mode = "v" }

---For each table that is being traversed: its remaining keys, `count` of them, and the `position` last returned.
---This only spares sorting at each step. The key that follows another never depends on it.
---@type table<table, { [integer]: any, count: integer, position: integer }>
local traversals = setmetatable({}, WEAK_KEYS)

---@param subject table
---@param key any
---@return any key
---@return any value
local function next_sorted(subject, key)
  local keys = traversals[subject]
  -- A traversal that was left must not go on with keys from before the table changed, so a new one sorts them anew.
  if key == nil or not (keys and rawequal(keys[keys.position], key)) then
    keys = keys_after(subject, serial_of, key)
    keys.count, keys.position = #keys, 0
    traversals[subject] = setmetatable(keys, WEAK_VALUES)
  end
  for position = keys.position + 1, keys.count do
    local value = rawget(subject, keys[position])
    if value ~= nil then
      keys.position = position
      return keys[position], value
    end
  end
  traversals[subject] = nil
  return nil
end

-- Finding the first key takes a look at all of them, which would make it quadratic to empty a set with `next(set)`.
-- So `next` keeps the keys of a table this large in a queue, and keys that are added later join its end.
local MIN_KEYS_FOR_QUEUE = 100

---@class vkchurn.KeyQueue
---@field keys any[]
---@field head integer the keys before this position were found to be gone
---@field last integer
---@field position_of table<any, integer> also of keys that are gone, at which a traversal may stand

---A table keeps its queue until it is empty.
---@type table<table, vkchurn.KeyQueue>
local queues = setmetatable({}, WEAK_KEYS)

---@param subject table
---@return boolean
local function is_large(subject)
  local count = 0
  for _ in lua_next, subject do
    count = count + 1
    if count == MIN_KEYS_FOR_QUEUE then return true end
  end
  return false
end

---@param subject table
---@param queue vkchurn.KeyQueue
---@return boolean found_any
local function enqueue_new_keys(subject, queue)
  local before = queue.last
  for key in next_sorted, subject do
    if (queue.position_of[key] or 0) < queue.head then
      queue.last = queue.last + 1
      queue.keys[queue.last], queue.position_of[key] = key, queue.last
    end
  end
  return queue.last > before
end

---@param subject table
---@param queue vkchurn.KeyQueue
---@param key any
---@return any key
---@return any value
local function next_queued(subject, queue, key)
  local position = key == nil and 0 or queue.position_of[key]
  -- This key was cleared before the queue was made, in a traversal that is still going on.
  if not position then return next_sorted(subject, key) end
  position = math.max(position + 1, queue.head)
  while position <= queue.last or enqueue_new_keys(subject, queue) do
    local value = rawget(subject, queue.keys[position])
    if value ~= nil then return queue.keys[position], value end
    if position == queue.head then
      queue.keys[position], queue.head = nil, position + 1
    end
    position = position + 1
  end
  if key == nil then queues[subject] = nil end
  return nil
end

---@param subject table
---@param key any
---@return any key
---@return any value
local function next_key(subject, key)
  if key == nil and not queues[subject] and is_large(subject) then
    local keys, position_of = setmetatable({}, WEAK_VALUES), setmetatable({}, WEAK_KEYS)
    queues[subject] = { keys = keys, head = 1, last = 0, position_of = position_of }
    enqueue_new_keys(subject, queues[subject])
  end
  if queues[subject] then return next_queued(subject, queues[subject], key) end
  return next_sorted(subject, key)
end

---Like `pairs`, except that the key 1 comes first of all. Asking whether a list is empty then needs no search for its
---smallest key.
---@param subject table
---@param key any
---@return any key
---@return any value
function order.next(subject, key)
  if type(subject) ~= "table" then
    error(("bad argument #1 to 'next' (table expected, got %s)"):format(type(subject)), 2)
  end
  if key == nil and rawget(subject, 1) ~= nil then return 1, rawget(subject, 1) end
  if key == 1 then key = nil end
  local following, value = next_key(subject, key)
  if following == 1 then return next_key(subject, 1) end
  if following == nil then return nil end
  return following, value
end

---@param subject any
function order.pairs(subject)
  local step, state, start = lua_pairs(subject)
  if step ~= lua_next then return step, state, start end
  if type(state) ~= "table" then
    error(("bad argument #1 to 'for iterator' (table expected, got %s)"):format(type(state)), 2)
  end
  return next_sorted, state, start
end

-- In a list that is longer than this, Lua's sort may take a pivot from the clock.
local LONGEST_STEADY_SORT = 128

local function is_less(a, b)
  return a < b
end

---Like `table.sort`, except that equal items of a long list keep their order.
---@param list any[]
---@param precedes? fun(a: any, b: any): boolean
function order.sort(list, precedes)
  local count = type(list) == "table" and #list or 0
  -- Equal numbers or strings cannot be told apart, so their order does not matter.
  if count <= LONGEST_STEADY_SORT or not precedes and type(list[1]) ~= "table" then
    return lua_sort(list, precedes)
  end
  precedes = precedes or is_less
  local items, places = {}, {}
  for i = 1, count do
    items[i], places[i] = list[i], i
  end
  lua_sort(places, function(i, j)
    if i < j then return not precedes(items[j], items[i]) end
    return precedes(items[i], items[j])
  end)
  for i = 1, count do
    list[i] = items[places[i]]
  end
end

---Replaces `pairs`, `next` and `table.sort`, until the result is closed.
---@return table
function order.install()
  local old_next, old_pairs, old_sort = _G.next, _G.pairs, table.sort
  rawset(_G, "next", order.next)
  rawset(_G, "pairs", order.pairs)
  rawset(table, "sort", order.sort)
  return setmetatable({}, {
    __close = function()
      rawset(_G, "next", old_next)
      rawset(_G, "pairs", old_pairs)
      rawset(table, "sort", old_sort)
    end,
  })
end

return order
