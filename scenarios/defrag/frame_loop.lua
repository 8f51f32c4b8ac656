-- An engine's frame loop that defragments while it renders, with every barrier, wait and pass written by hand.
-- The four lines marked RULE keep it correct. Break one, and the run fails with the fault that it names.
local churn = require "vkchurn"

local KiB, MiB = churn.KiB, churn.MiB

local FRAMES = 1000
local FRAMES_IN_FLIGHT = 2
local FRAMES_BETWEEN_JOBS = 25
local TRANSFORM_SIZE = 256
local LEVEL_LOADED, LEVEL_UNLOADED = 300, 600 -- frames
local TERRAIN_SIZE = 96 * MiB

-- A move is a copy, so the resource must first be made readable by the transfer queue.
local function prepare_buffer(move)
  move:barrier("none", "transfer_read")
end

local function prepare_texture(move)
  move:barrier("none", "transfer_read", { layout = "general" })
end

-- Contents come from a seed, so that dev:verify() can tell whether they survived their moves.
local function new_buffer(dev, rng, description)
  local buffer = dev:buffer(description)
  buffer:fill(rng:int(1, 1 << 30))
  buffer:on("prepare_move", prepare_buffer)
  return buffer
end

local function new_texture(dev, rng, description)
  description.format, description.usage = "r8g8b8a8_srgb", { "sampled" }
  local texture = dev:texture(description)
  texture:fill(rng:int(1, 1 << 30))
  texture:on("prepare_move", prepare_texture)
  return texture
end

-- The churn: a few short-lived resources a frame, which leave holes when they go.
local function stream(dev, rng)
  for _ = 1, rng:int(0, 2) do
    local width, height = rng:int(1, 512), rng:int(1, 512)
    new_texture(dev, rng, { name = "effect", width = width, height = height, lifetime = rng:int(1, 10) })
  end
  for _ = 1, rng:int(0, 5) do
    local size = rng:int(1, 1024)
    new_buffer(
      dev,
      rng,
      { name = "particles", size = size, usage = { "storage" }, lifetime = rng:int(1, 10) }
    )
  end
end

local function new_scene(dev, rng)
  new_buffer(dev, rng, { name = "vertices", size = 96 * KiB, usage = { "vertex" } })
  new_buffer(dev, rng, { name = "indices", size = 24 * KiB, usage = { "index" } })
  local camera = new_buffer(dev, rng, { name = "camera", size = 256, usage = { "uniform" } })

  -- The CPU writes one region while the GPU reads another. Mapped memory never moves.
  local transforms = dev:buffer {
    name = "transforms",
    size = FRAMES_IN_FLIGHT * TRANSFORM_SIZE,
    usage = { "uniform" },
    residency = "gpu_upload",
  }
  local slots = {}
  for i = 1, FRAMES_IN_FLIGHT do
    local offset = (i - 1) * TRANSFORM_SIZE
    slots[i] = {
      offset = offset,
      set = dev:descriptor_set { transforms:view { offset = offset, size = TRANSFORM_SIZE } },
    }
  end

  local scene = {
    camera = camera,
    camera_set = dev:descriptor_set { camera, name = "camera set" },
    camera_sum = camera:checksum(),
    camera_moves = 0,
    mapping = transforms:map(),
    slots = slots,
  }
  -- Frames in flight still use the old set, so the handler only leaves a note for the next frame.
  camera:on("moving", function()
    scene.rebind = true -- RULE: a set made before a move points at the old place (stale_descriptor)
  end)
  return scene
end

-- Compares what the shaders read, in the frame that last used this slot, with what was written.
local function check(scene, slot)
  if not slot.frame then return end
  assert(slot.camera:checksums()[1] == scene.camera_sum, "wrong camera in frame " .. slot.frame)
  assert(slot.transform:checksums()[1] == slot.transform_sum, "wrong transform in frame " .. slot.frame)
end

local function draw(dev, scene, frame)
  -- Frame pacing has waited for this slot's last frame: its results are in, and its region is free.
  local slot = scene.slots[frame % FRAMES_IN_FLIGHT + 1]
  check(scene, slot)
  local transform = churn.pattern(frame, TRANSFORM_SIZE)
  scene.mapping:write(slot.offset, transform)

  local cmd = dev.graphics:commands()
  if scene.rebind then
    cmd:track(scene.camera_set) -- RULE: the old set must outlive the frames that use it (in_use)
    scene.camera_set = dev:descriptor_set { scene.camera, name = "camera set" }
    scene.rebind, scene.camera_moves = false, scene.camera_moves + 1
  end
  slot.camera = cmd:read(scene.camera_set)
  slot.transform = cmd:read(slot.set)
  slot.frame, slot.transform_sum = frame, churn.checksum(transform)
  cmd:submit()
