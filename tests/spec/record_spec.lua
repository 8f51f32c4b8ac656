local command = require "tests.support.command"
local sandbox = require "vkchurn.runner.sandbox"
local source = require "vkchurn.recorder.source"
local Suite = require "tests.support.suite"
local wire = require "vkchurn.base.wire"

require("vkchurn.core").warm_up {}

local FOOTSTEPS = "tests.support.footsteps"

local function serve(request)
  return wire.decode(sandbox.serve(request))
end

-- Enough calls for the recorder to write its source in parts.
local LONG = ("for _ = 0, %d do dev:set_budget(0, 1 << 30) end\n"):format(
  require("vkchurn.recorder.writer").LONG
)

local function first_difference(a, b)
  local others = b:gmatch "[^\n]+"
  for line in a:gmatch "[^\n]+" do
    local other = others()
    if line ~= other then return ("%s, but the replay: %s"):format(line, other) end
  end
  return others()
end

-- Records a scenario, replays the recording under `profile`, and returns its text and the first run's outcome.
local function assert_replays(file, index, profile)
  local first =
    serve { file = file, index = index, monitors = { ["vkchurn.recorder"] = {}, [FOOTSTEPS] = {} } }
  if first.status == "skipped" then return "" end
  local data = assert(first.monitored["vkchurn.recorder"], first.failure and first.failure.message)
  local text = source.header { "" }
    .. table.concat { source.scenario("replay", assert(data.body, data.problem)) }
  local again = serve {
    file = "replay.lua",
    source = text,
    index = 1,
    seed = 99,
    profile = profile,
    monitors = { [FOOTSTEPS] = {} },
  }

  local failure, other = first.failure or {}, again.failure or {}
  assert.equal(failure.code, other.code, other.message or failure.message)
  if not text:find 'timing = "real"' then
    assert.is_nil(first_difference(first.monitored[FOOTSTEPS], again.monitored[FOOTSTEPS]))
  end
  return text, first
end

local function replayed(body, options)
  local suite =
    Suite.new { ["a.lua"] = ('scenario("a", %s, function(dev, rng)\n%s\nend)'):format(options or "{}", body) }
  local text, first = assert_replays(suite:path "a.lua", 1, "mali")
  return text, first.failure and first.failure.code or first.status, first.failure and first.failure.message
end

local function passing(...)
  local text, ending, message = replayed(...)
  assert.equal("passed", ending, message)
  return text
end

local function passing_short_and_long(body)
  assert.matches("part = function", passing(LONG .. body))
  return passing(body)
end

-- These take seconds each to run twice.
local SLOW = {
  ["scenarios/defrag/frame_loop.lua"] = " #long",
  ["scenarios/memory/placement.lua"] = " #long",
  ["scenarios/synchronization/bindless_streamer.lua"] = " #long",
}

