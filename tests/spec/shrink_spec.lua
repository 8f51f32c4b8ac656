local Suite = require "tests.support.suite"
local command = require "tests.support.command"
local uv = require "luv"

-- Each call in a written scenario stands on an indented line of its own.
local function operations(text)
  local count = 0
  for line in text:match("function%(dev%)(.*)"):gmatch "\n +([^\n]*)" do
    if line:find "[%w_]:[%w_]+ ?[({]" then count = count + 1 end
  end
  return count
end

-- Runs a shrink command that writes shrunk.lua. Returns that text, and the fault that it ends with.
local function shrunk(suite, line)
  local result = suite:shell(line)
  assert.equal(0, result.status, result.output)
  local text = command.read(suite:path "shrunk.lua")
  local alone = Suite.new({}, { ["shrunk.lua"] = text })
  return text, assert(alone:results("shrunk.lua")[1].failure, text).fault, result
end

local function suite_of(body, options)
  return Suite.new {
    ["a.lua"] = ('scenario("a", %s, function(dev, rng)\n%s\nend)'):format(options or "{}", body),
  }
end

local function shrink(...)
  return shrunk(suite_of(...), "vkchurn shrink a.lua -o shrunk.lua")
end

describe("the walk-through of docs/scenarios.md", function()
  local manual = require "tests.support.manual"

  it("prints what the page shows #long", function()
    assert.equal(4, manual.follow("docs/scenarios.md", manual.suite_of "docs/scenarios.md"))
  end)

  it("finds a fragmented failure, shrinks it and cures it", function()
    local suite = manual.suite_of "docs/scenarios.md"
    local sweep = suite:run "streaming.lua --seeds 1..20 --fail-fast"
    local line = assert(sweep.stdout:match "shrink: (vkchurn shrink [^\n]*)", sweep.output)

    local text, fault, result = shrunk(suite, line)
    assert.is_true(
      tonumber(result.stdout:match "fails with out_of_memory %(fragmented%) after (%d+) operations") >= 10000
    )
    assert.same({ "out_of_memory", "fragmented" }, { fault.code, fault.cause })
    assert.is_true(operations(text) <= 30, text)

    local cure = ("\n  dev:defragment({ room = %d }):run()%%0"):format(fault.requested)
    command.write(suite:path "shrunk.lua", (text:gsub("\n[^\n]*\nend%)\n$", cure)))
    assert.equal("1 passed, 0 failed", suite:run("shrunk.lua").totals)
    local advice = sweep.stdout:match "try (dev:defragment.-:run%(%))"
    local cured = command.read(suite:path "streaming.lua"):gsub("dev:allocate%(terrain%)", advice .. " %0")
    command.write(suite:path "cured.lua", cured)
    assert.equal("1 passed, 0 failed", suite:run("cured.lua --seed " .. line:match "%-%-seed (%d+)").totals)
  end)
end)

