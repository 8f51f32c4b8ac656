-- Writes many separate ranges of one buffer in random order, and with those still pending, checks lists of commands
-- on the whole buffer. Prints a line for each list: what it holds, how many, and the CPU seconds of its check.
-- Arguments: ranges, and lists of each kind.
local churn = require "vkchurn"
local insider = require "insider"

local BYTES, ROUNDS = ("x"):rep(16), 200
local count, lists = tonumber(arg[1]), tonumber(arg[2])

local repeated = {
  {
    "read the whole buffer",
    function(cmd, _, set)
      cmd:read(set)
    end,
    new = "whole read",
  },
  {
    "write a range, read the whole",
    function(cmd, buffer, set, offset)
      cmd:upload(buffer, BYTES, { offset = offset }):read(set)
    end,
  },
  {
    "write a range, read the whole, with whole barriers",
    function(cmd, buffer, set, offset)
      cmd:barrier(buffer, "shader_read", "transfer_write"):upload(buffer, BYTES, { offset = offset })
      cmd:barrier(buffer, "transfer_write", "shader_read"):read(set)
    end,
    new = "whole barriers",
  },
  {
    "write the whole buffer",
    function(cmd, _, set)
      cmd:write(set, 1)
    end,
    new = "whole write",
  },
}

local dev <close> = churn.open()
local buffer = dev:buffer { size = 32 * count, usage = { "storage", "transfer_dst" } }
local set, rng, offsets = dev:descriptor_set { buffer }, churn.rng(1), {}
for i = 1, count do
  offsets[i] = 32 * (i - 1)
end
rng:shuffle(offsets)

local cmd = dev.graphics:commands()
for _, offset in ipairs(offsets) do
  cmd:upload(buffer, BYTES, { offset = offset })
end
print("write one more range", count, insider.check(cmd, true))

local function check(rounds, round)
  local list = dev.graphics:commands()
  for _ = 1, rounds do
    round(list, buffer, set, rng:pick(offsets))
  end
  return insider.check(list, true)
end

for _, each in ipairs(repeated) do
  local what, round = table.unpack(each)
  -- A new kind of command visits each range once, which is no more than writing them took.
  if each.new then print(("the first %s, for each range"):format(each.new), count, check(1, round)) end
  for _ = 1, lists do
    print(what, ROUNDS, check(ROUNDS, round))
  end
end
