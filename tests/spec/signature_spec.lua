local churn = require "vkchurn"
local core = require "vkchurn.core"
local definitions = require "tests.api.definitions"
local workloads = require "vkchurn.workloads"

-- Calls `visit(name, function, how many arguments it takes)` for all that a script can call.
local function walk(visit)
  local function each_of(functions, class, selves)
    local declared = definitions.members(class, "functions")
    for name, value in pairs(functions) do
      if type(value) == "function" then
        local parameters = declared[name].call:match "%((.*)%)"
        visit(class .. " " .. name, value, selves + select(2, parameters:gsub("[%w_]+", "")))
      end
    end
  end
  each_of(churn, "vkchurn", 0)
  each_of(workloads, "vkchurn.Workloads", 0)
  for type_name, methods in pairs(core.types) do
    each_of(methods, "vkchurn." .. ("_" .. type_name):gsub("_(.)", string.upper), 1)
  end
end

local function refused_as_extra(call, arguments, count)
  local ok, raised = pcall(call, table.unpack(arguments, 1, count))
  return not ok
    and raised.code == "invalid_argument"
    and raised.message:find "takes no further argument" ~= nil
end

describe("an argument that a call does not take", function()
  local dev = churn.open()
  teardown(function()
    dev:close()
  end)

  it("is refused by every function and method, even if it is false or follows a nil", function()
    local walked = 0
    walk(function(name, call, count)
      assert(refused_as_extra(call, { [count + 1] = false }, count + 1), name)
      assert(refused_as_extra(call, { [count + 3] = {} }, count + 3), name)
      walked = walked + 1
    end)
    assert.is_true(walked > 100)
  end)

  it("is neither a documented argument nor a trailing nil", function()
    walk(function(name, call, count)
      local arguments = {}
      for index = 1, count do
        arguments[index] = false
      end
      assert(not refused_as_extra(call, arguments, count + 2), name)
    end)
  end)

  it("is blamed on its line, with the signature, and the call does nothing", function()
    local cmd = dev.graphics:commands()
    local line = debug.getinfo(1, "l").currentline + 2
    local raised = churn.expect_fault("invalid_argument", function()
      cmd:submit { wait = 1 }
    end)
    assert.equal("commands:submit() takes no further argument, but got an extra table", raised.message)
    assert.equal(line, raised.line)
    assert.equal(1, cmd:submit(nil))

    raised = churn.expect_fault("invalid_argument", function()
      dev:frames(1, dev)
    end)
    assert.equal("device:frames(count) takes no further argument, but got an extra device", raised.message)
    assert.equal(line + 7, raised.line)
  end)

  it("includes the count for a ring that is not persistent", function()
    local ring <close> = dev:upload_buffer()
    churn.expect_fault("invalid_argument", function()
      ring:begin(4)
    end)
  end)
end)
