-- A device's chronicle, which bindings/chronicle/ collects, as the data of one entry in a report.
local core = require "vkchurn.core"
local json = require "vkchurn.base.json"
local roles = require "vkchurn.base.roles"

local native = core.views

---Lists of equal length, with an item for each sampled moment. The last is the present.
---@class vkchurn.Samples
---@field moment integer[]
---@field kind integer[] a moment_kind of bindings/chronicle/samples.h
---@field on_map boolean[] whether the layout was kept too
---@field frame integer[]
---@field ms number[]
---@field uploaded integer[] a running total
---@field staging integer[]
---@field used integer[]
---@field reserved integer[]
---@field highest_used integer[] this and the next: the most since the sample before
---@field highest_reserved integer[]
---@field reclaimable integer[] -1 where it was not measured
---@field largest_free integer[]
---@field blocks integer[]
---@field allocations integer[]
---@field heaps table[] `size`, `device_local`, the list `budget`, and if it was ever used, the lists from `used` on

---A chronicle in two strings, which cross between processes and go into a page as they are.
---@class vkchurn.ChronicleCapture
---@field data string JSON
---@field ranges string packed by bindings/chronicle/pack.c

-- How many of the last lists on each queue a report keeps, to show what led up to a hazard.
local WORK_SHOWN <const> = 12

local LINES_LISTED <const> = 50

local chronicle = { watch = native.watch }

---@param dev vkchurn.Device an open one that is being watched
---@return vkchurn.ChronicleCapture
function chronicle.capture(dev)
  local ranges, data = native.spans(dev)
  data.frame_times = native.frame_times(dev)
  data.totals, data.samples = native.totals(dev), native.samples(dev)
  for i, heap in ipairs(core.stats_of(dev).memory_heaps) do
    data.samples.heaps[i].purpose = roles.describe(heap)
  end
  data.passes, data.work = native.passes(dev), native.work(dev, WORK_SHOWN)
  local lines = native.lines(dev)
  table.sort(lines, function(a, b)
    return a.peak > b.peak or a.peak == b.peak and (a.line or 0) < (b.line or 0)
  end)
  data.lines = table.move(lines, 1, LINES_LISTED, 1, {})
  return { data = json.encode(data), ranges = ranges }
end

return chronicle
