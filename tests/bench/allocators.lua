-- Allocators under test: what the checks cost, what a cached adapter costs, and that VMA under test is VMA.
local allocators = require "tests.support.allocators"
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local command = require "tests.support.command"
local direct_vma = require "tests.support.direct_vma"
local traces = require "tests.bench.lib.traces"

assert(allocators.vma, allocators.NO_VMA)

local REPLACEMENTS = 500000

local random = math.random

local function oldest(count, turn)
  return turn % count + 1
end

local function any(count)
  return random(count)
end

-- Seconds for each allocation or free, while `count` are live and `choose` says which one is replaced next.
local function timer(allocator, count, choose)
  return function()
    local dev <close>, live = churn.open { profile = "amd-rebar", allocator = allocator }, {}
    local request = { alignment = 256 }
    math.randomseed(1)
    for i = 1, count do
      request.size = random(256, 4096)
      live[i] = dev:allocate(request)
    end
    return bench.cpu(function()
      for turn = 1, REPLACEMENTS do
        local i = choose(count, turn)
        live[i]:release()
        request.size = random(256, 4096)
        live[i] = dev:allocate(request)
      end
    end) / (2 * REPLACEMENTS)
  end
end

bench.section("checked allocations and frees from Lua, 100,000 live", "target")
for _, case in ipairs { { "oldest first", oldest }, { "at random", any } } do
  local vma, builtin =
    bench.best(3, timer(allocators.vma, 100000, case[2]), timer("builtin", 100000, case[2]))
  bench.row { what = "on VMA, freed " .. case[1], ours = 1e-6 / vma, other = 1, unit = "M/s", at_least = 1 }
  bench.row { what = "on the built-in allocator, freed " .. case[1], ours = 1e-6 / builtin, unit = "M/s" }
end

-- Time would show the growth of cache misses, so the ledger's own instructions are counted.
local function ledger_instructions(count)
  local script = [[
    local dev, live = require("vkchurn").open { profile = "amd-rebar", allocator = %q }, {}
    for turn = 1, %d do
      local i = turn <= %d and turn or math.random(#live)
      if live[i] then live[i]:release() end
      live[i] = dev:allocate { size = math.random(256, 4096), alignment = 256 }
    end]]
  local function total(turns)
    local scratch =
      command.scratch { ["churn.lua"] = "math.randomseed(1) " .. script:format(allocators.vma, turns, count) }
    local line = "valgrind -q --tool=callgrind --callgrind-out-file=counts --collect-atstart=no "
      .. "--toggle-collect=churn_allocator_record --toggle-collect=churn_ledger_free_range lua5.4 churn.lua"
    assert(command.exec({ "sh", "-c", "exec " .. line }, { cwd = scratch }).status == 0)
    return tonumber(command.read(scratch .. "/counts"):match "\ntotals: (%d+)")
  end
  return (total(count + 20000) - total(count)) / 20000
end

bench.section("the ledger's instructions for an allocation and a free", "among 1,000")
local many, few = ledger_instructions(100000), ledger_instructions(1000)
bench.row {
  what = "among 100,000; the target is the logarithms' ratio",
  ours = many,
  other = few,
  at_most = 1.67,
}

local folder = command.scratch { ["empty.lua"] = 'require("vkchurn").scenario("empty", function() end)' }
local function start_up(allocator, env)
  return function()
    return 1e3
      * bench.wall(function()
        assert(
          command.run({ "run", "empty.lua", "--allocator", allocator }, { cwd = folder, env = env }).status
            == 0
        )
      end)
  end
end
local on_include_path = { VKCHURN_VMA = false, CPATH = allocators.vma:match "^(.*)/" }
local plain, by_path, by_name =
  bench.best(15, start_up "builtin", start_up(allocators.vma), start_up("vma", on_include_path))
bench.section("what a cached adapter adds to vkchurn run", "limit")
bench.row { what = "VMA by its path", ours = by_path - plain, other = 20, unit = "ms", at_most = 1 }
bench.row { what = "VMA on the include path", ours = by_name - plain, other = 20, unit = "ms", at_most = 1 }

bench.section("places and moves that equal those of VMA driven directly", "")
traces.each(function(trace, title, name)
  local lines = 0
  -- VMA's other two algorithms take minutes on the small buffers. The specs run them on fewer.
  for _, strategy in ipairs(name == "small" and { "fast" } or { "fast", "balanced", "full" }) do
    lines = lines + direct_vma.compare(trace, { strategy = strategy, max_moves = 0 })
  end
  bench.row { what = title .. ": all of", ours = lines }
end)
