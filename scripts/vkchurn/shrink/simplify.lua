-- Passes that keep the steps, and make their arguments and the device's options simpler.
local literal = require "vkchurn.base.literal"
local program = require "vkchurn.recorder.program"

local simplify = {}

-- The first sizes to try in place of another.
local ROUND_SIZES = { 256, 4 << 10, 64 << 10, 1 << 20, 16 << 20 }

-- A handler that did different things each time is replaced by one that always does what one of its first turns did.
-- This many turns are tried.
local TURNS_TRIED = 4

-- A list of up to this many items is tried without each one. A longer list is only halved.
local ITEMS_TRIED = 16

-- A profile with very large heaps. If a fault occurs both on it and with no profile, the fault does not depend on the
-- profile.
local ROOMY_PROFILE = "nvidia-rebar"

-- These keys stay as they are: a name helps the reader, and another limit would be another failure.
local FIXED_KEYS = { name = true, min = true, max = true }

---@param number integer above 0
---@return integer bits from the highest that is set to the lowest
local function significant_bits(number)
  return math.floor(math.log(number // (number & -number), 2)) + 1
end

---@param size integer above 0
---@param only_near boolean? leaves out the sizes below three quarters of it, and those that are no rounder
---@return integer[] sizes with fewer significant bits, or as few and smaller
local function rounder_sizes(size, only_near)
  local sizes, bits, seen = {}, significant_bits(size), {}
  local function offer(other)
    if only_near and (other < size - size // 4 or significant_bits(other) >= bits) then return end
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

---A copy of a table without the items `first` to `last` of its list.
---@param list any[]
---@param first integer
---@param last integer
---@return any[]
local function cut(list, first, last)
  local copy = program.with(list, 0, nil)
  return table.move(list, last + 1, #list + last - first + 1, first, copy)
end

---Lists the values that are one change simpler than a given one.
---@class vkchurn.Simplifier
---@field of_memory boolean sizes are part of such a fault's cause: block sizes and budgets stay, others are rounded
local Simplifier = {}
Simplifier.__index = Simplifier

---@param number number
---@param key any
---@return integer[]
function Simplifier:numbers(number, key)
  local integer = math.tointeger(number)
  if not integer or integer <= 0 or integer > 1 << 60 then return {} end
  if literal.counts_bytes(key) then return rounder_sizes(integer, self.of_memory) end
  if key == "width" or key == "height" then
    if self.of_memory then return rounder_sizes(integer, true) end
    return integer > 4 and { 4, table.unpack(rounder_sizes(integer)) } or {}
  end
  -- Dropping a table's key already tries its default, so 0 is only tried for a plain argument.
  local smaller = key and {} or { 0 }
  for _, other in ipairs { 1, integer // 2, integer - 1 } do
    if other < integer and other > (smaller[#smaller] or 0) then smaller[#smaller + 1] = other end
  end
  return smaller
end

---@param handler vkchurn.Handler
---@return vkchurn.Handler[]
local function simpler_handlers(handler)
  local handlers, turns = {}, handler.turns
  local function always(steps)
    handlers[#handlers + 1] = setmetatable({ always = steps }, program.Handler)
  end
  if not turns then
    for i = 1, #handler.always do
      always(cut(handler.always, i, i))
    end
    return handlers
  end
  always {}
  for i = 1, math.min(#turns, TURNS_TRIED) do
    always(turns[i])
  end
  always(turns[#turns])
  if #turns > 1 then
    handlers[#handlers + 1] = program.with(handler, "turns", cut(turns, #turns // 2 + 1, #turns))
  end
  return handlers
end

---@param fields table
---@return table[]
function Simplifier:tables(fields)
  local tables, keys, length = {}, literal.keys(fields)
  if length > 1 then tables = { cut(fields, 1, length // 2), cut(fields, length // 2 + 1, length) } end
  for i = 1, length > 2 and length <= ITEMS_TRIED and length or 0 do
    tables[#tables + 1] = cut(fields, i, i)
  end
  local changeable = {}
  for _, key in ipairs(keys) do
    if key ~= "name" and not (self.of_memory and key == "block_size") then
      tables[#tables + 1] = program.with(fields, key, nil)
      changeable[#changeable + 1] = not FIXED_KEYS[key] and key or nil
    end
  end
  for _, key in ipairs(changeable) do
    for _, value in ipairs(self:values(fields[key], key)) do
      tables[#tables + 1] = program.with(fields, key, value)
    end
  end
  return tables
end

---@param value any
---@param key any that it stands under
---@return any[]
function Simplifier:values(value, key)
  local class = getmetatable(value)
  if type(value) == "number" then return self:numbers(value, key) end
  if type(value) == "string" then
    local unreadable = #value > 32 or value:find "[^\32-\126]"
    return { unreadable and setmetatable({ size = #value }, program.Bytes) or nil }
  end
  if class == program.Handler then return simpler_handlers(value) end
  if not class then return type(value) == "table" and self:tables(value) or {} end

  local field, simpler = "inline", value.inline and self:steps(value.inline) or {}
  if class == program.Bytes then
    field, simpler = "size", self:numbers(value.size, "size")
  end
  for i, each in ipairs(simpler) do
    simpler[i] = program.with(value, field, each)
  end
  return simpler
end

---@param step vkchurn.Step
---@return vkchurn.Step[]
function Simplifier:steps(step)
  local steps = {}
  if step.n > 1 then steps[1] = program.with(program.with(step, step.n, nil), "n", step.n - 1) end
  for i = 1, step.n do
    local is_budget = i == program.method(step).bytes_argument
    for _, value in
      ipairs(is_budget and self.of_memory and {} or self:values(step[i], is_budget and "size" or nil))
    do
      steps[#steps + 1] = program.with(step, i, value)
    end
  end
  return steps
end

---@param search vkchurn.Search
function simplify.arguments(search)
  local simplifier = setmetatable({ of_memory = search.memory ~= nil }, Simplifier)
  local index = #search.steps
  while index >= 1 do
    local count, candidates, at = #search.steps, simplifier:steps(search.steps[index]), 1
    while candidates[at] and #search.steps == count do
      if not search:try_step(index, candidates[at]) then
        at = at + 1
      elseif #search.steps == count then
        candidates, at = simplifier:steps(search.steps[index]), 1
      end
    end
    index = math.min(index - 1, #search.steps)
  end
end

---@param search vkchurn.Search
---@param key string
---@return boolean
local function may_drop_option(search, key)
  -- The result is about the allocator under test, even if the built-in one would fail alike.
  if key == "allocator" or key == "vma_build" then return false end
  -- Trials also get these two from the command line, so they cannot show whether the file needs them.
  if key == "validate" then return false end
  if key == "max_memory" then return search.original.fault.cause ~= "backing" end
  -- Heap indices and memory types mean something else under each profile, so a fault of memory keeps one.
  if search.memory then return key ~= "profile" and key ~= "block_size" end
  return key ~= "profile"
    or search:reproduces(search.steps, program.with(search.options, key, ROOMY_PROFILE)) ~= nil
end

---@param search vkchurn.Search
---@param given_profile any as the scenario or the command line gave it
function simplify.options(search, given_profile)
  for _, key in ipairs((literal.keys(search.options))) do
    if may_drop_option(search, key) then search:try(search.steps, program.with(search.options, key, nil)) end
  end
  local profile, shorter = search.options.profile, given_profile or search.memory and ROOMY_PROFILE
  if shorter and profile and profile ~= shorter then
    search:try(search.steps, program.with(search.options, "profile", shorter))
  end
end

return simplify
