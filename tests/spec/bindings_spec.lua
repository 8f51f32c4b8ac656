-- How Lua's values, finalizers and coroutines meet the API.
local churn = require "vkchurn"

local dev

local function refusal(code, action, ...)
  local arguments = table.pack(...)
  return churn.expect_fault(code, function()
    action(table.unpack(arguments, 1, arguments.n))
  end)
end

describe("the bindings", function()
  before_each(function()
    dev = churn.open { block_size = churn.MiB }
  end)
  after_each(function()
    dev:close()
  end)

  it("refuse a list with a hole, rather than drop what follows it", function()
    local buffer = dev:buffer { size = 64, usage = { "storage", "transfer_src", "transfer_dst" } }
    local cmd = dev.graphics:commands()
    local function holed(item)
      return { [1] = item, [3] = item }
    end
    assert.matches(
      "no nil in it",
      refusal("invalid_argument", dev.descriptor_set, dev, holed(buffer)).message
    )
    refusal("invalid_argument", dev.descriptor_set, dev, { [0] = buffer, buffer })
    refusal("invalid_argument", dev.migrate, dev, { to = "host", resources = holed(buffer) })
    refusal("invalid_argument", cmd.copy, cmd, buffer, buffer, holed { size = 4, dst_offset = 8 })
    local mixed = { { size = 4, dst_offset = 8 }, size = 4 }
    assert.matches(
      'the key "size"',
      refusal("invalid_argument", cmd.copy, cmd, buffer, buffer, mixed).message
    )
  end)

  it("refuse a table that inherits keys, rather than drop them", function()
    local description = setmetatable({ size = 4 }, { __index = { residency = "upload" } })
    assert.matches("__index", refusal("invalid_argument", dev.buffer, dev, description).message)
    refusal("invalid_argument", churn.open, setmetatable({}, { __index = { seed = 2 } }))
    refusal(
      "invalid_argument",
      dev.buffer,
      dev,
      { size = 4, usage = setmetatable({}, { __index = { "storage" } }) }
    )
    assert.are.equal(4, dev:buffer(setmetatable({ size = 4 }, { __name = "description" })).size)
  end)

  it("take a name or a key only whole", function()
    for _, residency in ipairs { "gp", "gpu_", "gpu\0", "" } do
      refusal("invalid_argument", dev.buffer, dev, { size = 4, residency = residency })
    end
    refusal("invalid_argument", dev.buffer, dev, { size = 4, ["name\0"] = "a" })
    refusal("invalid_argument", dev.texture, dev, { width = 4, format = "r8_unorm\0" })
    assert.are.equal("a\0b", dev:buffer({ size = 4, name = "a\0b" }).name)
  end)

  it("suggest formats that start alike, or else say how they are named", function()
    local function message(format)
      return refusal("invalid_argument", dev.texture, dev, { width = 4, format = format }).message
    end
    assert.matches("is not one of bc7_srgb_block, bc7_unorm_block, or Vulkan's", message "bc7")
    assert.matches("is not one of Vulkan's format names in lower case", message "rgba8")
  end)

  it("refuse to set a field, with a fault", function()
    for _, object in ipairs { dev, dev.graphics, dev:buffer { size = 4 } } do
      refusal("invalid_argument", function()
        object.frame = 7
      end)
    end
    assert.are.equal(0, dev.frame)
  end)

  it("keep each device's fields apart", function()
    local other <close> = churn.open { device = dev:info().index }
    for _ in other:frames(3) do
    end
    assert.are.same({ 0, 3 }, { dev.frame, other.frame })
    assert.are_not.equal(dev.graphics, other.graphics)
    assert.is_nil(dev.no_such_field)
  end)

  it("blame the right file when calls alternate between files", function()
    for _, name in ipairs { "a.lua", "b.lua", "a.lua", "a.luau" } do
      local raised = refusal("out_of_memory", load("\n(...):allocate { size = 1 << 62 }", "@" .. name), dev)
      assert.are.same({ name, 2 }, { raised.file, raised.line })
    end
  end)

  it("show a fault and its accesses as text", function()
    local buffer = dev:buffer { size = 4 }
    local race =
      "local dev, b = ...\ndev.graphics:commands():fill(b, 1):submit()\ndev.compute:commands():fill(b, 2):submit()"
    local raised = refusal("queue_hazard", load(race, "@race.lua"), dev, buffer)
    assert.are.equal("transfer_write on graphics (frame 0, race.lua:2)", tostring(raised.earlier))
    assert.are.equal("got race.lua:3: queue_hazard: " .. raised.message, "got " .. raised)
  end)

  it("refuse a finalizer's call, and a list that a finalizer brought back", function()
    local raised, revived
    setmetatable({ dev.graphics:commands() }, {
      __gc = function(holder)
        raised, revived = select(2, pcall(dev.allocate, dev, { size = 4 })), holder[1]
      end,
    })
    collectgarbage()
    assert.are.equal("invalid_state", raised.code)
    assert.are.equal(0, dev:stats().allocations)
    refusal("released", revived.submit, revived)
  end)

  it("keep a device open for as long as one of its objects is held", function()
    local buffer = churn.open():buffer { size = 64 }
    collectgarbage()
    buffer:fill(1)
    assert.are.equal(churn.checksum(churn.pattern(1, 64)), buffer:checksum())
  end)
end)
