-- The common patterns of churn, a call each. Their options are in definitions/workloads.lua.
local fault = require "vkchurn.fault"
local signature = require "vkchurn.signature"

local workloads = {}

local KIB, MIB = 1 << 10, 1 << 20

local function is_count(value)
  return type(value) == "number" and math.tointeger(value) and value >= 1
end

---What an option must be, by the type of its default.
---@type table<string, { wanted: string, check: fun(value: any): any }>
local KINDS = {
  integer = { wanted = "a whole number from 1 up", check = is_count },
  float = {
    wanted = "a share from 0 to 1",
    check = function(value)
      return type(value) == "number" and value >= 0 and value <= 1
    end,
  },
  table = {
    wanted = "{ lowest, highest }, whole numbers from 1 up",
    check = function(value)
      return type(value) == "table" and is_count(value[1]) and is_count(value[2]) and value[1] <= value[2]
    end,
  },
  ["function"] = {
    wanted = "a function",
    check = function(value)
      return type(value) == "function"
    end,
  },
}

---@param name string
---@param given any
---@param options table the defaults, which it fills in
---@return table
local function read_options(name, given, options)
  local function refuse(format, ...)
    fault.raise("invalid_argument", ("workloads.%s: " .. format):format(name, ...))
  end
  if given ~= nil and type(given) ~= "table" then
    refuse("the options must be a table, not a %s", type(given))
  end
  for key, value in pairs(given or {}) do
    if options[key] == nil then
      local valid = {}
      for known in pairs(options) do
        valid[#valid + 1] = known
      end
      table.sort(valid)
      refuse("unknown option '%s' (valid: %s)", key, table.concat(valid, ", "))
    end
    local kind = KINDS[math.type(options[key]) or type(options[key])]
    if not kind.check(value) then refuse("%s must be %s", key, kind.wanted) end
  end
  for key, value in pairs(given or {}) do
    options[key] = value
  end
  return options
end

---What a workload has made and not yet retired, by order of creation.
---@class vkchurn.Population
---@field add fun(lifetime: integer?): integer returns the new resource's number
---@field retire fun(number: integer)

---@alias vkchurn.Pattern fun(frame: integer, population: vkchurn.Population)

---@param dev vkchurn.Device
---@param rng vkchurn.Rng
---@param options table
---@param pattern vkchurn.Pattern
---@return table survivors
local function play(dev, rng, options, pattern)
  local live, made, deaths, now = {}, 0, {}, 0
  local population = {}

  function population.add(lifetime)
    made = made + 1
    live[made] = options.create(rng:size(options.size[1], options.size[2]))
    if lifetime then
      deaths[now + lifetime] = deaths[now + lifetime] or {}
      table.insert(deaths[now + lifetime], made)
    end
    return made
  end

  function population.retire(number)
    live[number]:retire()
    live[number] = nil
  end

  for frame in dev:frames(options.frames) do
    now = frame
    for _, number in ipairs(deaths[frame] or {}) do
      population.retire(number)
    end
    deaths[frame] = nil
    pattern(frame, population)
    options.each_frame(frame)
  end

  local survivors = {}
  for number in pairs(live) do
    survivors[#survivors + 1] = number
  end
  table.sort(survivors)
  for i, number in ipairs(survivors) do
    survivors[i] = live[number]
  end
  return survivors
end

---@param name string
---@param defaults table
---@param make_pattern fun(rng: vkchurn.Rng, options: table): vkchurn.Pattern
local function define(name, defaults, make_pattern)
  workloads[name] = function(dev, rng, options)
    local core = require "vkchurn.core"
    if core.type(dev) ~= "device" or core.type(rng) ~= "rng" then
      fault.raise("invalid_argument", ("workloads.%s takes a device, an rng and options"):format(name))
    end
    local settings = {
      each_frame = function() end,
      create = function(size)
        return dev:buffer { size = size, usage = { "storage" } }
      end,
    }
    for key, value in pairs(defaults) do
      settings[key] = value
    end
    return play(dev, rng, read_options(name, options, settings), make_pattern(rng, settings))
  end
end

define(
  "random_lifetimes",
  { frames = 300, size = { 256, 4 * MIB }, per_frame = 4, lifetime = { 1, 100 } },
  function(rng, options)
    return function(_, population)
      for _ = 1, options.per_frame do
        population.add(rng:int(options.lifetime[1], options.lifetime[2]))
      end
    end
  end
)

-- How many times longer than its cell a shared asset lives.
local SHARED_LIFETIMES = 5

define(
  "streaming_cells",
  { frames = 300, size = { KIB, 2 * MIB }, every = 10, per_cell = 40, lifetime = { 40, 120 }, shared = 0.125 },
  function(rng, options)
    return function(frame, population)
      if (frame - 1) % options.every ~= 0 then return end
      local lifetime = rng:int(options.lifetime[1], options.lifetime[2])
      for _ = 1, options.per_cell do
        population.add(rng:float() < options.shared and SHARED_LIFETIMES * lifetime or lifetime)
      end
    end
  end
)

define(
  "level_loads",
  { frames = 120, size = { KIB, 2 * MIB }, every = 30, per_level = 400, keep = 0.25 },
  function(rng, options)
    local loaded = {}
    return function(frame, population)
      for _ = 1, (frame - 1) % options.every == 0 and options.per_level or 0 do
        loaded[#loaded + 1] = population.add()
      end
      if frame % options.every ~= 0 then return end
      rng:shuffle(loaded)
      for _ = math.floor(#loaded * options.keep) + 1, #loaded do
        population.retire(table.remove(loaded))
      end
    end
  end
)

define(
  "small_buffers",
  { frames = 100, size = { 256, 64 * KIB }, count = 5000, per_frame = 100 },
  function(rng, options)
    local slots = {}
    return function(_, population)
      for _ = 1, #slots > 0 and options.per_frame or 0 do
        local slot = rng:int(1, #slots)
        population.retire(slots[slot])
        slots[slot] = population.add()
      end
      while #slots < options.count do
        slots[#slots + 1] = population.add()
      end
    end
  end
)

return signature.enforce("workloads.", workloads)
