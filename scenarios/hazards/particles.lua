-- The mistakes of a particle system that runs by device address, each beside its cure. ../defrag/particles.lua is the
-- whole system.
local churn = require "vkchurn"

local SOURCE = [[
#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference, std430) buffer Particles { uint age[]; };
layout(push_constant) uniform Push { Particles particles; };
layout(binding = 0) uniform World { uint step; };
void main() { particles.age[gl_GlobalInvocationID.x] += step; }]]

-- Each scenario passes only if the particles have aged by so many steps at its end.
local function twin(name, options, steps, body)
  churn.scenario(name, options, function(dev)
    local system = {
      shader = dev:shader { name = "age", glsl = SOURCE },
      world = dev:buffer { name = "world", size = 4, usage = { "uniform", "transfer_dst" } },
      particles = dev:buffer { name = "particles", size = 256, usage = { "transfer_src", "transfer_dst" } },
    }
    system.world:upload(string.pack("I4", 1))
    system.particles:upload(string.rep("\0", 256))
    system.set = dev:descriptor_set { system.world }
    function system.step(cmd)
      return cmd:dispatch(system.shader, system.set, { push = { system.particles } })
    end
    body(dev, system)
    dev:wait_idle()
    assert(system.particles:download() == string.pack("I4", steps):rep(64))
  end)
end

local function move(dev, buffer)
  dev:migrate({ resources = { buffer }, to = "host" }):run()
end

local STALE = { profile = "nvidia-bar", expect = "stale_descriptor" }

twin("wrong: an address from before a move", STALE, 1, function(dev, system)
  local cmd = system.step(dev.compute:commands())
  move(dev, system.particles)
  cmd:submit()
end)

twin("wrong: a set from before a move", STALE, 1, function(dev, system)
  move(dev, system.world)
  system.step(dev.compute:commands()):submit()
end)

twin("right: both are taken after the move", { profile = "nvidia-bar" }, 1, function(dev, system)
  move(dev, system.particles)
  move(dev, system.world)
  system.set = dev:descriptor_set { system.world }
  system.step(dev.compute:commands()):submit()
end)

twin(
  "wrong: two steps with no barrier",
  { barriers = "manual", expect = "missing_barrier" },
  2,
  function(dev, system)
    system.step(system.step(dev.compute:commands())):submit()
  end
)

twin("right: a barrier between the steps", { barriers = "manual" }, 2, function(dev, system)
  local cmd = system.step(dev.compute:commands())
  cmd:barrier(system.particles, "shader_write", { "shader_read", "shader_write" })
  system.step(cmd):submit()
end)

twin("wrong: steps on two queues", { expect = "queue_hazard" }, 2, function(dev, system)
  system.step(dev.compute:commands()):submit()
  system.step(dev.graphics:commands()):submit()
end)

twin("right: the second queue waits", {}, 2, function(dev, system)
  dev.graphics:wait_for(dev.compute, system.step(dev.compute:commands()):submit())
  system.step(dev.graphics:commands()):submit()
end)

twin("wrong: a pass begins while a step runs", { expect = "queue_hazard" }, 1, function(dev, system)
  system.step(dev.graphics:commands()):submit()
  dev:defragment({ strategy = "all" }):begin_pass()
end)

twin("right: the pass waits for the step", {}, 1, function(dev, system)
  dev.compute:wait_for(dev.graphics, system.step(dev.graphics:commands()):submit())
  local job = dev:defragment { strategy = "all" }
  job:begin_pass()
  job:end_pass()
end)

twin("wrong: releasing the shader while it runs", { expect = "in_use" }, 1, function(dev, system)
  system.step(dev.compute:commands()):submit()
  system.shader:release()
end)

twin("right: retiring it with its list", {}, 1, function(dev, system)
  system.step(dev.compute:commands()):track(system.shader):submit()
end)

twin("wrong: a set that does not fit the shader", { expect = "invalid_argument" }, 1, function(dev, system)
  system.set = dev:descriptor_set { dev:buffer { size = 4, usage = { "storage" } } }
  system.step(dev.compute:commands()):submit()
end)
