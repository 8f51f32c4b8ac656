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

churn.scenario(
  "a virtual texture under a falling budget",
  { block_size = PAGES_IN_A_BLOCK * PAGE },
  function(dev, rng)
    if not dev:info().sparse then
      churn.skip "it needs sparse residency, which GPUs and lavapipe 26.2 have"
    end
    local cache, moves = Cache.new(dev), 0
    local heap, last = dev:snapshot()[1].memory_heap, SIDE // cache.texture.tile.width - VIEW
    local left, top = last // 2, last // 2
    -- Beside the tiles' blocks, this leaves room for the tail, for one frame's new tiles and for a pass's new places.
    local spare = dev:stats().reserved + 2 * PAGES_IN_A_BLOCK * PAGE

    for blocks = 4, 1, -1 do
      cache:evict_down_to(blocks * PAGES_IN_A_BLOCK)
      moves = moves + dev:defragment({ strategy = "full" }):run().moves
      dev:set_budget(heap, blocks * PAGES_IN_A_BLOCK * PAGE + spare)
      for _ in dev:frames(16) do
        left, top = (left + rng:int(0, 1)) % last, (top + rng:int(-1, 1)) % last
        cache:draw(left, top)
        cache:evict_down_to(blocks * PAGES_IN_A_BLOCK)
      end
      assert(dev:stats().reserved <= blocks * PAGES_IN_A_BLOCK * PAGE + spare)
      cache:verify()
    end
    assert(cache.evicted > 0 and moves > 0)
  end
)
