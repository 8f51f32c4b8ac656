local command = require "tests.support.command"

describe("closing a device", function()
  -- A driver's own thread did the crashing, about once in 200 rounds, so this runs in a process of its own.
  it("is safe right after one queue has waited for another #nosanitize", function()
    local script = 'for _ = 1, 600 do dofile "scenarios/queues/ordering.lua" end io.write "survived"'
    assert.matches("survived$", command.exec({ "lua5.4", "-e", script }, { cwd = command.root }).stdout)
  end)
end)
