local churn = require "vkchurn"
local core = require "vkchurn.core"
local methods = require "vkchurn.device.methods"
local seam = require "vkchurn.device.seam"

-- The methods that were found to need no description.
local ORDINARY = {
  any = "on",
  device = "descriptor_set descriptor_table fail_next fail_next_map persistent_upload_buffer upload_buffer verify",
  buffer = "checksum download fill map unmap upload verify view",
  texture = "checksum download fill map unmap upload verify view",
  descriptor_table = "set",
  mapping = "flush invalidate read write",
  queue = "commands set_latency",
  commands = "alias barrier copy dispatch download fill memory_barrier read render track upload use write",
  ring = "begin push set set_all upload view",
  job = "end_pass",
  move = "barrier skip",
}

describe("the table of methods", function()
  it("has an entry for every method that is not ordinary", function()
    for type_name, functions in pairs(core.types) do
      for name in pairs(functions) do
        local advice = ("describe %s:%s in scripts/vkchurn/device/methods.lua, or list it here"):format(
          type_name,
          name
        )
        local listed = (" %s %s ")
          :format(ORDINARY.any, ORDINARY[type_name] or "")
          :find(" " .. name .. " ", 1, true)
        assert.are_not.equal(listed ~= nil, next(methods.describe(type_name, name)) ~= nil, advice)
      end
    end
  end)

  it("has no entry for a method that does not exist, and no key that is not documented", function()
    local path = package.searchpath("vkchurn.device.methods", package.path)
    local source = require("tests.support.command").read(path)
    for type_name, described in pairs(methods.described) do
      for name, method in pairs(described) do
        local exists = false
        for other, functions in pairs(core.types) do
          exists = exists or (type_name == other or type_name == "any") and functions[name] ~= nil
        end
        assert.is_true(exists, type_name .. ":" .. name)
        for key in pairs(method) do
          assert.matches("---@field " .. key .. " ", source, 1, true)
        end
      end
    end
  end)
end)

describe("hooks", function()
  local seen

  local function note(layer, word)
    return seam.add_hook(layer, function(call, _, type_name, name)
      if type_name ~= "rng" or name ~= "float" then return nil end
      return function(...)
        seen[#seen + 1] = word or layer
        return call(...)
      end
    end)
  end

  local function order()
    seen = {}
    assert.is_number(churn.rng(1):float())
    return table.concat(seen, " ")
  end

  it("run in the order of their layers, whenever they were added", function()
    local _ <close> = note "record"
    local _ <close> = note "tools"
    local _ <close> = note "limits"
    local _ <close> = note "views"
    local _ <close> = note("record", "later")
    assert.equal("tools views later record limits", order())
  end)

  it("can be removed in any order, which leaves the plain method", function()
    local plain, untouched = core.types.rng.float, core.types.rng.int
    local outer, middle, inner = note "tools", note "record", note "limits"
    assert.equal(untouched, core.types.rng.int)
    middle:remove()
    middle:remove()
    assert.equal("tools limits", order())
    inner:remove()
    outer:remove()
    assert.equal(plain, core.types.rng.float)
  end)

  it("refuse an unknown layer", function()
    assert.error_matches(function()
      note "outer"
    end, "no layer of hooks named outer")
  end)
end)
