local command = require "tests.support.command"

describe("closing a device", function()
  -- A driver's own thread did the crashing, about once in 200 rounds, so this runs in a process of its own.
  it("is safe right after one queue has waited for another", function()
    local script = [[
      local churn = require "vkchurn"
      for _ = 1, 2000 do
        local dev <close> = churn.open()
        dev.graphics:wait_for(dev.transfer, dev.transfer:commands():submit())
        dev.compute:wait_for(dev.graphics, dev.graphics:commands():submit())
        dev.compute:commands():submit()
      end
      io.write "survived"
    ]]
    assert.equal("survived", command.exec({ "lua5.4", "-e", script }).stdout)
  end)
end)
