-- A real program on VMA, its recording replayed on VMA, and the program again with the C++ that `tune` prints.
local allocators = require "tests.support.allocators"
local command = require "tests.support.command"
local format = require "vkchurn.base.format"
local json = require "vkchurn.base.json"
local literal = require "vkchurn.base.literal"
local Suite = require "tests.support.suite"
local tables = require "vkchurn.base.tables"
local vma_advice = require "vkchurn.tune.vma_advice"

local MiB = 1 << 20

local function blocks_of(result)
  local stats = result.stats
  return {
    peaks = tables.pluck(stats.memory_heaps, "peak_reserved"),
    at_once = stats.peak_blocks,
    in_all = stats.driver_allocations,
  }
end

describe("a game on VMA #nosanitize", function()
  if not allocators.vma then return pending(allocators.NO_VMA) end
  local on_vma = " --allocator " .. allocators.vma
  local suite, plain_game = Suite.new {}, nil

  -- Records the run in game.lua, and gives its result and what it printed.
  local function play(options, habits, advice)
    plain_game = plain_game or allocators.build_on_vma "vma_game.cpp"
    local game = advice and allocators.build_on_vma("vma_game.cpp", advice) or plain_game
    local line = "vkchurn exec --profile %s --frames submit --record game.lua --json live.json -- %s 1 %s"
    local ending = suite:shell(line:format(options, game, habits))
    return json.decode(command.read(suite:path "live.json")).results[1], ending.output
  end

  local function tune(options)
    local result = suite:shell("vkchurn tune game.lua -o tuned.lua " .. options)
    assert.equal(0, result.status, result.output)
    return result.stdout
  end

  for _, case in ipairs {
    { "mali", "" },
    { "mali", "old_usages" },
    { "mali", "lazy" },
    { "steam-deck", "maps_briefly" },
    { "steam-deck", "cold_saves no_names" },
    { "amd-bar", "last_type" },
    { "amd-bar", "pool dedicated" },
    { "nvidia-rebar --budget vram=400MiB", "" },
    { "nvidia-rebar --budget vram=400MiB", "budget" },
  } do
    it(("makes the same blocks in its replay: %s %s"):format(case[1], case[2]), function()
      local live, replayed = play(case[1], case[2]), suite:results("game.lua" .. on_vma)[1]
      assert.equal("passed passed", Suite.endings { live, replayed })
      assert.same(blocks_of(live), blocks_of(replayed))
      assert.equal(live.stats.refused, replayed.stats.refused)
    end)
  end

  it("has its peaks in a stored recording whose calls are packed", function()
    local stored = command.root .. "/tests/fixtures/format3/vma_packed.lua"
    assert.same(blocks_of(suite:results(stored)[1]), blocks_of(suite:results(stored .. on_vma)[1]))
  end)

  for _, card in ipairs { "mali", "nvidia-rebar" } do
    it(
      "is refused in its first choice of memory type, with the same figures in a replay: " .. card,
      function()
        local live, printed = play(card .. " --budget vram=400MiB", "no_fallback")
        local replayed = suite:results("game.lua")[1]
        -- A program's blocks are named by their memory type, and a replay's by their pool.
        local figures = "of 150 MiB %(fragmented%)(.-); .- has (.-A new block of 256 MiB)"
        assert.matches(figures, printed)
        assert.same({ printed:match(figures) }, { replayed.failure.message:match(figures) })
        assert.equal(live.stats.refused, replayed.stats.refused)
        assert.equal("out_of_memory", Suite.endings(suite:results("game.lua" .. on_vma)))
      end
    )
  end

  it("has the predicted blocks with the advice, though it leaks and has settings of its own #long", function()
    local habits = "leaks small_blocks"
    local live = play("mali --leaks fail", habits)
    local printed = tune(on_vma)
    assert.equal("leak", live.failure.code)
    assert.matches("has the recorded figures with block size 48 MiB", printed)

    local predicted = suite:results("tuned.lua")[1]
    local advised = play("mali", habits, assert(printed:match "for VMA 3:\n\n(.*)\n\n", printed))
    assert.same(blocks_of(predicted), blocks_of(advised))
    assert.equal(printed:match "\n  1 +passes +(%S+ %S+)", format.bytes(advised.stats.peak_reserved))
    assert.is_true(advised.stats.peak_reserved < live.stats.peak_reserved)
  end)

  it("is told first that another allocator is not its own, and gains against what it had #long", function()
    local live = play("mali", "")
    local printed = tune ""
    local peak = suite:results("tuned.lua")[1].stats.peak_reserved
    assert.matches("^[^\n]*\n\nNo usual setting", printed)
    assert.matches("wins: peak -" .. format.bytes(live.stats.peak_reserved - peak), printed, 1, true)
  end)

  local TUNINGS = {
    ["a job every few frames"] = {
      card = "amd-bar",
      habits = "",
      block_size = 32 * MiB,
      pools = { { name = "texture", block_size = 16 * MiB } },
      defragment = { every = 9, strategy = "full", max_bytes = 16 * MiB },
    },
    ["a job after a refusal"] = {
      card = "mali",
      budget = 420 * MiB,
      habits = "",
      block_size = 32 * MiB,
      defragment = { on_refusal = true, strategy = "full" },
    },
    ["a pool for images, of which some may not use its memory type"] = {
      card = "amd-bar",
      habits = "last_type",
      pools = { { kind = "image", block_size = 32 * MiB } },
    },
  }
  for title, case in pairs(TUNINGS) do
    it("does what its replay does with " .. title .. " #long", function()
      local tuning = { block_size = case.block_size, defragment = case.defragment, pools = case.pools }
      play(case.card, case.habits)
      local budget = case.budget and ("  app:budget(0, %d)\n"):format(case.budget) or ""
      local recording = command.read(suite:path "game.lua"):gsub("  app:families", budget .. "%0", 1)
      local apply = ('local churn = require "vkchurn" require("vkchurn.tune").apply(%s)\n'):format(
        literal.value(tuning)
      )
      command.write(suite:path "tuned.lua", apply .. recording)
      local predicted = suite:results("tuned.lua" .. on_vma)[1]
      assert.equal(tuning.defragment ~= nil, predicted.stats.bytes_moved > 0)

      local options = { block_size = tuning.block_size, allocator_options = { memory_budget = false } }
      local run =
        { options = options, figures = predicted.stats, residencies = { gpu = { memory_type = 0 } } }
      local card = case.card .. (case.budget and " --budget 0=" .. case.budget or "")
      local live = play(card, case.habits, vma_advice(tuning, run, true))
      assert.equal("passed passed", Suite.endings { predicted, live })
      assert.same(blocks_of(predicted), blocks_of(live))
    end)
  end
end)
