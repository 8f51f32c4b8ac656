local format = require "vkchurn.base.format"

describe("format.bytes", function()
  it("picks the largest unit that leaves at least 1, with four digits", function()
    for count, text in pairs {
      [0] = "0 B",
      [1023] = "1023 B",
      [1024] = "1 KiB",
      [3 << 19] = "1.5 MiB",
      [47321000] = "45.13 MiB",
      [1 << 48] = "256 TiB",
      [math.maxinteger] = "8 EiB",
    } do
      assert.equal(text, format.bytes(count))
    end
  end)
end)
