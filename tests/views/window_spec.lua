local background = require "tests.support.background"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local palette = require "vkchurn.views.palette"

local CASES = command.root .. "/tests/views/cases.lua"

-- Four blocks, each half full, and then frames without end.
local IDLE = [[
local churn = require "vkchurn"
churn.scenario("idles", { profile = "nvidia-bar", block_size = 4 * churn.MiB }, function(dev)
  local made = {}
  for i = 1, 16 do made[i] = dev:allocate { size = churn.MiB, name = "part " .. i } end
  for i = 2, 16, 2 do made[i]:release() end
  for _ in dev:frames(1 << 30) do end
end)
churn.scenario("comes next", function() print "the next one ran" end)
]]

-- The colours of the runs of at least 20 like pixels in a row.
local function wide_runs(picture, y, theme)
  local names, runs, length = {}, {}, 0
  for name, colour in pairs(theme) do
    names[colour] = name ~= "page" and name or nil
  end
  for x = 1, picture.width - 1 do
    length = picture.at(x, y) == picture.at(x - 1, y) and length + 1 or 0
    if length == 20 then runs[#runs + 1] = names[picture.at(x, y)] end
  end
  return table.concat(runs, " ")
end

describe("the window", function()
  local display, idle

  -- Waits until some row has these runs, and returns the first that does.
  local function row_with(runs, theme)
    return background.await(runs, function()
      local picture = display:picture()
      for y = 40, picture.height // 2, 3 do
        if wide_runs(picture, y, palette[theme or "dark"]) == runs then return y end
      end
    end)
  end

  local function pause()
    display:press "space"
    return tonumber(display:title "frame (%d+) .*paused")
  end

  setup(function()
    display, idle = require "tests.support.display"(), command.scratch { ["idle.lua"] = IDLE } .. "/idle.lua"
  end)

  teardown(function()
    display:close()
  end)

  it("has the frame and the memory's state in its title, and pauses, steps, and changes speed", function()
    local _ <close> = display:run { "run", idle, "--window" }
    display:title "| reclaimable 8 MiB | waste 50%% | used"
    display:title "| used 8 MiB | reserved 16 MiB | blocks 4 | fragmentation 88%% | 60 frames/s$"
    display:title "^vkchurn | allocator builtin |"
    local frame = pause()
    display:press("s", "Right")
    display:title("frame " .. frame + 2 .. " .*paused")
    display:press("plus", "plus", "minus", "space")
    display:title "120 frames/s"
    display:press("Up", "Up", "Up", "Up")
    display:title "frame %d%d%d%d%d+ .*full speed"
  end)

  it("ends the whole run on Q", function()
    local run <close> = display:run { "run", idle, "--window" }
    display:press "q"
    assert.equal(0, run:wait())
    assert.matches("the window was closed", run.output)
    assert.not_matches("the next one ran", run.output)
  end)

  it("ends on Ctrl-C while it is paused", function()
    local run <close> = display:run { "run", idle, "--window" }
    pause()
    run.process:kill "sigint"
    assert.equal(130, run:wait())
  end)

  it("follows a program that never presents, and ends it when it is closed", function()
    local habits = require("tests.support.applications").habits
    local run <close> = display:run { "exec", "--window", "--", habits, "endless" }
    display:title "allocator application | frame 0 .* used 1 KiB"
    display:press "q"
    assert.equal(0, run:wait())
    assert.matches('"held".*the window was closed', run.output)
  end)

  it("keeps one window, and its theme, from a failure to the next scenario", function()
    local _ <close> = display:run { "run", CASES, "--window" }
    display:title "frame 12 .*FAILED"
    display:press("t", "Return")
    display:title "frame 6 .*FAILED"
    assert.equal(palette.light.page, display:picture().at(2, 400))
  end)

  it("defragments on D, and says that results may differ", function()
    local run <close> = display:run { "run", idle, "--window" }
    row_with "buffer free buffer free"
    display:press "d"
    display:title "blocks 2 .*changed by D"
    row_with "buffer buffer buffer buffer"
    display:press "q"
    run:wait()
    assert.matches("results may differ", run.output)
  end)

  it("stays open on the failing frame, with the request above the block, in both themes", function()
    local run <close> = display:run { "run", CASES, "--filter", "no room", "--window" }
    display:title "frame 12 .*FAILED"
    local block = "buffer free buffer free texture free buffer free"
    assert.is_true(row_with "fault" < row_with(block))
    row_with "ink free buffer free texture free buffer free" -- the pinned range's band
    display:press "t"
    row_with(block, "light")
    assert.is_nil(run.status)
    display:press "Return"
    assert.equal(1, run:wait())
  end)

  it("shows a tip over the range under the pointer", function()
    local _ <close> = display:run { "run", CASES, "--filter", "no room", "--window" }
    display:title "FAILED"
    local y = row_with "buffer free buffer free texture free buffer free"
    display:point(150, y)
    background.await("the tip's border", function()
      return display:picture().at(200, y + 19) == palette.dark.faint
    end)
  end)

  it("draws characters beyond ASCII", function()
    local function header(name)
      local folder = command.scratch { ["s.lua"] = ('require("vkchurn").scenario("%s", error)'):format(name) }
      local _ <close> = display:run { "run", folder .. "/s.lua", "--window" }
      display:title "FAILED"
      return background.await("the name", function()
        local picture, ink = display:picture(), {}
        for i = 0, 36 * 60 - 1 do
          ink[#ink + 1] = picture.at(i % 60, i // 60) == palette.dark.ink and i or nil
        end
        return ink[1] and table.concat(ink, " ")
      end)
    end
    assert.not_equal(header "ДЖП", header "ΓΞΠ")
  end)

  it("says when there is no font", function()
    local env = { DISPLAY = display.env.DISPLAY }
    env.FONTCONFIG_FILE = command.scratch { ["fonts.conf"] = "<fontconfig/>" } .. "/fonts.conf"
    local result = command.run({ "run", CASES, "--window" }, { env = env })
    assert.equal(2, result.status)
    assert.matches("--window: fontconfig finds no font", result.stderr, 1, true)
  end)

  it("does not change a run's results", function()
    local function results(...)
      local path = command.scratch() .. "/results.json"
      local run = command.run(
        { "run", CASES, "--filter", "streams", "--json", path, ... },
        { env = display.env }
      )
      assert.equal(0, run.status, run.output)
      return assert(json.decode(command.read(path)).results[1].stats)
    end
    assert.same(results(), results "--window")
  end)
end)
