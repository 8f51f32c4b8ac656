-- A launched program wrote mapped bytes that belong to no resource, under `stray_writes = "fail"`.
--
-- Either the write ran on past a resource's end, as `memcpy(mapped, data, size + 64)` does, or it landed where a
-- resource was, through a pointer that was kept past a destroy or a defragmentation. The fault's `cause` is
-- "past_end" or "where_it_was". Vulkan allows both, but with another placement the same write corrupts a neighbour.
-- By default such a write is only listed; `vkchurn exec --stray-writes fail` makes it a fault. There is no wrong
-- twin: a script's own mappings refuse such a write as `out_of_bounds` or `stale_mapping`.
local churn = require "vkchurn"

-- A Vulkan program that writes a mapped buffer up to its last byte.
local FILL = [[
  local dev <close> = require("vkchurn").open()
  dev:buffer({ size = 256, residency = "upload" }):map():write(0, ("x"):rep(256))]]
local game = { require("luv").exepath(), "-e", FILL, stray_writes = "fail" }
game.env = { LUA_PATH = package.path, LUA_CPATH = package.cpath }

churn.scenario("right: each write stays within its resource", function(dev)
  assert(dev:launch(game):wait() == 0)
end)
