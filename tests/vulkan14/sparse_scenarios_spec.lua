-- Sparse resources in scenarios. Each of these fails on a driver that has no sparse residency.
local Suite = require "tests.support.suite"
local allocators = require "tests.support.allocators"
local churn = require "vkchurn"
local command = require "tests.support.command"
local layers = require "tests.support.layers"
local manual = require "tests.support.manual"
local oracle = require "tests.oracle.sparse"

local SCENARIOS = command.root .. "/scenarios/sparse"
local VALIDATION = assert(layers.current(), "run make tools first")
local THREE_FAMILIES = {
  LD_LIBRARY_PATH = VALIDATION.LD_LIBRARY_PATH,
  VK_LAYER_PATH = VALIDATION.VK_LAYER_PATH .. ":" .. command.build .. "/tests/layer",
  VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation:VK_LAYER_VKCHURN_three_families",
}

local function assert_all_pass(suite, arguments, env)
  local result = suite:run(arguments, { env = env, timeout = 120 })
  assert.matches("^[1-9]%d* passed, 0 failed$", result.totals, result.output)
end

local function run_lua(arguments, env)
  local result = command.exec(
    { "lua5.4", table.unpack(arguments) },
    { cwd = command.root, env = env, timeout = 300 }
  )
  assert.equal(0, result.status, result.output)
  return result.stdout
end

describe("the sparse scenarios", function()
  it("are valid Vulkan, also where the compute queue cannot bind", function()
    assert_all_pass(Suite.new {}, SCENARIOS .. " --validate", VALIDATION)
    assert_all_pass(Suite.new {}, SCENARIOS .. " --validate", THREE_FAMILIES)
  end)

  it("pass under every profile, and take their pages from VMA", function()
    assert_all_pass(Suite.new {}, SCENARIOS .. "/virtual_texture.lua --profile all")
    assert_all_pass(Suite.new {}, SCENARIOS .. "/virtual_texture.lua --allocator " .. allocators.vma)
  end)

  it("include the manual's", function()
    local examples = {}
    for _, block in ipairs(manual.blocks_of("docs/scenarios.md", "lua")) do
      examples[block.line .. ".lua"] = block.text:find "sparse = true" and block.text or nil
    end
    assert_all_pass(Suite.new({}, examples), ".")
  end)
end)

describe("the checker", function()
  it("agrees with the oracle on binds, accesses and moves", function()
    local tally, difference = oracle { count = 200, first = 1 }
    assert(not difference, difference)
    for _, kind in ipairs { "bind", "unbind", "read", "write", "move" } do
      assert(tally[kind .. ": accepted"] and tally[kind .. ": queue_hazard"], kind)
    end
    for _, what in ipairs { "read: not_resident", "bind: out_of_memory", "release: in_use", "job: moved" } do
      assert(tally[what], what)
    end
    assert(tally["texels compared"] > 1000)
  end)

  it("agrees where all layers share one opaque mip tail, and the validation layer is silent", function()
    local script = [[
      require("tests.fuzz.rig").pretend()
      local _, difference = require "tests.oracle.sparse" { count = 50, first = 1001, validate = true }
      assert(not difference, difference)]]
    run_lua({ "-e", script }, VALIDATION)
  end)
end)

describe("sparse resources", function()
  it("have each page in the views, under their name", function()
    local views = require("vkchurn.core").views
    local dev <close> = churn.open {}
    views.watch(dev)
    local buffer = dev:buffer { name = "pages", size = churn.MiB, sparse = true }
    dev.transfer:bind(buffer, { size = 3 * buffer.page_size })
    dev:next_frame()
    assert.same({ "pages" }, select(2, views.spans(dev)).names)
    assert.equal(3 * buffer.page_size, views.samples(dev).used[1])
  end)

  it("survive the fuzzer", function()
    local tally = run_lua { "tests/fuzz/api.lua", "--calls", "40000", "--tally" }
    assert(tonumber(tally:match "queue%.bind +(%d+) accepted") > 50, tally)
    run_lua(
      { "tests/fuzz/api.lua", "--calls", "15000", "--seed", "1000", "--validate", "--pretend" },
      VALIDATION
    )
  end)

  it("survive each failure of an allocation or a Vulkan call", function()
    run_lua { "tests/fuzz/inject.lua", "--sparse" }
  end)
end)

describe("a scenario that streams tiles", function()
  local suite = Suite.new {
    ["a.lua"] = [[scenario("a", function(dev)
      local usage = { "sampled" }
      local terrain = dev:texture { name = "terrain", width = 1024, height = 1024, usage = usage, sparse = true }
      local queue, width, height = dev.graphics, table.unpack(terrain.tile)
      local function tile(i) return { x = i % 8 * width, y = i // 8 * height, width = width, height = height } end
      for i = 0, 20 do
        dev:next_frame()
        queue:wait_for(queue, queue:bind(terrain, tile(i)))
        queue:wait_for(queue, queue:commands():use(terrain, "shader_read", { region = tile(i) }):submit())
        if i > 4 then queue:unbind(terrain, tile(i - 5)) end
      end
      queue:commands():use(terrain, "shader_read", { region = tile(9) }):submit()
    end)]],
  }

  it("shrinks to a bind, an unbind and the read", function()
    assert.matches("Wrote s.lua: %d operations", suite:shell("vkchurn shrink a.lua -o s.lua").stdout)
    assert.matches(":bind%(terrain.*:unbind%(terrain.*:use%(terrain", command.read(suite:path "s.lua"))
    assert.equal("not_resident", Suite.endings((suite:results "s.lua")))
  end)

  it("shrinks to a few allocations if its bind finds no room", function()
    local crowded = Suite.new {
      ["a.lua"] = [[scenario("a", { block_size = 1 << 20 }, function(dev)
        local terrain, meshes = dev:texture { width = 512, height = 256, sparse = true }, {}
        dev:set_budget("vram", 1 << 20)
        for i = 1, 256 do meshes[i] = dev:allocate { size = 4096 } end
        for i = 1, 256 do if i % 4 > 0 then meshes[i]:release() end end
        dev.graphics:bind(terrain)
      end)]],
    }
    local operations =
      crowded:shell("vkchurn shrink a.lua -o s.lua").stdout:match "Wrote s.lua: (%d+) operations"
    assert.is_true(tonumber(operations) <= 20, operations)
    assert.equal("out_of_memory", Suite.endings((crowded:results "s.lua")))
  end)

  it("opens as format 3 stored it", function()
    local stored = command.root .. "/tests/fixtures/format3/sparse.lua"
    assert.equal("not_resident", Suite.endings((suite:results(stored))))
  end)
end)
