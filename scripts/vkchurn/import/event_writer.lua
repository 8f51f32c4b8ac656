-- Writes a tracker's events as a scenario, a line for each. The lines wait in a temporary file, so that memory
-- does not grow with the length of the run. `replay.lua` has the methods that they call.
local literal = require "vkchurn.record.literal"
local source = require "vkchurn.record.source"

-- Events are held back this long, as most amendments come within a few calls.
local HELD_BACK = 1024

local COPY_BYTES = 1 << 16

---@class vkchurn.EventWriter: vkchurn.EventSink
---@field private spool file*
---@field private held vkchurn.AppEvent[]
---@field private count integer of all events
---@field private spooled integer how many of them are in the file
---@field private outdated table<integer, vkchurn.AppEvent> by line: those amended after they were spooled
---@field private problem string?
local Writer = {}
Writer.__index = Writer

---@param size integer
---@return string
local function size_source(size)
  return literal.value(size, nil, "size")
end

---@type table<string, fun(event: any): string>
local STATEMENTS = {}

function STATEMENTS.block(event)
  local call = 'app:block(%d, %s, %d, "%s")'
  return call:format(event.id, size_source(event.size), event.memory_type, event.residency)
end

function STATEMENTS.free(event)
  return ("app:free(%d)"):format(event.id)
end

function STATEMENTS.bind(event)
  local name = event.name and literal.string(event.name)
  if event.container then return ("-- %s spans block %d."):format(name or "A buffer", event.block) end
  local rest = event.dedicated and (", %s, true"):format(name) or name and ", " .. name or ""
  local call = "app:%s(%d, %d, %d, %d, %d%s)"
  return call:format(event.kind, event.id, event.block, event.offset, event.size, event.alignment, rest)
end

function STATEMENTS.destroy(event)
  return ("app:destroy(%d)"):format(event.id)
end

function STATEMENTS.frames(event)
  return ("app:frames(%d)"):format(event.count)
end

function STATEMENTS.budget(event)
  return ("app:budget(%d, %s)"):format(event.heap, size_source(event.budget))
end

function STATEMENTS.refusal(event)
  local fields = { size = event.size, memory_type = event.memory_type, residency = event.residency }
  if not event.fatal then return "app:survived_refusal " .. literal.value(fields) end
  fields.request, fields.budget = event.request, event.budget
  -- These two lines upset no line number, since the last amendment of all makes a refusal fatal.
  return "app:hand_over_blocks() -- To try a job on the refusal, run it below this line.\n  app:fatal_refusal "
    .. literal.value(fields)
end

---@param event vkchurn.AppEvent
---@return string line of Lua, which calls a method of `app`
local function statement(event)
  return STATEMENTS[event.type](event)
end

---The body of the scenario as a function, to replay events without a file.
---@param events vkchurn.AppEvent[]
---@return fun(app: vkchurn.AppReplay)
function Writer.compile(events)
  local lines = { "local app = ..." }
  for i, event in ipairs(events) do
    lines[i + 1] = statement(event)
  end
  return (assert(load(table.concat(lines, "\n"), "=replay", "t", { churn = require "vkchurn" })))
end

---@return vkchurn.EventWriter
function Writer.new()
  local spool = assert(io.tmpfile())
  return setmetatable({ spool = spool, held = {}, count = 0, spooled = 0, outdated = {} }, Writer)
end

---Moves the oldest events that are held back to the file.
---@private
---@param count integer
function Writer:spool_oldest(count)
  local held, lines = self.held, {}
  for i = 1, count do
    lines[i] = statement(held[i])
  end
  local _, problem = self.spool:write("  ", table.concat(lines, "\n  "), "\n")
  self.problem = self.problem or problem
  self.held, self.spooled = table.move(held, count + 1, #held, 1, {}), self.spooled + count
end

---@param event vkchurn.AppEvent
function Writer:add(event)
  local line = self.count + 1
  self.count, event.line, self.held[line - self.spooled] = line, line, event
  if line - self.spooled == 2 * HELD_BACK then self:spool_oldest(HELD_BACK) end
end

---@param event vkchurn.AppEvent
function Writer:amend(event)
  if event.line <= self.spooled then self.outdated[event.line] = event end
end

---@private
---@param out vkchurn.Output
function Writer:copy_lines(out)
  local last_outdated = 0
  for line in pairs(self.outdated) do
    last_outdated = math.max(last_outdated, line)
  end
  for line = 1, last_outdated do
    local text, event = self.spool:read "L", self.outdated[line]
    out:write(event and "  " .. statement(event) .. "\n" or text)
  end
  for text in self.spool:lines(COPY_BYTES) do
    out:write(text)
  end
end

local OPENING = [[

local recording = require("vkchurn.import").recording(%s)

-- Every resource goes where the application put it. With --allocator, --profile or --set block_size, the allocator
-- places them instead. The calls are:
--   app:block(id, size, memory_type, residency) and app:free(id)
--   app:buffer or app:image(id, block, offset, size, alignment, name?, dedicated?) and app:destroy(id)
churn.scenario(%s, { default_profile = recording.profile%s }, function(dev)
  local app = recording.replay(dev)
]]

---Writes the scenario, after the tracker's `finish`. `about.options` are further options of the scenario.
---@param out vkchurn.Output the caller commits it
---@param about { name: string, profile: vkchurn.Profile, comments: string[], options: table? }
---@return true? ok
---@return string? problem
function Writer:finish(out, about)
  local spool <close> = self.spool
  if self.held[1] then self:spool_oldest(#self.held) end
  local problem = self.problem or select(2, spool:seek "set")
  if problem then return nil, "cannot write a temporary file: " .. problem end

  local options = ""
  for _, key in ipairs((literal.keys(about.options or {}))) do
    options = ("%s, %s = %s"):format(options, key, literal.value(about.options[key]))
  end
  out:write(source.header(about.comments))
  out:write(OPENING:format(literal.block(about.profile, ""), literal.string(about.name), options))
  self:copy_lines(out)
  out:write "end)\n"
  return true
end

return Writer
