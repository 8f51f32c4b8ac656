-- Timing and result rows for the benchmarks: local bench = require "tests.bench.lib.bench"
local uv = require "luv"

local bench = {}

-- Seconds of this process's CPU time, which a busy machine disturbs least.
function bench.cpu(fn)
  local start = os.clock()
  fn()
  return os.clock() - start
end

-- Seconds on the clock, for work that the GPU or other processes do.
function bench.wall(fn)
  local start = uv.hrtime()
  fn()
  return (uv.hrtime() - start) / 1e9
end

-- Calls the functions in turn, `rounds` times over, and returns the least number that each returned.
function bench.best(rounds, ...)
  local least = {}
  for _ = 1, rounds do
    for i, measure in ipairs { ... } do
      collectgarbage()
      least[i] = math.min(least[i] or math.huge, (measure()))
    end
  end
  return table.unpack(least)
end

local LAYOUT = "%-58s %14s %14s %9s  %-14s %s"

local function line(...)
  print((LAYOUT:format(...):gsub("%s+$", "")))
  io.stdout:flush()
end

-- `against` names the floor or the peer.
function bench.section(title, against)
  print()
  line(title, "ours", against or "floor", "ratio", "target", "")
end

local function figure(value, unit)
  if not value then return "" end
  return (value >= 100 and "%.0f" or "%.3g"):format(value) .. (unit and " " .. unit or "")
end

-- { what, ours, other, unit }, and at most one target:
--   faster = 2     other / ours is at least 2
--   at_least = 2   ours / other is at least 2
--   at_most = 2    ours / other is at most 2
function bench.row(row)
  local ratio = row.other and (row.ours == row.other and 1 or row.ours / row.other)
  local target, met
  if row.faster then
    ratio = 1 / ratio
    target, met = ("%gx faster"):format(row.faster), ratio >= row.faster
  elseif row.at_least then
    target, met = ("at least %gx"):format(row.at_least), ratio >= row.at_least
  elseif row.at_most then
    target, met = ("at most %gx"):format(row.at_most), ratio <= row.at_most
  end
  local verdict = target and (met and "met" or "MISSED")
  local shown = ratio and ("%.2fx"):format(ratio)
  line(
    row.what,
    figure(row.ours, row.unit),
    figure(row.other, row.unit),
    shown or "",
    target or "",
    verdict or ""
  )
end

return bench
