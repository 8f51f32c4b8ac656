-- What a program's unnamed resources are called.
local churn = require "vkchurn"
local command = require "tests.support.command"
local programs = require "tests.support.applications"

local function names_with(skip_frames)
  local dev <close> = churn.open {}
  assert.equal(0, dev:launch({ programs.names, skip_frames = skip_frames }):wait())
  local names = {}
  for i, range in ipairs(dev:snapshot()[1].ranges) do
    names[i] = range.name:gsub(" at names%.c:%d+$", "")
  end
  return names
end

describe("an unnamed resource", function()
  it(
    "is named after the nearest caller outside the graphics layers, and a long name keeps its end",
    function()
      local rust, cxx, long = table.unpack(names_with())
      assert.equal("<game::Terrain as core::default::Default>::default", rust)
      assert.equal("core::Gfx::makeBuffer", cxx)
      assert.matches("^%.%.%..*very_long_name___::load_tree$", long)
    end
  )

  it("skips what the user names, and has its usage for a name if no caller is left", function()
    assert.same(
      { "main", "game::loadWater" },
      { table.unpack(names_with { "core::Gfx::*", "game::Terrain*" }, 1, 2) }
    )
    assert.same({ "vertex buffer", "vertex buffer", "vertex buffer" }, names_with "names.c")
    local printed = command.run({ "exec", "--skip-frames", "core::*", "--", programs.names }).stderr
    assert.matches('"game::loadWater at names.c:', printed, 1, true)
    assert.equal(2, command.run({ "exec", "--skip-frames", "", "--", programs.names }).status)
  end)
end)
