-- The views, as far as they need no browser or display; tests/views/ has the rest.
local churn = require "vkchurn"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"

local KiB, MiB = churn.KiB, churn.MiB
local CASES = command.root .. "/tests/views/cases.lua"

local function element(page, id)
  local text = page:match('<script type="application/json" id="' .. id:gsub("%-", "%%-") .. '">(.-)</script>')
  return text and assert(json.decode(text))
end

local function run_with(option, ...)
  local path = command.scratch() .. "/out"
  local result = command.run { "run", option, path, ... }
  return command.read(path), result
end

local function scenario_file(body)
  local text = 'local churn = require "vkchurn"\nchurn.scenario("s", function(dev)\n%s\nend)'
  return command.scratch { ["s.lua"] = text:format(body) } .. "/s.lua"
end

describe("the text map", function()
  local text_map = require "vkchurn.summary.text_map"

  it("draws each block's holes above the request", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local pool, made = dev:pool { block_size = 48 * KiB, max_blocks = 1 }, {}
    for i, size in ipairs { 4, 8, 10.5, 5.5, 20 } do
      made[i] = dev:allocate { size = size * KiB, pool = pool, movable = i ~= 1 }
    end
    dev:allocate { size = KiB } -- in another pool, whose large hole is of no use
    made[2]:release()
    made[4]:release()
    local fault = churn.expect_fault("out_of_memory", function()
      dev:allocate { size = 12 * KiB, pool = pool }
    end)
    local map = text_map(dev, fault)
    assert.matches("PPPP........##########+.....####################  8 KiB\n", map, 1, true)
    assert.matches("\nrequest +============ +12 KiB\n", map)
    assert.matches("\nblocks of other pools: 1$", map)
  end)

  it("stays small however many blocks there are, and keeps the roomiest", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local pool = dev:pool { block_size = MiB, max_blocks = 300 }
    for i = 1, 300 do
      dev:allocate { size = i == 200 and 600 * KiB or 900 * KiB, pool = pool }
    end
    local map = text_map(
      dev,
      churn.expect_fault("out_of_memory", function()
        dev:allocate { size = 500 * KiB, pool = pool }
      end)
    )
    assert.matches("largest hole\nblock 200 +[#+.]+ +424 KiB\n", map)
    assert.is_true(select(2, map:gsub("\n", "")) < 16)
    for line in map:gmatch "[^\n]+" do
      assert.is_true(#line <= 76)
    end
  end)

  it("is printed for an out_of_memory failure", function()
    local result = command.run { "run", CASES, "--filter", "no room" }
    assert.matches("block 1 +P+%.+#+.*request +=+ +2 MiB", result.stdout)
  end)

  it("has the holes at the refusal, also if that is raised again after a clean-up", function()
    local path = command.root .. "/tests/views/passing_moments.lua"
    local result = command.run { "run", path, "--filter", "cleans up" }
    assert.matches("4 MiB used.*block 1 +" .. ("#+%.+"):rep(4) .. " +1 MiB", result.stdout)
  end)

  it("is right or left out, when there are too many refusals to draw each", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local pool, raised = dev:pool { block_size = MiB, max_blocks = 1 }, {}
    local held = dev:allocate { size = 768 * KiB, pool = pool }
    local refusals <close> = require("vkchurn.scenario.refusals").watch {}
    for i = 1, 200 do
      raised[i] = select(2, pcall(dev.allocate, dev, { size = MiB, pool = pool }))
    end
    local map = assert(refusals:map_of(raised[200]))
    held:release()
    assert.equal(map, refusals:map_of(raised[100]))
    assert.is_nil(refusals:map_of(raised[200]))
  end)
end)

describe("the window's picture", function()
  local native = require("vkchurn.core").views
  local theme = require("vkchurn.views.palette").light

  -- Returns the text that was drawn, and the rectangles by colour.
  local function draw(dev, pointer)
    local texts, rects = {}, {}
    local canvas = {
      text = function(_, _, text)
        texts[#texts + 1] = text
      end,
      text_width = function(text)
        return 9 * utf8.len(text)
      end,
      rect = function(x, y, width, height, colour)
        rects[colour] = rects[colour] or {}
        table.insert(rects[colour], { x = x, y = y, width = width, height = height })
      end,
    }
    native.watch(dev)
    local screen =
      { dev = dev, samples = native.samples(dev), name = "", status = "", keys = "", pointer = pointer }
    require "vkchurn.views.screen"(canvas, theme, 1120, 720, screen)
    return table.concat(texts, "\n"), rects
  end

  it("names the allocation under the pointer, and the line that made it", function()
    local dev <close> = churn.open { block_size = MiB }
    dev:allocate { size = 100 * KiB, name = "mesh" }
    local _, line =
      dev:allocate { size = 200 * KiB, kind = "image", name = "albédo" }, debug.getinfo(1).currentline
    local text, rects = draw(dev)
    assert.not_matches("alb", text)
    assert.matches(
      "\nalbédo\nallocation, 200 KiB\n.*views_spec.lua:" .. line .. "$",
      (draw(dev, rects[theme.texture][1]))
    )
  end)

  it("marks both places of a move in flight", function()
    local dev <close> = churn.open { block_size = MiB }
    dev:allocate { size = 100 * KiB, kind = "image" }
    native.watch(dev)
    dev:defragment({ strategy = "all" }):begin_pass()
    local _, rects = draw(dev)
    local old, new, band = rects[theme.leaving][1], rects[theme.texture][1], rects[theme.ink][2]
    assert.near(old.width, new.width, 1)
    assert.same({ new.x, new.width, true }, { band.x, band.width, band.y > new.y })
  end)

  it("fits 3,000 blocks above the legend", function()
    local dev <close> = churn.open { profile = "nvidia-bar", block_size = MiB }
    for _ = 1, 6000 do
      dev:allocate { size = 512 * KiB, kind = "image" }
    end
    local rects = select(2, draw(dev))[theme.texture]
    local legend = table.remove(rects)
    assert.is_true(#rects >= 3000)
    for _, rect in ipairs(rects) do
      assert.is_true(rect.y + rect.height < legend.y and rect.x + rect.width <= 1120)
    end
  end)
end)

describe("--report", function()
  it("holds every result, and a chronicle for each", function()
    local page, result = run_with("--report", CASES)
    assert.equal(1, result.status)
    local index = element(page, "index")
    assert.same({ 3, 2 }, { index.summary.failed, index.summary.passed })
    for place in ipairs(index.entries) do
      assert.is_table(element(page, "data-" .. place).totals)
    end
    assert.is_nil(page:find("<img", 1, true))
  end)

  it("shows the memory as it was at the fault, before <close> variables unwind", function()
    local page =
      run_with("--report", scenario_file "local held <close> = dev:allocate{ size = 4096 }\nerror 'now'")
    local used = element(page, "data-1").samples.used
    assert.equal(4096, used[#used])
  end)

  it("follows a device that the script opens and closes itself", function()
    local page =
      run_with("--report", scenario_file "local own = churn.open{}\nown:allocate{ size = 512 }\nown:close()")
    assert.equal(512, element(page, "data-1").totals.peak_used)
  end)

  it("lists a scenario that ended its worker", function()
    local page = run_with("--report", scenario_file "os.exit(3)")
    assert.equal("failed", element(page, "index").entries[1].status)
  end)

  it("gives up the chronicles of passing runs for those of failures", function()
    local report = require("vkchurn.views.report").new "many"
    for _, status in ipairs { "passed", "passed", "passed", "failed", "passed", "failed", "failed" } do
      report:add({ label = status, status = status }, { data = "{}", ranges = ("?"):rep(7e6) })
    end
    local page, kept = table.concat(report:render()), {}
    for place, entry in ipairs(element(page, "index").entries) do
      assert.equal(not entry.left_out, page:find('id="ranges-' .. place, 1, true) ~= nil)
      kept[#kept + 1] = not entry.left_out and place or nil
    end
    assert.same({ 4, 6 }, kept)
  end)
end)

describe("--trace", function()
  local events, tracks

  local function select_events(phase, run)
    local found = {}
    for _, event in ipairs(events) do
      if event.ph == phase and event.pid == 10 * (run or 1) then found[#found + 1] = event end
    end
    return found
  end

  local function slice_under(point)
    for _, slice in ipairs(select_events "X") do
      if slice.tid == point.tid and slice.ts <= point.ts and point.ts < slice.ts + slice.dur then
        return slice
      end
    end
  end

  setup(function()
    events, tracks = assert(json.decode((run_with("--trace", CASES)))).traceEvents, {}
    for _, event in ipairs(select_events "M") do
      if event.name == "thread_name" then tracks[event.tid] = event.args.name end
    end
  end)

  it("has a track of slices that never overlap for each queue, the frames and the passes", function()
    local ends, counts = {}, {}
    for _, slice in ipairs(select_events "X") do
      assert.is_true(slice.ts >= (ends[slice.tid] or 0) and slice.dur > 0)
      ends[slice.tid], counts[tracks[slice.tid]] = slice.ts + slice.dur, (counts[tracks[slice.tid]] or 0) + 1
    end
    assert.equal(40, counts.frames)
    assert.equal(40, counts.transfer)
    assert.is_true(counts.graphics >= 40 and counts.compute > 0 and counts.passes > 0)
  end)

  it("has an arrow from each upload to the list that waits for it", function()
    local starts, waits = {}, {}
    for _, start in ipairs(select_events "s") do
      assert.is_nil(starts[start.id])
      starts[start.id] = start
    end
    for _, finish in ipairs(select_events "f") do
      local from, to = slice_under(starts[finish.id]), slice_under(finish)
      assert.is_true(from.ts + from.dur <= to.ts)
      if tracks[from.tid] == "transfer" and tracks[to.tid] == "graphics" then
        waits[from.args.frame] = to.args.frame
      end
    end
    for frame = 1, 40 do
      assert.equal(frame, waits[frame])
    end
  end)

  it("names the allocator", function()
    assert.same({ labels = "allocator builtin" }, select_events("M")[2].args)
  end)

  it("has counters for each heap, and marks a fault", function()
    local last = {}
    for _, counter in ipairs(select_events("C", 2)) do
      last[counter.name] = counter.args.bytes
    end
    assert.same(
      { 4 * MiB, 8 * MiB, MiB },
      { last["heap 0 used"], last["heap 0 reserved"], last["heap 0 largest_free"] }
    )
    assert.equal("out_of_memory", select_events("i", 2)[1].name)
  end)

  it("says what it left out of a long run", function()
    local text = run_with("--trace", scenario_file "for _ in dev:frames(20000) do end")
    assert.matches('"counters":"one moment in 16"', text, 1, true)
    assert.matches('"name":"frames 19984-19999"', text, 1, true)
  end)
end)

describe("a run with no view", function()
  it("loads none of their code and collects nothing", function()
    local result = command.run {
      "run",
      scenario_file [[
      for name in pairs(package.loaded) do assert(not name:find "views" and not name:find "window", name) end
      assert(not pcall(require("vkchurn.core").views.totals, dev))
    ]],
    }
    assert.equal(0, result.status, result.output)
  end)
end)

describe("--window", function()
  it("says when there is no display, and runs nothing", function()
    local env = { DISPLAY = false, WAYLAND_DISPLAY = false, XDG_RUNTIME_DIR = false, SDL_VIDEODRIVER = false }
    local result = command.run({ "run", CASES, "--window" }, { env = env })
    assert.same({ 2, "" }, { result.status, result.stdout })
    assert.matches("--window: there is no display", result.stderr, 1, true)
  end)

  it("says when it was built without SDL2", function()
    local cpath = package.cpath
    package.cpath = command.scratch() .. "/?.so"
    local _, problem = require("vkchurn.views.window").check()
    package.cpath = cpath
    assert.matches("built without SDL2", problem)
  end)
end)
