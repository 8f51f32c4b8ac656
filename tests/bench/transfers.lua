-- Uploads, downloads, fills and mappings from Lua, against one memcpy and one plain Vulkan command.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"
local floor = require "bench.floor"
local format = require "vkchurn.base.format"

local KiB, MiB = churn.KiB, churn.MiB
local dev <close> = churn.open()
local on_gpu = dev:info().type ~= "cpu"
local ROUNDS = 12

-- The best seconds for a call of each function. Small sizes are timed in batches.
local function seconds(size, ...)
  local calls, timers = math.max(4 * MiB // size, 1), {}
  for i, action in ipairs { ... } do
    timers[i] = function()
      action() -- so that none meets caches that another has left
      return bench.wall(function()
        for _ = 1, calls do
          action()
        end
      end) / calls
    end
  end
  return bench.best(ROUNDS, table.unpack(timers))
end

local function row(what, size, ours, other, at_least)
  what = ("%s: %s"):format(format.bytes(size), what)
  bench.row {
    what = what,
    ours = size / ours / 1e9,
    other = size / other / 1e9,
    unit = "GB/s",
    at_least = at_least,
  }
end

-- stylua: ignore
local function uploads(size, link, buffer, bytes)
  local immediate, recorded, both, memcpy, copy = seconds(size,
    function() buffer:upload(bytes) end,
    function() dev.transfer:wait(dev.transfer:commands():upload(buffer, bytes):submit()) end,
    function() link:write(bytes); link:run "up" end,
    function() link:write(bytes) end,
    function() link:run "up" end)
  buffer:verify(1)
  local targeted = size == 64 * MiB
  row("immediate upload", size, immediate, both, targeted and 0.9 or nil)
  row("recorded upload", size, recorded, both, targeted and 0.9 or nil)
  if not (on_gpu and targeted) then return end
  local slower = memcpy > copy and "memcpy" or "the copy"
  row("immediate, against " .. slower .. " alone", size, immediate, math.max(memcpy, copy), 0.8)
  row("recorded, against " .. slower .. " alone", size, recorded, math.max(memcpy, copy), 0.8)
end

-- stylua: ignore
local function downloads(size, link, buffer, bytes)
  local function recorded_download()
    local cmd = dev.transfer:commands()
    local result = cmd:download(buffer)
    dev.transfer:wait(cmd:submit())
    return result:bytes()
  end
  assert(buffer:download() == bytes and recorded_download() == bytes)
  local immediate, recorded, both = seconds(size,
    function() buffer:download() end,
    recorded_download,
    function() link:run "down"; link:read() end)
  row("immediate download", size, immediate, both)
  row("recorded download", size, recorded, both)
end

-- stylua: ignore
local function patterns(size, link, buffer)
  local immediate, recorded, verify, checksum, copy = seconds(size,
    function() buffer:fill(1) end,
    function() dev.graphics:wait(dev.graphics:commands():fill(buffer, 1):submit()) end,
    function() buffer:verify(1) end,
    function() buffer:checksum() end,
    function() link:run "up" end)
  local target = size == 64 * MiB and 0.5 or nil
  row("immediate fill", size, immediate, copy, target)
  row("fill on graphics", size, recorded, copy, target)
  row("verify", size, verify, copy, target)
  row("checksum", size, checksum, copy, target)
end

-- stylua: ignore
local function mappings(size, link, _, bytes)
  local buffer <close> = dev:buffer { size = size, usage = { "storage" }, residency = "readback" }
  local mapping = buffer:map()
  local write, plain_write, read, plain_read = seconds(size,
    function() mapping:write(0, bytes) end,
    function() link:write(bytes) end,
    function() mapping:read(0, size) end,
    function() link:read() end)
  row("mapped write", size, write, plain_write)
  row("mapped read", size, read, plain_read)
end

for _, part in ipairs {
  { uploads, "Uploads, on " .. dev:info().name, "memcpy + copy" },
  { downloads, "Downloads", "copy + memcpy" },
  { patterns, "Patterns", "one copy" },
  { mappings, "Mappings", "memcpy" },
} do
  bench.section(part[2], part[3])
  for _, size in ipairs { 64 * KiB, 6400 * KiB, 64 * MiB } do
    local link <close> = floor.link(dev, size)
    local buffer <close> = dev:buffer { size = size, usage = { "transfer_src", "transfer_dst" } }
    buffer:fill(part[1] == uploads and 2 or 1)
    part[1](size, link, buffer, churn.pattern(1, size))
  end
end
