-- The allocator interface, from C and from Lua: wrong answers, errors, crashes, and the tools around them.
local Suite = require "tests.support.suite"
local allocators = require "tests.support.allocators"
local churn = require "vkchurn"
local command = require "tests.support.command"

local KiB, MiB = churn.KiB, churn.MiB
local EXAMPLES = command.root .. "/examples/allocators/"
local SEEDED =
  { Lua = command.root .. "/tests/plugins/seeded.lua", C = allocators.build_plugin "tests/plugins/seeded.c" }

local CARD = {
  heaps = { { size = 256 * MiB, device_local = true }, { size = 256 * MiB, device_local = false } },
  types = {
    { heap = 0, flags = { "device_local" } },
    { heap = 1, flags = { "host_visible", "host_cached" } },
  },
  granularity = 1024,
  atom = 64,
  image_alignment = 16,
}

local function open(allocator, options)
  return churn.open { profile = CARD, allocator = allocator, allocator_options = options }
end

-- Meets every seeded bug, and passes without one.
local function exercise(dev)
  local first = dev:allocate { name = "first", size = 100 }
  dev:allocate { name = "second", size = 100, alignment = 256 }
  dev:allocate { name = "image", size = 100, kind = "image" }:release()
  dev:allocate { name = "third", size = 10, residency = "readback" }
  dev:allocate { name = "fourth", size = 10, residency = "readback" }:release()
  local fits, fault = pcall(dev.allocate, dev, { name = "large", size = MiB })
  if not fits and fault.code ~= "out_of_memory" then error(fault) end
  first:release()
  dev:allocate { size = 100, alignment = 1024 }
  dev:defragment({ max_moves = 1 }):run()
  dev:close()
end

for language, seeded in pairs(SEEDED) do
  describe("an allocator in " .. language, function()
    it("passes with no bug", function()
      exercise(open(seeded))
    end)

    for cause, message in pairs {
      overlap = 'put allocation "second" %(.-:%d+%) at bytes 0 to 99 of block 1, over allocation "first" %(.-:%d+%)',
      misaligned = '"second".* must be a multiple of 256',
      out_of_bounds = '"large".* which has only 1048576 bytes',
      memory_type = '"third".* whose memory type, 0, is not among those allowed',
      granularity = '"image".* on one page of 1024 bytes .*"second".* an image and the second a buffer',
      atom = '"fourth".* in one atom of 64 bytes .*"third"',
      freed_block = 'freed block 1, which still holds allocation "%a+" %(.-:%d+%) and 1 more',
      pass_limit = "planned 3 moves, but max_moves is 1",
      endless = "has planned 256 moves of",
      leak = "after close, the allocator still holds 2 MiB in 2 blocks",
    } do
      it(("is caught at %s, and its device then closes quietly"):format(cause), function()
        local dev = open(seeded, { bug = cause })
        local fault = churn.expect_fault("bad_placement", function()
          exercise(dev)
        end)
        assert.equal(cause, fault.cause)
        assert.matches(message, fault.message)
        if cause ~= "leak" then dev:check() end
        dev:close()
      end)
    end

    it("lacks pools, room and dictated blocks", function()
      local dev <close> = open(seeded)
      for method, options in pairs { pool = {}, defragment = { room = KiB }, add_block = { size = KiB } } do
        local fault = churn.expect_fault("unsupported", function()
          dev[method](dev, options)
        end)
        assert.matches(seeded, fault.message, 1, true)
      end
    end)
  end)
end

-- Each allocation goes where `places` says, in one block. `changes` replaces functions.
local function scripted(places, changes)
  return function(memory)
    local block = memory:allocate(0, MiB)
    local functions = {
      allocate = function()
        return block, table.remove(places, 1)
      end,
      free = function() end,
    }
    for name, replacement in pairs(changes or {}) do
      functions[name] = replacement
    end
    return functions
  end
end

local function fault_of(code, dev, method, options)
  return churn.expect_fault(code, function()
    local made = dev[method](dev, options)
    if method == "defragment" then made:run() end
  end)
end

