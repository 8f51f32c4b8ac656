-- The definitions must say what the bindings do, and docs/api.md what the definitions say.
local churn = require "vkchurn"
local command = require "tests.support.command"
local core = require "vkchurn.core"
local definitions = require "tests.api.definitions"
local workloads = require "vkchurn.workloads"

local function keys(...)
  local list, seen = {}, {}
  for _, each in ipairs { ... } do
    for key in pairs(each) do
      list[#list + 1], seen[key] = not seen[key] and key or nil, true
    end
  end
  table.sort(list)
  return list
end

local function declared(class, which)
  return definitions.members("vkchurn." .. class, which)
end

-- The choices that the message of a refusal lists.
local function choices(action, wrong)
  local message = churn
    .expect_fault("invalid_argument", function()
      action(wrong)
    end).message
    :gsub(",? got .*", "")
  local found = {}
  for word in assert(message:match "one of (.*)" or message:match "valid[^:]*: (.*)", message):gmatch "[%w_]+" do
    found[word] = true
  end
  return found
end

local function bind(action, ...)
  local before = table.pack(...)
  return function(last)
    before[before.n + 1] = last
    return action(table.unpack(before, 1, before.n + 1))
  end
end

local function as_key(action, key)
  return function(value)
    action { [key] = value }
  end
end

describe("the definitions", function()
  local dev, rng = churn.open(), churn.rng()
  local buffer = dev:buffer { name = "a buffer", size = 64, usage = { "storage", "transfer_dst" } }
  local texture = dev:texture { width = 4, height = 4, usage = { "sampled" } }
  local cmd = dev.graphics:commands()
  teardown(function()
    dev:close()
  end)

  it("are what docs/api.md was made from; if not, run `make api`", function()
    assert.is_true(command.read(command.root .. "/docs/api.md") == require "tests.api.reference")
    assert.equal(
      #definitions.files,
      select(2, command.exec({ "ls", definitions.folder }).stdout:gsub("\n", ""))
    )
  end)

  it("name every function of the modules, and every method of every type", function()
    assert.same(
      keys(churn),
      keys(definitions.members("vkchurn", "functions"), definitions.members("vkchurn", "fields"))
    )
    assert.same(keys(workloads), keys(declared("Workloads", "functions")))
    for name, methods in pairs(core.types) do
      assert.same(keys(methods), keys(declared(("_" .. name):gsub("_(.)", string.upper), "functions")), name)
    end
  end)

  local barrier = bind(cmd.barrier, cmd, texture, "none", "none")
  local takers = {
    Options = churn.open,
    ScenarioOptions = function(options)
      churn.scenario("x", options, print)
    end,
    Profile = as_key(churn.open, "profile"),
    AllocationDescription = bind(dev.allocate, dev),
    BufferDescription = bind(dev.buffer, dev),
    TextureDescription = bind(dev.texture, dev),
    PoolDescription = bind(dev.pool, dev),
    HeapDescription = bind(dev.heap, dev),
    BlockDescription = bind(dev.add_block, dev),
    RingDescription = bind(dev.upload_buffer, dev),
    PersistentRingDescription = bind(dev.persistent_upload_buffer, dev),
    DefragmentOptions = bind(dev.defragment, dev),
    MigrateOptions = bind(dev.migrate, dev),
    BufferRegion = bind(buffer.download, buffer),
    TextureRegion = bind(texture.download, texture),
    BufferViewDescription = bind(buffer.view, buffer),
    TextureViewDescription = bind(texture.view, texture),
    BufferCopy = bind(cmd.copy, cmd, buffer, buffer),
    RenderOptions = bind(cmd.render, cmd, texture),
    BarrierOptions = barrier,
    BarrierStages = bind(cmd.memory_barrier, cmd, "none", "none"),
    AliasOptions = bind(cmd.alias, cmd, texture, "none", "none"),
    TableDescription = bind(dev.descriptor_table, dev),
    ReadOptions = bind(cmd.read, cmd, dev:descriptor_table { slots = 1 }),
    WriteOptions = bind(cmd.write, cmd, dev:descriptor_table { slots = 1 }, 1),
    UseOptions = bind(cmd.use, cmd, buffer, "shader_read"),
    Subresources = as_key(barrier, "region"),
    RandomLifetimes = bind(workloads.random_lifetimes, dev, rng),
    StreamingCells = bind(workloads.streaming_cells, dev, rng),
    LevelLoads = bind(workloads.level_loads, dev, rng),
    SmallBuffers = bind(workloads.small_buffers, dev, rng),
  }

  it("name every key that a call takes", function()
    local wrong = { wrong = 1 }
    for class, take in pairs(takers) do
      assert.same(keys(choices(take, wrong)), keys(declared(class, "fields")), class)
    end
    local inward, outward = bind(cmd.copy, cmd, buffer, texture), bind(cmd.copy, cmd, texture, buffer)
    assert.same(
      keys(choices(inward, wrong), choices(outward, wrong)),
      keys(declared("TextureCopy", "fields"))
    )
  end)

  it("name every choice of every name", function()
    local choosers = {
      Barriers = as_key(churn.open, "barriers"),
      Flush = as_key(churn.open, "flush"),
      Uninitialized = as_key(churn.open, "uninitialized"),
      Sharing = as_key(takers.BufferDescription, "sharing"),
      ReadAccess = bind(cmd.use, cmd, buffer),
      Stage = as_key(barrier, "from_stages"),
      Timing = as_key(churn.open, "timing"),
      FaultCode = churn.expect_fault,
      Residency = bind(dev.measure, dev),
      BufferUsage = as_key(takers.BufferDescription, "usage"),
      TextureUsage = as_key(takers.TextureDescription, "usage"),
      Aspect = as_key(takers.TextureRegion, "aspect"),
      ViewType = as_key(takers.TextureViewDescription, "type"),
      Access = bind(cmd.barrier, cmd, buffer),
      ImageLayout = as_key(barrier, "layout"),
      MoveEvent = bind(buffer.on, buffer),
      Strategy = as_key(takers.DefragmentOptions, "strategy"),
      MemoryFlag = function(flag)
        takers.Profile { heaps = { { size = 1 << 30 } }, types = { { heap = 0, flags = { flag } } } }
      end,
    }
    for name, alias in pairs(definitions.types) do
      if alias.values then
        local values = { table.unpack(alias.values) }
        table.sort(values)
        assert.same(keys(choices(assert(choosers[name:match "%w+$"], name), "wrong")), values, name)
      end
    end
  end)

  it("name every field that a call returns, and no required one that it lacks", function()
    local move
    buffer:on("moved", function(e)
      move = e
    end)
    local job_stats = dev:defragment({ strategy = "all" }):run()
    dev.graphics:commands():fill(buffer, 1):submit()
    local hazard = churn.expect_fault("queue_hazard", function()
      dev.compute:commands():fill(buffer, 2):submit()
    end)
    local no_memory = churn.expect_fault("out_of_memory", function()
      dev:allocate { size = 1 << 47 }
    end)
    local block = dev:snapshot()[1]
    -- stylua: ignore
    for _, sample in ipairs {
      { "Stats", dev:stats() }, { "HeapStats", dev:stats().memory_heaps[1] }, { "Usage", dev:pool():stats() },
      { "Location", buffer:location() }, { "Block", block }, { "Range", block.ranges[1] }, { "Leak", dev:leaks()[1] },
      { "Timings", dev:timings() }, { "Spread", dev:timings().cpu }, { "Bandwidth", dev:measure "upload" },
      { "Info", dev:info() }, { "Profile", dev:info().profile }, { "Format", churn.formats()[1] },
      { "JobStats", job_stats }, { "Fault", hazard }, { "Fault", no_memory }, { "HazardAccess", hazard.earlier },
      { "Device", dev }, { "Queue", dev.compute }, { "Buffer", buffer }, { "Texture", texture }, { "Move", move },
      { "Heap", dev:heap { size = 64 } }, { "Ring", dev:upload_buffer() },
    } do
      local class, value = table.unpack(sample)
      local fields = declared(class, "fields")
      for name, field in pairs(fields) do
        assert(field.optional or value[name] ~= nil, ("%s has no %s"):format(class, name))
      end
      for name in pairs(type(value) == "table" and value or {}) do
        assert(fields[name], ("%s.%s is not in the definitions"):format(class, name))
      end
    end
  end)
end)
