-- A chronicle as Chrome trace events, which Perfetto opens. Each run is a process, and each queue a thread.
local cjson = require "cjson"
local json = require "vkchurn.base.json"
local native = require("vkchurn.core").views

local TRACKS <const> = { "frames", "host", "passes", "graphics", "compute", "transfer" }

-- Ids in the trace start with the run's number, which only the parent process knows. A worker writes this byte
-- in its number, and `trace.run` replaces it. JSON text never holds the byte otherwise.
local RUN <const> = "\1"

-- Perfetto takes these for a system's ids, so no two processes or threads share one.
local PID, TID = RUN .. 0, {}
for number, name in ipairs(TRACKS) do
  TID[name] = RUN .. number
end

local trace = {}

---Times are whole microseconds, so that no rounding makes two slices of a track overlap.
---@param ms number
---@return integer
local function micros(ms)
  return math.floor(ms * 1000)
end

---@class vkchurn.TraceWriter
---@field events string[]
---@field arrows integer
---@field track_end table<string, integer> when each track's last slice ends
local Writer = {}
Writer.__index = Writer

---@param track string? nil for the whole run
---@param event table its other fields. Its text must be valid UTF-8, as `json.encode` would take too long here
---@param id string? an arrow's
function Writer:add(track, event, id)
  local ids = ('{"pid":%s,"tid":%s,%s'):format(PID, TID[track] or PID, id and '"id":' .. id .. "," or "")
  self.events[#self.events + 1] = ids .. cjson.encode(event):sub(2)
end

---Leaves out the part that would overlap the track's last slice.
---@param track string
---@param name string
---@param start integer
---@param length integer
---@param args table
---@return { track: string, start: integer, finish: integer }
function Writer:slice(track, name, start, length, args)
  local finish = start + length
  start = math.max(start, self.track_end[track] or 0)
  length = math.max(finish - start, 1)
  self.track_end[track] = start + length
  self:add(track, { ph = "X", name = name, ts = start, dur = length, args = args })
  return { track = track, start = start, finish = start + length }
end

---@param name string
---@param from table a slice
---@param to table a slice
function Writer:arrow(name, from, to)
  self.arrows = self.arrows + 1
  local id = ("%s%09d"):format(RUN, self.arrows)
  self:add(from.track, { ph = "s", bp = "e", cat = "wait", name = name, ts = from.start }, id)
  self:add(to.track, { ph = "f", bp = "e", cat = "wait", name = name, ts = to.start }, id)
end

---@param record { file: string?, line: integer? }
---@param args table
---@return table args with the record's file and line
local function with_site(record, args)
  args.file, args.line = json.text(record.file or ""), record.line or 0
  return args
end

---@param writer vkchurn.TraceWriter
---@param starts { frame: integer, ms: number }[] of every frame, or in a long run of some
---@param ending { frame: integer, ms: number } as if another frame started now
local function add_frames(writer, starts, ending)
  for i, start in ipairs(starts) do
    local following = starts[i + 1] or ending
    local first, last = start.frame, following.frame - 1
    local name = first == last and "frame " .. first or ("frames %d-%d"):format(first, last)
    writer:slice("frames", name, micros(start.ms), micros(following.ms) - micros(start.ms), {})
  end
end

---@param writer vkchurn.TraceWriter
---@param passes table[]
---@param now number
local function add_passes(writer, passes, now)
  for _, pass in ipairs(passes) do
    local args =
      with_site(pass, { queue = pass.queue, value = pass.value, moves = pass.moves, bytes = pass.bytes })
    local start = micros(pass.ms)
    writer:slice("passes", "pass " .. pass.number, start, micros(pass.end_ms or now) - start, args)
  end
end

---The GPU's own start times are not read: a list starts as soon as its queue and its waits allow.
---@param writer vkchurn.TraceWriter
---@param submissions table[]
local function add_work(writer, submissions)
  -- For each queue: its slices by fence value, and the values of other queues that its last list came after.
  local slices, waited_for = {}, {}
  local completions = {}
  for _, queue in ipairs(TRACKS) do
    slices[queue], waited_for[queue] = {}, {}
  end
  for _, work in ipairs(submissions) do
    local start, waits, before =
      math.max(micros(work.ms), writer.track_end[work.queue] or 0), {}, waited_for[work.queue]
    for _, other in ipairs(TRACKS) do
      local value = work.after[other]
      local awaited = value ~= before[other] and slices[other][value]
      if awaited then
        start, waits[#waits + 1] = math.max(start, awaited.finish), awaited
      end
    end
    waited_for[work.queue] = work.after

    local name = ("%s %d"):format(work.queue, work.value)
    local args = with_site(work, { frame = work.frame, commands = work.commands, barriers = work.barriers })
    local slice = writer:slice(work.queue, name, start, micros(work.gpu_ms or 0), args)
    slices[work.queue][work.value] = slice
    for _, awaited in ipairs(waits) do
      writer:arrow("wait_for", awaited, slice)
    end
    if work.known_done_ms then
      completions[#completions + 1] =
        { at = math.max(micros(work.known_done_ms), slice.finish), name = name, slice = slice }
    end
  end

  table.sort(completions, function(a, b)
    return a.at < b.at or a.at == b.at and a.name < b.name
  end)
  for _, completion in ipairs(completions) do
    local known = writer:slice("host", completion.name .. " is done", completion.at, 1, {})
    writer:arrow("wait", completion.slice, known)
  end
end

---Writes a value only where it changes. A negative one was not measured.
---@param writer vkchurn.TraceWriter
---@param name string
---@param times number[]
---@param values integer[]
local function add_counter(writer, name, times, values)
  for i, value in ipairs(values) do
    if value >= 0 and (value ~= values[i - 1] or i == #values) then
      writer:add(nil, { ph = "C", name = name, ts = micros(times[i]), args = { bytes = value } })
    end
  end
end

---@param writer vkchurn.TraceWriter
---@param samples vkchurn.Samples
local function add_counters(writer, samples)
  for i, heap in ipairs(samples.heaps) do
    for _, key in ipairs(heap.used and { "reclaimable", "used", "reserved", "largest_free", "budget" } or {}) do
      add_counter(writer, ("heap %d %s"):format(i - 1, key), samples.ms, heap[key])
    end
  end
  add_counter(writer, "staging", samples.ms, samples.staging)
end

---@param dev vkchurn.Device an open one that is being watched
---@param failure { code: string, message: string }?
---@return string events for `trace.run`
function trace.capture(dev, failure)
  native.frame_times(dev) -- reads the last lists' GPU times
  local samples, totals = native.samples(dev), native.totals(dev)
  local frames, work, passes = native.frames(dev), native.work(dev), native.passes(dev)
  local now = samples.ms[#samples.ms]
  local writer = setmetatable({ events = {}, arrows = 0, track_end = {} }, Writer)
  for order, name in ipairs(TRACKS) do
    writer:add(name, { ph = "M", name = "thread_name", args = { name = name } })
    writer:add(name, { ph = "M", name = "thread_sort_index", args = { sort_index = order } })
  end
  add_frames(writer, frames, { frame = totals.frames + 1, ms = now })
  add_passes(writer, passes, now)
  add_work(writer, work)
  add_counters(writer, samples)

  local function mark(name, ms, args)
    writer:add("host", { ph = "i", s = "p", name = name, ts = micros(ms), args = args })
  end
  if totals.sample_stride > 1 or #work < totals.submissions or #passes < totals.passes then
    mark("sampled", 0, {
      counters = ("one moment in %d"):format(totals.sample_stride),
      frames = ("from %d of %d"):format(frames[1] and frames[1].frame or 0, totals.frames),
      submissions = ("the last %d of %d"):format(#work, totals.submissions),
      passes = ("the last %d of %d"):format(#passes, totals.passes),
    })
  end
  if failure then mark(failure.code, now, { message = json.text(failure.message) }) end
  return table.concat(writer.events, ",\n")
end

trace.HEAD, trace.TAIL = '{"displayTimeUnit":"ms","traceEvents":[\n', "\n]}\n"

---One run's part of the file, which goes between `trace.HEAD` and `trace.TAIL`.
---@param number integer from 1
---@param label string
---@param allocator string
---@param events string from `trace.capture`
---@return string
function trace.run(number, label, allocator, events)
  local pid = number * 10
  local name = json.encode { pid = pid, ph = "M", name = "process_name", args = { name = label } }
  local labels = json.encode {
    pid = pid,
    ph = "M",
    name = "process_labels",
    args = { labels = "allocator " .. allocator },
  }
  return (number > 1 and ",\n" or "") .. name .. ",\n" .. labels .. ",\n" .. events:gsub(RUN, number)
end

return trace