describe("bytes that are not free", function()
  local function one_move()
    return { { block = 1, offset = 0, to_block = 1, to_offset = 4096 } }
  end

  it("include both ends of a move in flight", function()
    local dev <close> = open(scripted({ 0, 0, 4096 }, { plan = one_move }))
    dev:allocate { size = 256 }
    dev:defragment():begin_pass()
    assert.matches(
      "the source of a move in flight",
      fault_of("bad_placement", dev, "allocate", { size = 1 }).message
    )
    assert.matches(
      "the destination of a move",
      fault_of("bad_placement", dev, "allocate", { size = 1 }).message
    )
  end)

  it("include a retired buffer's", function()
    local dev <close> = open(scripted { 0, 0 })
    local buffer = dev:buffer { size = 256, usage = { "transfer_dst" } }
    dev.transfer:commands():fill(buffer, 1):submit()
    buffer:retire()
    assert.matches(
      "retired, but not yet freed",
      fault_of("bad_placement", dev, "allocate", { size = 1 }).message
    )
  end)

  it("include the rest of a heap's last page, where `dedicated` is ignored", function()
    local dev <close> = open(scripted { 0, 1100 })
    dev:heap { size = 1100 }
    assert.equal("overlap", fault_of("bad_placement", dev, "allocate", { size = 1 }).cause)
  end)
end)

