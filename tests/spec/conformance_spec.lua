-- The properties that allocators are held to: each finds a faulty allocator, and passes an unusual one.
local Suite = require "tests.support.suite"
local allocators = require "tests.support.allocators"
local churn = require "vkchurn"
local command = require "tests.support.command"

local MiB = churn.MiB
local SUITE = command.root .. "/scenarios/allocators/"
local POLICIES = command.root .. "/tests/plugins/policies.lua"
local SEEDED = allocators.build_plugin "tests/plugins/seeded.c"

local function causes_of(results)
  local causes = {}
  for _, result in ipairs(results) do
    local failure = result.failure
    causes[#causes + 1] = failure and ((failure.fault or {}).cause or failure.code)
  end
  return causes
end

describe("the conformance suite", function()
  local suite = Suite.new {}

  for _, case in ipairs {
    { "by_the_clock", "repeatable.lua --nth 1", "unrepeatable" },
    { "piles_up", "refusals.lua --filter 'as much fits'", "piled_up" },
    { "remembers_refusal", "refusals.lua --filter 'as much fits'", "error" },
    { "miscounts_refusal", "refusals.lua --filter 'hole that fitted'", "accounting" },
    { "refusal_loses_a_hole", "refusals.lua --filter 'hole that fitted'", "error" },
    { "loses_empty_blocks", "reuse.lua --filter 'steady load of small'", "peak_reserved" },
    { "loses_padding", "reuse.lua --filter 'loses nothing'", "error" },
    { "hoards_large_blocks", "reuse.lua --filter 'of 409600 KiB'", "fragmented" },
    { "stops_at_obstacle", "progress.lua --filter 'in other blocks that are pinned'", "stalled" },
    { "gives_up_early", "progress.lua --filter 'in another memory type that decline'", "stalled" },
    { "above_heap", "cards.lua --filter 'of only 307201'", "invalid_call" },
  } do
    local bug, selection, cause = table.unpack(case)
    it("finds an allocator that has the bug " .. bug, function()
      local arguments = "%s%s --jobs 1 --allocator %s --set allocator.bug=%s,none"
      local results = suite:results(arguments:format(SUITE, selection, POLICIES, bug))
      assert.same({ cause }, causes_of(results))
      assert.equal("passed", results[2].status)
      if cause == "stalled" then assert.matches("the job {.*max_moves = %d", results[1].failure.message) end
    end)
  end

  for _, policy in ipairs { "random", "top_down", "keeps_until_needed", "quarantine" } do
    it(("passes an allocator with the policy %s #long"):format(policy), function()
      local files = ("refusals repeatable reuse random"):gsub("%a+", function(name)
        return SUITE .. name .. ".lua"
      end)
      local run = suite:run(("%s --allocator %s --set allocator.policy=%s"):format(files, POLICIES, policy))
      assert.equal(0, run.status, run.output)
    end)
  end

  it("shrinks a stalled job to a file that fails only with the bug #long", function()
    local arguments = "%sprogress.lua --nth 1 --allocator %s --set allocator.bug=stops_at_obstacle"
    assert.equal(0, suite:shell("vkchurn shrink -o short.lua " .. arguments:format(SUITE, POLICIES)).status)
    local text = command.read(suite:path "short.lua")
    assert.is_true(select(2, text:gsub("\n", "")) <= 40, text)
    command.write(suite:path "mended.lua", (text:gsub("stops_at_obstacle", "none")))
    assert.equal("bad_placement passed", Suite.endings(suite:results "short.lua mended.lua"))
  end)
end)

describe("the stand-in driver", function()
  local plugin = allocators.build_plugin "tests/plugins/invalid_calls.c"
  local function request(dev, mistake)
    return dev:allocate {
      size = 4096,
      alignment = 16,
      residency = "readback",
      allocator_options = { mistake = mistake },
    }
  end

  for mistake, called in pairs {
    above_heap = "memory heap",
    wrong_type = "vkBindBufferMemory",
    bind_past_end = "vkBindBufferMemory",
    bind_misaligned = "vkBindBufferMemory",
    bind_twice = "vkBindBufferMemory",
    destroy_twice = "vkDestroyBuffer",
    map_past_end = "vkMapMemory",
    map_twice = "vkMapMemory",
    flush_misaligned = "vkFlushMappedMemoryRanges",
    flush_past_mapping = "vkFlushMappedMemoryRanges",
    unmap_twice = "vkUnmapMemory",
    invalidate_unmapped = "vkInvalidateMappedMemoryRanges",
  } do
    it("reports the mistake " .. mistake, function()
      local dev <close> = churn.open { profile = "amd-bar", allocator = plugin }
      request(dev, "none")
      local fault = churn.expect_fault("bad_placement", function()
        request(dev, mistake)
      end)
      assert.equal("invalid_call", fault.cause)
      assert.matches(called, fault.message)
    end)
  end

  it("fails the nth map, and only that", function()
    local dev <close> = churn.open { profile = "amd-bar", allocator = plugin }
    dev:fail_next_map(2)
    assert.same(
      { true, false, true },
      { pcall(request, dev) and true, (pcall(request, dev)), (pcall(request, dev)) }
    )
  end)
end)

describe("an allocator in Lua", function()
  it("gets the options of each call with that call alone, and declares variants", function()
    local seen, variants = {}, { allocate = { { fast = true } } }
    local function allocator(memory)
      return {
        allocate = function(request)
          seen[#seen + 1] = request.allocator_options or false
          return memory:allocate(request.memory_types[1], request.size), 0
        end,
        free = function() end,
        plan = function(limits)
          seen[#seen + 1] = limits.allocator_options or false
        end,
        variants = variants,
      }
    end
    local dev <close> = churn.open { allocator = allocator }
    dev:buffer { size = 4, usage = { "storage" }, allocator_options = { fast = true } }
    dev:allocate { size = 4 }
    dev:defragment({ allocator_options = { depth = 2 } }):run()
    dev:defragment():run()
    assert.same({ { fast = true }, false, { depth = 2 }, false }, seen)
    assert.same(
      { open = {}, allocate = variants.allocate, pool = {}, defragment = {} },
      dev:allocator().variants
    )
    for _, wrong in ipairs { 5, { "fast" }, { nested = {} } } do
      churn.expect_fault("invalid_argument", function()
        dev:allocate { size = 4, allocator_options = wrong }
      end)
    end
  end)
end)

describe("a refusal under an allocator that cannot rehearse", function()
  for _, movable in ipairs { true, false } do
    it(movable and "advises the job that makes room" or "advises no job that would not", function()
      local dev <close>, made =
        churn.open { profile = "amd-bar", allocator = POLICIES, block_size = 2 * MiB }, {}
      dev:set_budget(dev:info().residencies.gpu.memory_heap, 4 * MiB)
      for i = 1, 4 do
        made[i] = dev:allocate { size = MiB, movable = movable }
      end
      made[1]:release()
      made[3]:release()
      local before = dev:snapshot()
      local cure = churn.expect_fault("out_of_memory", function()
        dev:allocate { size = 2 * MiB }
      end).cure
      assert.same(before, dev:snapshot())
      assert.equal(movable, cure ~= nil)
      dev:defragment(cure):run()
      assert.equal(movable, (pcall(dev.allocate, dev, { size = 2 * MiB })))
    end)
  end
end)

describe("under the runner", function()
  local suite = Suite.new({
    ["a.lua"] = [[scenario("a", { profile = "amd-bar" }, function(dev)
        dev:expect { allocations = { max = churn.param("most", 9) } }
        for _ = 1, 3 do dev:allocate { size = 16 } end
      end)
      scenario("b", function() end)]],
  }, { ["broken.so"] = "not a library" })
  local function on(bug)
    return ("a.lua --nth 1 --allocator %s --set allocator.bug=%s"):format(SEEDED, bug)
  end

  it("--baseline, shrink and tune say that an allocator is not repeatable #nosanitize", function()
    for bug, causes in pairs { none = {}, uninitialized = { "unrepeatable" } } do
      assert.equal(0, suite:run(on(bug) .. " --json old.json").status)
      assert.same(causes, causes_of(suite:results(on(bug) .. " --baseline old.json")))
    end
    for _, line in ipairs { "vkchurn shrink -o short.lua --set most=1 ", "vkchurn tune --time 1 " } do
      local result = suite:shell(line .. on "uninitialized")
      assert.matches("not repeatable", result.output)
      assert.not_equal(0, result.status)
    end
  end)

  it("a plug-in that cannot load fails once", function()
    assert.equal("invalid_argument", Suite.endings(suite:results "a.lua --seeds 1..3 --allocator broken.so"))
  end)

  it("--sanitize loads a plug-in that is built so, and a report is allocator_failed #nosanitize", function()
    local words = {
      "cc",
      "-shared",
      "-fPIC",
      "-fsanitize=address,undefined",
      "-Icore/interface",
      "tests/plugins/seeded.c",
    }
    local arguments = "a.lua --nth 1 --set allocator.bug=none,use_after_free --allocator "
      .. allocators.compile("asan.so", words)
    assert.matches("needs %-%-sanitize address", suite:run(arguments).stderr)
    local results = suite:results(arguments .. " --sanitize address,undefined")
    assert.equal("passed allocator_failed", Suite.endings(results))
    assert.matches("heap%-use%-after%-free", results[2].output)
    assert.matches("%-%-sanitize address,undefined", results[2].command)
  end)
end)
