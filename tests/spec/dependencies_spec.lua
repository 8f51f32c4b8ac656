local command = require "tests.support.command"
local dependencies = require "tests.support.dependencies"

local function relative(complaints, root)
  return (table.concat(complaints, "\n"):gsub(root:gsub("%p", "%%%0") .. "/", ""))
end

describe("the check of layers", function()
  local function complaints_about(path, text)
    local root = command.scratch { ["all.h"] = "", ["low/a.h"] = "", ["high/b.h"] = "", [path] = text }
    return relative(dependencies.upward_includes(root, { "low", "high" }), root)
  end

  it("allows includes that go down or stay in a layer", function()
    assert.equal("", complaints_about("high/b.c", '#include "b.h"\n#include "low/a.h"\n#include <stdio.h>'))
  end)

  it("finds one that goes up, however it is written", function()
    for _, name in ipairs { '"high/b.h"', "<high/b.h>", '"../high/b.h"' } do
      assert.equal(
        "low/a.c includes high/b.h, which is above it",
        complaints_about("low/a.c", "#include " .. name)
      )
    end
    assert.equal(
      "high/b.c includes all.h, which is above it",
      complaints_about("high/b.c", '#include "all.h"')
    )
  end)

  it("finds a folder that is no layer", function()
    assert.equal("new/c.c: the folder new is not in the list of layers", complaints_about("new/c.c", ""))
  end)
end)

describe("the check for rings", function()
  local function complaints_about(files)
    local root = command.scratch(files)
    assert.equal(0, command.exec({ "cc", "-c", "a.c", "b.c" }, { cwd = root }).status)
    return relative(dependencies.rings(root, root), root)
  end

  it("allows a file to include its own header, and others one way", function()
    assert.equal(
      "",
      complaints_about { ["a.h"] = "", ["a.c"] = '#include "a.h"', ["b.c"] = '#include "a.h"' }
    )
  end)

  it("finds a ring of includes", function()
    local files = { ["a.h"] = "", ["b.h"] = "", ["a.c"] = '#include "b.h"', ["b.c"] = '#include "a.h"' }
    assert.equal("a ring: a -> b -> a", complaints_about(files))
  end)

  it("finds a ring of calls that one shared header hides", function()
    assert.equal(
      "a ring: a -> b -> a",
      complaints_about {
        ["all.h"] = "void a(void), b(void);",
        ["a.c"] = '#include "all.h"\nvoid a(void) { b(); }',
        ["b.c"] = '#include "all.h"\nvoid b(void) { a(); }',
      }
    )
  end)
end)

describe("the check of a Lua package", function()
  local function complaints_about(files)
    local all = { ["p/low.lua"] = "", ["p/high/init.lua"] = "", ["p/high/b.lua"] = "", ["p/init.lua"] = "" }
    for path, text in pairs(files) do
      all["p/" .. path] = text
    end
    local root = command.scratch(all) .. "/p"
    return relative(dependencies.lua_order(root, { "low", "init", "high" }), root)
  end

  it("allows requires that go down, and names in comments and in generated source", function()
    local low = '-- require "p.high"\nreturn [[require("p.high")]], "p"'
    assert.equal("", complaints_about { ["high/b.lua"] = 'require "p" require "p.high"', ["low.lua"] = low })
  end)

  it("finds one that goes up, however late it is made", function()
    for text, name in pairs {
      ['require "p.high"'] = "p.high",
      ['return function() return require("p").open end'] = "p",
      ['return function(name) return require("p.high." .. name) end'] = "p.high",
      ['return { service = "p.high.b" }'] = "p.high.b",
    } do
      assert.equal(
        ("low.lua requires %s, which is above it"):format(name),
        complaints_about { ["low.lua"] = text }
      )
    end
  end)

  it("finds a ring within a part, and a part that is no layer", function()
    local ring = { ["high/init.lua"] = 'require "p.high.b"', ["high/b.lua"] = 'require "p.high"' }
    assert.equal("a ring: p.high.b -> p.high -> p.high.b", complaints_about(ring))
    assert.equal("new.lua: the part new is not in the list of layers", complaints_about { ["new.lua"] = "" })
  end)
end)