end

-- Takes the defragmentation one step on: starts a job, begins a pass, or ends one. It never stalls a frame.
local function defragment(dev, defrag, frame)
  if not defrag.job and frame >= defrag.next_start then
    -- The first job moves everything, so that a missing handler shows on every seed.
    local strategy = defrag.jobs_done == 0 and "all" or "balanced"

    defrag.job = dev:defragment { queue = dev.transfer, strategy = strategy, max_moves = 20 }
  end

  if defrag.job and not defrag.last_old_use then
    local copied = defrag.job:begin_pass()
    dev.graphics:wait_for(dev.transfer, copied) -- RULE: later frames read the new copies (queue_hazard)
    defrag.last_old_use = dev.graphics:submitted()
  end

  if not defrag.last_old_use then return end
  -- RULE: ending the pass frees the old copies, which earlier frames may still read (pass_ended_early)
  if dev.graphics:completed() < defrag.last_old_use then return end
  defrag.last_old_use = nil
  if defrag.job:end_pass() then
    defrag.job, defrag.next_start, defrag.jobs_done = nil, frame + FRAMES_BETWEEN_JOBS, defrag.jobs_done + 1
  end
end

local function say(format, ...)
  print(format:format(...))
end

-- Runs the loop, and calls `each_frame` before a frame draws.
local function frame_loop(dev, rng, each_frame)
  local scene = new_scene(dev, rng)
  local defrag = { next_start = FRAMES_BETWEEN_JOBS, jobs_done = 0 }
  for frame in dev:frames(FRAMES) do
    stream(dev, rng)
    each_frame(frame)
    draw(dev, scene, frame)
    defragment(dev, defrag, frame)
  end

  if defrag.job then defrag.job:cancel() end
  dev:wait_idle()
  for _, slot in ipairs(scene.slots) do
    check(scene, slot)
  end
  assert(scene.camera_moves > 0, "the camera never moved")
  local intact, stats = dev:verify(), dev:stats()
  say(
    "%d moves copied %.0f MiB. Every frame read the right bytes, and the %d resources left are intact.",
    stats.moves,
    stats.bytes_moved / MiB,
    intact
  )
end

local options = {
  barriers = "manual",
  block_size = 8 * MiB,
  frames_in_flight = FRAMES_IN_FLIGHT,
  tags = { "defrag", "sample" },
}

churn.scenario("resources move while frames use them", options, function(dev, rng)
  frame_loop(dev, rng, function() end)
  local times = dev:timings()
  say(
    "A frame took %.2f ms of the CPU and %.2f ms of %s (medians).",
    times.cpu.median,
    times.gpu.median,
    dev:info().name
  )
end)

churn.scenario("defragmentation makes room for the next level", options, function(dev, rng)
  local level, terrain, before = {}, nil, nil

  -- Every fifth texture outlives the level, so in the end each block holds a few that keep it from being freed.
  local function load(frame)
    local shared = frame % 5 == 0
    local size =
      { name = shared and "shared" or "level", width = rng:int(256, 640), height = rng:int(256, 640) }
    local texture = new_texture(dev, rng, size)
    level[#level + 1] = not shared and texture or nil
  end

  local function new_terrain()
    return new_buffer(dev, rng, { name = "terrain", size = TERRAIN_SIZE, usage = { "vertex" } })
  end

  local function unload(frame)
    dev:set_budget(level[1]:location().memory_heap, dev:stats().reserved) -- the card is full
    for _, texture in ipairs(level) do
      texture:release()
    end
    before = dev:stats()
    local fault = churn.expect_fault("out_of_memory", new_terrain)
    say(
      "Frame %d: the level unloads. %.0f MiB is in use, but it is spread over %.0f MiB of blocks,",
      frame,
      before.used / MiB,
      before.reserved / MiB
    )
    say("  so the next level's terrain of %d MiB is refused (%s).", TERRAIN_SIZE // MiB, fault.cause)
  end

  local function retry(frame)
    local now = dev:stats()
    if now.reclaimable > options.block_size then return end
    terrain = new_terrain()
    say(
      "Frame %d: defragmentation has moved %.0f MiB and given back %.0f MiB. The terrain fits.",
      frame,
      (now.bytes_moved - before.bytes_moved) / MiB,
      (before.reserved - now.reserved) / MiB
    )
  end

  frame_loop(dev, rng, function(frame)
    if frame <= LEVEL_LOADED then load(frame) end
    if frame == LEVEL_UNLOADED then unload(frame) end
    if frame > LEVEL_UNLOADED and not terrain then retry(frame) end
  end)
  assert(terrain, "the terrain never fitted")
end)
