-- What `vkchurn tune` advises for VMA, put into real programs.
local allocators = require "tests.support.allocators"
local churn = require "vkchurn"
local command = require "tests.support.command"
local format = require "vkchurn.base.format"
local literal = require "vkchurn.base.literal"
local Suite = require "tests.support.suite"
local vma_advice = require "vkchurn.tune.vma_advice"

local KiB, MiB = churn.KiB, churn.MiB
local ODD_NAME = 'a "b" \\ ??/ $size %s é'

-- Levels come and go, and a few small allocations of each stay.
local function make_calls()
  local rng, lines, count = churn.rng(1), {}, 0
  for level = 1, 6 do
    local first = count + 1
    for i = 1, 200 do
      local stays = i % 8 == 0
      count = count + 1
      local size = stays and 32 * KiB or rng:int(1, 8 * level) * 16 * KiB
      lines[#lines + 1] = ("allocate %d %d %s"):format(count, size, stays and ODD_NAME or "level " .. i)
      lines[#lines + 1] = i % 20 == 0 and "frame" or nil
    end
    for id = first, count do
      lines[#lines + 1] = id % 8 ~= 0 and "free " .. id or nil
      lines[#lines + 1] = id % 10 == 0 and "frame" or nil
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

local SCENARIO = [[
churn.scenario("levels", function(dev)
  local live = {}
  dev:next_frame()
  for line in io.lines "calls.txt" do
    local word, id, size, name = line:match "(%a+) ?(%d*) ?(%d*) ?(.*)"
    if word == "allocate" then
      live[id] = dev:allocate { size = tonumber(size), alignment = 256, name = name }
    elseif word == "free" then
      live[id]:release()
    else
      dev:next_frame()
    end
  end
end)]]

describe("the C++ for VMA #nosanitize", function()
  if not allocators.vma then return pending(allocators.NO_VMA) end
  local calls = make_calls()

  -- Gives the program's peak and bytes moved.
  local function run_program(suite, advice)
    local result = suite:shell(allocators.build_on_vma("tuned_program.cpp", advice) .. " < calls.txt")
    assert.equal(0, result.status, result.output)
    local peak, moved = result.stdout:match "(%d+) (%d+)"
    return { tonumber(peak), tonumber(moved) }
  end

  local function run_scenario(suite, file)
    local result = suite:results(file .. " --allocator " .. allocators.vma)[1]
    assert.equal("passed", result.status)
    return { result.stats.peak_reserved, result.stats.bytes_moved }
  end

  it("gives the program the peak that tune printed", function()
    local suite = Suite.new({ ["a.lua"] = SCENARIO }, { ["calls.txt"] = calls })
    local result = suite:shell("vkchurn tune a.lua -o b.lua --allocator " .. allocators.vma)
    local real = run_program(suite, assert(result.stdout:match "for VMA 3:\n\n(.*)\n\n", result.output))
    assert.same(run_scenario(suite, "b.lua"), real)
    assert.equal(result.stdout:match "\n  1 +passes +(%S+ %S+)", format.bytes(real[1]))
    assert.is_true(real[1] < run_scenario(suite, "a.lua")[1])
  end)

  it("does what the scenario does with pools, a strategy and a pass every other frame", function()
    local tuning = {
      block_size = 8 * MiB,
      allocator_options = { strategy = "min_offset" },
      pools = {
        { prefix = "level 1", kind = "buffer", min_size = 64 * KiB + 1, block_size = 2 * MiB },
        { name = ODD_NAME, block_size = MiB },
      },
      defragment = { every = 7, strategy = "full", min_waste = 0.3, max_bytes = MiB },
    }
    local text = ('require("vkchurn.tune").apply(%s)\n%s'):format(literal.value(tuning), SCENARIO)
    local suite = Suite.new({ ["a.lua"] = text }, { ["calls.txt"] = calls })
    local run = { options = tuning, residencies = { gpu = { memory_type = 0 } } }
    local predicted = run_scenario(suite, "a.lua")
    assert.is_true(predicted[2] > 0)
    assert.same(predicted, run_program(suite, vma_advice(tuning, run)))
  end)
end)

describe("the example of docs/tuning.md #long", function()
  if not allocators.vma then return pending(allocators.NO_VMA) end

  it("prints what the page shows", function()
    local manual, shown = require "tests.support.manual", nil
    for _, block in ipairs(manual.blocks_of("docs/tuning.md", "text")) do
      shown = block.text:find "^%$ vkchurn tune" and block.text or shown
    end
    local line, output = shown:match "^%$ (.-)\n(.*)"
    local result = manual.suite_of("docs/tuning.md"):shell(line, { env = { VKCHURN_VMA = allocators.vma } })
    manual.check_shown(output, result.stdout)
  end)
end)

describe("the advice for an application that pins its blocks", function()
  if not allocators.vma then return pending(allocators.NO_VMA) end

  -- The result of the program under a budget, with its recording in game.lua.
  local function exec(suite, arguments)
    local options = "--profile amd-bar --budget 0=600MiB --record game.lua --json result.json"
    suite:shell(
      ("vkchurn exec %s -- %s/tests/applications/pinning %s"):format(options, command.build, arguments)
    )
    return require("vkchurn.base.json").decode(command.read(suite:path "result.json")).results[1]
  end

  for _, own_settings in ipairs { "", "--block-size " .. 32 * MiB } do
    it("is a pool, with which it passes at the predicted peak " .. own_settings .. " #long", function()
      local suite = Suite.new {}
      assert.equal("failed", exec(suite, own_settings).status)
      local result = suite:shell("vkchurn tune game.lua -o tuned.lua --allocator " .. allocators.vma)
      assert.equal(0, result.status, result.output)
      assert.not_matches("No usual setting", result.stdout)

      local function size_after(name)
        local digits, shift = result.stdout:match(name .. " = (%d+)ull << (%d+);")
        return digits and tonumber(digits) << tonumber(shift) or 0
      end
      local pool = assert(result.stdout:match 'strcmp%(name, "(.-)"%)', result.stdout)
      local advice = "--block-size %d --pool '%s=%d'"
      local real = exec(suite, advice:format(size_after "HeapBlockSize", pool, size_after "blockSize"))
      assert.equal("passed", real.status)
      assert.equal(suite:results("tuned.lua")[1].stats.peak_reserved, real.stats.peak_reserved)
      assert.equal(result.stdout:match "\n  1 +passes +(%S+ %S+)", format.bytes(real.stats.peak_reserved))
    end)
  end
end)
