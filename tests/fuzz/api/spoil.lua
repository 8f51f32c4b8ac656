-- Turns a plausible list of arguments into a wrong one, by changing one value somewhere in it.
local churn = require "vkchurn"

-- Each is small or absurd: a size between the two would be accepted, and only make the run slow.
-- stylua: ignore
local NUMBERS = {
  0, 1, 2, 3, 7, 63, 65, 255, 257, 4097, 20000, -1, -4096, 0.5, -0.0, 3.0, 0 / 0, 1 / 0, -1 / 0, 1e300, 2 ^ 63, 5e-324,
  (1 << 32) - 1, 1 << 32, (1 << 32) + 1, 1 << 40, (1 << 48) - 1, 1 << 48, (1 << 48) + 1, 1 << 62,
  math.maxinteger, math.maxinteger - 63, math.mininteger,
}

-- stylua: ignore
local WORDS = {
  "", "\0", "gpu\0", "%s%n%d", "\xff\xfe", "12", ("long"):rep(600), "size", "offset", "name", "width", "height",
  "depth", "mip", "mips", "layer", "layers", "samples", "format", "usage", "alignment", "heap", "pool", "block",
  "footprint", "lifetime", "residency", "dedicated", "row_stride", "slice_stride", "x", "y", "z", "aspect", "region",
  "layout", "src", "dst", "src_offset", "dst_offset", "slots", "record_size", "merge_gap", "room", "queue",
  "max_bytes", "max_moves", "cube", "block_size", "memory_type", "atom", "granularity", "image_alignment",
  "max_allocation_size", "buffer", "frame", "kind", "count", "resource", "from", "graphics", "gpu", "readback",
  "storage", "stencil", "undefined", "none", "d32_sfloat",
}

-- `own_error` is what the script's own code raises, and so may come back from any call.
local spoil = { words = WORDS, own_error = {} }

local function raise_own_error()
  error(spoil.own_error)
end

-- Values that a careless binding would mishandle.
local function odd_values()
  local cycle, holes = {}, {}
  cycle[1], cycle.region, cycle.footprint, cycle.src, cycle.profile = cycle, cycle, cycle, cycle, cycle
  -- Lua finds a length of 2^40 for this.
  for power = 40, 0, -1 do
    holes[1 << power] = "storage"
  end
  local raises_on_access = setmetatable(
    {},
    { __index = raise_own_error, __len = raise_own_error, __newindex = raise_own_error }
  )
  return {
    true,
    false,
    {},
    { {} },
    cycle,
    holes,
    raises_on_access,
    os.clock,
    coroutine.create(os.clock),
    io.stdin,
    churn.rng(1),
  }
end
local ODD_VALUES = odd_values()

local TYPES = {}
for type_name in pairs(require("vkchurn.core").types) do
  TYPES[#TYPES + 1] = type_name
end
table.sort(TYPES)

-- A random value of any type. It may be nil, if the world has no object of the type that was chosen.
function spoil.junk(world, other)
  local rng = world.rng
  local choice = rng:int(1, 10)
  if choice <= 3 then return rng:pick(NUMBERS) end
  if choice <= 5 then return rng:pick(WORDS) end
  if choice <= 7 then return rng:pick(ODD_VALUES) end
  if choice == 8 then return world.ended[1] and rng:pick(world.ended) end
  return (choice == 9 and world or other):pick(rng:pick(TYPES))
end

-- The keys are sorted, as the order of `next` differs between runs.
local function keys_of(fields)
  local keys = {}
  for key in next, fields do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

local function spoiled(value, world, other)
  local rng = world.rng
  if rng:int(1, 4) == 1 then return spoil.junk(world, other) end
  if type(value) == "number" then
    return rng:int(1, 4) == 1 and value + rng:int(-2, 2) or rng:pick(NUMBERS)
  end
  if type(value) == "string" then return rng:int(1, 2) == 1 and value:sub(2) or rng:pick(WORDS) end
  if type(value) == "userdata" then return other:pick(require("vkchurn.core").type(value)) end
  if type(value) ~= "table" then return spoil.junk(world, other) end

  local keys = keys_of(value)
  if keys[1] and rng:int(1, 3) > 1 then
    local key = rng:pick(keys)
    value[key] = spoiled(value[key], world, other)
  else
    value[rng:int(1, 8) == 1 and rng:int(0, 3) or rng:pick(WORDS)] = spoiled(1, world, other)
  end
  return value
end

-- `arguments` comes from table.pack. It is changed in place, as are the tables in it.
function spoil.arguments(arguments, world, other)
  local rng = world.rng
  local position = rng:int(1, 6) == 1 and rng:int(1, arguments.n + 1)
    or rng:int(math.min(2, arguments.n), arguments.n)
  position = math.max(position, 1)
  arguments[position] = spoiled(arguments[position], world, other)
  arguments.n = math.max(arguments.n, position)
end

return spoil
