-- Sparse binds in an application, on the twins of tests/applications/races/sparse.c.
local churn = require "vkchurn"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local programs = require "tests.support.applications"
local tables = require "vkchurn.base.tables"

local program = programs.race_sparse

local twins = {}
for name, outcome in command.exec({ program, "list" }).stdout:gmatch "(%S+) (%S+)" do
  tables.add_to(twins, outcome, name)
end

local SETTINGS = {
  ["the device's own memory"] = { profile = "native" },
  ["another card's memory and three queues"] = { profile = "mali", env = programs.three_queues },
  ["a late and dirty driver"] = {
    profile = "nvidia-bar",
    late = true,
    dirty = true,
    env = programs.three_queues,
  },
}

local function launch(dev, setting, ...)
  -- A GPU has queues of its own.
  local env = dev:info().name:find "llvmpipe" and setting.env or nil
  return dev:launch { env = env, late = setting.late, dirty = setting.dirty, keep_going = true, program, ... }
end

local function faults_of(app)
  local found = {}
  for i, fault in ipairs(app:faults()) do
    found[i] = fault.code .. " of " .. fault.resource
  end
  return found
end

for title, setting in pairs(SETTINGS) do
  describe("a program with sparse binds, on " .. title .. ",", function()
    it("passes if it is legal, and computes what it does alone", function()
      local dev <close> = churn.open { profile = setting.profile }
      local app = launch(dev, setting, "all", "fixed")
      assert.same({ 0, command.exec({ program, "all", "fixed" }).output }, { app:wait(), app:output() })
      assert.same({ {}, {} }, { faults_of(app), dev:leaks() })
      dev:check()
    end)

    it("has each race found, and nothing else", function()
      local dev <close> = churn.open { profile = setting.profile }
      local app, expected = launch(dev, setting, "in_use", "host_hazard"), {}
      for _, code in ipairs { "in_use", "host_hazard" } do
        for _, name in ipairs(twins[code]) do
          table.insert(expected, code .. " of " .. name)
        end
      end
      assert.equal(0, app:wait(), app:output())
      assert.same(expected, faults_of(app))
    end)
  end)
end

describe("a program that destroys its device while pages are bound", function()
  it("does not crash, and has leaked their block", function()
    local dev <close> = churn.open()
    -- With this, the C library overwrites what is freed.
    local app = dev:launch { programs.leaks_pages, env = { MALLOC_PERTURB_ = 165 } }
    assert.equal(0, app:wait(), app:output())
    assert.equal(2, #dev:leaks())
  end)
end)

-- These binds reach the driver, so leave them out on a GPU.
describe("a wrong sparse bind", function()
  for _, name in ipairs(twins.bad_placement) do
    it("ends " .. name .. " with its cause", function()
      local dev <close> = churn.open { profile = "mali" }
      local raised = churn.expect_fault("bad_placement", function()
        dev:launch({ program, name }):wait()
      end)
      assert.same({ name, raised.cause }, { raised.resource, name:sub(1, #raised.cause) }, raised.message)
    end)
  end
end)

describe("sparse pages", function()
  local MOVED = "streaming 1+1 streaming 2+1 streaming 5+2 streaming 7+1"
  local CUT = "terrain 0+1 terrain 2+1 terrain 3+1 terrain 5+1 terrain 6+1 terrain 7+1"

  -- Such as "meshes 1+2 meshes 5+2", in pages, for a block of eight.
  local function picture(block)
    local page, parts = block.size // 8, {}
    for i, range in ipairs(block.ranges) do
      parts[i] = ("%s %d+%d"):format(range.name, range.offset // page, range.size // page)
    end
    return table.concat(parts, " ")
  end

  it("are in their blocks as they are bound, unbound, moved and aliased", function()
    local dev <close> = churn.open { profile = "amd-bar" }
    local app, frames = dev:launch { program, "streaming", frames = "submit" }, {}
    for frame in app:frames() do
      local blocks = dev:snapshot()
      frames[frame] = { picture(blocks[2]), picture(blocks[3]) }
      dev:check()
    end
    assert.same({
      { "streaming 1+6", "" },
      { "streaming 1+2 streaming 5+2", "" },
      { MOVED, "" },
      { MOVED, "terrain 0+3 terrain 3+3 terrain 6+1 terrain 7+1" },
      { MOVED, CUT },
      { (MOVED:gsub("streaming", "meshes")), "" },
    }, frames)
  end)

  it("are imported from a capture as the layer sees them", function()
    local folder = command.scratch()
    local env = {
      VK_INSTANCE_LAYERS = "VK_LAYER_LUNARG_gfxreconstruct",
      GFXRECON_CAPTURE_FILE = "run.gfxr",
      GFXRECON_CAPTURE_FILE_TIMESTAMP = "false",
    }
    for _, words in ipairs {
      { program, "streaming" },
      { "gfxrecon-convert", "--output", "run.jsonl", "run.gfxr" },
    } do
      local result = command.exec(words, { cwd = folder, env = env })
      assert.equal(0, result.status, result.output)
    end
    -- The capture is cut off before the program names its buffer anew.
    local whole = command.read(folder .. "/run.jsonl")
    command.write(folder .. "/run.jsonl", whole:match "^(.*\n)[^\n]*meshes")
    local blocks = churn.import(folder .. "/run.jsonl").blocks
    for _, block in ipairs(blocks) do
      block.ranges = block
    end
    assert.same({ MOVED, CUT }, { picture(blocks[2]), picture(blocks[3]) })
  end)

  it("count as not checked where the CPU can reach them", function()
    local dev <close> = churn.open()
    local app = dev:launch { program, "mapped_pages" }
    assert.equal(0, app:wait(), app:output())
    -- The other 2 KiB are the copy's target, which is half of a page.
    assert.equal(2 * 2 * churn.KiB, app:checked().unwatched_bytes)
  end)

  it("replay from a recording with the same figures, and under an allocator", function()
    local folder, stats = command.scratch(), {}
    for i, words in ipairs {
      { "exec", "--profile=amd-bar", "--record=run.lua", "--json=run.json", "--", program, "all", "fixed" },
      { "run", "run.lua", "--json=run.json" },
      { "run", "run.lua", "--json=run.json", "--set", "block_size=16MiB" },
    } do
      local result = command.run(words, { cwd = folder })
      assert.equal(0, result.status, result.output)
      stats[i] = json.decode(command.read(folder .. "/run.json")).results[1].stats
    end
    -- The largest of them are the image's two layers, each with its mips.
    assert.is_true(stats[1].peak_used > 2.5 * churn.MiB)
    assert.same(stats[1], stats[2])
    assert.equal(stats[1].peak_used, stats[3].peak_used)
  end)
end)
