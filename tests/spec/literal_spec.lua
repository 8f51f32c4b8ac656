local churn = require "vkchurn"
local literal = require "vkchurn.base.literal"

local function read_back(value)
  local source = literal.value(value)
  assert.is_nil(source:find "%c")
  assert.truthy(utf8.len(source))
  return assert(load("return " .. source, "=literal", "t", { churn = churn, math = math }))()
end

describe("a literal", function()
  it("puts the list first, then the keys that a reader looks for, and sizes in units", function()
    assert.equal(
      '{ 7, {}, name = "é\\n", size = 3 * churn.MiB, block_size = 1025, count = 1024, ["end"] = true, [4] = -1 }',
      literal.value {
        7,
        {},
        [4] = -1,
        ["end"] = true,
        count = 1024,
        block_size = 1025,
        size = 3 << 20,
        name = "é\n",
      }
    )
  end)

  it("reads back as the same numbers, of the same type", function()
    for _, number in ipairs {
      0,
      0.1,
      1 / 3,
      2.0 ^ 53,
      1e300,
      -math.huge,
      1 << 62,
      math.maxinteger,
      math.mininteger,
    } do
      local again = read_back({ size = number }).size
      assert.same({ number, math.type(number) }, { again, math.type(again) })
    end
  end)

  it("reads back as the same bytes, in keys too, however many there are", function()
    local fields = {}
    for byte = 0, 255 do
      local text = string.char(byte)
      fields[text], fields["a" .. text .. "1"] = text:rep(byte), { text .. "0" }
    end
    assert.same(fields, read_back(fields))
  end)
end)
