-- Writes an application's events as a scenario. They wait in temporary files, so that memory does not grow with the
-- length of the run. A short scenario has a line for each, and a long one packs them. `replay.lua` has the methods that
-- they call.
local core = require "vkchurn.core"
local literal = require "vkchurn.record.literal"
local source = require "vkchurn.record.source"

-- Above this many, nobody would read the lines, and packed calls take a third of the bytes and load at once.
local MAX_EVENTS_AS_LINES = 10000

---@class vkchurn.EventWriter: vkchurn.EventSink
---@field recording any the core's; a mirror may add to it too
local Writer = {}
Writer.__index = Writer

---@param size integer
---@return string
local function size_source(size)
  return literal.value(size, nil, "size")
end

---Each gives an event as a method of the replay and its arguments, or as "line" and a line of source.
---@type table<string, fun(event: any): string, ...>
local CALLS = {}

function CALLS.block(event)
  return "block", event.id, event.size, event.memory_type, event.residency
end

function CALLS.free(event)
  return "free", event.id
end

function CALLS.bind(event)
  if event.container then return "none" end
  return event.kind,
    event.id,
    event.block,
    event.offset,
    event.size,
    event.alignment,
    event.name,
    event.dedicated,
    event.site
end

function CALLS.destroy(event)
  return "destroy", event.id
end

function CALLS.frames(event)
  return "frames", event.count
end

function CALLS.budget(event)
  return "line", ("app:budget(%d, %s)"):format(event.heap, size_source(event.budget))
end

function CALLS.source(event)
  return "line", event.text
end

function CALLS.refusal(event)
  local fields = { size = event.size, memory_type = event.memory_type, residency = event.residency }
  if not event.fatal then return "line", "app:survived_refusal " .. literal.value(fields) end
  fields.request, fields.budget = event.request, event.budget
  local hand_over = "app:hand_over_blocks() -- To try a job on the refusal, run it below this line.\n"
  return "line", hand_over .. "  app:fatal_refusal " .. literal.value(fields)
end

---The body of the scenario as a function, to replay events without a file.
---@param events vkchurn.AppEvent[]
---@return fun(app: vkchurn.AppReplay)
function Writer.compile(events)
  local function call(app, method, ...)
    if method == "line" then
      assert(load(..., "=replay", "t", { app = app, churn = require "vkchurn" }))()
    elseif method ~= "none" then
      app[method](app, ...)
    end
  end
  return function(app)
    for _, event in ipairs(events) do
      call(app, CALLS[event.type](event))
    end
  end
end

---@return vkchurn.EventWriter
function Writer.new()
  return setmetatable({ recording = core.recording.open() }, Writer)
end

---@param event vkchurn.AppEvent
function Writer:add(event)
  event.line = self.recording:put(nil, CALLS[event.type](event))
end

---@param event vkchurn.AppEvent
function Writer:amend(event)
  self.recording:put(event.line, CALLS[event.type](event))
end

---Stands in for the replay, and writes each call that it gets as a line.
---@param out vkchurn.Output
---@return table
local function line_writer(out)
  local function write_call(method, ...)
    local arguments = table.pack(...)
    while arguments[arguments.n] == nil do
      arguments.n = arguments.n - 1
    end
    for i = 1, arguments.n do
      local value = arguments[i]
      arguments[i] = method == "block" and i == 2 and size_source(value)
        or type(value) == "string" and literal.string(value)
        or tostring(value)
    end
    out:write(("  app:%s(%s)\n"):format(method, table.concat(arguments, ", ", 1, arguments.n)))
  end
  return setmetatable({}, {
    __index = function(_, method)
      return function(_, ...)
        write_call(method, ...)
      end
    end,
  })
end

---Writes what comes between `opening` and the scenario's `end)`. The writer is of no more use afterwards.
---@param out vkchurn.Output
---@return true? ok
---@return string? problem
function Writer:write_body(out)
  local recording <close> = self.recording
  local lines, unpacker =
    recording:length() <= MAX_EVENTS_AS_LINES and line_writer(out), core.recording.unpacker()
  for text, is_line in recording.next, recording do
    if is_line then
      out:write("  ", text, "\n")
    elseif lines then
      unpacker:play(text, lines)
    else
      out:write("  app:play [[\n", text, "]]\n")
    end
  end
  local problem = recording:problem()
  if problem then return nil, "cannot write a temporary file: " .. problem end
  return true
end

local OPENING = [[

local recording = require("vkchurn.import").recording(%s)

-- Every resource goes where the application put it. With --allocator, --profile or --set block_size, the allocator
-- places them instead. The calls, which app:play holds in packed form if they are many, are:
--   app:block(id, size, memory_type, residency) and app:free(id)
--   app:buffer or app:image(id, block, offset, size, alignment, name?, dedicated?, call_site?) and app:destroy(id)
churn.scenario(%s, { default_profile = recording.profile%s }, function(dev)
  local app = recording.replay(dev)
]]

---@param about { name: string, profile: vkchurn.Profile, options: table? } `options` are further ones of the scenario
---@return string
function Writer.opening(about)
  local options = ""
  for _, key in ipairs((literal.keys(about.options or {}))) do
    options = ("%s, %s = %s"):format(options, key, literal.value(about.options[key]))
  end
  return OPENING:format(literal.block(about.profile, ""), literal.string(about.name), options)
end

---Writes a whole file, after the tracker's `finish`.
---@param out vkchurn.Output the caller commits it
---@param about { name: string, profile: vkchurn.Profile, comments: string[], options: table? }
---@return true? ok
---@return string? problem
function Writer:finish(out, about)
  out:write(source.header(about.comments), Writer.opening(about))
  local ok, problem = self:write_body(out)
  out:write "end)\n"
  return ok, problem
end

return Writer
