-- Recording, replay, shrinking and import, through the command, each at a small and a 10x size.
local bench = require "tests.bench.lib.bench"
local command = require "tests.support.command"
local dumps = require "tests.support.dumps"
local json = require "vkchurn.base.json"

local ROUNDS = 3

local folder = command.scratch()

local function vkchurn(...)
  local arguments, result = { ... }, nil
  local seconds = bench.wall(function()
    result = command.run(arguments, { cwd = folder })
  end)
  assert(result.status == 0, result.output)
  return seconds, result.stdout
end

local function timer(...)
  local arguments = { ... }
  return function()
    return vkchurn(table.unpack(arguments))
  end
end

local function scenario(name, options, body, ...)
  local text = 'local churn = require "vkchurn"\nchurn.scenario("%s", %s, function(dev, rng)\n%s\nend)\n'
  command.write(("%s/%s.lua"):format(folder, name), text:format(name, options, body:format(...)))
  return name .. ".lua"
end

bench.section("Recording", "plain run")
for _, operations in ipairs { 100000, 1000000 } do
  local file = scenario(
    "churn",
    "{}",
    [[
    local live = {}
    for frame in dev:frames(%d) do
      for _ = 1, 50 do
        local slot = rng:int(1, 1000)
        if live[slot] then live[slot]:release() end
        live[slot] = dev:buffer { size = rng:size(256, 65536), usage = { "storage" } }
      end
    end]],
    operations // 100
  )
  local plain, recording, replay = bench.best(
    ROUNDS,
    timer("run", file),
    timer("run", file, "--record", "recorded.lua"),
    timer("run", "recorded.lua")
  )
  bench.row {
    what = ("record %d operations on buffers"):format(operations),
    ours = recording,
    other = plain,
    unit = "s",
  }
  bench.row { what = "  and replay them", ours = replay, other = plain, unit = "s" }
end

-- The limit on the time is for about 10,000 operations.
local function shrink_row(what, file, most)
  local seconds, said = vkchurn("shrink", file, "-o", "shrunk.lua")
  local before, after = said:match "after (%d+) operation.*Wrote [^:]*: (%d+) operation"
  local limit = tonumber(before) < 20000 and 20 or nil
  bench.row { what = what:format(before), ours = seconds, other = limit, unit = "s", at_most = limit and 1 }
  bench.row { what = "  operations left", ours = tonumber(after), other = most, at_most = 1 }
end

bench.section("Replaying a recording of many runs", "a tenth of the runs")
local seeds =
  scenario("seeds", "{}", "for _ in dev:frames(10) do dev:allocate { size = rng:size(256, 65536) } end")
vkchurn("run", seeds, "--seeds", "1..200", "--record", "few.lua")
vkchurn("run", seeds, "--seeds", "1..2000", "--record", "many.lua")
local many, few = bench.best(ROUNDS, timer("run", "many.lua"), timer("run", "few.lua"))
bench.row { what = "2000 seeds", ours = many, other = few, unit = "s", at_most = 12.5 }

bench.section("Shrinking", "limit")
shrink_row(
  "a leak after %d operations",
  scenario(
    "leak",
    "{}",
    [[
    dev:expect { allocations = { max = 10000 } }
    for _ in dev:frames() do dev:allocate { size = rng:size(256, 65536) } end]]
  ),
  3
)
for _, frames in ipairs { 1000, 10000 } do
  shrink_row(
    "fragmentation after %d operations",
    scenario(
      "holes",
      "{ block_size = 16 * churn.MiB }",
      [[
    dev:set_budget(0, 128 * churn.MiB)
    for _ in dev:frames(%d) do
      for _ = 1, 10 do
        dev:buffer { size = rng:size(4096, churn.MiB), usage = { "storage" }, lifetime = rng:int(1, 80) }
      end
    end
    for _ = 1, 100 do dev:buffer { size = 6 * churn.MiB, usage = { "storage" } } end]],
      frames
    ),
    30
  )
  shrink_row(
    "a race after %d operations",
    scenario(
      "race",
      "{}",
      [[
    local terrain = dev:buffer { size = 70000, usage = { "storage" } }
    local set, drawn = dev:descriptor_set { terrain }, 0
    for frame in dev:frames() do
      dev.transfer:wait_for(dev.graphics, drawn)
      local streamed = dev.transfer:commands():fill(terrain, frame):submit()
      if frame ~= %d then dev.graphics:wait_for(dev.transfer, streamed) end
      local cmd = dev.graphics:commands()
      cmd:read(set)
      drawn = cmd:submit()
    end]],
      frames
    ),
    12
  )
end

bench.section("Importing a dump that VMA wrote", "cjson alone")
local times = {}
for i, count in ipairs { 40000, 400000 } do
  local made = command.exec(
    { "sh", "-c", '"$0" "$1" > dump.json', command.build .. "/tests/bench/vma_dump", count },
    { cwd = folder }
  )
  assert(made.status == 0, made.output)
  local text = command.read(folder .. "/dump.json")
  local used = text:match '"AllocationBytes": (%d+)'
  local decoding
  times[i], decoding = bench.best(ROUNDS, function()
    local seconds, said = vkchurn("import", "dump.json", "-o", "imported.lua")
    assert(said:find(("%d allocations in %%d+ blocks: %s bytes used"):format(count, used)), said)
    return seconds
  end, function()
    return bench.cpu(function()
      assert(json.decode_floats(text))
    end)
  end)
  bench.row {
    what = ("import and diagnose %d allocations"):format(count),
    ours = times[i],
    other = decoding,
    unit = "s",
  }
  bench.row { what = "  run the scenario", ours = vkchurn("run", "imported.lua"), unit = "s" }
end
bench.row { what = "40000 allocations against the limit", ours = times[1], other = 2, unit = "s", at_most = 1 }
bench.row {
  what = "400000 against ten times that",
  ours = times[2],
  other = 10 * times[1],
  unit = "s",
  at_most = 1.25,
}

bench.section("Importing a capture", "cjson alone")
for _, frames in ipairs { 1000, 10000 } do
  local text = dumps.capture(function(app)
    app.allocate(10, 64 << 20)
    for frame = 1, frames do
      for i = 10 * frame, 10 * frame + 9 do
        if frame > 100 then app.call("vkDestroyBuffer", { buffer = i - 1000 }) end
        app.buffer(i, 10, i % 1000 * 4096, 4096)
      end
      for _ = 1, 60 do
        app.call("vkCmdDraw", { commandBuffer = 7, vertexCount = 36, instanceCount = 1 })
      end
      app.present()
    end
  end)
  command.write(folder .. "/capture.jsonl", text)
  local ours, decoding = bench.best(ROUNDS, timer("import", "capture.jsonl", "-o", "imported.lua"), function()
    return bench.cpu(function()
      for line in io.lines(folder .. "/capture.jsonl") do
        assert(json.decode_floats(line))
      end
    end)
  end)
  bench.row { what = ("%d frames of 100 calls"):format(frames), ours = ours, other = decoding, unit = "s" }
end
