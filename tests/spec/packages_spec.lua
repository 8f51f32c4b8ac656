local command = require "tests.support.command"

-- Runs the installer on a PATH of stand-ins, which print their calls.
local function install(user, programs, ...)
  local bodies = {
    ["dpkg-query"] = "echo installed make; echo config-files removed; exit 1",
    ["apt-get"] = 'echo "apt-get $*"',
    sudo = 'echo sudo; exec "$@"',
    id = "echo " .. user,
    env = 'exec /usr/bin/env "$@"',
    grep = 'exec /bin/grep "$@"',
  }
  local folder = command.scratch()
  for name in ("id env grep " .. programs):gmatch "%S+" do
    command.write(folder .. "/" .. name, "#!/bin/sh\n" .. bodies[name])
    require("luv").fs_chmod(folder .. "/" .. name, tonumber("755", 8))
  end
  return command.exec(
    { command.root .. "/scripts/packaging/install-packages", ... },
    { env = { PATH = folder } }
  )
end

describe("the package installer", function()
  it("does nothing when all are there", function()
    local result = install(1000, "dpkg-query apt-get sudo", "make")
    assert.same({ 0, "" }, { result.status, result.output })
  end)

  it("names and installs only the missing ones, without sudo as root", function()
    local result = install(0, "dpkg-query apt-get sudo", "make", "removed", "mak")
    assert.matches("Installing missing packages: removed mak\n", result.output)
    assert.matches("apt%-get install .*recommends removed mak\n", result.output)
    assert.not_matches("sudo", result.output)
  end)

  it("uses sudo for other users, or says what root must run", function()
    assert.matches("sudo\napt%-get install", install(1000, "dpkg-query apt-get sudo", "removed").output)
    local result = install(1000, "dpkg-query apt-get", "removed")
    assert.equal(1, result.status)
    assert.matches("As root, run: apt%-get install removed", result.stderr)
  end)

  it("lists the packages where there is no apt", function()
    local result = install(0, "", "make", "lua5.4")
    assert.equal(0, result.status)
    assert.matches("packages: make lua5.4", result.stderr)
  end)
end)
