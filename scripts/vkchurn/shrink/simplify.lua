-- Passes that keep the steps and make their arguments and the device's options plainer.
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

local simplify = {}

-- The first sizes to try, and few enough to try them all.
local ROUND_SIZES = { 256, 4 << 10, 64 << 10, 1 << 20, 16 << 20 }

-- Each of a handler's first turns is tried as what it always does.
local TURNS_TRIED = 4

-- Heaps so large that a fault which survives them, and the native ones, owes nothing to the profile.
local ROOMY_PROFILE = "nvidia-rebar"

---@param number integer
---@return integer bits from the highest that is set to the lowest
local function significant_bits(number)
  return math.floor(math.log(number // (number & -number), 2)) + 1
end

---@param size integer above 0
---@param only_round boolean? leaves out those that are only smaller
---@return integer[] sizes with fewer significant bits, or as few and smaller
local function rounder_sizes(size, only_round)
  local sizes, bits, seen = {}, significant_bits(size), {}
  local function offer(other)
    if only_round and (other < size // 2 or significant_bits(other) >= bits) then return end
    if other > 0 and not seen[other] and (significant_bits(other) < bits or other < size) then
      sizes[#sizes + 1], seen[other] = other, true
    end
  end
  for _, round in ipairs(ROUND_SIZES) do
    if round < size * 2 then offer(round) end
  end
  local unit = (size & -size) << (bits - 1)
  if size > ROUND_SIZES[1] then offer(unit // 2) end
  for _ = 1, bits - 1 do
    offer(size // unit * unit)
    offer(size // unit * unit + unit)
    unit = unit // 2
  end
  return sizes
end

---@param number number
---@param key any
---@return integer[]
local function plainer_numbers(number, key)
  local integer = math.tointeger(number)
  if not integer or integer <= 0 or integer > 1 << 60 then return {} end
  if literal.counts_bytes(key) then return rounder_sizes(integer) end
  -- A budget far below what is in use would still fail, but would explain nothing.
  if key == "budget" then return rounder_sizes(integer, true) end
  if key == "width" or key == "height" then
    return integer > 4 and { 4, table.unpack(rounder_sizes(integer)) } or {}
  end
  local smaller = ({ {}, { 1 }, { 1, 2 } })[integer] or { 1, integer // 2, integer - 1 }
  -- A key is dropped to make it zero; an argument cannot be.
  return key and smaller or { 0, table.unpack(smaller) }
end

---@param list any[]
---@param first integer
---@param last integer
---@return any[]
local function cut(list, first, last)
  local copy = program.with(list, 0, nil)
  return table.move(list, last + 1, #list + last - first + 1, first, copy)
end

local plainer

---@param handler vkchurn.Handler
---@param offer fun(value: any)
local function plainer_handlers(handler, offer)
  local function always(steps)
    offer(setmetatable({ always = steps }, program.Handler))
  end
  if handler.always then
    for i = 1, #handler.always do
      always(cut(handler.always, i, i))
    end
    return
  end
  always {}
  for i = 1, math.min(#handler.turns, TURNS_TRIED) do
    always(handler.turns[i])
  end
  always(handler.turns[#handler.turns])
  if #handler.turns > 1 then
    offer(program.with(handler, "turns", cut(handler.turns, #handler.turns // 2 + 1, #handler.turns)))
  end
end

---@param fields table
---@param offer fun(value: any)
local function plainer_tables(fields, offer)
  local keys, length = literal.keys(fields)
  if length > 1 then
    offer(cut(fields, 1, length // 2))
    offer(cut(fields, length // 2 + 1, length))
  end
  for i = 1, length > 2 and length <= 16 and length or 0 do
    offer(cut(fields, i, i))
  end
  for _, key in ipairs(keys) do
    if key ~= "name" then offer(program.with(fields, key, nil)) end
  end
  for _, key in ipairs(keys) do
    -- A smaller limit of `dev:expect` would be another failure.
    if key ~= "min" and key ~= "max" and key ~= "name" then
      plainer(fields[key], key, function(value)
        offer(program.with(fields, key, value))
      end)
    end
  end
end

---Offers each value that is one change plainer.
---@param value any
---@param key any
---@param offer fun(value: any)
function plainer(value, key, offer)
  local class = getmetatable(value)
  if type(value) == "number" then
    for _, number in ipairs(plainer_numbers(value, key)) do
      offer(number)
    end
  elseif type(value) == "string" then
    if #value > 32 or value:find "[^\32-\126]" then offer(setmetatable({ size = #value }, program.Bytes)) end
  elseif class == program.Bytes then
    for _, size in ipairs(plainer_numbers(value.size, "size")) do
      offer(program.with(value, "size", size))
    end
  elseif class == program.Handler then
    plainer_handlers(value, offer)
  elseif type(value) == "table" and not class then
    plainer_tables(value, offer)
  end
end

---@param step vkchurn.Step
---@return vkchurn.Step[]
local function plainer_steps(step)
  local steps = {}
  if step.n > 1 then steps[1] = program.with(program.with(step, step.n, nil), "n", step.n - 1) end
  for i = 1, step.n do
    plainer(step[i], i == program.method(step).bytes_argument and "budget" or nil, function(value)
      steps[#steps + 1] = program.with(step, i, value)
    end)
  end
  return steps
end

---Footprints pin sizes down, and matter only to a recording from another driver.
---@param search vkchurn.Search
function simplify.footprints(search)
  local steps, changed = {}, false
  for i, step in ipairs(search.steps) do
    local pinned = type(step[1]) == "table" and step[1].footprint
    steps[i], changed =
      pinned and program.with(step, 1, program.with(step[1], "footprint", nil)) or step, changed or pinned
  end
  if changed then search:try(steps) end
end

---@param search vkchurn.Search
function simplify.arguments(search)
  local index = #search.steps
  while index >= 1 do
    local count, offers, at = #search.steps, plainer_steps(search.steps[index]), 1
    while offers[at] and #search.steps == count do
      if not search:try_step(index, offers[at]) then
        at = at + 1
      elseif #search.steps == count then
        -- The offers before this one have just failed, and the next round tries them again.
        offers = plainer_steps(search.steps[index])
        at = math.max(math.min(at, #offers) - 2, 1)
      end
    end
    index = math.min(index - 1, #search.steps)
  end
end

---@param search vkchurn.Search
---@param given any the profile as the scenario or the command line gave it
function simplify.options(search, given)
  for _, key in ipairs((literal.keys(search.options))) do
    local plain = program.with(search.options, key, nil)
    -- Heap indices and memory types mean something else under each profile, so a fault of memory keeps one.
    if
      key ~= "profile"
      or not search.of_memory and search:holds(search.steps, program.with(plain, key, ROOMY_PROFILE))
    then
      search:try(search.steps, plain)
    end
  end
  local profile = search.options.profile
  local shorter = given or search.of_memory and ROOMY_PROFILE
  if shorter and profile and profile ~= shorter then
    search:try(search.steps, program.with(search.options, "profile", shorter))
  end
end

return simplify