describe("a recording", function()
  -- A scenario that launches a program is recorded as that program, which application_replay_spec.lua tests.
  -- The footsteps need the scenario's own device to the end, which `conformance.reopen` closes.
  local listing = { "grep", "-rLE", "--include=*.lua", "dev:launch|conformance.reopen", "scenarios" }
  for file in command.exec(listing, { cwd = command.root }).stdout:gmatch "[^\n]+" do
    it("repeats " .. file .. " #nosanitize" .. (SLOW[file] or ""), function()
      for index in ipairs(serve({ file = command.root .. "/" .. file }).scenarios) do
        assert_replays(command.root .. "/" .. file, index)
      end
    end)
  end

  it("keeps jitter, polls, lifetimes, steps and the driver's sizes", function()
    local text = passing(
      [[
      dev.graphics:set_latency(0, 3)
      local job
      for _ in dev:frames(30) do
        local width, lifetime = rng:int(1, 99), rng:int(1, 5)
        local texture = dev:texture { width = width, height = 9, format = "r8_unorm", lifetime = lifetime }
        job = job or dev:defragment { strategy = "all", max_moves = 2 }
        if job:step() then job = nil end
        dev.graphics:commands():fill(texture, rng:int(1, math.maxinteger)):submit()
        dev.graphics:completed()
        dev:stats()
      end]],
      '{ block_size = 65536, frames_in_flight = 3, seed = 7, profile = "amd-bar" }'
    )
    assert.matches("footprint = { size = ", text)
    assert.matches("heaps = {", text)
    assert.is_nil(text:find "rng" or text:find "stats")
  end)

  it("turns real timing's polls into a wait", function()
    local body = [[
      local buffer = dev:buffer { size = 8 * churn.MiB }
      local filled = dev.transfer:commands():fill(buffer, 1):submit()
      repeat until dev.transfer:completed() == filled
      buffer:release()]]
    assert.matches(
      "submit()\n  dev.transfer:wait(fence)\n  buffer:release()",
      passing(body, '{ timing = "real" }'),
      1,
      true
    )
  end)

  it("keeps what handlers did, turn by turn", function()
    local text = passing_short_and_long [[
      local moved, kept = dev:allocate { name = "moved", size = 64 }, dev:allocate { name = "end", size = 64 }
      local turn, made, stale = 0, nil, nil
      kept:on("prepare_move", function(e) e:skip() end)
      moved:on("prepare_move", function(e)
        turn, stale = turn + 1, e
        if turn == 1 then error("not now") end
        if turn == 2 then e.resource:location(); made = dev:allocate { size = 100 } end
        if turn == 3 then dev:allocate { size = 0 } end
      end)
      local job = dev:defragment { strategy = "all" }
      assert(not pcall(job.run, job))
      job:run()
      made:release()
      churn.expect_fault("invalid_state", function() stale:skip() end)
      job = dev:defragment { strategy = "all" }
      churn.expect_fault("invalid_argument", function() job:run() end)
      job:run()]]
    assert.matches('end_:on("prepare_move", function(e)\n    e:skip()\n  end)', text, 1, true)
  end)

  it("keeps caught faults, odd arguments, <close>, rings and other devices", function()
    local text = passing_short_and_long [[
      local loop = {}
      loop.size = loop
      for _, odd in ipairs { loop, print, io.stdout, rng, 0 / 0, math.mininteger, { size = 1, [true] = 1.5 } } do
        churn.expect_fault("invalid_argument", function() dev:allocate(odd) end)
      end
      dev:fail_next(1)
      assert(not pcall(dev.allocate, dev, { size = 1 }))
      do local scoped <close> = dev:allocate { name = "]=]\"\n\xff", size = 512 } end
      local other <close> = churn.open { profile = "apple", block_size = 4096 }
      local buffer = other:buffer { size = 1000, usage = { "transfer_dst" }, residency = "upload" }
      buffer:map():write(0, churn.pattern(5, 600))
      buffer:upload(("\0\r\n\\"):rep(100), { offset = 600 })
      buffer:checksum()
      local ring = dev:upload_buffer {}
      for frame in dev:frames(4) do
        ring:begin()
        ring:push(string.pack("i4", frame) .. ("x"):rep(frame * 5000))
        ring:upload()
        local set = dev:descriptor_set { ring:view(), frame == 4 and ring.buffer or nil }
        local cmd = dev.graphics:commands()
        cmd:read(set)
        cmd:track(set):submit()
      end]]
    assert.matches("churn.pattern(5, 600)", text, 1, true)
  end)

  it("ends with the call that failed, not with the unwinding", function()
    local text, ending = replayed [[
      local buffer <close> = dev:buffer { size = 64, usage = { "storage" } }
      dev.graphics:commands():fill(buffer, 1):submit()
      buffer:release()]]
    assert.equal("in_use", ending)
    assert.matches("buffer:release%(%)\nend%)\n$", text)
  end)

  it("ends with the script's own error, in a short run and a long one", function()
    for _, before in ipairs { "", LONG } do
      local text, ending = replayed(before .. 'dev:allocate { size = 1 } assert(1 == 2, "too \\"many\\"")')
      assert.equal("error", ending)
      assert.matches('error%("[^\n]*a.lua:%d: too \\"many\\"", 0%)', text)
    end
    assert.equal("error", select(2, replayed "error()"))
    assert.equal("error", select(2, replayed("error { 1 }", '{ expect = "in_use" }')))
  end)

  it("ends with a fault that none of its calls raised", function()
    local refused_open = "churn.open { block_size = -1 }"
    assert.equal("invalid_argument", select(2, replayed(refused_open)))
    passing(refused_open, '{ expect = "invalid_argument" }')
    assert.equal("expectation", select(2, replayed 'churn.expect_fault("in_use", function() end)'))
  end)

  it("does not turn what its file made while loading into leaks", function()
    local suite = Suite.new {
      ["a.lua"] = 'churn.open():allocate { size = 1 } scenario("a", { leaks = "fail" }, function() end)',
      ["b.lua"] = 'kept = churn.open() scenario("a", { leaks = "fail" }, function() kept = nil collectgarbage() end)',
    }
    assert.equal("passed", select(2, assert_replays(suite:path "a.lua", 1)).status)
    assert.equal("passed", select(2, assert_replays(suite:path "b.lua", 1)).status)
  end)

  it("stays inside Lua's limits #long", function()
    passing [[
      local live = {}
      for i = 1, 1000 do live[i] = dev:allocate { size = i } end
      for i = 1, 140000 do
        pcall(dev.fail_next, dev, -1 - i % 2)
      end
      for i = 1, 1000, 2 do live[i]:release() end]]
  end)

  it("of a long run uses its variables again, but for those that are needed later", function()
    local text, ending = replayed(LONG .. [[
      local first, buffer = dev:allocate { size = 1 }, dev:buffer { size = 64, usage = { "storage" } }
      local early = dev.graphics:commands():fill(buffer, 1):submit()
      dev.compute:wait_for(dev.graphics, early)
      first:release()
      for i = 1, 500 do
        dev:allocate { size = i }:release()
        dev.graphics:wait(dev.graphics:commands():submit())
      end
      churn.expect_fault("released", function() first:release() end)
      dev.transfer:wait_for(dev.graphics, early)
      local unwound <close> = dev:pool {}
      first:release()]])
    assert.equal("released", ending)
    assert.is_nil(text:find "o%.%a+%d%d")
    assert.matches("wait_for%(dev.graphics, o.fence%).*:release%(%)\n  end\n  part%(%)\nend%)\n$", text)
  end)
end)

