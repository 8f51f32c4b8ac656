-- Vulkan Memory Allocator under test: finding it, its adapter's cache, and what runs in it.
local Suite = require "tests.support.suite"
local allocators = require "tests.support.allocators"
local churn = require "vkchurn"
local command = require "tests.support.command"
local direct_vma = require "tests.support.direct_vma"
local traces = require "tests.bench.lib.traces"

local KiB, MiB = churn.KiB, churn.MiB
local ONE =
  { ["one.lua"] = 'scenario("one", { allocator = "vma" }, function(dev) dev:allocate { size = 1 } end)' }

describe("without VMA", function()
  local suite = Suite.new(ONE, {
    ["old/vk_mem_alloc.h"] = "VkResult vmaDefragment();",
    ["broken/vk_mem_alloc.h"] = "// vmaBeginDefragmentationPass vmaCreateVirtualBlock\n#error half a header",
  })
  for _, case in ipairs {
    {
      { VKCHURN_VMA = false, CXXFLAGS = "-nostdinc" },
      "not on the compiler's include path.*vulkan%-memory%-allocator",
    },
    { { VKCHURN_VMA = "nowhere" }, "VKCHURN_VMA names nowhere" },
    { { VKCHURN_VMA = "old" }, "not the header of VMA 3.0 or later" },
    { { VKCHURN_VMA = "broken", CXX = "no-such-compiler" }, "needs a C%+%+ compiler.*apt install g%+%+" },
    {
      { VKCHURN_VMA = "broken", CXXFLAGS = "-fmax-errors=1" },
      "does not compile against broken/.*half a header",
    },
  } do
    it("says: " .. case[2], function()
      local result = suite:run("one.lua --allocator vma", { env = case[1] })
      assert.equal(2, result.status)
      assert.matches(case[2], result.stderr)
    end)
  end
end)

if not allocators.vma then return pending(allocators.NO_VMA) end

local function open(options)
  options.allocator, options.profile = allocators.vma, options.profile or "amd-bar"
  return churn.open(options)
end

describe("VMA's adapter", function()
  -- Some versions give up a job once they have skipped 16 allocations above max_bytes.
  it("has reached its goal only if it has not given up", function()
    for large = 15, 16 do
      local dev <close> = open {}
      local pool, small = dev:pool { block_size = 4 * churn.MiB }, {}
      for i = 1, 512 do
        small[i] = dev:allocate { size = 16 * churn.KiB, pool = pool }
      end
      for _ = 1, large do
        dev:allocate { size = 65 * churn.KiB, pool = pool }
      end
      for i = 2, 512, 2 do
        small[i]:release()
      end
      local stats = dev:defragment({ strategy = "full", max_bytes = 64 * churn.KiB }):run()
      assert.equal(stats.moves >= 128, stats.reached, large)
    end
  end)

  it(
    "is built from the include path by workers at once with no home to write to, and is kept by contents #long",
    function()
      local suite =
        Suite.new(ONE, { ["include/vma/vk_mem_alloc.h"] = command.read(allocators.vma), ["tmp/keep"] = "" })
      local env = {
        VKCHURN_VMA = false,
        XDG_CACHE_HOME = false,
        HOME = suite:path "one.lua",
        TMPDIR = suite:path "tmp",
      }
      env.CPATH, env.CXXFLAGS = suite:path "include", "-O0"
      local function entries()
        return suite:shell("ls -d tmp/vkchurn-cache-*/*").stdout
      end
      assert.equal("2 passed, 0 failed", suite:run("one.lua --seeds 1..2 --jobs 2", { env = env }).totals)
      local built = entries()
      assert.matches("^[^\n]*/vma%-%x+\n$", built)

      env.VKCHURN_VMA = allocators.vma
      assert.equal("1 passed, 0 failed", suite:run("one.lua", { env = env }).totals)
      assert.equal(built, entries())

      -- An edit takes effect, and an assertion is a fault.
      local edited, count = command.read(allocators.vma):gsub(
        "VMA_ASSERT%(VmaIsPow2%(vkMemReq.alignment%)%)",
        "VMA_ASSERT(vkMemReq.size > 1)"
      )
      assert.equal(1, count)
      command.write(suite:path "include/vma/vk_mem_alloc.h", edited)
      env.VKCHURN_VMA = false
      local failure = suite:results("one.lua", { env = env })[1].failure
      assert.equal("allocator_failed", failure.code)
      assert.matches("VMA's assertion at vk_mem_alloc.h:%d+ failed: vkMemReq.size > 1", failure.message)
    end
  )
end)

