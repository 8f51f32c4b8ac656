-- The four workloads of the comparison with VMA, as lists of allocations, frees and defragmentations.
local churn = require "vkchurn"

local traces =
  { names = { "sample", "streaming", "levels", "small" }, ALLOCATE = 0, FREE = 1, DEFRAGMENT = 2 }

local KiB, MiB = 1 << 10, 1 << 20
local random = math.random

traces.BLOCK_SIZE = 64 * MiB

local Trace = {}
Trace.__index = Trace

function Trace:add(kind, id, size, alignment)
  local n = #self.kinds + 1
  self.kinds[n], self.targets[n], self.sizes[n], self.alignments[n] = kind, id, size or 0, alignment or 0
end

-- Ids are reused, so that they stay below the most that is ever live.
function Trace:allocate(size, alignment)
  local id = table.remove(self.spare_ids)
  if not id then
    id, self.ids = self.ids, self.ids + 1
  end
  self:add(traces.ALLOCATE, id, size, alignment)
  return id
end

function Trace:free(id)
  table.insert(self.spare_ids, id)
  self:add(traces.FREE, id)
end

function Trace:scaled(count)
  return math.max(1, math.floor(count * self.scale + 0.5))
end

-- Frees ids at random until `keep` are left, and defragments.
function Trace:thin_out(live, keep)
  for n = #live, keep + 1, -1 do
    local i = random(n)
    self:free(live[i])
    live[i] = live[n]
    live[n] = nil
  end
  self:add(traces.DEFRAGMENT, 0)
end

-- Six waves of load, each 600 busy frames and 400 quiet ones, then a defragmentation.
function Trace:waves(each_frame)
  local dying = {}
  for frame = 0, 5999 do
    for _, id in ipairs(dying[frame] or {}) do
      self:free(id)
    end
    each_frame(frame, frame % 1000 < 600, function(lifetime, size, alignment)
      dying[frame + lifetime] = dying[frame + lifetime] or {}
      table.insert(dying[frame + lifetime], self:allocate(size, alignment))
    end)
    if frame % 1000 == 999 then self:add(traces.DEFRAGMENT, 0) end
  end
end

local function buffer(smallest, largest)
  return math.floor(smallest * (largest / smallest) ^ random()), 16 << 2 * random(0, 2)
end

-- Of a hundred textures, how many are at most 128, 256, ... 4096 texels wide.
local TEXTURES_UP_TO = { 20, 45, 70, 90, 99, 100 }

-- Block-compressed, with all its mips.
local function texture()
  local class, rank = 1, random(100)
  while rank > TEXTURES_UP_TO[class] do
    class = class + 1
  end
  local width = 64 << class
  local size = width * width * 4 // 3 // random(2)
  local alignment = size < 64 * KiB and 4 * KiB or 64 * KiB
  return (size + alignment - 1) & -alignment, alignment
end

local function asset()
  if random() < 0.4 then return texture() end
  return buffer(KiB, 2 * MiB)
end

local workloads = {}

-- Textures of any size and tiny buffers, with random lifetimes.
function workloads.sample(trace)
  trace:waves(function(_, busy, spawn)
    for _ = 1, busy and trace:scaled(2) or 0 do
      for _ = 1, random(0, 2) do
        spawn(random(1000), random(1024) * random(1024) * 4, KiB)
      end
      for _ = 1, random(0, 5) do
        spawn(random(1000), random(1024), 64)
      end
    end
  end)
end

-- The assets of a world cell come and go together, but for one in eight that other cells share.
function workloads.streaming(trace)
  trace:waves(function(frame, busy, spawn)
    if frame % (busy and 10 or 50) ~= 0 then return end
    local cell_lifetime = random(100, 400)
    for _ = 1, trace:scaled(80) do
      local shared_lifetime = random(8) == 1 and random(500, 3000)
      local size, alignment = asset()
      spawn(shared_lifetime or cell_lifetime, size, alignment)
    end
  end)
end

