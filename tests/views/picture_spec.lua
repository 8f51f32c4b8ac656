local command = require "tests.support.command"

describe("the manual's picture", function()
  it("can be taken from the sample, in the size of the one in docs/", function()
    local path = command.scratch() .. "/report.png"
    local words = { "lua5.4", "tests/views/picture.lua", "scenarios/defrag/frame_loop.lua", path }
    local result = command.exec(words, { cwd = command.root })
    assert.equal(0, result.status, result.output)
    -- A PNG starts with its signature, and then its width and height.
    assert.equal(command.read(command.root .. "/docs/report.png"):sub(1, 24), command.read(path):sub(1, 24))
  end)
end)
