-- A Windows program under Wine, as docs/applications.md describes it.
local command = require "tests.support.command"
local manual = require "tests.support.manual"
local Suite = require "tests.support.suite"

describe("a Windows program", function()
  local suite, display = Suite.new({}, { known = "host_hazard overlay vertices" }), nil

  local function shell(line)
    local env = {
      DISPLAY = display.env.DISPLAY,
      WAYLAND_DISPLAY = false,
      WINEPREFIX = suite:path "prefix",
      WINEDEBUG = "-all",
      SOURCES = command.root .. "/tests/applications",
    }
    return suite:shell("set -e\n" .. line, { env = env })
  end

  local function block_with(words)
    for _, block in ipairs(manual.blocks_of("docs/applications.md", "sh")) do
      if block.text:find(words, 1, true) then return block.text end
    end
    error("the manual has no command with " .. words)
  end

  setup(function()
    display = require "tests.support.display"()
    -- Of /usr/include, the compiler may see only Vulkan's headers.
    local built = shell [[
      ln -s /usr/include/vulkan /usr/include/vk_video .
      for name in game mistakes gives_up; do
        x86_64-w64-mingw32-gcc -I. "$SOURCES/$name.c" /usr/lib/*/wine/x86_64-windows/vulkan-1.dll -o $name.exe
      done]]
    assert.equal(0, built.status, built.output)
    -- Wine's services outlive the command, and must not hold its pipes.
    local booted = shell(("(%s) >boot.log 2>&1"):format(block_with "wineserver -p"))
    assert.equal(0, booted.status, command.read(suite:path "boot.log"))
  end)

  teardown(function()
    shell "wineserver -k; wineserver -w"
    display:close()
  end)

  it("sees the profile, has its debug-utils names, and is caught in a race", function()
    local result = shell(block_with "-- wine game.exe")
    assert.equal(1, result.status, result.output)
    assert.matches('48 MiB reserved of a budget of 600 MiB.*36 MiB in 3 allocations +"mesh"', result.stderr)
    assert.matches('vkchurn: host_hazard: .* of buffer "overlay vertices"', result.stderr)
  end)

  it("is caught in a read, though Wine handles SIGSEGV itself", function()
    local line = "vkchurn exec --profile mali -- wine mistakes.exe invalidate "
    assert.matches('vkchurn: missing_invalidate: .* of buffer "result"', shell(line .. "wrong").stderr)
    -- On a busy machine, Wine's own processes may linger, which the last line then remarks on.
    assert.matches("vkchurn: passed", shell(line .. "right").stderr)
  end)

  it("fails --fail-each-site where it crashes, and starts no debugger", function()
    local printed = shell("vkchurn exec --suppress known --fail-each-site --jobs 2 -- wine game.exe").stdout
    assert.matches("4 runs %(blocks 4, 5, 6, 7%): crash in address %x+\n4 passed, 4 failed", printed)
  end)

  it("does not pass --fail-each by a crash that Wine turns into an exit status", function()
    local printed = shell("vkchurn exec --fail-each --jobs 2 -- wine gives_up.exe").stdout
    assert.matches("inconclusive: wine exited with status 3 .*abort%(%)", printed)
    assert.matches("crash: .*exception code c0000409.*crash: .*stack overflow.*1 passed, 3 failed", printed)
  end)
end)