describe("vkchurn shrink", function()
  local RACE = [[
    local terrain = dev:buffer { name = "terrain", size = 70000, usage = { "storage" } }
    local noise = dev:buffer { name = "noise", size = 3000, usage = { "storage" } }
    local set, drawn = dev:descriptor_set { noise, terrain }, 0
    for frame in dev:frames(1000) do
      dev:buffer { size = rng:int(1, 99999), usage = { "vertex" }, lifetime = rng:int(1, 9) }
      dev.transfer:wait_for(dev.graphics, drawn)
      dev.graphics:wait_for(dev.transfer, dev.transfer:commands():fill(noise, frame):submit())
      local streamed = dev.transfer:commands():fill(terrain, frame):submit()
      if frame ~= 987 then dev.graphics:wait_for(dev.transfer, streamed) end
      local cmd = dev.graphics:commands()
      cmd:read(set)
      drawn = cmd:submit()
    end]]

  it("finds a race in 1,000 frames, and stays with its resource", function()
    local text, fault = shrink(RACE)
    assert.same({ "queue_hazard", "terrain" }, { fault.code, fault.resource })
    assert.is_true(operations(text) <= 12, text)
    assert.is_nil(
      text:find "frame" or text:find "profile" or text:find "footprint" or text:find "70000",
      text
    )
  end)

  it("shrinks a limit of dev:expect without lowering it", function()
    local text, fault = shrink(
      [[
      dev:expect { blocks = { max = 4 }, used = { max = churn.GiB } }
      for _ in dev:frames(3000) do
        dev:allocate { size = rng:size(1000, 400000), lifetime = rng:int(1, 200) }
      end]],
      "{ block_size = churn.MiB }"
    )
    assert.same({ "expectation", "blocks", 4 }, { fault.code, fault.cause, fault.max })
    assert.is_true(operations(text) <= 8, text)
  end)

  it("drops what only delays a move", function()
    local text, fault = shrink [[
      local buffers = {}
      for i = 1, 20 do buffers[i] = dev:buffer { size = 256, usage = { "transfer_src" } } end
      buffers[10]:on("moving", function(e) e.resource:download() end)
      local job = dev:defragment { strategy = "all", max_moves = 3 }
      repeat job:begin_pass() until job:end_pass()]]
    assert.equal("queue_hazard", fault.code)
    assert.is_true(operations(text) <= 5, text)
  end)

  it("keeps the profile that a heap's index belongs to", function()
    local suite = suite_of(
      "dev:set_budget(0, churn.MiB) dev:allocate { size = 2 * churn.MiB }",
      '{ profile = "nvidia-bar" }'
    )
    assert.matches('profile = "nvidia-bar"', shrunk(suite, "vkchurn shrink a.lua -o shrunk.lua"), 1, true)
    assert.equal("out_of_memory", Suite.endings(suite:results "shrunk.lua --profile steam-deck"))
  end)

  local function assert_short_fragmentation(text, fault)
    assert.equal("fragmented", fault.cause)
    assert.is_true(operations(text) <= 15, text)
  end

  it("shrinks fragmentation in a pool of many blocks", function()
    assert_short_fragmentation(shrink [[
      local pool = dev:pool { block_size = 65536, max_blocks = 40 }
      for _ in dev:frames(9000) do
        dev:allocate { pool = pool, size = rng:size(100, 60000), lifetime = rng:int(1, 500) }
      end]])
  end)

  it("shrinks fragmentation by textures under a profile", function()
    local body = [[
      dev:set_budget(0, 24 * churn.MiB)
      for _ in dev:frames(9000) do
        local width, height = rng:int(1, 500), rng:int(1, 500)
        dev:texture { width = width, height = height, format = "r8g8b8a8_unorm", lifetime = rng:int(1, 150) }
      end]]
    assert_short_fragmentation(shrink(body, '{ profile = "amd-bar", block_size = 4 * churn.MiB }'))
  end)

  it("keeps a handler that the fault needs, and drops the others", function()
    local text, fault = shrink [[
      local helper = dev:allocate { name = "helper", size = 77 }
      for i = 1, 20 do
        local other = dev:allocate { size = 1000 + i }
        other:on("moved", function() dev:allocate { size = i } end)
        if i == 13 then other:on("moving", function() helper:release() end) end
      end
      dev:defragment({ strategy = "all", max_moves = 3 }):run()
      helper:location()]]
    assert.equal("released", fault.code)
    assert.matches('"moving", function%(e%)\n +helper:release%(%)', text)
    assert.equal(7, operations(text), text)
  end)

  it("does not slip to a fault that the script caught, or to another mistake", function()
    local text, fault = shrink [[
      churn.expect_fault("invalid_argument", function() dev:allocate { size = 0 } end)
      dev:allocate { size = 12345, alignment = 48, lifetime = 3 }]]
    assert.matches("alignment", fault.message)
    assert.equal(1, operations(text), text)
  end)

  it("keeps its best when the time is up", function()
    local suite = suite_of "dev:allocate { size = 1 } dev:allocate {}"
    local _, fault, result = shrunk(suite, "vkchurn shrink a.lua --time 0.001 -o shrunk.lua")
    assert.matches("2 operations, the best in the time given", result.stdout)
    assert.equal("invalid_argument", fault.code)
  end)

  for _, signal in ipairs { "sigint", "sigterm", "sighup" } do
    it("writes its best and nothing else on " .. signal .. (signal == "sigint" and "" or " #long"), function()
      -- Each of the many trials makes all these buffers, which leaves the signal ample time.
      local suite = suite_of [[
        dev:expect { allocations = { max = 9000 } }
        for i = 0, 9000 do dev:buffer { size = 1 + i, usage = { "storage" } } end]]
      local result = suite:shell("exec vkchurn shrink a.lua -o shrunk.lua", {
        on_output = function(output, process)
          if output:find "shrinking: [^\n]*\n$" then process:kill(signal) end
        end,
      })
      assert.equal(130, result.status, result.output)
      assert.equal("a.lua\nshrunk.lua\n", suite:shell("ls -A").stdout)
      assert.equal("expectation", Suite.endings(suite:results "shrunk.lua"))
    end)
  end

  it("turns endless polling into a loop #long", function()
    local text, fault = shrink [[
      local done = dev.transfer:commands():submit()
      dev.compute:commands():submit()
      repeat dev.compute:completed() until dev.transfer:completed() >= done]]
    assert.matches("was polled", fault.message)
    assert.is_true(operations(text) <= 6, text)
  end)

  it("keeps an object that was never released, and makes no leak of its own", function()
    local suite = suite_of(
      [[
      local pool = dev:pool { name = "meshes" }
      for frame in dev:frames(300) do
        local mesh = dev:allocate { name = "mesh", size = rng:int(1, 9999), pool = pool }
        if frame == 200 then dev:allocate { name = "forgotten", size = 100 } end
        mesh:release()
      end
      pool:release()
      dev:close()]],
      '{ leaks = "fail" }'
    )
    local text = shrunk(suite, "vkchurn shrink a.lua -o shrunk.lua")
    assert.equal(1, operations(text), text)
    assert.matches('name = "forgotten"', text)
    assert.equal("leak", Suite.endings(suite:results "shrunk.lua"))
  end)

  it("says why it cannot, and writes nothing", function()
    for body, reason in pairs { [""] = "no scenario fails", ["assert(false)"] = "dev:expect" } do
      local suite = suite_of(body)
      local result = suite:shell "vkchurn shrink a.lua -o shrunk.lua"
      assert.equal(2, result.status)
      assert.matches(reason, result.stderr)
      assert.is_nil(uv.fs_stat(suite:path "shrunk.lua"))
    end
    assert.matches(
      "it is the input",
      suite_of("dev:allocate {}"):shell("vkchurn shrink a.lua -o ./a.lua").stderr
    )
  end)
end)

