-- The README's table of what vkchurn and the validation layer each catch. Both run on each bug and on its fixed twin.
local command = require "tests.support.command"
local layers = require "tests.support.layers"
local programs = require "tests.support.applications"
local tables = require "vkchurn.base.tables"

local function twin(program, name)
  return { wrong = { program, name }, fixed = { program, name, "fixed" } }
end

local function race(name)
  return twin(programs.race_twins, name)
end

local function hidden(name)
  return twin(programs.race_hidden, name)
end

local function mistake(name)
  return { wrong = { programs.mistakes, name, "wrong" }, fixed = { programs.mistakes, name, "right" } }
end

-- The programs of each row, by its first cell.
local BUGS = {
  ["The CPU overwrites what the GPU still reads, or reads a result too early"] = {
    race "ring_overrun",
    race "readback_of_copy",
  },
  ["The same, at an index that a shader computes"] = { hidden "ring_by_index" },
  ["A missing flush or invalidate"] = { race "no_flush", race "no_invalidate" },
  ["The GPU reads memory that nothing wrote"] = { hidden "unwritten_buffer" },
  ["A crash when an allocation is refused"] = { mistake "refusal" },
  ["A buffer is destroyed, or memory freed, while in use"] = {
    race "source_destroyed_in_flight",
    race "memory_freed_in_flight",
  },
  ["A bind at a wrong offset"] = { mistake "misaligned" },
  ["A missing barrier"] = { race "missing_barrier" },
  ["A shader's index is out of bounds"] = { race "index_out_of_bounds" },
  ["A wrong layout, a missing usage, and the rest of Vulkan's valid usage"] = {
    race "wrong_layout",
    race "missing_usage",
  },
}

-- How many innocent resources a hidden bug is among.
local FEW = { INNOCENTS = "1" }

local ALL_CHECKS = tables.merged(assert(layers.current(), "run make tools first"), {
  INNOCENTS = FEW.INNOCENTS,
  VK_KHRONOS_VALIDATION_VALIDATE_SYNC = "true",
  VK_KHRONOS_VALIDATION_SYNCVAL_SUBMIT_TIME_VALIDATION = "true",
  VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC = "true",
  VK_KHRONOS_VALIDATION_VALIDATE_BEST_PRACTICES = "true",
  VK_KHRONOS_VALIDATION_GPUAV_ENABLE = "true",
  VK_KHRONOS_VALIDATION_REPORT_FLAGS = "error,warn,perf",
  VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation",
})

local function words_of(text)
  local words = {}
  for word in text:gmatch "%S+" do
    table.insert(words, word)
  end
  return words
end

local function exec(options, words, env)
  return command.run(tables.append(words_of(("exec %s --"):format(options)), words), { env = env })
end

local function vkchurn_catches(bug, options)
  local wrong, fixed = exec(options, bug.wrong, FEW), exec(options, bug.fixed, FEW)
  assert.equal(0, fixed.status, fixed.output)
  assert(wrong.status <= 1 and not wrong.output:find "inconclusive", wrong.output)
  return wrong.status == 1
end

-- Any error or warning counts that the fixed twin does not get too. A bug that needs another card's memory gets it from
-- vkchurn, below the validation layer.
local function validation_catches(bug, profile)
  local function ids_of(words)
    local result = profile and exec(profile .. " --keep-going", words, ALL_CHECKS)
      or command.exec(words, { env = ALL_CHECKS })
    assert.not_matches("GPU-AV is being disabled", result.output, 1, true)
    local ids = {}
    for id in result.output:gmatch "Validation [%a ]+: %[ (%S+) %]" do
      ids[id] = true
    end
    assert(next(ids), "with all its checks on, the layer always warns of something:\n" .. result.output)
    return ids
  end
  local of_fixed = ids_of(bug.fixed)
  for id in pairs(ids_of(bug.wrong)) do
    if not of_fixed[id] then return id end
  end
end

describe("the README's comparison", function()
  local rows = command.read(command.root .. "/README.md"):match "\n| The bug |[^\n]*\n[|-]+\n(.-\n)\n"
  local listed = {}
  for title, ours, theirs in rows:gmatch "| (.-) | (.-) | (.-) |\n" do
    listed[title] = true
    it("is true for: " .. title, function()
      local is_ours = ours ~= "no"
      local options = ours:match "`(.-)`" or is_ours and "" or "--stress"
      for _, bug in ipairs(BUGS[title]) do
        assert.equal(is_ours, vkchurn_catches(bug, options), bug.wrong[2])
        local id = validation_catches(bug, options:match "%-%-profile %S+")
        assert.equal(theirs ~= "no", id ~= nil, id or bug.wrong[2])
      end
    end)
  end

  it("is right that the validation layer finds no fault in the first example", function()
    local result = command.exec({ command.build .. "/overrun" }, { env = ALL_CHECKS })
    assert.same({ 0, "Validation" }, { result.status, result.output:match "Validation" })
    assert.not_matches("Validation Error", result.output)
  end)

  it("leaves out no row", function()
    assert.same(tables.sorted_keys(BUGS), tables.sorted_keys(listed))
  end)
end)
