-- An engine's frame loop that defragments while it renders, with every barrier, wait and pass written by hand.
-- The four lines marked RULE keep it correct. Break one, and the run fails with the fault that it names.
local churn = require "vkchurn"

local FRAMES = 1000
local FRAMES_IN_FLIGHT = 2
local FRAMES_BETWEEN_JOBS = 25
local TRANSFORM_SIZE = 256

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

-- The churn: a few short-lived resources a frame, which leave holes when they go.
local function stream(dev, rng, longest_life)
  for _ = 1, rng:int(0, 2) do
    local texture = dev:texture {
      width = rng:int(1, 1024),
      height = rng:int(1, 1024),
      format = "r8g8b8a8_srgb",
      usage = { "sampled" },
      lifetime = rng:int(1, longest_life),
    }
    texture:fill(rng:int(1, 1 << 30))
    texture:on("prepare_move", prepare_texture)
  end
  for _ = 1, rng:int(0, 5) do
    new_buffer(
      dev,
      rng,
      { size = rng:int(1, 1024), usage = { "storage" }, lifetime = rng:int(1, longest_life) }
    )
  end
end

local function new_scene(dev, rng)
  new_buffer(dev, rng, { name = "vertices", size = 96 * churn.KiB, usage = { "vertex" } })
  new_buffer(dev, rng, { name = "indices", size = 24 * churn.KiB, usage = { "index" } })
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
    local strategy = #defrag.finished == 0 and "all" or "balanced"
    defrag.before = dev:stats()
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
    table.insert(defrag.finished, { job = defrag.job:stats(), before = defrag.before, after = dev:stats() })
    defrag.job, defrag.next_start = nil, frame + FRAMES_BETWEEN_JOBS
  end
end

local function report(dev, scene, finished, verified)
  local function total(part, key)
    local sum = 0
    for _, entry in ipairs(finished) do
      sum = sum + entry[part][key]
    end
    return sum
  end
  local function mean(part, key)
    return total(part, key) / #finished
  end
  local function line(label, format, ...)
    print(("%-14s %s"):format(label, format:format(...)))
  end

  local times = dev:timings()
  line("device", "%s", dev:info().name)
  line("moves", "%d in %d passes of %d jobs", total("job", "moves"), total("job", "passes"), #finished)
  line("bytes moved", "%.1f MiB", total("job", "bytes_moved") / churn.MiB)
  line("blocks", "%.1f before a job, %.1f after (means)", mean("before", "blocks"), mean("after", "blocks"))
  line(
    "unused",
    "%.1f MiB before, %.1f MiB after",
    mean("before", "free") / churn.MiB,
    mean("after", "free") / churn.MiB
  )
  line(
    "fragmentation",
    "%.2f before, %.2f after",
    mean("before", "fragmentation"),
    mean("after", "fragmentation")
  )
  line(
    "CPU frame",
    "%.2f ms median, %.2f ms p99, %.2f ms max",
    times.cpu.median,
    times.cpu.p99,
    times.cpu.max
  )
  line(
    "GPU frame",
    "%.2f ms median, %.2f ms p99, %.2f ms max",
    times.gpu.median,
    times.gpu.p99,
    times.gpu.max
  )
  line("camera moves", "%d", scene.camera_moves)
  line("checked", "the checksums of %d frames, and the %d resources left", dev.frame, verified)
end

local function frame_loop(longest_life)
  return function(dev, rng)
    local scene = new_scene(dev, rng)
    local defrag = { next_start = FRAMES_BETWEEN_JOBS, finished = {} }
    for frame in dev:frames(FRAMES) do
      stream(dev, rng, longest_life)
      draw(dev, scene, frame)
      defragment(dev, defrag, frame)
    end

    if defrag.job then defrag.job:cancel() end
    dev:wait_idle()
    for _, slot in ipairs(scene.slots) do
      check(scene, slot)
    end
    assert(scene.camera_moves > 0, "the camera never moved")
    report(dev, scene, defrag.finished, dev:verify())
  end
end

-- Blocks hold only a few of the larger textures, so this churn really fragments them.
local options = {
  barriers = "manual",
  block_size = 8 * churn.MiB,
  frames_in_flight = FRAMES_IN_FLIGHT,
  tags = { "defrag", "sample" },
}

churn.scenario("a frame loop whose resources live up to 10 frames", options, frame_loop(10))
churn.scenario("a frame loop whose resources live up to 300 frames", options, frame_loop(300))