describe("VMA under test", function()
  for i, name in ipairs(traces.names) do
    local job = { strategy = ({ "fast", "balanced", "full" })[i % 3 + 1], max_moves = i % 2 * 50 }
    it(("gives the places and moves of VMA driven directly: %s, %s"):format(name, job.strategy), function()
      local _, moves = direct_vma.compare(traces.generate(name, 1, name == "small" and 0.02 or 0.2), job)
      assert.is_true(moves > 0)
    end)
  end

  it("grows its blocks from an eighth of block_size, and gives a large request its own", function()
    for block_size, first in pairs { [false] = 32 * MiB, [64 * MiB] = 8 * MiB } do
      local dev <close> = open { block_size = block_size or nil }
      dev:allocate { size = KiB }
      dev:allocate { size = 4 * first + 1 }
      local blocks = dev:snapshot()
      assert.same(
        { first, false, 4 * first + 1, true },
        { blocks[1].size, blocks[1].dedicated, blocks[2].size, blocks[2].dedicated }
      )
    end
  end)

  it("chooses a memory type for each residency", function()
    local dev <close> = open { profile = "nvidia-bar" }
    for residency, memory_type in pairs { gpu = 1, upload = 3, readback = 4, gpu_upload = 5 } do
      assert.equal(memory_type, dev:allocate({ size = KiB, residency = residency }):location().memory_type)
    end
  end)

  it("reads the budget at each frame, unless memory_budget is false", function()
    for memory_budget, tries_too_much in pairs { [true] = false, [false] = true } do
      local dev <close> = open { profile = "apple", allocator_options = { memory_budget = memory_budget } }
      dev:set_budget(0, 10 * MiB)
      dev:next_frame()
      dev:allocate { size = KiB }
      assert.equal(tries_too_much, dev:stats().refused > 0)
    end
  end)

  it("follows allocator_options.strategy", function()
    -- The holes are 64, 8 and 4 KiB, in that order. The quickest to find is one that is surely large enough.
    for strategy, hole in pairs { min_offset = 1, min_time = 3, min_memory = 5 } do
      local dev <close>, made, offsets = open { allocator_options = { strategy = strategy } }, {}, {}
      for i, size in ipairs { 64, 1, 8, 1, 4, 1 } do
        made[i] = dev:allocate { size = size * KiB }
        offsets[i] = made[i]:location().offset
      end
      for i = 1, 5, 2 do
        made[i]:release()
      end
      assert.equal(offsets[hole], dev:allocate({ size = 4 * KiB }):location().offset, strategy)
    end
    for _, options in ipairs { { strategy = "best" }, { stratgy = "min_time" } } do
      churn.expect_fault("invalid_argument", function()
        open { allocator_options = options }
      end)
    end
  end)

  it("explains a refusal by the first heap that it tried, and by the limits that it keeps itself", function()
    local dev <close> = open {}
    local heap = dev:info().residencies.gpu.memory_heap
    local pool = dev:pool { block_size = MiB, max_blocks = 1 }
    dev:allocate { size = MiB, pool = pool }
    dev:set_budget(heap, MiB)
    for request, message in pairs {
      [{ size = 1, pool = pool }] = "max_blocks",
      [{ size = churn.GiB }] = "budget",
    } do
      local fault = churn.expect_fault("out_of_memory", function()
        dev:allocate(request)
      end)
      assert.same({ "exhausted", heap }, { fault.cause, fault.memory_heap })
      assert.matches(message, fault.message)
    end
  end)

  it("counts the free bytes of the type that it tried first, where a heap has two alike", function()
    local dev <close> = open { profile = "nvidia-bar" }
    dev:allocate { size = MiB }
    dev:set_budget(0, 32 * MiB)
    local fault = churn.expect_fault("out_of_memory", function()
      dev:allocate { size = churn.GiB }
    end)
    assert.equal(31 * MiB, fault.free)
  end)

  it("moves mapped buffers only in a job that asks for it", function()
    local dev <close>, buffers = open {}, {}
    local pool = dev:pool { residency = "upload", block_size = 64 * KiB }
    for i = 1, 4 do
      buffers[i] = dev:buffer { size = 32 * KiB, pool = pool, usage = { "storage" } }
      buffers[i]:fill(i)
    end
    buffers[1]:release()
    buffers[4]:release()
    assert.same(
      { 0, 1 },
      { dev:defragment():run().moves, dev:defragment({ mapped = true, strategy = "fast" }):run().moves }
    )
    dev:verify()
  end)

  it("stays sound when passes are declined, called off and cancelled, and pools go in mid-job", function()
    for seed = 1, 30 do
      local dev <close>, rng, live, pools = open { block_size = 256 * KiB }, churn.rng(seed), {}, {}
      local function handler(move)
        local choice = rng:int(1, 60)
        if choice <= 6 then move:skip() end
        if choice == 7 then error("called off", 0) end
      end
      local job, in_pass
      for _ = 1, 300 do
        local slot, choice = rng:int(1, 3), rng:int(1, 20)
        if choice <= 8 then
          pools[slot] = pools[slot] or slot > 1 and dev:pool { block_size = 128 * KiB } or nil
          for _ = 1, 8 do
            local made =
              dev:allocate({ size = rng:size(256, 40 * KiB), pool = pools[slot] }):on("prepare_move", handler)
            live[#live + 1] = { allocation = made, slot = slot }
          end
        elseif choice <= 13 then
          for i = #live, 1, -1 do
            local goes = choice == 13 and live[i].slot == slot or choice < 13 and rng:int(1, 5) == 1
            if goes then table.remove(live, i).allocation:release() end
          end
          if choice == 13 and pools[slot] then pools[slot] = pools[slot]:retire() end
        elseif not job then
          local strategy = ({ "fast", "balanced", "full" })[rng:int(1, 3)]
          job = dev:defragment { strategy = strategy, pool = pools[slot], max_moves = rng:int(0, 8) }
        elseif choice == 14 then
          job, in_pass = job:cancel(), false
        elseif in_pass then
          job, in_pass = not job:end_pass() and job, false
        else
          local begun, raised = pcall(job.begin_pass, job)
          assert(begun or raised == "called off", tostring(raised))
          in_pass = begun
        end
      end
      dev:check()
      assert.is_true(dev:stats().moves > 0)
    end
  end)

  it("defragments an imported dump from the dump's own layout", function()
    local suite, dev = Suite.new {}, open { block_size = 8 * MiB }
    local made = {}
    for i = 1, 300 do
      made[i] = dev:allocate { size = (i % 7 + 1) * 32 * KiB }
    end
    for i = 1, 300 do
      if i % 3 > 0 then made[i]:release() end
    end
    dev:dump(suite:path "dump.json")
    local job = dev:defragment({ strategy = "fast" }):run()
    dev:close()
    local text = suite:shell("vkchurn import dump.json --allocator " .. allocators.vma).stdout
    assert.matches("defragmented by .* 100 of 100 allocations at the original offset", text)
    assert.equal(job.moves, tonumber(text:match "defragmented by .*\nfast .- (%d+) +[%d.]+ %a+\nbalanced"))
  end)
end)

describe("the conformance suite on VMA 3.3.0", function()
  it("finds its known faults, and blames it for nothing else #long", function()
    local path = command.root .. "/scenarios/allocators"
    local found = {}
    for _, result in
      ipairs((Suite.new({}):results(("%s --skip-tags timed --allocator %s"):format(path, allocators.vma))))
    do
      local failure, file = result.failure, result.file:match "(%a+)%.lua$"
      if failure and file ~= "random" then
        found[file .. " " .. ((failure.fault or {}).cause or failure.code)] = true
      end
    end
    assert.same({
      ["moves overlap"] = true,
      ["neighbours granularity"] = true,
      ["progress crash"] = true,
      ["progress error"] = true,
      ["progress stalled"] = true,
      ["refusals piled_up"] = true,
      ["repeatable unrepeatable"] = true,
    }, found)
  end)
end)

describe("the reproductions of VMA's faults", function()
  it("each fail as their comments say #nosanitize", function()
    local arguments = ("%s/scenarios/vma --skip-tags macro --allocator %s"):format(
      command.root,
      allocators.vma
    )
    local found = {}
    for _, result in ipairs((Suite.new({}):results(arguments))) do
      local failure = result.failure or {}
      found[result.file:match "([%w_]+)%.lua$"] = (failure.fault or {}).cause or failure.code
    end
    -- What follows from a read of freed memory is up to the heap.
    assert.is_string(found.stale_block_index)
    found.stale_block_index = nil
    assert.same({
      uninitialized_state = "unrepeatable",
      refusal_keeps_block = "piled_up",
      division_by_zero = "crash",
      shared_immovable_count = "stalled",
      declined_pass_ends_job = "stalled",
      large_allocations_end_job = "stalled",
      two_moves_of_one = "overlap",
      pass_above_limit = "allocator_failed",
      upper_address_granularity = "granularity",
    }, found)
  end)
end)

describe("a job that is not repeatable on VMA 3.3.0", function()
  it("points to the known faults, and advises strategies that are repeatable #nosanitize", function()
    local source = command.read(command.root .. "/scenarios/vma/uninitialized_state.lua")
    local suite = Suite.new({}, { ["job.lua"] = (source:gsub('"balanced"', 'churn.param "strategy"')) })
    local arguments = ("job.lua --allocator %s --set strategy="):format(allocators.vma)
    local failing, advised = suite:run(arguments .. "balanced"), suite:run(arguments .. "fast,full")
    assert.matches('"fast" or "full".*note: VMA has known faults', failing.output)
    assert.equal(0, advised.status, advised.output)
    assert.not_matches("known faults", advised.output)
  end)
end)

describe("the walk-through of docs/allocators.md", function()
  it("prints what the page shows #long", function()
    assert.equal(
      4,
      require("tests.support.manual").follow(
        "docs/allocators.md",
        Suite.new {},
        { VKCHURN_VMA = allocators.vma }
      )
    )
  end)
end)
