-- A particle system in the user's GLSL runs by device address, while a job moves its buffers again and again.
local churn = require "vkchurn"

local EMITTERS, PARTICLES, FRAMES, GROUP_SIZE = 6, 500, 60, 64
local FLOOR, GRAVITY, STEP = 0.0, -9.5, 1 / 32

-- `precise` forbids fused multiply-adds, so every device rounds as Lua does below.
local SOURCE = [[
#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;

struct Particle { float height, speed; };
layout(buffer_reference, std430) buffer Particles { Particle at[]; };
layout(push_constant) uniform Push { uint count; float step; Particles particles; };
layout(binding = 0) uniform World { float gravity, floor; } world;

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  precise float speed = particles.at[i].speed + world.gravity * step;
  precise float height = particles.at[i].height + speed * step;
  if (height < world.floor) {
    height = world.floor;
    speed *= -0.5;
  }
  particles.at[i] = Particle(height, speed);
}]]

local function to_float32(number)
  return (string.unpack("f", string.pack("f", number)))
end

local function after_all_frames(height, speed)
  for _ = 1, FRAMES do
    speed = to_float32(speed + GRAVITY * STEP)
    height = to_float32(height + speed * STEP)
    if height < FLOOR then
      height, speed = FLOOR, speed * -0.5
    end
  end
  return height, speed
end

churn.scenario("particles keep flying while their buffers move", { tags = { "defrag" } }, function(dev, rng)
  local simulate = dev:shader { name = "simulate", glsl = SOURCE }
  local world = dev:buffer { name = "world", size = 8, usage = { "uniform", "transfer_dst" } }
  world:upload(string.pack("ff", GRAVITY, FLOOR))

  -- A set goes stale when its buffer moves. An address needs no handler, as each dispatch takes it anew.
  local set = dev:descriptor_set { world }
  world:on("moving", function()
    set:retire()
    set = dev:descriptor_set { world }
  end)

  local emitters = {}
  for i = 1, EMITTERS do
    local first, last = {}, {}
    for at = 1, PARTICLES do
      local height, speed = to_float32(1 + 4 * rng:float()), to_float32(6 * rng:float() - 3)
      first[at], last[at] =
        string.pack("ff", height, speed), string.pack("ff", after_all_frames(height, speed))
    end
    local usage = { "storage", "transfer_src", "transfer_dst" }
    local buffer = dev:buffer { name = "particles", size = 8 * PARTICLES, usage = usage }
    buffer:upload(table.concat(first))
    emitters[i] = { buffer = buffer, expected = table.concat(last), moves = 0 }
    buffer:on("moved", function()
      emitters[i].moves = emitters[i].moves + 1
    end)
  end

  local job
  for _ in dev:frames(FRAMES) do
    job = job or dev:defragment { strategy = "all", max_moves = 3 }
    if job:step() then job = nil end

    local cmd = dev.graphics:commands()
    for _, emitter in ipairs(emitters) do
      local groups = (PARTICLES + GROUP_SIZE - 1) // GROUP_SIZE
      cmd:dispatch(simulate, set, { groups = { groups }, push = { PARTICLES, STEP, emitter.buffer } })
    end
    cmd:submit()
  end

  dev:wait_idle()
  for _, emitter in ipairs(emitters) do
    assert(emitter.moves > 1, "the buffer did not keep moving")
    assert(emitter.buffer:download() == emitter.expected, "the GPU's particles differ from Lua's")
  end
end)
