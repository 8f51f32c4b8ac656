-- Programs that nobody wrote for vkchurn behave under its layer as they do without it.
local churn = require "vkchurn"
local command = require "tests.support.command"
local programs = require "tests.support.applications"

local ZINK = { LIBGL_ALWAYS_SOFTWARE = "1", GALLIUM_DRIVER = "zink" }

local FFMPEG = {
  "ffmpeg",
  "-v",
  "error",
  "-init_hw_device",
  "vulkan",
  "-f",
  "lavfi",
  "-i",
  "testsrc=size=320x240:duration=0.2",
  "-vf",
  "format=yuv420p,hwupload,libplacebo=w=160:h=120,hwdownload,format=yuv420p",
  "-f",
  "md5",
  "-",
}

-- Each program has a few profiles in CI, and all of them with PROFILES=all.
local function profiles(...)
  return os.getenv "PROFILES" == "all" and require("vkchurn.profile").names or { ... }
end

describe("under the layer", function()
  local display
  setup(function()
    display = require "tests.support.display"()
  end)
  teardown(function()
    display:close()
  end)

  local function environment(more)
    local env = { DISPLAY = display.env.DISPLAY, WAYLAND_DISPLAY = false, XDG_RUNTIME_DIR = display.folder }
    for name, value in pairs(more or {}) do
      env[name] = value
    end
    return env
  end

  -- Runs the program under `vkchurn exec` with these options, or alone if there are none.
  local function run(options, words, variables, status)
    local all = options and { command.path, "exec", table.unpack(options) } or {}
    all[#all + 1] = options and "--" or nil
    local result = command.exec(table.move(words, 1, #words, #all + 1, all), { env = environment(variables) })
    assert.equal(status or 0, result.status, result.output)
    return result
  end

  it("vulkaninfo lists the profile's heaps, with budgets", function()
    for _, name in ipairs(profiles("amd-bar", "mali")) do
      local dev <close> = churn.open { profile = name }
      local listed = run({ "--profile", name }, { "vulkaninfo" }).stdout:match "\nmemoryHeaps: count(.-)memoryTypes:"
      local heaps = {}
      for size, budget in listed:gmatch "size += (%d+).-budget = (%d+)" do
        heaps[#heaps + 1] = size == budget and math.tointeger(size)
      end
      for i, heap in ipairs(dev:info().profile.heaps) do
        assert.equal(heap.size, heaps[i])
      end
    end
  end)

  it("vkcube and vkd3d-gears present their frames", function()
    for _, name in ipairs(profiles("nvidia-bar", "adreno")) do
      for _, description in ipairs { { "vkcube", "--c", "5" }, { "vkd3d-gears" } } do
        local dev <close> = churn.open { profile = name }
        description.env = environment()
        local app = dev:launch(description)
        for frame in app:frames() do
          if frame == 20 then app:kill() end
        end
        local expected = description[1] == "vkcube" and { 5, 0 } or { 20, nil, "SIGKILL" }
        assert.same(expected, { dev.frame, app:wait() }, app:output())
        assert.is_true(dev:stats().peak_used > 0)
      end
    end
  end)

  it("ffmpeg with libplacebo computes the same picture", function()
    local alone = run(nil, FFMPEG).stdout
    assert.matches("^MD5=%x+\n$", alone)
    for _, name in ipairs(profiles("nvidia-bar", "mali")) do
      local result = run({ "--profile", name }, FFMPEG)
      assert.equal(alone, result.stdout)
      assert.matches("\nChecked for races: %d%d+ submissions, [%d.]+ [KM]iB ", result.stderr)
      -- Its frames are host memory that it imports, and never maps.
      assert.matches("\n  not checked: [%d.]+ [KM]iB that could not be watched", result.stderr)
    end
  end)

  -- The zink of Debian 12 reads an image back through cached memory, and does not invalidate that first.
  it("glmark2 on zink draws the same, and lacks an invalidate if its readback is not coherent", function()
    local words = {
      "glmark2",
      "--validate",
      "-b",
      "build:use-vbo=true",
      "-b",
      "texture:texture-filter=mipmap",
      "-b",
      "buffer",
    }
    local alone = run(nil, words, ZINK).stdout
    assert.matches("zink.*Validation: Success", alone)
    for _, name in ipairs(profiles("amd-bar", "mali")) do
      local is_coherent = name ~= "mali" and name ~= "adreno"
      local result = run({ "--profile", name, "--keep-going" }, words, ZINK, is_coherent and 0 or 1)
      assert.equal(alone, result.stdout, name)
      if not is_coherent then
        assert.matches(
          "past 1 distinct fault:\n[^\n]*missing_invalidate[^\n]*CopyImageToBuffer",
          result.stderr
        )
      end
    end
  end)

  it("the validation layer is silent, above it and below it", function()
    local below = {
      VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation",
      VK_LAYER_PATH = command.build
        .. "/lib/vkchurn/vulkan/explicit_layer.d:/usr/share/vulkan/explicit_layer.d",
    }
    for _, name in ipairs(profiles("amd-bar", "mali")) do
      run({ "--profile", name, "--validate" }, { "vkcube", "--c", "5" })
      for _, words in ipairs {
        { "vkcube", "--c", "5" },
        { programs.habits, "layout" },
        { programs.habits, "stream" },
        { programs.mistakes, "flush", "right" },
        -- Above the layer this is an error, so silence shows which side the validation layer is on.
        { programs.mistakes, "part_of_a_coherent_atom", "wrong" },
      } do
        assert.is_nil(run({ "--profile", name }, words, below).output:find "VUID")
      end
    end
    -- A mistake that the layer passes on shows that it is on at all.
    assert.matches("VUID%-vkDestroyDevice", run({}, { programs.mistakes, "leak", "wrong" }, below).output)
  end)
end)
