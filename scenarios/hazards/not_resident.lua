-- A command touches a page of a sparse resource that was never bound, or has been unbound.
--
-- Vulkan lets such a read give anything, and drops such a write. `fill`, `checksum` and `verify` touch all of a
-- resource, and a set's entry all that it names. So give a set a view of what is resident, or give `cmd:use` a region.
-- A shader of your own needs every page of a buffer that it can reach, by an entry or by an address in `push`. No view
-- selects a texture's tiles, so there it is refused only if no tile that it can reach is bound.
local churn = require "vkchurn"

local function terrain_with_one_tile(dev)
  local terrain =
    dev:texture { name = "terrain", width = 1024, height = 1024, usage = { "sampled" }, sparse = true }
  local tile = { width = terrain.tile.width, height = terrain.tile.height }
  dev.graphics:wait_for(dev.graphics, dev.graphics:bind(terrain, tile))
  return terrain, tile
end

churn.scenario("wrong: sampling all of it", { expect = "not_resident" }, function(dev)
  local terrain = terrain_with_one_tile(dev)
  dev.graphics:commands():use(terrain, "shader_read"):submit()
end)

churn.scenario("wrong: sampling a tile after its eviction", { expect = "not_resident" }, function(dev)
  local terrain, tile = terrain_with_one_tile(dev)
  dev.graphics:wait(dev.graphics:unbind(terrain, tile))
  dev.graphics:commands():use(terrain, "shader_read", { region = tile }):submit()
end)

churn.scenario("right: sampling the tile that is bound", function(dev)
  local terrain, tile = terrain_with_one_tile(dev)
  assert(terrain:resident(tile) and not terrain:resident())
  dev.graphics:commands():use(terrain, "shader_read", { region = tile }):submit()
end)
