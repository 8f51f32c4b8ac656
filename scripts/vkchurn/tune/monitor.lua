-- The worker's end of a trial: applies the candidate, measures the run, and writes its request log if asked to.
local core = require "vkchurn.core"
local seam = require "vkchurn.device.seam"
local tune = require "vkchurn.tune"

local monitor = {}

-- With fewer frames than this, a mean is taken over the requests and frees instead.
local MIN_FRAMES = 10

-- Under a tighter budget, each that the run sets is cut to this share.
local TIGHT_SHARE = 0.9
-- Until it sets one, video memory has so much more than the run uses at its peak.
local TIGHT_HEADROOM = 1.25

local WATCHED_CALLS = { close = true, add_block = true, fail_next = true }

---@class vkchurn.TrialOrder
---@field tuning vkchurn.Tuning? nil runs the file as it is
---@field log string? where to write the run's request log
---@field is_tight boolean? run under a tighter budget
---@field vram_used integer? the peak, if it is known from an earlier run

---@class vkchurn.Figures
---@field peak_reserved number
---@field vram number this and the next two: the peak of what is reserved on the heap of that role
---@field bar number
---@field host number
---@field peak_used number
---@field vram_used number at the peak
---@field mean_reserved number
---@field mean_used number
---@field frames number
---@field peak_blocks number
---@field driver_allocations number
---@field bytes_moved number
---@field served number requests
---@field bytes_served number
---@field refused number requests

---@class vkchurn.MeasuredRun
---@field figures vkchurn.Figures
---@field options { block_size: integer?, allocator_options: table?, frames_in_flight: integer? } those in force
---@field residencies table<string, { memory_type: integer }>
---@field stored vkchurn.StoredTuning the file's own
---@field common_block_size integer? of the blocks that the script dictated, the size that holds the most bytes
---@field is_refusing boolean? the last call of `dev:fail_next` asked for a refusal
---@field facts vkchurn.RunFacts? with a request log

---@param dev vkchurn.Device
---@param log any the core's listener
---@return vkchurn.Figures
local function measure(dev, log)
  local stats, figures = dev:stats(), log:totals(dev.frame > MIN_FRAMES)
  for _, name in ipairs { "peak_reserved", "peak_used", "peak_blocks", "driver_allocations", "bytes_moved" } do
    figures[name] = stats[name]
  end
  for _, role in ipairs { "vram", "bar", "host" } do
    figures[role] = stats[role] and stats[role].peak_reserved or 0
  end
  figures.frames, figures.vram_used = dev.frame, stats.vram.peak_used
  return figures
end

---@param dev vkchurn.Device
---@param vram_used integer?
local function tighten_budgets(dev, vram_used)
  if vram_used and vram_used > 0 then
    dev:set_budget("vram", math.min(math.ceil(TIGHT_HEADROOM * vram_used), dev:stats().vram.budget))
  end
  seam.add_hook("limits", function(call, _, type_name, name)
    if type_name ~= "device" or name ~= "set_budget" then return nil end
    return function(object, heap, bytes)
      return call(
        object,
        heap,
        object == dev and math.type(bytes) and math.floor(TIGHT_SHARE * bytes) or bytes
      )
    end
  end)
end

---@param order vkchurn.TrialOrder
---@param request vkchurn.Request
---@return vkchurn.Monitor
function monitor.monitor(order, request)
  tune.try(order.tuning, request.file)
  local request_log = order.log and require "vkchurn.tune.request_log"
  local recording = request_log and core.recording() --[[@as any]]
  local dev, log, options, calls, monitored, is_refusing
  local bytes_by_size, common_block_size = {}, nil

  ---A script may close its device before the runner asks.
  ---@return vkchurn.MeasuredRun
  local function finish()
    monitored = monitored
      or {
        figures = measure(dev, log),
        options = options,
        residencies = dev:info().residencies,
        stored = tune.stored,
        common_block_size = common_block_size,
        is_refusing = is_refusing,
        facts = request_log and request_log.write(
          order.log,
          { dev = dev, options = options, file = request.file, recording = recording, calls = calls }
        ),
      }
    return monitored
  end

  local function count_block(size)
    bytes_by_size[size] = (bytes_by_size[size] or 0) + size
    if bytes_by_size[size] > (bytes_by_size[common_block_size] or 0) then common_block_size = size end
  end

  seam.add_hook("limits", function(call, _, type_name, name)
    if type_name ~= "device" or not WATCHED_CALLS[name] then return nil end
    return function(object, ...)
      if object == dev and name == "close" then finish() end
      local result = call(object, ...)
      if object == dev and name == "add_block" and not (...).dedicated then count_block((...).size) end
      if object == dev and name == "fail_next" then is_refusing = ... ~= 0 end
      return result
    end
  end)

  return {
    start = function(started, its_options)
      dev, options, log = started, its_options, core.request_log(started, recording)
      calls = request_log and request_log.keep_calls(dev, log, recording)
      if order.is_tight then tighten_budgets(dev, order.vram_used) end
    end,
    finish = finish,
  }
end

return monitor
