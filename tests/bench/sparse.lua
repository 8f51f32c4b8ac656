-- Binding 10,000 pages in one call, until the host knows that it is done. Both sides have their memory at hand.
local bench = require "tests.bench.lib.bench"
local binds = require "bench.binds"
local churn = require "vkchurn"

local SIDE, ROUNDS, BLOCK = 100, 5, 64 * churn.MiB
local PAGES = SIDE * SIDE

local probe <close> = churn.open {}
if not probe:info().sparse then
  return print(("\nsparse: %s has no sparse residency"):format(probe:info().name))
end
local page_size, tile =
  probe:buffer({ size = 1, sparse = true }).page_size,
  probe:texture({ width = 1024, height = 1024, sparse = true }).tile

local function buffer(dev)
  return dev:buffer { size = PAGES * page_size, usage = { "storage" }, sparse = true }
end

local function texture(dev)
  return dev:texture {
    width = SIDE * tile.width,
    height = SIDE * tile.height,
    usage = { "sampled" },
    sparse = true,
  }
end

local function ours(make)
  return function()
    local dev <close> = churn.open { block_size = BLOCK }
    local res = make(dev)
    for _ = 0, PAGES * res.page_size // BLOCK do
      dev:add_block { size = BLOCK }
    end
    -- A queue's first submission makes its command pool.
    dev.transfer:wait(dev.transfer:commands():submit())
    local seconds = bench.wall(function()
      dev.transfer:wait(dev.transfer:bind(res))
    end)
    assert(dev:stats().allocations == PAGES)
    return seconds * 1000
  end
end

local function plain(make, as_one_range)
  return function()
    local dev <close> = churn.open {}
    return binds.plain(make(dev), as_one_range) * 1000
  end
end

local our_buffer, plain_buffer, one_range, our_texture, plain_texture =
  bench.best(ROUNDS, ours(buffer), plain(buffer), plain(buffer, true), ours(texture), plain(texture))
local target = probe:info().type ~= "cpu" and 1.5 or nil
bench.section(("10,000 pages in one bind, on %s"):format(probe:info().name), "plain Vulkan")
bench.row { what = "of a buffer", ours = our_buffer, other = plain_buffer, unit = "ms", at_most = target }
bench.row { what = "of a texture", ours = our_texture, other = plain_texture, unit = "ms", at_most = target }
bench.row {
  what = "of a buffer, against one range that holds them all",
  ours = our_buffer,
  other = one_range,
  unit = "ms",
}
