-- A process of a launched program crashed, and the script never asked how the program ended.
--
-- It counts when any process that loaded vkchurn's layer dies of SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL or SIGTRAP,
-- whatever its parents then do, and when any signal ends the program itself. The fault has the `signal` and the
-- `stack`. `app:wait()` returns nil and the signal, and leaves the verdict to the script. A scenario also ends with
-- this code if its own process dies.
local churn = require "vkchurn"

-- A Vulkan program that aborts, behind a shell that hides it.
local ABORT = 'require("vkchurn").open() local uv = require "luv" uv.kill(uv.os_getpid(), "sigabrt")'
local game = { "sh", "-c", '"$0" -e "$1"; true', require("luv").exepath(), ABORT }
game.env =
  { LUA_PATH = package.path, LUA_CPATH = package.cpath, LD_LIBRARY_PATH = os.getenv "LD_LIBRARY_PATH" }

churn.scenario("wrong: the loop just ends", { expect = "crash" }, function(dev)
  for frame in dev:launch(game):frames() do
    print(frame)
  end
end)

churn.scenario("right: the script asks how it ended", function(dev)
  local status, signal = dev:launch(game):wait()
  assert(status == nil and signal == "SIGABRT")
end)