describe("a Lua allocator", function()
  it("is given the profile, the options as they are, and each request's terms", function()
    local options, seen = { nested = {} }, {}
    local dev <close> = churn.open {
      profile = CARD,
      block_size = MiB,
      allocator_options = options,
      allocator = function(memory, given)
        seen.memory, seen.options = memory, given
        return scripted({}, {
          allocate = function(request)
            seen.request = request
          end,
        })(memory)
      end,
    }
    fault_of("out_of_memory", dev, "allocate", { name = "sky", size = 10, kind = "image", dedicated = true })
    assert.equal(options, seen.options)
    assert.same({ dev:info().profile, MiB }, { seen.memory.profile, seen.memory.block_size })
    local request =
      { name = "sky", size = 10, alignment = 16, kind = "image", dedicated = true, movable = false }
    request.memory_types, request.mapped = { 0 }, false
    assert.same(request, seen.request)
  end)

  it("frees the source of each move made, and the destination of each one declined", function()
    local first = { block = 1, offset = 0, to_block = 1, to_offset = 4096 }
    local second = { block = 1, offset = 256, to_block = 1, to_offset = 8192 }
    local freed, passes = {}, { { first, second } }
    local dev <close> = open(scripted({ 0, 256 }, {
      plan = function()
        return table.remove(passes)
      end,
      free = function(...)
        freed[#freed + 1] = { ... }
      end,
    }))
    local moved = dev:allocate { size = 100 }
    dev:allocate({ size = 200 }):on("prepare_move", function(move)
      move:skip()
    end)
    assert.equal(1, dev:defragment():run().moves)
    assert.same({ { 1, 8192, 200 }, { 1, 0, 100 } }, freed)
    assert.equal(4096, moved:location().offset)
  end)

  it("may slide an allocation toward the start of its block any number of times", function()
    local at = 1000
    local dev <close> = open(scripted({ at }, {
      plan = function()
        at = at - 1
        return { at >= 0 and { block = 1, offset = at + 1, to_block = 1, to_offset = at } or nil }
      end,
    }))
    dev:allocate { size = 1 }
    assert.equal(1000, dev:defragment():run().moves)
  end)

  local dev
  for text, message in pairs {
    ['error "boom"'] = "policy.lua:2: boom",
    ['error("boom", 0)'] = "policy.lua:2: boom",
    ["error {}"] = "policy.lua:2: table",
    ["coroutine.yield()"] = "policy.lua:2: attempt to yield",
    ["dev():stats()"] = "policy.lua:2: invalid_state: an allocator cannot use its own device",
    ["dev():close()"] = "policy.lua:2: invalid_state: an allocator cannot use its own device",
    ["local function f() return 1 + f() end f()"] = "policy.lua:2: stack overflow",
    ['return "1", 0'] = "policy.lua:1: allocate: the block: expected an id from memory:allocate, got string",
    ["return 1"] = "policy.lua:1: allocate: the offset: expected a whole number, got nil",
    ["return 1, 0.5"] = "the offset: expected a whole number, got 0.5",
    ["return 1 + (1 << 32), 0"] = "expected an id from memory:allocate, got 4294967297",
  } do
    it("fails with its line for: " .. text, function()
      local allocate = load("local dev = ... return function()\n" .. text .. "\nend", "@policy.lua")(
        function()
          return dev
        end
      )
      dev = open(scripted({}, { allocate = allocate }))
      assert.matches(
        message,
        coroutine.wrap(fault_of)("allocator_failed", dev, "allocate", { size = 1 }).message,
        1,
        true
      )
      dev:check()
      dev:close()
    end)
  end

  for _, case in ipairs {
    {
      { block = 1, offset = 0, to_block = 1, to_offset = 512 },
      "allocator_failed",
      "expected a list of moves",
    },
    { { { block = 1, offset = 0, to_block = 1 } }, "allocator_failed", "to_offset: expected a whole number" },
    {
      { { block = 1, offset = 8, to_block = 1, to_offset = 512 } },
      "bad_placement",
      "where no allocation starts",
    },
    {
      { { block = 1, offset = 0, to_block = 1, to_offset = 128 } },
      "bad_placement",
      "over .* at bytes 0 to 255",
    },
    {
      { { block = 1, offset = 0, to_block = 7, to_offset = 0 } },
      "bad_placement",
      "which it was never given",
    },
    { { { block = 1, offset = 0, to_block = 1, to_offset = -256 } }, "bad_placement", "which has only" },
  } do
    it("has its plan refused: " .. case[3], function()
      local planner <close> = open(scripted({ 0 }, {
        plan = function()
          return case[1]
        end,
      }))
      local allocation = planner:allocate { size = 256 }
      assert.matches(case[3], fault_of(case[2], planner, "defragment").message)
      assert.equal(0, allocation:location().offset)
      planner:check()
    end)
  end

  it("is closed when its device is collected, and its `memory` is then dead", function()
    local closed = false
    open(scripted({ 0 }, {
      close = function()
        closed = true
      end,
    })):allocate { size = 1 }
    collectgarbage()
    assert.is_true(closed)

    local memory
    open(function(given)
      memory = given
      return scripted {}(given)
    end):close()
    churn.expect_fault("invalid_state", function()
      memory:allocate(0, KiB)
    end)
  end)
end)

describe("a plug-in that is written against Vulkan", function()
  it("gets the profile's types, the request's requirements, refusals, and memory to map", function()
    local dev <close> =
      churn.open { profile = "nvidia-bar", allocator = allocators.build_plugin "tests/plugins/on_vulkan.c" }
    local staging = dev:buffer { size = 3000, residency = "readback", usage = { "storage" } }
    assert.equal(5, staging:location().memory_type)
    staging:fill(1)
    staging:verify(1)
    staging:release()
    assert.equal(0, dev:stats().blocks)
    dev:fail_next()
    fault_of("out_of_memory", dev, "allocate", { size = 1 })
  end)
end)

describe("the option `allocator`", function()
  local folder = command.scratch {
    ["table.lua"] = "return {}",
    ["slip.lua"] = "return function(\nend",
    ["half.lua"] = "\nreturn function() return { allocate = print } end",
    ["text.so"] = "not a library",
    ["none.c"] = "int other;",
    ["old.c"] = '#include "vkchurn_allocator.h"\nconst vkchurn_allocator vkchurn_plugin = { 99 };',
  }
  for choice, message in pairs {
    [folder .. "/missing.lua"] = "cannot read",
    [folder .. "/table.lua"] = "must return function(memory, options), but returns table",
    [folder .. "/slip.lua"] = "slip.lua:2:",
    [folder .. "/half.lua"] = "half.lua:2: what it returns: free: expected a function, got nil",
    [folder .. "/text.so"] = "cannot load the plug-in",
    [allocators.build_plugin(folder .. "/none.c")] = "does not define vkchurn_plugin",
    [allocators.build_plugin(folder .. "/old.c")] = "has version 99 of the interface",
    [true] = "got boolean",
  } do
    it("says: " .. message, function()
      assert.matches(message, select(2, pcall(open, choice)).message, 1, true)
    end)
  end

  it("takes only plain values for a C plug-in", function()
    assert.matches("%[bug%] is a table", select(2, pcall(open, SEEDED.C, { bug = {} })).message)
  end)
end)

describe("under the runner", function()
  local suite = Suite.new({
    ["tests/one.lua"] = 'scenario("one", function(dev)\ndev:allocate { size = 1 } end)',
    ["tests/expected.lua"] = [[
      scenario("overlap", { expect = "bad_placement", allocator_options = { bug = "overlap" } }, function(dev)
        local first <close> = dev:allocate { size = 1 }
        dev:allocate { size = 1 }
      end)
      scenario("leak", { expect = "bad_placement", allocator_options = { bug = "leak" } }, function(dev)
        dev:allocate { size = 1 }
      end)]],
    ["tests/long.lua"] = [[
      local function body(dev, rng)
        for _ = 1, 50 do dev:allocate { size = rng:int(1, 99) * 16, alignment = 16 }:release() end
        dev:allocate { size = 100 }
        dev:allocate { size = 100, alignment = 4096 }
      end
      local options = { bug = "misaligned" }
      scenario("by path", { allocator = "beside.lua", allocator_options = options }, body)
      scenario("required", { allocator = require "beside", allocator_options = options }, body)
      local name, state, calls = "beside", {}, 0
      local function load_it() return dofile("tests/" .. name .. ".lua") end
      local function inline(...)
        return load_it()(...)
      end
      local function with_table(...) state.opened = true return inline(...) end
      local function counting(...) return inline(...), calls end
      scenario("table", { allocator = with_table, allocator_options = options }, body)
      scenario("changed", { allocator = counting, allocator_options = options }, function(...)
        calls = 1
        body(...)
      end)
      scenario("inline", { allocator = inline, allocator_options = options }, body)]],
  }, {
    ["tests/beside.lua"] = command.read(SEEDED.Lua),
    ["stuck.lua"] = "return function() return { allocate = function() while true do end end, free = print } end",
  })

  it("a wrong answer satisfies `expect`, also as the device closes", function()
    local results = suite:results(("tests/expected.lua --allocator %s,%s"):format(SEEDED.C, SEEDED.Lua))
    assert.equal("passed passed passed passed", Suite.endings(results))
  end)

  local function assert_blamed(bugs, endings)
    local results = suite:results(
      ("tests/one.lua --timeout 0.5 --allocator %s --set allocator.bug=%s"):format(SEEDED.C, bugs)
    )
    assert.equal(endings, Suite.endings(results))
    local blame = ("the allocator plug-in %s did not return from allocate()"):format(SEEDED.C)
    for _, result in ipairs(results) do
      local failure = result.failure
      if failure and failure.code ~= "allocator_failed" then
        assert.matches(blame, failure.message, 1, true)
        assert.same({ "tests/one.lua", 2 }, { failure.file, failure.line })
      end
    end
  end

  it("a crash costs one result, and is blamed on the plug-in #nosanitize", function()
    assert_blamed(
      "crash,none,abort,exit,recursion,assertion",
      "crash passed crash exit crash allocator_failed"
    )
  end)

  it("so does a hang #long", function()
    assert_blamed("hang,none", "timeout passed")
    local stuck = suite:results("tests/one.lua --timeout 0.3 --allocator stuck.lua")[1].failure
    assert.equal(
      "the allocator plug-in stuck.lua did not return from allocate(): timed out after 0.3 s",
      stuck.message
    )
  end)

  it("a recording and a shrunk scenario name the allocator's file", function()
    for _, name in ipairs { "'by path'", "required" } do
      assert.equal(1, suite:run("tests/long.lua --record recorded.lua --filter " .. name).status)
      assert.matches(
        ": 2 operations",
        suite:shell("vkchurn shrink tests/long.lua -o bug.lua --filter " .. name).stdout
      )
      for _, result in ipairs(suite:results "recorded.lua bug.lua") do
        assert.same({ "tests/beside.lua", "misaligned" }, { result.allocator, result.failure.fault.cause })
      end
    end
  end)

  it("an allocator that the scenario defines is copied into the recording, if it can stand alone", function()
    local function shrink(name)
      return suite:shell("vkchurn shrink tests/long.lua -o bug.lua --filter " .. name).output
    end
    assert.matches(": 2 operations", shrink "inline")
    assert.equal("misaligned", suite:results("bug.lua")[1].failure.fault.cause)
    assert.matches("put it in a file", shrink "table")
    assert.matches("a variable that its allocator uses changed", shrink "changed")
  end)
end)

describe("the conformance suite", function()
  local suite = Suite.new {}
  local function endings(allocator)
    local path = command.root .. "/scenarios/allocators"
    return (suite:results(("%s --allocator %s"):format(path, allocator)))
  end

  for name, skipped in pairs { bump = 39, buddy = 38 } do
    it(("passes the example %s #long"):format(name), function()
      local others, count =
        Suite.endings(endings(EXAMPLES .. name .. ".lua")):gsub(" ?passed ?", ""):gsub("skipped", "")
      assert.same({ "", skipped }, { others:gsub(" ", ""), count })
    end)
  end

  local PLAIN_FILES = ("moves neighbours refusals sizes"):gsub("%a+", function(name)
    return ("%s/scenarios/allocators/%s.lua"):format(command.root, name)
  end)

  -- Each is a slip in the free list, and none is aimed at a scenario.
  for _, slip in ipairs {
    { "granularity", 'request.kind == "image" and memory.profile.granularity or 1', "1" },
    { "atom", "memory.profile.atom", "1" },
    { "misaligned", "block.memory_type, each.size, each.alignment", "block.memory_type, each.size, 1" },
    { "memory_type", "block.memory_type == memory_type and take", "take" },
    { "overlap", "align_up(request.size, unit)", "align_up(request.size, unit) & 0xffffffff" },
    { "pass_limit", "bytes + each.size <= limits.max_bytes", "bytes <= limits.max_bytes" },
    { "endless", "not offered[each]", "true" },
    { "freed_block", "if not id then return nil end", "id = id or 0" },
    { "leak", "memory:free(table.remove(blocks, index).id)", "block.spare = true" },
  } do
    it("finds a slip that causes " .. slip[1], function()
      local text, count = command.read(EXAMPLES .. "free_list.lua"):gsub(slip[2]:gsub("%p", "%%%0"), slip[3])
      assert.equal(1, count)
      command.write(suite:path "slip.lua", text)
      local causes = {}
      for _, result in ipairs(suite:results(PLAIN_FILES .. " --allocator slip.lua --fail-fast --jobs 1")) do
        causes[#causes + 1] = result.failure and (result.failure.fault or {}).cause
      end
      assert.equal(slip[1], causes[1])
    end)
  end

  for what, slip in pairs {
    ["never joins holes"] = {
      "holes[index].from <= hole.to",
      "false",
      "fits in that hole, but the allocator did not",
    },
    ["keeps empty blocks"] = {
      "not next(block.taken)",
      "false",
      "Block 1 is empty, but the allocator has not freed it",
    },
  } do
    it("blames an allocator that " .. what, function()
      local text = command.read(EXAMPLES .. "free_list.lua"):gsub(slip[1]:gsub("%p", "%%%0"), slip[2])
      command.write(suite:path "slip.lua", (text:gsub(", close = function%(%) end", "")))
      local run = suite:run(command.root .. "/scenarios/allocators/reuse.lua --allocator slip.lua")
      assert.equal(1, run.status)
      assert.matches(slip[3], run.output, 1, true)
      assert.not_matches("lower its alignment", run.output)
      assert.not_matches("long%-lived", run.output)
    end)
  end
end)

describe("vkchurn init --allocator", function()
  for _, language in ipairs { "c", "lua" } do
    it(language .. " writes an allocator that passes, by the commands that it prints #long", function()
      local suite, last = Suite.new {}, nil
      for line in
        suite:shell("vkchurn init 'my tests' --allocator " .. language).stdout:gmatch "\n%a+: ([^\n]*)"
      do
        last = suite:shell(line)
        assert.equal(0, last.status, last.output)
      end
      local _, scenarios = suite:run(command.root .. "/scenarios/allocators --list").stdout:gsub("\n", "")
      assert.matches(("\n%d passed, 0 failed, 1 skipped\n$"):format(scenarios), last.stdout)
    end)
  end

  it("vma writes the whole suite, and no allocator", function()
    local suite = Suite.new {}
    assert.matches("%-%-allocator PATH/vk_mem_alloc.h\n$", suite:shell("vkchurn init --allocator vma").stdout)
    local listed =
      suite:shell(("diff -r scenarios/allocators '%s/scenarios/allocators' && ls"):format(command.root))
    assert.equal("scenarios\n", listed.stdout)
  end)
end)
