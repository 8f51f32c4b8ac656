local churn = require "vkchurn"
local command = require "tests.support.command"
local json = require "vkchurn.base.json"
local profile = require "vkchurn.profile"

local MiB, GiB = churn.MiB, churn.GiB
local FIXTURE = command.root .. "/tests/fixtures/profile-v1.lua"

local function refusal(given)
  return churn.expect_fault("invalid_argument", function()
    profile.resolve(given)
  end).message
end

local function saved(text)
  return command.scratch { ["card.lua"] = text } .. "/card.lua"
end

-- The heap of a buffer of each residency, in the order gpu, upload, gpu_upload, readback.
local function landings(given)
  local dev <close> = churn.open { profile = given }
  local heaps = {}
  for i, residency in ipairs { "gpu", "upload", "gpu_upload", "readback" } do
    local location = dev:buffer({ size = 64, usage = { "storage" }, residency = residency }):location()
    assert.is_true(residency == "gpu" or location.host_visible)
    heaps[i] = location.memory_heap
  end
  return heaps
end

describe("the built-in profiles", function()
  it("put each residency on the heap that the card would", function()
    local expected = {
      ["nvidia-bar"] = { 0, 1, 2, 1 },
      ["nvidia-rebar"] = { 0, 1, 0, 1 },
      ["amd-bar"] = { 0, 1, 2, 1 },
      ["amd-rebar"] = { 1, 0, 1, 0 },
      ["steam-deck"] = { 1, 0, 1, 0 },
      ["intel-igpu"] = { 0, 0, 0, 0 },
      ["intel-arc"] = { 0, 1, 0, 1 },
      mali = { 0, 0, 0, 0 },
      adreno = { 0, 0, 0, 0 },
      apple = { 0, 0, 0, 0 },
    }
    local found = {}
    for _, name in ipairs { table.unpack(profile.names, 2) } do
      found[name] = landings(name)
    end
    assert.same(expected, found)
    assert.equal("native", profile.names[1])
    assert.is_nil(profile.resolve "native")
  end)

  it("hold their reports' values, with every type at its index", function()
    local reports = json.decode(command.read(command.root .. "/tests/fixtures/devices.json")).profiles
    local PLAIN = { device_local = true, host_visible = true, host_coherent = true, host_cached = true }
    for name, report in pairs(reports) do
      local limits = report.limits
      local expected = {
        heaps = {},
        types = {},
        granularity = limits.bufferImageGranularity,
        atom = limits.nonCoherentAtomSize,
        max_allocations = limits.maxMemoryAllocationCount,
        max_allocation_size = limits.maxMemoryAllocationSize,
      }
      for i, heap in ipairs(report.heaps) do
        expected.heaps[i] = { size = heap.size, device_local = heap.flags[1] == "DEVICE_LOCAL" }
      end
      for i, memory_type in ipairs(report.types) do
        local flags = {}
        for j, flag in ipairs(memory_type.flags) do
          flags[j] = flag:lower():gsub("_amd$", "")
        end
        if flags[1] and not PLAIN[flags[#flags]] then flags[#flags + 1] = "reserved" end
        expected.types[i] = { heap = memory_type.heap, flags = flags }
      end
      assert.same(expected, profile.resolve(name))
    end
  end)
end)

describe("a profile table", function()
  it("may be empty, or give only limits", function()
    assert.same({}, profile.resolve {})
    assert.same({ atom = 256 }, profile.resolve { base = "native", atom = 256.0 })
  end)

  it("changes only what it mentions of its base", function()
    local expected = profile.resolve "nvidia-bar"
    expected.heaps[3].size, expected.atom = 32 * MiB, 512
    assert.same(
      expected,
      profile.resolve { base = "nvidia-bar", heaps = { {}, {}, { size = 32 * MiB } }, atom = 512 }
    )
    expected = profile.resolve "nvidia-bar"
    expected.heaps[1].size = GiB
    assert.same(expected, profile.resolve { base = "nvidia-bar", heaps = { { size = GiB } } })
  end)

  it("replaces its base's memory when it gives heaps and types", function()
    local own = profile.resolve {
      base = "nvidia-bar",
      heaps = { { size = GiB } },
      types = { { flags = { "device_local" } } },
    }
    assert.same({ { size = GiB, device_local = true } }, own.heaps)
    assert.same({ { heap = 0, flags = { "device_local" } } }, own.types)
    assert.equal(1024, own.granularity)
  end)

  it("gets types for heaps that have none", function()
    local video, bar, host =
      { size = GiB, device_local = true }, { size = 64 * MiB, device_local = true }, { size = GiB }
    assert.same({ 0, 0, 0, 0 }, landings { heaps = { video } })
    assert.same({ 0, 0, 0, 0 }, landings { heaps = { { size = GiB, device_local = false } } })
    assert.same({ 0, 1, 0, 1 }, landings { heaps = { video, host } })
    assert.same({ 0, 1, 0, 1 }, landings { heaps = { host, host } })
    assert.same({ 1, 0, 1, 0 }, landings { heaps = { host, video } })
    assert.same({ 2, 1, 0, 1 }, landings { heaps = { bar, host, video } })
    local most = { video }
    for i = 2, 16 do
      most[i] = host
    end
    assert.same({ 0, 1, 0, 1 }, landings { heaps = most })
  end)

  it("is left as it was given, and resolves again to the same", function()
    local given = { base = "mali", heaps = { { size = GiB } } }
    local resolved = profile.resolve(given)
    assert.same({ base = "mali", heaps = { { size = GiB } } }, given)
    assert.same(resolved, profile.resolve(resolved))
  end)

  local heap, many, circle = { size = GiB, device_local = false }, {}, {}
  for i = 1, 1000 do
    many[i] = heap
  end
  circle.base = circle
  for _, case in ipairs {
    { "nvidia", '"nvidia" is not a file, or one of native, nvidia-bar' },
    { "missing.lua", "cannot read missing.lua" },
    { 7, "expected a name, a file or a table, got 7" },
    { { base = "nvidia" }, '"nvidia" is not a file' },
    { circle, "the bases lead in a circle" },
    { { heap = {} }, "heap: unknown key (valid: atom, base, description," },
    { { heaps = many }, "heaps: at most 16 are allowed" },
    { { heaps = {} }, "heaps: the list is empty" },
    { { heaps = heap }, "heaps: expected a list" },
    { { heaps = { [0] = heap, heap } }, "heaps: expected a list from 1" },
    { { heaps = { GiB } }, "heaps[1]: expected { device_local, size }" },
    { { heaps = { {} } }, "heaps[1] needs a size" },
    { { heaps = { heap, { size = 0 } } }, "heaps[2].size: expected a whole number" },
    { { heaps = { { size = "1024" } } }, "heaps[1].size: expected a whole number" },
    { { heaps = { { size = 0 / 0 } } }, "heaps[1].size: expected a whole number" },
    { { heaps = { { size = GiB, device_local = 1 } } }, "heaps[1].device_local: expected true or false" },
    { { heaps = { heap }, types = { { heap = 1 } } }, "types[1] is on heap 1, but heaps count from 0" },
    { { types = { { heap = -1 } } }, "types[1].heap: expected a heap's index" },
    {
      { types = { { flags = { "cached" } } } },
      "types[1].flags[1]: expected one of device_local, host_visible",
    },
    { { types = { { flags = { "host_cached" } } } }, "host_cached, which needs host_visible" },
    { { types = { { flags = { "reserved" } } } }, "every one is reserved" },
    { { heaps = { heap }, types = { { flags = { "device_local" } } } }, "its heap 0 is not device_local" },
    { { base = "apple", heaps = { heap } }, "the base's types[1] has the flag device_local" },
    { { types = { { flags = { "device_local", "protected" } } } }, "types: every one is reserved" },
    { { heaps = { { size = 1 << 49 } } }, "heaps[1].size: expected at most 2^48 bytes" },
    { { granularity = 1000 }, "granularity: expected a power of two" },
    { { atom = 0 }, "atom: expected a power of two" },
    { { max_allocations = 0 }, "max_allocations: expected a whole number from 1" },
    { { version = 2, newer = true }, "version 2 needs a newer vkchurn" },
  } do
    it("is refused with: " .. case[2], function()
      assert.matches(case[2], refusal(case[1]), 1, true)
    end)
  end
end)

describe("a profile file", function()
  local VERSION_1 = {
    heaps = { { size = 3 * GiB // 2, device_local = true }, { size = 4 * GiB, device_local = false } },
    types = {
      { heap = 0, flags = { "device_local", "reserved" } },
      { heap = 0, flags = { "device_local" } },
      { heap = 1, flags = { "host_visible", "host_coherent" } },
      { heap = 1, flags = { "host_visible", "host_cached" } },
    },
    granularity = 4096,
    atom = 256,
    max_allocations = 4096,
    max_allocation_size = 512 * MiB,
    image_alignment = 65536,
  }

  it("of version 1 loads, however it was saved", function()
    local text = command.read(FIXTURE)
    for _, variant in ipairs { text, "\xEF\xBB\xBF" .. text, text:gsub("\n", "\r\n"), (text:gsub("\n", "\r")) } do
      assert.same(VERSION_1, profile.resolve(saved(variant)))
    end
    local dev <close> = churn.open { profile = FIXTURE }
    assert.equal(1, dev:allocate({ size = 1 }):location().memory_type)
  end)

  it("finds its base beside itself", function()
    local folder =
      command.scratch { ["a.lua"] = "return { atom = KiB }", ["b.lua"] = 'return { base = "a.lua" }' }
    assert.same({ atom = 1024 }, profile.resolve(folder .. "/b.lua"))
  end)

  for _, case in ipairs {
    { "return {\n  atom = ,\n}", "card.lua:2: unexpected symbol" },
    { "return {\r\n-- atom = 4\r\n  atom = 3,\r\n}", "card.lua:3: atom: expected a power of two" },
    {
      "return {\n  heaps = {\n    { size = GiB },\n    { size = -1 },\n  },\n}",
      "card.lua:4: heaps[2].size",
    },
    { "return {\n\n  atoms = 4 }", "card.lua:3: atoms: unknown key" },
    { "\nreturn { atom = KB }", 'card.lua:2: unknown name "KB"' },
    { "return { atom = os.time() }", 'card.lua:1: unknown name "os"' },
    { 'return require "io"', 'cannot require "io"' },
    { "while true do end", "it runs on and on" },
    { "", "card.lua: the file must end with `return { ... }`" },
    { 'return { base = "card.lua" }', "card.lua:1: the bases lead in a circle" },
    { "return { version = 2 }", "card.lua:1: version 2 needs a newer vkchurn" },
    { "\xFF\xFEr\0e\0", "card.lua: the file is UTF-16" },
    { string.dump(load "return {}"), "binary chunk" },
    { ("-"):rep(2 * MiB), "card.lua: the file is larger than 1 MiB" },
  } do
    it("is refused with: " .. case[2], function()
      assert.matches(case[2], refusal(saved(case[1])), 1, true)
    end)
  end

  it("is refused if it is a folder", function()
    assert.matches("Is a directory", refusal(command.scratch()))
  end)

  it("is found beside the scenario that names it, unless the working folder has a different one", function()
    local folder = command.scratch {
      ["suite/card.lua"] = "return { heaps = { { size = GiB } } }",
      ["suite/uses.lua"] = [[
        local churn = require "vkchurn"
        churn.scenario("a card", { profile = "card.lua" }, function(dev)
          assert(dev:stats().memory_heaps[1].size == churn.GiB)
          assert(churn.open({ profile = "card.lua" }):stats().memory_heaps[1].size == churn.GiB)
        end)]],
    }
    local run = command.run({ "run", "suite" }, { cwd = folder })
    assert.equal(0, run.status, run.output)
    command.write(folder .. "/card.lua", "return {}")
    run = command.run({ "run", "suite" }, { cwd = folder })
    assert.equal(1, run.status)
    assert.matches("./card.lua or suite/card.lua", run.output, 1, true)
  end)
end)