describe("a shrunk fault of memory", function()
  local OPTIONS = '{ profile = "nvidia-bar", block_size = 2 * churn.MiB }'

  -- Leaves `count` blocks that each hold only one small allocation.
  local function pin_blocks(count)
    return ([[
      local meshes = {}
      for i = 1, %d do
        meshes[#meshes + 1] = dev:allocate { name = "mesh " .. i, size = churn.MiB }
        dev:allocate { name = "font", size = 4096 }
        meshes[#meshes + 1] = dev:allocate { name = "mesh " .. i, size = churn.MiB - 4096 }
      end
      for _, mesh in ipairs(meshes) do mesh:release() end
    ]]):format(count)
  end

  -- Runs a shrunk file with a statement put before its last line. Returns the result of that run.
  local function run_with(text, statement)
    local edited = text:gsub("\n[^\n]*\nend%)\n$", function(ending)
      return "\n" .. statement .. ending
    end)
    return Suite.new({}, { ["edited.lua"] = edited }):run "edited.lua"
  end

  local function assert_cured_by(text, job)
    local result = run_with(text, ("dev:defragment(%s):run()"):format(job))
    assert.equal("1 passed, 0 failed", result.totals, text .. result.output)
  end

  local function assert_pinned_blocks(text, count)
    local listing = [[
      for _, block in ipairs(dev:snapshot()) do
        print("block", block.size, #block.ranges, block.ranges[1] and block.ranges[1].name)
      end]]
    local output = run_with(text, listing).output
    assert.equal(count, select(2, output:gsub("block\t", "")), output)
    assert.equal(count, select(2, output:gsub("block\t2097152\t1\tfont\n", "")), output)
    assert.matches("block_size = 2 * churn.MiB", text, 1, true)
    assert_cured_by(text, '{ strategy = "balanced" }')
  end

  for _, count in ipairs { 3, 6, 50 } do
    it(("keeps %d pinned blocks that leave a request no room"):format(count), function()
      local body = ("dev:set_budget(0, %d * churn.MiB)\n"):format(2 * count + 2)
        .. pin_blocks(count)
        .. "dev:allocate { name = 'terrain', size = 4 * churn.MiB }"
      local text, fault = shrink(body, OPTIONS)
      assert.same({ "fragmented", 4 << 20 }, { fault.cause, fault.requested })
      assert_pinned_blocks(text, count)
      assert.is_true(operations(text) <= 15, text)
    end)

    it(("keeps %d pinned blocks that break a limit"):format(count), function()
      local limit = ("dev:expect { reserved = { max = %d * churn.MiB } }"):format(2 * count - 1)
      local text = shrink(pin_blocks(count) .. limit .. " for _ in dev:frames(2) do end", OPTIONS)
      assert_pinned_blocks(text, count)
      assert.is_true(operations(text) <= 16, text)
    end)
  end

  for _, key in ipairs { "movable = false", 'residency = "upload"' } do
    it(("keeps %s, where that is why no job helps"):format(key), function()
      local body = [[
        local function make(name, size) return dev:allocate { name = name, size = size, %s } end
        local parts = { make("scratch", 1 << 19) }
        dev:set_budget(parts[1]:location().memory_heap, 10 * churn.MiB)
        for i = 2, 16 do parts[i] = make(i %% 4 == 0 and "pin" or "scratch", 1 << 19) end
        for i = 1, 16 do if i %% 4 ~= 0 then parts[i]:release() end end
        make("terrain", 4 * churn.MiB)]]
      local text, fault = shrink(body:format(key), OPTIONS)
      assert.equal("fragmented", fault.cause)
      assert.is_nil(fault.cure, text)
      assert.matches('name = "pin"', text)
      assert.matches(key, text)
    end)
  end

  it("keeps the names between the holes of busy blocks, and every cure", function()
    local body = [[
      dev:set_budget(0, 8 * churn.MiB)
      local all = {}
      for i = 1, 512 do all[i] = dev:allocate { name = i % 2 == 0 and "tile" or "glyph", size = 16384 } end
      for i = 1, 512, 2 do all[i]:release() end
      dev:allocate { name = "atlas", size = 500000 }]]
    local text, fault = shrink(body, OPTIONS)
    assert.equal(500000, fault.requested)
    assert.matches('allocate { name = "tile"', text)
    assert.is_nil(text:find "glyph")
    assert.is_true(operations(text) <= 15, text)
    for _, job in ipairs { "{ room = 500000 }", '{ strategy = "balanced" }', '{ strategy = "full" }' } do
      assert_cured_by(text, job)
    end
  end)

  it("is a loop that names the leak, also where the last request falls between holes", function()
    local text, fault = shrink(
      [[
      dev:set_budget(0, 20 * churn.MiB)
      for _ in dev:frames() do dev:allocate { name = "particle", size = rng:size(256, 65536) } end]],
      '{ profile = "nvidia-bar", block_size = 256 * churn.KiB }'
    )
    assert.equal("fragmented", fault.cause)
    assert.matches('for _ = 1, %d+ do dev:allocate { name = "particle"', text)
    assert.is_true(operations(text) <= 20, text)
  end)

  it("is a loop over what leaked, not over what was freed in time", function()
    local text = shrink(
      [[
      dev:expect { allocations = { max = 2000 } }
      for frame in dev:frames() do
        local scratch = dev:allocate { name = "scratch", size = rng:size(256, 65536) }
        dev:allocate { name = "particle " .. frame, size = rng:size(256, 65536) }
        scratch:release()
      end]],
      OPTIONS
    )
    assert.matches('for _ = 1, 2001 do dev:allocate { name = "particle', text)
    assert.is_true(operations(text) <= 4, text)
  end)

  it("is what was live at a peak, though that was freed before the limit was checked", function()
    local text = shrink(
      [[
      dev:expect { peak_used = { max = churn.MiB } }
      for frame in dev:frames() do
        local batch = {}
        for i = 1, frame do batch[i] = dev:allocate { name = "scratch", size = 16384 } end
        for _, each in ipairs(batch) do each:release() end
      end]],
      OPTIONS
    )
    assert.matches('for _ = 1, 65 do dev:allocate { name = "scratch"', text)
    assert.equal(2, operations(text), text)
  end)

  it("releases each allocation that stands for a hole #long", function()
    local text = shrink(
      [[
      dev:set_budget(0, 128 * churn.MiB)
      for _ in dev:frames(1000) do
        for _ = 1, 10 do
          dev:buffer { size = rng:size(4096, churn.MiB), usage = { "storage" }, lifetime = rng:int(1, 80) }
        end
      end
      for _ = 1, 100 do dev:buffer { size = 6 * churn.MiB, usage = { "storage" } } end]],
      "{ block_size = 16 * churn.MiB, seed = 2 }"
    )
    local made, released =
      select(2, text:gsub('name = "gap"', "")), select(2, text:gsub("gap%d*:release", ""))
    assert.is_true(made > 0 and made == released, text)
  end)

  it("is a loop when a leak exhausts a budget", function()
    local body = [[
      dev:set_budget(0, 16 * churn.MiB)
      for _ in dev:frames() do dev:allocate { name = "decal", size = 8192 } end]]
    local text, fault = shrink(body, OPTIONS)
    assert.equal("exhausted", fault.cause)
    assert.matches('for _ = 1, 2048 do dev:allocate { name = "decal"', text)
  end)
end)
