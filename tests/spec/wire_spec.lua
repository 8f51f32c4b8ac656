local wire = require "vkchurn.base.wire"

describe("a value that is passed to another Lua state", function()
  local value = {
    1,
    2.0,
    "bytes\0\255",
    [5] = math.mininteger,
    [0.5] = false,
    [true] = { deep = { ("x"):rep(1000) } },
  }

  it("arrives whole, with integers and floats apart", function()
    local arrived = wire.decode(wire.encode(value))
    assert.same(value, arrived)
    assert.same({ "integer", "float" }, { math.type(arrived[1]), math.type(arrived[2]) })
  end)

  it("loses its functions, and ends where it contains itself", function()
    local ring = { call = print }
    ring.next = ring
    local arrived, depth = wire.decode(wire.encode(ring)), 0
    assert.is_nil(arrived.call)
    while arrived do
      arrived, depth = arrived.next, depth + 1
    end
    assert.equal(16, depth)
  end)

  it("is refused if it is cut off anywhere", function()
    local bytes = wire.encode(value)
    for length = 0, #bytes - 1 do
      assert.error_matches(function()
        wire.decode(bytes:sub(1, length))
      end, "ends too early")
    end
  end)

  it("keeps its identity and its metatable between messages, if both ends remember it", function()
    local our_class, their_class = {}, {}
    local ours, theirs = wire.known { our_class }, wire.known { their_class }
    local object = setmetatable({ name = "mesh" }, our_class)
    object.itself = object
    local first = wire.decode(wire.encode({ object }, ours), theirs)[1]
    local second = wire.decode(wire.encode({ [object] = "mesh" }, ours), theirs)
    assert.equal(their_class, getmetatable(first))
    assert.equal(first, first.itself)
    assert.equal("mesh", second[first])
  end)
end)
