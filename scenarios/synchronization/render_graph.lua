-- A small render graph. Passes declare what they read and write. The graph gives each transient resource a place in
-- one heap, where resources whose passes do not overlap share memory, and derives every barrier and wait.
--
-- Ambient occlusion runs on the compute queue, beside the shadows. Take a line out of `run_frame` to see what
-- vkchurn says of a graph that forgets it.
local churn = require "vkchurn"

local SIZE = 256

local function target(format, usage)
  return { width = SIZE, height = SIZE, format = format, usage = { usage, "sampled" } }
end

local RESOURCES = {
  depth = target("d16_unorm", "depth_attachment"),
  normals = target("r8g8b8a8_unorm", "color_attachment"),
  shadows = target("d16_unorm", "depth_attachment"),
  occlusion = { size = SIZE * SIZE, usage = { "storage" } },
  lit = target("r16g16b16a16_sfloat", "color_attachment"),
  bloom = target("r16g16b16a16_sfloat", "color_attachment"),
  final = { width = SIZE, height = SIZE, usage = { "color_attachment", "transfer_src" } },
}

local PASSES = {
  { name = "geometry", queue = "graphics", reads = {}, writes = { "depth", "normals" } },
  { name = "occlusion", queue = "compute", reads = { "depth", "normals" }, writes = { "occlusion" } },
  { name = "shadows", queue = "graphics", reads = {}, writes = { "shadows" } },
  {
    name = "lighting",
    queue = "graphics",
    reads = { "normals", "shadows", "occlusion" },
    writes = { "lit" },
  },
  { name = "bloom", queue = "graphics", reads = { "lit" }, writes = { "bloom" } },
  { name = "tone map", queue = "graphics", reads = { "bloom" }, writes = { "final" } },
}

-- ---- Compiling: lifetimes, and then places ----

local function find_lifetimes()
  local nodes, by_name = {}, {}
  for index, pass in ipairs(PASSES) do
    for _, name in ipairs(pass.writes) do
      by_name[name] = { name = name, first = index, last = index }
      nodes[#nodes + 1] = by_name[name]
    end
    for _, name in ipairs(pass.reads) do
      by_name[name].last = index
    end
  end
  return nodes, by_name
end

local function share_memory(a, b)
  return a.offset < b.offset + b.size and b.offset < a.offset + a.size
end

-- Gives each node the lowest offset that no earlier node holds during its passes, and returns the heap's size.
local function place(dev, nodes)
  local page, heap_size = math.max(dev:info().profile.granularity, 64 * churn.KiB), 0
  for index, node in ipairs(nodes) do
    node.size = (dev:requirements(RESOURCES[node.name]) + page - 1) // page * page
    node.offset = 0
    repeat
      local moved = false
      for _, other in ipairs { table.unpack(nodes, 1, index - 1) } do
        if other.last >= node.first and share_memory(node, other) then
          node.offset, moved = other.offset + other.size, true
        end
      end
    until not moved
    heap_size = math.max(heap_size, node.offset + node.size)
  end
  return heap_size
end

local function compile(dev)
  local nodes, by_name = find_lifetimes()
  local heap = dev:heap { name = "transients", size = place(dev, nodes), aliasing = true }
  for _, node in ipairs(nodes) do
    local description = { name = node.name, heap = heap, offset = node.offset }
    for key, value in pairs(RESOURCES[node.name]) do
      description[key] = value
    end
    node.resource = description.width and dev:texture(description) or dev:buffer(description)
    node.set = node.name ~= "final" and dev:descriptor_set { node.resource } or nil
    node.used = {} -- for each queue, the fence value of the last pass that used it there
  end
  return nodes, by_name, heap
end

-- ---- Running ----

local function wait_for_uses(dev, queue, node)
  for other, value in pairs(node.used) do
    if dev[other] ~= queue then queue:wait_for(dev[other], value) end
  end
end

local function write(cmd, node, frame)
  local resource = node.resource
  if resource.kind == "buffer" then
    cmd:alias(resource, nil, "shader_write"):write(node.set, frame)
    return
  end
  cmd:alias(resource, nil, "attachment", { layout = "attachment" })
  cmd:render(resource, { clear = resource.format == "d16_unorm" and 1 or { frame % 2, 0, 0, 1 } })
  -- The pass that writes a target also makes it ready to be read, so that readers on two queues do not race to.
  if node.set then
    cmd:barrier(resource, "attachment", "shader_read", { layout = "shader_read", to_stages = "fragment" })
  else
    cmd:barrier(resource, "attachment", "transfer_read", { layout = "transfer_src" })
  end
end

local function run_frame(dev, nodes, by_name, frame)
  local sums = {}
  for _, pass in ipairs(PASSES) do
    local queue = dev[pass.queue]
    local cmd = queue:commands()
    for _, name in ipairs(pass.reads) do
      queue:wait_for(table.unpack(by_name[name].written))
      sums[name] = cmd:read(by_name[name].set, { stage = queue == dev.compute and "compute" or "fragment" })
    end
    for _, name in ipairs(pass.writes) do
      -- The barrier of cmd:alias follows this queue's uses of the memory. Another queue's need a wait.
      for _, other in ipairs(nodes) do
        if share_memory(by_name[name], other) then wait_for_uses(dev, queue, other) end
      end
      write(cmd, by_name[name], frame)
    end
    local value = cmd:submit()
    for _, name in ipairs(pass.reads) do
      by_name[name].used[pass.queue] = value
    end
    for _, name in ipairs(pass.writes) do
      by_name[name].used[pass.queue], by_name[name].written = value, { queue, value }
    end
  end

  local present = dev.graphics:commands()
  local pixel = present:download(by_name.final.resource, { width = 1, height = 1 })
  present:submit()
  return { occlusion = sums.occlusion, pixel = pixel }
end

churn.scenario("transient targets share a heap, beside async compute", { barriers = "manual" }, function(dev)
  local nodes, by_name, heap = compile(dev)
  local unaliased = 0
  for _, node in ipairs(nodes) do
    unaliased = unaliased + node.size
  end
  assert(heap.size < 0.8 * unaliased)

  local outputs = {}
  for frame in dev:frames(8) do
    outputs[frame] = run_frame(dev, nodes, by_name, frame)
  end
  dev:wait_idle()
  for frame, output in ipairs(outputs) do
    assert(output.occlusion:checksums()[1] == churn.checksum(churn.pattern(frame, SIZE * SIZE)))
    assert(output.pixel:bytes() == string.char(frame % 2 * 255, 0, 0, 255))
  end
end)
