local output = require "vkchurn.base.output"
local uv = require "luv"

describe("an output file", function()
  local folder, path

  local function read(name)
    local file <close> = assert(io.open(name, "rb"))
    return file:read "a"
  end

  local function names()
    local list, scan = {}, uv.fs_scandir(folder)
    for name in uv.fs_scandir_next, scan do
      list[#list + 1] = name
    end
    return list
  end

  before_each(function()
    folder = uv.fs_mkdtemp(uv.os_tmpdir() .. "/vkchurn-XXXXXX")
    path = folder .. "/out"
    output.write(path, "old")
  end)

  after_each(function()
    for _, name in ipairs(names()) do
      os.remove(folder .. "/" .. name)
    end
    os.remove(folder)
  end)

  it("keeps the old contents until it is committed", function()
    local out = output.open(path)
    out:write("ne", "w")
    assert.equal("old", read(path))
    out:commit()
    assert.equal("new", read(path))
    assert.same({ "out" }, names())
  end)

  it("leaves nothing behind after an error", function()
    assert.has_error(function()
      local out <close> = output.open(path)
      out:write "half"
      error "stop"
    end)
    assert.equal("old", read(path))
    assert.same({ "out" }, names())
  end)

  it("refuses an input under any name", function()
    uv.fs_symlink(path, folder .. "/soft")
    uv.fs_link(path, folder .. "/hard")
    for _, name in ipairs { "/./out", "/soft", "/hard" } do
      assert.matches(
        "it is the input",
        select(2, pcall(output.write, folder .. name, "new", { path })).message
      )
    end
    assert.equal("old", read(path))
  end)

  it("writes through a link", function()
    uv.fs_symlink(path, folder .. "/soft")
    output.write(folder .. "/soft", "new")
    assert.equal("new", read(path))
  end)

  it("names the cause when it cannot be written", function()
    assert.matches("it is a folder", select(2, pcall(output.write, folder, "")).message)
    assert.matches(
      "its folder does not exist",
      select(2, pcall(output.write, folder .. "/no/out", "")).message
    )
  end)
end)
