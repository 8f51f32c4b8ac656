-- What checking costs: beside the validation layer, and as the run, the live count and a buffer's ranges grow.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local command = require "tests.support.command"
local layers = require "tests.support.layers"
local insider = require "insider"

local NS = 1e9

-- With its other checks off, all that the layer adds is synchronization validation.
local sync_only = layers.current()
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
  words[#words + 1] = env and "validate"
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
row("beside what synchronization validation adds", checking, validated - plain, 0.1)
row("beside the whole of submit", checking, plain)
row("after 200 frames, beside after 20", late, checking, 1.25)
row("with 100,000 live, beside 10,000", crowded, checking, 1.25)
row("beside using only 1,000, which fit the CPU's cache", checking, few)

local BYTES, LISTS, ROUNDS = ("x"):rep(16), 100, 100

local repeated = {
  {
    "read the whole buffer",
    function(cmd, _, set)
      cmd:read(set)
    end,
    new = "read",
  },
  {
    "write a range, read the whole",
    function(cmd, buffer, set, offset)
      cmd:upload(buffer, BYTES, { offset = offset }):read(set)
    end,
  },
  {
    "the same, with barriers on the whole",
    function(cmd, buffer, set, offset)
      cmd:barrier(buffer, "shader_read", "transfer_write"):upload(buffer, BYTES, { offset = offset })
      cmd:barrier(buffer, "transfer_write", "shader_read"):read(set)
    end,
    new = "barriers",
  },
  {
    "write the whole buffer",
    function(cmd, _, set)
      cmd:write(set, 1)
    end,
    new = "write",
  },
}

-- Writes that many separate ranges of one buffer in random order. They stay pending under all that follows.
-- Lowers each of `least` to the seconds that it took.
local function measure_ranges(count, least)
  local dev <close> = churn.open()
  local buffer = dev:buffer { size = 32 * count, usage = { "storage", "transfer_dst" } }
  local set, rng, offsets = dev:descriptor_set { buffer }, churn.rng(1), {}
  for i = 1, count do
    offsets[i] = 32 * (i - 1)
  end
  rng:shuffle(offsets)
  local function check(rounds, round)
    local cmd = dev.graphics:commands()
    for i = 1, rounds do
      round(cmd, buffer, set, rounds == count and offsets[i] or rng:pick(offsets))
    end
    return insider.check(cmd, true)
  end
  local function note(what, seconds)
    if not least[what] then least[#least + 1] = what end
    least[what] = math.min(least[what] or math.huge, seconds * NS)
  end

  note("write one more range", check(count, function(cmd, _, _, offset)
    cmd:upload(buffer, BYTES, { offset = offset })
  end) / count)
  for _, each in ipairs(repeated) do
    local what, round = table.unpack(each)
    local first, later = check(1, round), 0
    for _ = 1, LISTS do
      later = later + check(ROUNDS, round)
    end
    note(what, later / (LISTS * ROUNDS))
    -- A new kind of command visits each range once, which the commands that wrote them pay for.
    if each.new then note(("  its first time, for each range (%s)"):format(each.new), first / count) end
  end
end

local sizes = { [1000] = {}, [10000] = {}, [100000] = {} }
for _ = 1, 3 do
  for count, least in pairs(sizes) do
    measure_ranges(count, least)
    collectgarbage()
  end
end

-- The logarithm makes it 1.25, and a scan would make it 10. Only 1,000 ranges fit the CPU's cache.
for _, against in ipairs { { 10000, "10,000 ranges", 2 }, { 1000, "1,000 ranges" } } do
  bench.section("100,000 separate ranges written in one buffer", against[2])
  for _, what in ipairs(sizes[100000]) do
    row(what, sizes[100000][what], sizes[against[1]][what], against[3])
  end
end
