local json = require "vkchurn.base.json"

describe("json", function()
  it("writes integers exactly and keys in order", function()
    local value = { seed = math.maxinteger, size = 2.0 ^ 48, ratio = 0.25, list = { 1, true, json.null } }
    assert.equal(
      '{"list":[1,true,null],"ratio":0.25,"seed":9223372036854775807,"size":281474976710656}',
      json.encode(value)
    )
  end)

  it("tells an empty list from an empty object", function()
    assert.equal("[[],{}]", json.encode { {}, json.object {} })
  end)

  it("stays valid on any bytes and numbers", function()
    local text = json.encode { '"\0\n\xff é\xed\xa0\x80', 0 / 0, math.huge }
    assert.same({ '"\0\n\u{FFFD} é' .. ("\u{FFFD}"):rep(3), json.null, json.null }, json.decode(text))
  end)

  it("reads integers only where they are exact", function()
    local list = json.decode "[9007199254740991, 18446744073709551615, 1.5]"
    assert.equal("9007199254740991", tostring(list[1]))
    assert.same({ "float", "float" }, { math.type(list[2]), math.type(list[3]) })
  end)

  it("returns the problem with text that is not JSON", function()
    local value, problem = json.decode "[1,"
    assert.is_nil(value)
    assert.matches("at character 4", problem)
  end)
end)
