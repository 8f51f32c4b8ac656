-- A virtual texture streams in the tiles around a moving camera, while its budget falls. To keep within that budget it
-- evicts the tiles that were seen longest ago, and defragments so that the blocks which they leave can be given back.
local churn = require "vkchurn"

local SIDE, MIPS = 2048, 12
local VIEW = 2 -- the camera sees this many tiles along each side
local PAGES_IN_A_BLOCK, PAGE = 8, 64 * churn.KiB

---The tiles of mip 0 that are resident, each with the frame that last saw it and the list that last read it.
local Cache = {}
Cache.__index = Cache

local function contents(tile)
  return churn.pattern(tile.seed, tile.region.width * tile.region.height * 4)
end

function Cache.new(dev)
  local usage = { "sampled", "transfer_src", "transfer_dst" }
  local texture =
    dev:texture { name = "terrain", width = SIDE, height = SIDE, mips = MIPS, usage = usage, sparse = true }
  -- The tail is what a shader falls back to, so it stays. Each mip gets its layout now, before frames overlap.
  dev.transfer:wait_for(dev.transfer, dev.transfer:bind(texture, { mip = texture.mip_tail }))
  local cmd = dev.transfer:commands():barrier(texture, "none", "transfer_write", { layout = "general" })
  dev.transfer:wait(cmd:upload(texture, "grey", { mip = MIPS - 1 }):submit())
  return setmetatable({ dev = dev, texture = texture, tiles = {}, at = {}, evicted = 0 }, Cache)
end

function Cache:stream_in(column, row)
  local transfer, width, height = self.dev.transfer, self.texture.tile.width, self.texture.tile.height
  local region = { x = column * width, y = row * height, width = width, height = height }
  local tile = { region = region, seed = row * SIDE + column }
  transfer:wait_for(transfer, transfer:bind(self.texture, region))
  self.dev.graphics:wait_for(
    transfer,
    transfer:commands():upload(self.texture, contents(tile), region):submit()
  )
  self.tiles[#self.tiles + 1], self.at[tile.seed] = tile, tile
  return tile
end

function Cache:evict_down_to(count)
  local transfer = self.dev.transfer
  table.sort(self.tiles, function(a, b)
    return a.last_read > b.last_read or a.last_read == b.last_read and a.seed < b.seed
  end)
  while #self.tiles > count do
    local tile = table.remove(self.tiles)
    transfer:wait_for(self.dev.graphics, tile.last_read)
    transfer:unbind(self.texture, tile.region)
    self.at[tile.seed], self.evicted = nil, self.evicted + 1
  end
  -- The pages are freed once the host knows that their unbinds are done.
  transfer:wait(transfer:submitted())
end

function Cache:draw(left, top)
  local cmd, seen = self.dev.graphics:commands(), {}
  for row = top, top + VIEW - 1 do
    for column = left, left + VIEW - 1 do
      seen[#seen + 1] = self.at[row * SIDE + column] or self:stream_in(column, row)
      cmd:use(self.texture, "shader_read", { region = seen[#seen].region, stage = "fragment" })
    end
  end
  local drawn = cmd:use(self.texture, "shader_read", { region = { mip = MIPS - 1 } }):submit()
  for _, tile in ipairs(seen) do
    tile.last_read = drawn
  end
end

function Cache:verify()
  self.dev:wait_idle()
  for _, tile in ipairs(self.tiles) do
    assert(self.texture:download(tile.region) == contents(tile), "a tile lost its contents")
  end
  assert(self.texture:download { mip = MIPS - 1 } == "grey")
end

local function stream(dev, rng, evicts)
  local cache, moves = Cache.new(dev), 0
  local last = SIDE // cache.texture.tile.width - VIEW
  local left, top = last // 2, last // 2
  -- Beside the tiles' blocks, this leaves room for the tail, for one frame's new tiles and for a pass's new places.
  local spare = dev:stats().reserved + 2 * PAGES_IN_A_BLOCK * PAGE

  for blocks = 4, 1, -1 do
    local tiles = evicts and blocks * PAGES_IN_A_BLOCK or math.huge
    local budget = blocks * PAGES_IN_A_BLOCK * PAGE + spare
    cache:evict_down_to(tiles)
    moves = moves + dev:defragment({ strategy = "full" }):run().moves
    dev:set_budget("vram", budget)
    for _ in dev:frames(16) do
      left, top = (left + rng:int(0, 1)) % last, (top + rng:int(-1, 1)) % last
      cache:draw(left, top)
      cache:evict_down_to(tiles)
    end
    assert(not evicts or dev:stats().reserved <= budget)
    cache:verify()
  end
  assert(cache.evicted > 0 and moves > 0)
end

local BLOCK = PAGES_IN_A_BLOCK * PAGE

churn.scenario("a virtual texture under a falling budget", { block_size = BLOCK }, function(dev, rng)
  stream(dev, rng, true)
end)

churn.scenario("wrong: never evicting", { block_size = BLOCK, expect = "out_of_memory" }, function(dev, rng)
  stream(dev, rng, false)
end)

local function after_one_frame(dev)
  local cache = Cache.new(dev)
  cache:draw(0, 0)
  return cache, cache.tiles[1]
end

churn.scenario("wrong: uploading with no wait for the bind", { expect = "queue_hazard" }, function(dev)
  local cache, tile = after_one_frame(dev)
  cache:evict_down_to(0)
  dev.transfer:bind(cache.texture, tile.region)
  dev.transfer:commands():upload(cache.texture, contents(tile), tile.region):submit()
end)

churn.scenario("wrong: evicting a tile that a frame still reads", { expect = "queue_hazard" }, function(dev)
  local cache, tile = after_one_frame(dev)
  dev.transfer:wait(dev.transfer:submitted())
  dev.transfer:unbind(cache.texture, tile.region)
end)

churn.scenario("wrong: drawing by a stale page table", { expect = "not_resident" }, function(dev)
  local cache, tile = after_one_frame(dev)
  cache:evict_down_to(0)
  cache.at[tile.seed] = tile
  cache:draw(0, 0)
end)

churn.scenario("wrong: releasing before an unbind is done", { expect = "in_use" }, function(dev)
  local cache, tile = after_one_frame(dev)
  dev:wait_idle()
  dev.transfer:unbind(cache.texture, tile.region)
  cache.texture:release()
end)
