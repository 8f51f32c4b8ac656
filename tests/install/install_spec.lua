local allocators = require "tests.support.allocators"
local command = require "tests.support.command"
local uv = require "luv"

-- Nothing may lead back to the checkout, or to the make that runs this.
local CLEAN = { LUA_PATH = false, LUA_CPATH = false, MAKEFLAGS = false, MFLAGS = false, BUILD = false }

local function succeed(words, cwd)
  local result = command.exec(words, { cwd = cwd, env = CLEAN, timeout = 400 })
  assert.equal(0, result.status, result.output)
  return result.stdout
end

local function check_installed(program, sample)
  local elsewhere = command.scratch {
    ["fails.lua"] = 'require("vkchurn").scenario("fails", function() error "as planned" end)',
  }
  assert.matches("^vkchurn %d+%.%d+%.%d+\n$", succeed({ program, "--version" }, elsewhere))
  assert.matches("1 passed, 0 failed\n$", succeed({ program, "run", sample, "--nth", "1" }, elsewhere))

  -- GLSL needs glslangValidator, and its recording does not.
  local particles = sample:gsub("[^/]*$", "particles.lua")
  succeed({ program, "run", particles, "--record", "particles.lua" }, elsewhere)
  local without_glslang =
    'mkdir bin && ln -s /usr/bin/* bin && rm bin/glslangValidator && PATH="$PWD/bin" "$@"'
  local both = command.exec(
    { "sh", "-c", without_glslang, "sh", program, "run", particles, "particles.lua" },
    { cwd = elsewhere, env = CLEAN }
  )
  assert.matches("glslangValidator, which is not on the PATH.*1 passed, 1 failed", both.stdout)

  -- These two read files that are not modules.
  succeed({ program, "init" }, elsewhere)
  succeed({ program, "run", "scenarios", "--report", "report.html", "--json", "results.json" }, elsewhere)

  -- These need the headers, the examples, the suite and the source of VMA's adapter.
  succeed({ program, "init", "--allocator", "c" }, elsewhere)
  succeed({ "cc", "-shared", "-fPIC", "allocator.c", "-o", "allocator.so" }, elsewhere)
  local tested = allocators.vma and "allocator.so," .. allocators.vma or "allocator.so"
  succeed({ program, "run", "scenarios/allocators/sizes.lua", "--allocator", tested }, elsewhere)

  -- The program gets the layer, and none of the libraries that the portable folder carries.
  local script = '"$0" stream; echo "$LD_LIBRARY_PATH"'
  local habits = require("tests.support.applications").habits
  local printed = succeed(
    { program, "exec", "--profile", "mali", "--budget", "0=2MiB", "--", "sh", "-c", script, habits },
    elsewhere
  )
  assert.equal("1/2 2/2 2/2 2/2 2/2 2/2 " .. (os.getenv "LD_LIBRARY_PATH" or "") .. "\n", printed)

  local options = { cwd = elsewhere, env = CLEAN }
  local again = command.exec({ program, "run", "fails.lua" }, options).stdout:match "repeat: ([^\n]*)"
  assert.matches("as planned", command.exec({ "sh", "-c", again }, options).stdout)
end

local SAMPLE = "scenarios/defrag/frame_loop.lua"

describe("vkchurn init", function()
  it("teaches LuaLS the API: the starter is clean, and slips are found", function()
    local project, work = command.scratch(), command.scratch()
    local check = { "lua-language-server", "--check=.", "--logpath=" .. work, "--metapath=" .. work }
    succeed({ command.path, "init" }, project)
    succeed(check, project)

    local starter = command.read(project .. "/scenarios/starter.lua")
    command.write(
      project .. "/scenarios/slips.lua",
      (starter:gsub(":fill", ":fil"):gsub("job.moves", "job.move"))
    )
    local found = command.exec(check, { cwd = project }).stdout
    assert.matches("Undefined field `fil`", found)
    assert.matches("Undefined field `move`", found)
  end)
end)

describe("installing", function()
  it("works from the .deb, whose dependencies can be met", function()
    local root, version = command.scratch(), dofile(command.root .. "/scripts/vkchurn/version.lua")
    local architecture = succeed({ "dpkg", "--print-architecture" }):match "%S+"
    local deb = ("%s/vkchurn_%s_%s.deb"):format(command.build, version, architecture)
    assert.matches("Inst vkchurn", succeed { "apt-get", "--simulate", "install", "--reinstall", deb })
    succeed { "dpkg-deb", "--extract", deb, root }
    check_installed(root .. "/usr/bin/vkchurn", root .. "/usr/share/vkchurn/" .. SAMPLE)

    for page in succeed({ "find", root .. "/usr/share/doc", "-name", "*.md" }):gmatch "[^\n]+" do
      for target in command.read(page):gmatch "%]%(([%w_./-]+)[#)]" do
        assert.truthy(uv.fs_stat(page:match "^.*/" .. target), page .. " links to " .. target)
      end
    end
  end)

  it("works from the portable folder, which takes only libc from the system", function()
    local folder = command.scratch() .. "/moved é"
    succeed { "cp", "-R", command.build .. "/dist", folder }
    check_installed(folder .. "/bin/vkchurn", folder .. "/share/vkchurn/" .. SAMPLE)

    local loaded = succeed {
      folder .. "/bin/lua5.4",
      "-e",
      [[for _, name in ipairs { "vkchurn", "luv", "cjson", "argparse" } do print((select(2, require(name)))) end
        print(io.open("/proc/self/maps"):read "a")]],
    }
    for path in loaded:gmatch "/[^\n]*" do
      local from_libc = path:find "/lib[cm]%.so%.6$" or path:find "/ld%-linux"
      assert(from_libc or path:sub(1, #folder) == folder, path .. " comes from the system")
    end
  end)

  describe("from a clone", function()
    local clone = command.scratch() .. "/clone"
    setup(function()
      succeed { "git", "clone", "--quiet", "file://" .. command.root, clone }
    end)

    it("works with make install, and make uninstall leaves no file", function()
      local stage = command.scratch() .. "/a stage"
      local places = { "DESTDIR=" .. stage, "PREFIX=/opt/vkchurn" }
      succeed({ "make", "CFLAGS=-O0", "install", table.unpack(places) }, clone)
      assert(uv.fs_rename(clone, clone .. ".hidden"))
      finally(function()
        uv.fs_rename(clone .. ".hidden", clone)
      end)
      check_installed(stage .. "/opt/vkchurn/bin/vkchurn", stage .. "/opt/vkchurn/share/vkchurn/" .. SAMPLE)
      succeed({ "make", "uninstall", table.unpack(places) }, clone .. ".hidden")
      assert.equal("", succeed { "find", stage, "!", "-type", "d" })
    end)

    it("works with luarocks make", function()
      local tree = command.scratch()
      succeed({ "luarocks", "--lua-version=5.4", "--tree=" .. tree, "make", "--deps-mode=none" }, clone)
      check_installed(tree .. "/bin/vkchurn", clone .. "/" .. SAMPLE)
    end)
  end)
end)
