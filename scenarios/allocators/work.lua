-- How the work of a call grows from 1,000 live allocations to 100,000. A clock is no ground for a verdict, so this only
-- gives metrics, which `--table` shows. Each `growth` is the time of a call among the most allocations, over its time
-- among 1,000. The bound to keep to is 10, where a search through all allocations comes to 100.
local churn = require "vkchurn"
local conformance = require "conformance"

local COUNTS, SIZE = { 1000, 3000, 10000, 30000, 100000 }, 256

-- A count that would take longer than this is left out. The metric `live` says how far the allocator got.
local SECONDS_FOR_A_COUNT, SECONDS_TO_MEASURE = 0.7, 0.005

---@return number seconds for a request and its free
local function time_of(dev, request)
  local began, calls = os.clock(), 0
  repeat
    local allocation = conformance.try(dev, request)
    if allocation then allocation:release() end
    calls = calls + 1
  until calls % 8 == 0 and os.clock() - began > SECONDS_TO_MEASURE
  return (os.clock() - began) / calls
end

local OPTIONS = { profile = conformance.card(), block_size = 4 * churn.MiB, tags = { "timed" } }

---@return { live: integer, small: number, large: number } times among that many allocations, with a hole after each
local function measure(dev, count)
  local live, holes = 0, {}
  while live < count and conformance.try(dev, { size = SIZE }) do
    live, holes[#holes + 1] = live + 1, conformance.try(dev, { size = SIZE })
  end
  conformance.release_all(holes)
  return { live = live, small = time_of(dev, { size = SIZE }), large = time_of(dev, { size = 64 * SIZE }) }
end

churn.scenario("the work of a call among many allocations and holes", OPTIONS, function(dev)
  local few, many, seconds
  for _, count in ipairs(COUNTS) do
    dev = conformance.reopen(dev, OPTIONS)
    local began, earlier = os.clock(), seconds
    many = measure(dev, count)
    few, seconds = few or many, os.clock() - began
    local seconds_for_next = earlier and seconds * seconds / earlier or 0
    if many.live < count or seconds_for_next > SECONDS_FOR_A_COUNT then break end
  end
  churn.metric("live", many.live)
  churn.metric("growth, fits a hole", many.small / few.small)
  churn.metric("growth, fits no hole", many.large / few.large)
end)
