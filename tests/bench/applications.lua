-- What the layer costs a program: time and bytes against GFXReconstruct, glmark2's score, and memory over a long run.
local background = require "tests.support.background"
local bench = require "tests.bench.lib.bench"
local command = require "tests.support.command"
local programs = require "tests.support.applications"
local uv = require "luv"

local ROUNDS = 3
local folder = command.scratch()

local function under_layer(words, ...)
  local all = { command.path, "exec", "--profile", "nvidia-bar", ... }
  all[#all + 1] = "--"
  return table.move(words, 1, #words, #all + 1, all)
end

local function run(words, env)
  local result = command.exec(words, { env = env, timeout = 900 })
  assert(result.status == 0, result.output)
  return result
end

-- The least seconds of some rounds: on the clock, and of all processes' CPU time.
local function least_time(words, env)
  local wall, cpu = math.huge, math.huge
  for _ = 1, ROUNDS do
    local timed = run({ "/usr/bin/time", "-f", "%e %U %S", table.unpack(words) }, env)
    local elapsed, user, system = timed.stderr:match "(%S+) (%S+) (%S+)\n$"
    wall, cpu = math.min(wall, tonumber(elapsed)), math.min(cpu, user + system)
  end
  return wall, cpu
end

do
  bench.section("Recording a program that makes and destroys 500,000 resources", "GFXReconstruct")
  local words, recording, capture =
    { programs.many, "500000", "1000" }, folder .. "/many.lua", folder .. "/many.gfxr"
  local plain_wall, plain_cpu = least_time(words)
  local our_wall, our_cpu = least_time(under_layer(words, "--record", recording))
  local their_wall, their_cpu = least_time(words, {
    VK_INSTANCE_LAYERS = "VK_LAYER_LUNARG_gfxreconstruct",
    GFXRECON_CAPTURE_FILE = capture,
    GFXRECON_CAPTURE_FILE_TIMESTAMP = "false",
  })
  bench.row { what = "the program alone", ours = plain_wall, unit = "s" }
  bench.row {
    what = "time added",
    ours = our_wall - plain_wall,
    other = their_wall - plain_wall,
    unit = "s",
    at_most = 0.5,
  }
  bench.row {
    what = "CPU time added, in both processes",
    ours = our_cpu - plain_cpu,
    other = their_cpu - plain_cpu,
    unit = "s",
  }
  bench.row {
    what = "the file",
    ours = uv.fs_stat(recording).size / 1e6,
    other = uv.fs_stat(capture).size / 1e6,
    unit = "MB",
    at_most = 0.1,
  }
  bench.row {
    what = "a replay, in CPU time",
    ours = select(2, least_time { command.path, "run", recording }),
    unit = "s",
  }
end

do
  bench.section("glmark2 on zink", "alone")
  local display <close> = require "tests.support.display"()
  local env = { DISPLAY = display.env.DISPLAY, LIBGL_ALWAYS_SOFTWARE = "1", GALLIUM_DRIVER = "zink" }
  local words =
    { "glmark2", "-b", ":duration=2", "-b", "build", "-b", "texture", "-b", "shading", "-b", "buffer" }
  local function negated_score(all)
    return function()
      return -tonumber(run(all, env).stdout:match "glmark2 Score: (%d+)")
    end
  end
  -- On a CPU device zink presents without Vulkan, so the program is held at each submission instead.
  local ours, alone =
    bench.best(ROUNDS, negated_score(under_layer(words, "--frames", "submit")), negated_score(words))
  bench.row { what = "score", ours = -ours, other = -alone, at_least = 0.97 }
end

do
  -- An hour at 60 frames a second, without the waits.
  bench.section("216,000 frames of 10 resources each, recorded: resident memory", "after a quarter")
  local words = { "sh", "-c", 'echo $$; exec "$0" 2160000 10', programs.many }
  local running =
    background.start(under_layer(words, "--frames", "submit", "--record", folder .. "/hour.lua"))
  local pid = background.await("the program", function()
    return running.output:match "^(%d+)\n"
  end)
  local function resident_mib(process)
    local file <close> = io.open(("/proc/%d/status"):format(process))
    local kib = file and (file:read "a" or ""):match "VmRSS:%s*(%d+)"
    return kib and kib / 1024
  end

  local samples = {}
  repeat
    local sample = { ["the program"] = resident_mib(pid), vkchurn = resident_mib(running.process:get_pid()) }
    samples[#samples + 1] = sample["the program"] and sample
    uv.sleep(100)
  until not sample["the program"]
  assert(running:wait() == 0, running.output)
  for _, name in ipairs { "the program", "vkchurn" } do
    -- The very last sample may be of its clean-up.
    bench.row {
      what = name,
      ours = samples[#samples - 1][name],
      other = samples[#samples // 4][name],
      unit = "MiB",
      at_most = 1.1,
    }
  end
end
