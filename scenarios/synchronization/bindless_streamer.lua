-- A bindless texture streamer. A camera travels through a world of 4,096 BC7 textures. Those ahead of it are uploaded
-- on the transfer queue, and each frame draws the nearest through one table. The budget falls as the run goes on, so
-- the streamer evicts what it drew longest ago, and defragments to give whole blocks back.
--
-- A slot that a frame in flight uses cannot be set. So a texture that moves gets a new slot, and a slot is used again
-- only once the frames that drew with it are done.
local churn = require "vkchurn"

local TEXTURES, FRAMES = 4096, 1000
local VISIBLE, AHEAD = 96, 32 -- textures around the camera
local BLOCK_SIZE, FIRST_BUDGET, LAST_BUDGET = churn.MiB, 40 * churn.MiB, 12 * churn.MiB

local Streamer = {}
Streamer.__index = Streamer

function Streamer.new(dev)
  local streamer = { dev = dev, table = dev:descriptor_table { name = "textures", slots = 2 * TEXTURES } }
  streamer.resident, streamer.evicted = {}, 0
  -- Each free slot has the graphics value after which it may be set. The oldest is first.
  streamer.free_slots = { first = 1 }
  for slot = 0, streamer.table.slots - 1 do
    streamer.free_slots[slot + 1] = { slot = slot, after = 0 }
  end
  return setmetatable(streamer, Streamer)
end

function Streamer:free_slot(slot)
  table.insert(self.free_slots, { slot = slot, after = self.dev.graphics:submitted() })
end

function Streamer:bind(entry)
  local free = self.free_slots[self.free_slots.first]
  assert(free.after <= self.dev.graphics:completed(), "the table is too small")
  self.free_slots.first = self.free_slots.first + 1
  if entry.slot then self:free_slot(entry.slot) end
  entry.slot = free.slot
  self.table:set(entry.slot, entry.texture)
end

function Streamer:load(id, upload)
  local size = 32 << id * 7 % 3
  local description = {
    name = "texture " .. id,
    width = size,
    height = size,
    mips = 3,
    format = "bc7_unorm_block",
    usage = { "sampled" },
  }
  local entry = { id = id, texture = self.dev:texture(description), drawn = self.dev.frame }
  upload:fill(entry.texture, id)
  entry.texture:on("moving", function()
    self:bind(entry)
  end)
  self:bind(entry)
  self.resident[id] = entry
end

-- Every eighth texture is a landmark that stays longer, which is what leaves holes in the blocks.
function Streamer:evict(bytes)
  local candidates = {}
  for _, entry in pairs(self.resident) do
    entry.worth = entry.drawn + (entry.id % 8 == 0 and 200 or 0)
    if entry.drawn < self.dev.frame - 1 then candidates[#candidates + 1] = entry end
  end
  table.sort(candidates, function(a, b)
    return a.worth < b.worth or a.worth == b.worth and a.id < b.id
  end)
  for _, entry in ipairs(candidates) do
    if bytes <= 0 then return end
    bytes, self.evicted = bytes - entry.texture:location().size, self.evicted + 1
    self:free_slot(entry.slot)
    entry.texture:retire()
    self.resident[entry.id] = nil
  end
end

-- Keeps what is used to half of the budget, and what is reserved to not much more.
function Streamer:keep_within(budget)
  local stats = self.dev:stats()
  if stats.used > budget // 2 and self.dev.frame % 4 == 0 then
    self:evict(stats.used - budget // 2 + BLOCK_SIZE)
  end
  if not self.job and stats.reclaimable >= 2 * BLOCK_SIZE then
    self.job = self.dev:defragment { max_bytes = BLOCK_SIZE }
  end
  if self.job and self.job:step() then self.job = nil end
end

function Streamer:draw(camera)
  local dev, slots = self.dev, {}
  local upload = dev.transfer:commands()
  for distance = 0, VISIBLE + AHEAD - 1 do
    local id = (camera + distance) % TEXTURES
    if not self.resident[id] then self:load(id, upload) end
    self.resident[id].drawn = dev.frame
    if distance < VISIBLE then slots[#slots + 1] = self.resident[id].slot end
  end
  dev.graphics:wait_for(dev.transfer, upload:submit())

  -- cmd:use checks all that is drawn, and now and then a real fragment shader samples the nearest. A CPU
  -- device takes milliseconds to decode one.
  local cmd = dev.graphics:commands():use(self.table, "shader_read", { stage = "fragment", slots = slots })
  if dev.frame % 10 == 0 then cmd:read(self.table, { stage = "fragment", slots = { slots[1] } }) end
  cmd:submit()
end

churn.scenario("4,096 textures stream under a falling budget", { block_size = BLOCK_SIZE }, function(dev)
  local has_bc7, probe =
    pcall(dev.texture, dev, { width = 4, height = 4, format = "bc7_unorm_block", usage = { "sampled" } })
  if not has_bc7 then churn.skip(probe.message) end
  local memory_heap = probe:location().memory_heap
  probe:release()

  local streamer = Streamer.new(dev)
  for frame in dev:frames(FRAMES) do
    local budget = FIRST_BUDGET - (FIRST_BUDGET - LAST_BUDGET) * frame // FRAMES
    dev:set_budget(memory_heap, budget)
    streamer:keep_within(budget)
    streamer:draw(frame * TEXTURES // FRAMES)
  end

  local stats = dev:stats()
  assert(stats.reserved <= LAST_BUDGET and stats.moves > 0 and streamer.evicted > TEXTURES // 2)
  assert(dev:verify() >= VISIBLE + AHEAD)
end)
