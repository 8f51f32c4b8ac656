-- Common patterns of allocating and freeing, each as one function. Their options are in definitions/workloads.lua.
local fault = require "vkchurn.base.fault"
local shape = require "vkchurn.base.shape"
local signature = require "vkchurn.base.signature"
local tables = require "vkchurn.base.tables"

local workloads = {}

local KIB, MIB = 1 << 10, 1 << 20

---The type of an option's default says what values the option takes.
---@type table<string, vkchurn.Shape>
local SHAPES = {
  integer = shape.COUNT,
  float = shape.SHARE,
  ["function"] = shape.typed("a function", "function"),
  table = function(range, path, refuse)
    shape.list(shape.COUNT, 2)(range, path, refuse)
    if not range[2] or range[1] > range[2] then refuse(path, "expected { lowest, highest }") end
  end,
}

---The live resources of a workload. Each is known by a number, which counts them as they are made.
---@class vkchurn.LiveResources
---@field add fun(lifetime: integer?): integer returns the new resource's number
---@field retire fun(number: integer)

---Makes and retires the resources of one frame.
---@alias vkchurn.FrameStep fun(frame: integer, resources: vkchurn.LiveResources)

---@param dev vkchurn.Device
---@param rng vkchurn.Rng
---@param options table
---@param step vkchurn.FrameStep
---@return table survivors what is still live at the end, oldest first
local function run_frames(dev, rng, options, step)
  local live, made, due_in_frame, now = {}, 0, {}, 0
  local resources = {}

  function resources.add(lifetime)
    made = made + 1
    live[made] = options.create(rng:size(options.size[1], options.size[2]))
    if lifetime then tables.add_to(due_in_frame, now + lifetime, made) end
    return made
  end

  function resources.retire(number)
    live[number]:retire()
    live[number] = nil
  end

  for frame in dev:frames(options.frames) do
    now = frame
    for _, number in ipairs(due_in_frame[frame] or {}) do
      resources.retire(number)
    end
    due_in_frame[frame] = nil
    step(frame, resources)
    options.each_frame(frame)
  end

  local survivors = {}
  for i, number in ipairs(tables.sorted_keys(live)) do
    survivors[i] = live[number]
  end
  return survivors
end

---@param name string
---@param defaults table
---@param make_step fun(rng: vkchurn.Rng, options: table): vkchurn.FrameStep
local function define(name, defaults, make_step)
  workloads[name] = function(dev, rng, options)
    local core = require "vkchurn.core"
    if core.type(dev) ~= "device" or core.type(rng) ~= "rng" then
      fault.refuse("workloads.%s takes a device, an rng and options", name)
    end
    local settings = tables.merged(defaults, {
      each_frame = function() end,
      create = function(size)
        return dev:buffer { size = size, usage = { "storage" } }
      end,
    })
    local shapes = {}
    for key, default in pairs(settings) do
      shapes[key] = SHAPES[math.type(default) or type(default)]
    end
    if options ~= nil then shape.check("workloads." .. name, options, shape.fields(shapes)) end
    settings = tables.merged(settings, options)
    return run_frames(dev, rng, settings, make_step(rng, settings))
  end
end

define(
  "random_lifetimes",
  { frames = 300, size = { 256, 4 * MIB }, per_frame = 4, lifetime = { 1, 100 } },
  function(rng, options)
    return function(_, resources)
      for _ = 1, options.per_frame do
        resources.add(rng:int(options.lifetime[1], options.lifetime[2]))
      end
    end
  end
)

-- An asset that several cells share lives this many times as long as one cell.
local SHARED_LIFETIMES = 5

define(
  "streaming_cells",
  { frames = 300, size = { KIB, 2 * MIB }, every = 10, per_cell = 40, lifetime = { 40, 120 }, shared = 0.125 },
  function(rng, options)
    return function(frame, resources)
      if (frame - 1) % options.every ~= 0 then return end
      local lifetime = rng:int(options.lifetime[1], options.lifetime[2])
      for _ = 1, options.per_cell do
        resources.add(rng:float() < options.shared and SHARED_LIFETIMES * lifetime or lifetime)
      end
    end
  end
)

define(
  "level_loads",
  { frames = 120, size = { KIB, 2 * MIB }, every = 30, per_level = 400, keep = 0.25 },
  function(rng, options)
    local loaded = {}
    return function(frame, resources)
      for _ = 1, (frame - 1) % options.every == 0 and options.per_level or 0 do
        loaded[#loaded + 1] = resources.add()
      end
      if frame % options.every ~= 0 then return end
      rng:shuffle(loaded)
      for _ = math.floor(#loaded * options.keep) + 1, #loaded do
        resources.retire(table.remove(loaded))
      end
    end
  end
)

define(
  "small_buffers",
  { frames = 100, size = { 256, 64 * KIB }, count = 5000, per_frame = 100 },
  function(rng, options)
    local slots = {}
    return function(_, resources)
      for _ = 1, #slots > 0 and options.per_frame or 0 do
        local slot = rng:int(1, #slots)
        resources.retire(slots[slot])
        slots[slot] = resources.add()
      end
      while #slots < options.count do
        slots[#slots + 1] = resources.add()
      end
    end
  end
)

return signature.enforce("workloads.", workloads)
