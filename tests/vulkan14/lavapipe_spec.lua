-- The layer under programs that Debian 12's lavapipe cannot run. Each fails on a driver that lacks what it needs.
local churn = require "vkchurn"
local command = require "tests.support.command"

local MiB = churn.MiB
local program = command.build .. "/tests/vulkan14/on_lavapipe"

local function launch(dev, name)
  return dev:launch { program, name, frames = "submit" }
end

local function names_in(block)
  local names = {}
  for i, range in ipairs(block.ranges) do
    names[i] = range.name
  end
  table.sort(names)
  return table.concat(names, " ")
end

describe("vkMapMemory2", function()
  it("reaches the GPU, in coherent memory and with a flush in other memory", function()
    for _, profile in ipairs { "native", "mali" } do
      local dev <close> = churn.open { profile = profile }
      local app = launch(dev, "map2")
      assert.same({ 0, "the GPU read 42\n" }, { app:wait(), app:output() })
    end
  end)

  it("is followed, so that a missing flush is caught", function()
    local dev <close> = churn.open { profile = "mali" }
    local app = launch(dev, "map2_without_flush")
    local raised = churn.expect_fault("missing_flush", function()
      app:wait()
    end)
    assert.matches('"source"', raised.message)
  end)
end)

describe("a disjoint image", function()
  it("has each plane in its own block", function()
    local dev <close> = churn.open { profile = "nvidia-bar" }
    local app = launch(dev, "planes")
    assert.equal(0, app:wait(), app:output())
    local blocks, luma, chroma = dev:snapshot(), app:output():match "(%d+) (%d+)"
    assert.same(
      { "video", "video", "other" },
      { names_in(blocks[1]), names_in(blocks[2]), names_in(blocks[3]) }
    )
    assert.same({ tonumber(luma), tonumber(chroma) }, { blocks[1].used, blocks[2].used })
  end)
end)

describe("an imported block", function()
  local function frames_of(dev, name)
    local app, frames = launch(dev, name), {}
    for frame in app:frames() do
      local blocks = dev:snapshot()
      frames[frame] = { dev:stats().reserved // MiB, dev:stats().used // MiB, names_in(blocks[1]) }
      dev:check()
    end
    assert.equal(0, app:wait(), app:output())
    assert.same({}, dev:leaks())
    return frames
  end

  it("counts once, until its last handle is freed", function()
    local dev <close> = churn.open { profile = "amd-bar" }
    local expected = { { 8, 2, "exporter's importer's" }, { 16, 2, "importer's" }, { 8, 0, "" } }
    assert.same(expected, frames_of(dev, "shared"))
  end)

  it("counts once in another process too, and so fits a budget that has no room for it", function()
    local dev <close> = churn.open { profile = "amd-bar" }
    dev:set_budget(0, 8 * MiB)
    assert.same({ { 8, 1, "importer's" } }, frames_of(dev, "exporter"))
  end)

  it("counts once in a recording", function()
    local folder, figures = command.scratch(), {}
    for i, words in ipairs {
      { "exec", "--profile=amd-bar", "--record=run.lua", "--json=run.json", "--", program, "shared" },
      { "run", "run.lua", "--json=run.json" },
    } do
      local result = command.run(words, { cwd = folder })
      assert.equal(0, result.status, result.output)
      local stats = require("vkchurn.base.json").decode(command.read(folder .. "/run.json")).results[1].stats
      figures[i] = { stats.peak_reserved, stats.peak_used }
    end
    assert.same({ { 16 * MiB, 2 * MiB }, { 16 * MiB, 2 * MiB } }, figures)
  end)
end)

describe("memory that is freed behind a bindless slot", function()
  local hidden = require("tests.support.applications").race_hidden

  it("is found by --stress if a shader reads that slot, and only then", function()
    local wrong = command.run { "exec", "--stress", "--", hidden, "freed_behind_slot" }
    assert.matches('^vkchurn: in_use: buffer "freed_behind_slot"', wrong.stderr)
    local fixed = command.run { "exec", "--stress", "--", hidden, "freed_behind_slot", "fixed" }
    assert.equal(0, fixed.status, fixed.output)
  end)
end)
