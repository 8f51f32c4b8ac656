-- What checking costs: beside the validation layer, and as the run, the live count, a table and a buffer's ranges grow.
local bench = require "tests.bench.lib.bench"
local command = require "tests.support.command"
local layers = require "tests.support.layers"

local NS = 1e9

-- With its other checks off, all that the layer adds is synchronization validation. The option `validate`
-- refuses such a layer, so the environment turns it on.
local sync_only = layers.current()
sync_only.VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation"
sync_only.VK_KHRONOS_VALIDATION_VALIDATE_SYNC = "true"
sync_only.VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC = "true"
for _, check in ipairs {
  "VALIDATE_CORE",
  "THREAD_SAFETY",
  "STATELESS_PARAM",
  "OBJECT_LIFETIME",
  "UNIQUE_HANDLES",
} do
  sync_only["VK_KHRONOS_VALIDATION_" .. check] = "false"
end

-- Gives a measure for bench.best: the first or the second of the figures that lib/random_frames.lua prints.
local function frames(figure, resources, idle, earlier, env)
  local words =
    { "lua5.4", "tests/bench/lib/random_frames.lua", tostring(resources), tostring(idle), tostring(earlier) }
  return function()
    local result = command.exec(words, { env = env, timeout = 300 })
    assert(result.status == 0, result.output)
    return tonumber((select(figure, result.stdout:match "(%S+)%s+(%S+)"))) * NS
  end
end

local SUBMITTING, CHECKING = 1, 2
local checking, plain, validated, late, crowded, few = bench.best(
  3,
  frames(CHECKING, 10000, 0, 20),
  frames(SUBMITTING, 10000, 0, 20),
  frames(SUBMITTING, 10000, 0, 20, sync_only),
  frames(CHECKING, 10000, 0, 200),
  frames(CHECKING, 10000, 90000, 20),
  frames(CHECKING, 1000, 0, 20)
)
bench.section("Checking a command, 1,000 a frame over 10,000 resources", "other")
local function row(what, ours, other, at_most)
  bench.row { what = what, ours = ours, other = other, unit = "ns", at_most = at_most }
end
row("beside what synchronization validation adds", checking, validated - plain, 0.05)
row("beside the whole of submit", checking, plain)
row("after 200 frames, beside after 20", late, checking, 1.25)
row("with 100,000 live, beside 10,000", crowded, checking, 1.25)
row("beside using only 1,000, which fit the CPU's cache", checking, few)

local function table_frame(slots)
  return function()
    local result = command.exec(
      { "lua5.4", "tests/bench/lib/table_frames.lua", tostring(slots) },
      { timeout = 300 }
    )
    assert(result.status == 0, result.output)
    return tonumber(result.stdout) * NS
  end
end

bench.section("A frame that reads 100 slots of a table of 100,000", "1,000 slots")
local large_table, small_table = bench.best(5, table_frame(100000), table_frame(1000))
row("recording and submitting it", large_table, small_table, 1.25)

-- Runs lib/many_ranges.lua behind the given words. `cost(seconds, nth)` gives what the nth list cost.
local function ranges(words, count, lists, cost)
  table.move(
    { "lua5.4", "tests/bench/lib/many_ranges.lua", tostring(count), tostring(lists) },
    1,
    4,
    #words + 1,
    words
  )
  local result = command.exec(words, { timeout = 600 })
  assert(result.status == 0, result.output)
  local costs, spent, done, nth = {}, {}, {}, 0
  for what, times, seconds in result.stdout:gmatch "([^\t\n]+)\t(%d+)\t(%S+)" do
    nth, costs[#costs + 1] = nth + 1, not spent[what] and what or nil
    spent[what], done[what] =
      (spent[what] or 0) + cost(tonumber(seconds), nth), (done[what] or 0) + tonumber(times)
    costs[what] = spent[what] / done[what]
  end
  return costs
end

local function nanoseconds(count)
  return ranges({}, count, 50, function(seconds)
    return seconds * NS
  end)
end

local function instructions(count)
  local dumps = command.scratch() .. "/dump"
  local callgrind = {
    "valgrind",
    "-q",
    "--tool=callgrind",
    "--collect-atstart=no",
    "--toggle-collect=time_check",
    "--dump-after=time_check",
    "--callgrind-out-file=" .. dumps,
  }
  return ranges(callgrind, count, 2, function(_, nth)
    return tonumber(command.read(dumps .. "." .. nth):match "\ntotals: (%d+)")
  end)
end

-- A logarithm makes it 1.67, and a scan 100. Time grows by more, since only 1,000 ranges fit the CPU's cache.
for _, measure in ipairs { { instructions, "instr", 2 }, { nanoseconds, "ns" } } do
  local costs_of, unit, at_most = table.unpack(measure)
  local large, small = costs_of(100000), costs_of(1000)
  bench.section("100,000 separate ranges written in one buffer", "1,000 ranges")
  for _, what in ipairs(large) do
    bench.row { what = what, ours = large[what], other = small[what], unit = unit, at_most = at_most }
  end
end
