-- Allocators under test: what the checks cost, what a cached adapter costs, and that VMA under test is VMA.
local allocators = require "tests.support.allocators"
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local command = require "tests.support.command"
local direct_vma = require "tests.support.direct_vma"
local traces = require "tests.bench.lib.traces"

assert(allocators.vma, allocators.NO_VMA)

local REPLACEMENTS = 500000

-- Seconds for each allocation or free, while `count` allocations replace each other at random.
local function timer(allocator, count)
  return function()
    local dev <close>, live = churn.open { profile = "amd-rebar", allocator = allocator }, {}
    local random, request = math.random, { alignment = 256 }
    math.randomseed(1)
    for i = 1, count do
      request.size = random(256, 4096)
      live[i] = dev:allocate(request)
    end
    return bench.cpu(function()
      for _ = 1, REPLACEMENTS do
        local i = random(count)
        live[i]:release()
        request.size = random(256, 4096)
        live[i] = dev:allocate(request)
      end
    end) / (2 * REPLACEMENTS)
  end
end

local few, many, most, builtin = bench.best(3, timer(allocators.vma, 1000), timer(allocators.vma, 100000), timer(allocators.vma, 1000000), timer("builtin", 100000))
bench.section("checked allocations and frees from Lua, with 100,000 live", "target")
bench.row { what = "on VMA", ours = 1e-6 / many, other = 1, unit = "M/s", at_least = 1 }
bench.row { what = "on the built-in allocator", ours = 1e-6 / builtin, unit = "M/s" }
bench.section("one of those on VMA", "among 1,000")
bench.row { what = "among 100,000", ours = many * 1e9, other = few * 1e9, unit = "ns" }
bench.row { what = "among 1,000,000", ours = most * 1e9, other = few * 1e9, unit = "ns" }

local folder = command.scratch { ["empty.lua"] = 'require("vkchurn").scenario("empty", function() end)' }
local function start_up(allocator, env)
  return function()
    return 1e3 * bench.wall(function()
      assert(command.run({ "run", "empty.lua", "--allocator", allocator }, { cwd = folder, env = env }).status == 0)
    end)
  end
end
local on_include_path = { VKCHURN_VMA = false, CPATH = allocators.vma:match "^(.*)/" }
local plain, by_path, by_name = bench.best(15, start_up "builtin", start_up(allocators.vma), start_up("vma", on_include_path))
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