-- Six levels load, and a quarter of what is live survives each.
function workloads.levels(trace)
  local live = {}
  for _ = 1, 6 do
    for _ = 1, trace:scaled(2500) do
      table.insert(live, trace:allocate(asset()))
    end
    trace:thin_out(live, #live // 4)
  end
end

-- Many small buffers replace each other at random, then a third of them go.
function workloads.small(trace)
  local live = {}
  for _ = 1, 3 do
    for i = #live + 1, trace:scaled(60000) do
      live[i] = trace:allocate(buffer(256, 64 * KiB))
    end
    for _ = 1, trace:scaled(150000) do
      local i = random(#live)
      trace:free(live[i])
      live[i] = trace:allocate(buffer(256, 64 * KiB))
    end
    trace:thin_out(live, #live - #live // 3)
  end
end

-- A million small buffers, and then as many replaced at random if `churned`.
local function million(churned)
  return function(trace)
    local live = {}
    for i = 1, trace:scaled(1000000) do
      live[i] = trace:allocate(buffer(64, 4 * KiB))
    end
    for _ = 1, churned and #live or 0 do
      local i = random(#live)
      trace:free(live[i])
      live[i] = trace:allocate(buffer(64, 4 * KiB))
    end
  end
end

workloads.million, workloads.million_churned = million(false), million(true)

-- Adds the form that trace.h reads, and the bytes that are live at the peak and at each defragmentation.
local function finish(trace)
  local packed, size_of, live = {}, {}, 0
  trace.peak_bytes, trace.trough_bytes = 0, {}
  for i, kind in ipairs(trace.kinds) do
    local id = trace.targets[i]
    packed[i] = string.pack("I4I4I4I4", kind, id, trace.sizes[i], trace.alignments[i])
    if kind == traces.ALLOCATE then
      size_of[id], live = trace.sizes[i], live + trace.sizes[i]
      trace.peak_bytes = math.max(trace.peak_bytes, live)
    elseif kind == traces.FREE then
      live = live - size_of[id]
    else
      table.insert(trace.trough_bytes, live)
    end
  end
  trace.packed, trace.operations = table.concat(packed), #packed - #trace.trough_bytes
  return trace
end

-- `scale` multiplies the number of allocations.
function traces.generate(name, seed, scale)
  local trace =
    { kinds = {}, targets = {}, sizes = {}, alignments = {}, ids = 0, spare_ids = {}, scale = scale }
  math.randomseed(seed)
  workloads[name](setmetatable(trace, Trace))
  return finish(trace)
end

-- Runs a trace as a script would, and calls at_trough() where it defragments. `pool` may be nil.
function traces.replay(trace, dev, at_trough, pool)
  local live, targets, sizes, alignments = {}, trace.targets, trace.sizes, trace.alignments
  local ALLOCATE, FREE = traces.ALLOCATE, traces.FREE
  for i, kind in ipairs(trace.kinds) do
    if kind == ALLOCATE then
      live[targets[i]] = dev:allocate { size = sizes[i], alignment = alignments[i], pool = pool }
    elseif kind == FREE then
      live[targets[i]]:release()
    elseif at_trough then
      at_trough()
    end
  end
end

function traces.blocks_for(bytes)
  return (bytes + traces.BLOCK_SIZE - 1) // traces.BLOCK_SIZE
end

-- Calls fn(trace, title, name) for each workload on each seed of the environment's SEEDS, at its SCALE.
function traces.each(fn)
  local scale = assert(tonumber(os.getenv "SCALE" or "1"), "SCALE must be a number")
  for _, name in ipairs(traces.names) do
    for word in (os.getenv "SEEDS" or "1 2 3"):gmatch "%S+" do
      local seed = assert(math.tointeger(word), "SEEDS must be integers, apart by spaces")
      fn(traces.generate(name, seed, scale), ("%s, seed %d"):format(name, seed), name)
    end
  end
end

-- Any scale fits this heap, and VMA has no granularity to mind. Bare allocations take no real memory under a profile.
local PROFILE = {
  heaps = { { size = 1 << 40, device_local = true } },
  types = { { heap = 0, flags = { "device_local" } } },
  granularity = 1,
}

-- A device for comparing allocators. VMA gets its best settings, and so is compiled without assertions.
function traces.open(allocator)
  require("luv").os_setenv("CXXFLAGS", "-DNDEBUG")
  return churn.open { allocator = allocator, block_size = traces.BLOCK_SIZE, profile = PROFILE }
end

-- Such a device, and a pool whose blocks are the same under any allocator.
function traces.open_pool(allocator)
  local dev = traces.open(allocator)
  return dev, dev:pool { block_size = traces.BLOCK_SIZE }
end

return traces