describe("a long program", function()
  it("can use the last result of a loop", function()
    local program = require "vkchurn.recorder.program"
    local made = program.ref { type = "allocation" }
    local steps = { program.repeated(program.step(program.DEVICE, "allocate", made, { size = 1 }), 3) }
    for i = 1, require("vkchurn.recorder.writer").LONG do
      steps[i + 1] = program.step(program.DEVICE, "fail_next", nil, 0)
    end
    steps[#steps + 1] = program.step(made, "release")
    local dev <close> = require("vkchurn").open()
    assert(load("return " .. source.body { options = {}, steps = steps }))()(dev)
    assert.equal(2, dev:stats().allocations)
  end)
end)

describe("run --record", function()
  it("writes each run into one file that fails as the runs did", function()
    local suite = Suite.new {
      ["a.lua"] = [[
        scenario("sizes", function(dev, rng) dev:allocate { size = rng:int(1, 999) } end)
        scenario("twice", function(dev) local a = dev:allocate { size = 1 } a:release() a:release() end)
        scenario("expected", { expect = "invalid_argument" }, function(dev) dev:allocate {} end)]],
    }
    assert.equal("4 passed, 2 failed", suite:run("a.lua --seeds 1..2 --record out.lua").totals)
    assert.equal("passed passed released released passed passed", Suite.endings(suite:results "out.lua"))
    assert.equal(2, suite:run("a.lua --record a.lua").status)
  end)
end)

describe("stored files", function()
  it("of format 1 still open", function()
    local suite = Suite.new {}
    local results = suite:results(command.root .. "/tests/fixtures/format1")
    assert.equal("passed passed passed queue_hazard", Suite.endings(results))
  end)

  it("of format 3 open", function()
    local results = Suite.new({}):results(command.root .. "/tests/fixtures/format3")
    -- This one is sparse.lua, which tests/vulkan14/ runs on a driver that does not skip it.
    table.remove(results, 8)
    assert.equal(
      "out_of_memory expectation crash leak passed stale_descriptor leak passed out_of_memory",
      Suite.endings(results)
    )
    assert.same({ "SIGSEGV", 2 }, { results[3].failure.fault.signal, results[3].stats.refused })
    assert.same({ "exhausted", 0 }, { results[1].failure.fault.cause, results[1].stats.reclaimable })
    assert.same({ 142159, 2 }, { results[9].failure.fault.requested, results[9].stats.refused })
  end)

  it("of format 2 still open", function()
    local results = Suite.new({}):results(command.root .. "/tests/fixtures/format2")
    assert.equal("out_of_memory passed passed passed out_of_memory passed", Suite.endings(results))
  end)

  for what, case in pairs {
    ["a limit that is replaced"] = {
      "expectation",
      "dev:expect { used = { max = 1 } } dev:allocate { size = 2 }:location() dev:expect { used = { max = 999 } }",
    },
    ["work after the last frame"] = {
      "expectation",
      "dev:expect { used = { max = 1 } } dev:next_frame() dev:end_frame() dev:allocate { size = 2 }",
    },
    ["objects on another device"] = { "leak", "churn.open():allocate { size = 1 }", '{ leaks = "fail" }' },
    ["objects on a closed device"] = { "leak", "dev:allocate { size = 1 } dev:close()", '{ leaks = "fail" }' },
  } do
    it("of format 1 fail as those of format 2 do for " .. what, function()
      local text = 'require("vkchurn.record").format(%d) scenario("a", %s, function(dev) %s end)'
      local options = case[3] or "{}"
      local suite = Suite.new {
        ["1.lua"] = text:format(1, options, case[2]),
        ["2.lua"] = text:format(2, options, case[2]),
      }
      assert.equal(case[1] .. " " .. case[1], Suite.endings(suite:results ". --jobs 1"))
    end)
  end

  it("of format 1 may hold extra arguments, which that release recorded", function()
    local text =
      'require("vkchurn.record").format(%d) scenario("a", function(dev) dev:fail_next(0, 2) dev:expect({}, 1) end)'
    local suite = Suite.new { ["1.lua"] = text:format(1), ["2.lua"] = text:format(2) }
    assert.equal("passed invalid_argument", Suite.endings(suite:results ". --jobs 1"))
  end)

  it("of a later format ask for an upgrade", function()
    local suite =
      Suite.new { ["a.lua"] = 'require("vkchurn.record").format(4) scenario("a", function() end)' }
    assert.matches("has format 4.*upgrade", suite:run("a.lua").output)
  end)
end)
