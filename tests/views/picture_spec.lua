local command = require "tests.support.command"

describe("the README's picture", function()
  it("is drawn from the sample, with the same bytes in fewer blocks afterwards", function()
    local path = command.scratch() .. "/defrag.svg"
    local words = { "lua5.4", "tests/views/picture.lua", "scenarios/defrag/frame_loop.lua", path }
    local result = command.exec(words, { cwd = command.root })
    assert.equal(0, result.status, result.output)
    assert.equal(0, command.exec({ "xmllint", "--noout", path }).status)
    local side = ": (%d+) blocks.->([%d.]+ MiB) used.-"
    local before, used_before, after, used_after = command.read(path):match(side .. side)
    assert.equal(used_before, used_after)
    assert.is_true(tonumber(after) < tonumber(before))
  end)
end)
