-- The body of a long scenario. Each step becomes a line as it comes, so no step is held. What a later step
-- needs of an earlier one is mended then: a result gets its variable when it is first used.
local Lines = require "vkchurn.lines"
local Writer = require "vkchurn.record.writer"
local names = require "vkchurn.record.names"
local program = require "vkchurn.record.program"

local getmetatable = getmetatable

-- Lua allows 131,071 functions directly inside another, and any line may hold one.
local LINES_IN_PART = 50000

local INDENT = "    "

---@class vkchurn.Variable
---@field name string
---@field holder vkchurn.Ref? what it was given last
---@field last integer the last line that needs it
---@field spare boolean? it waits in a queue for another holder

---@class vkchurn.SourceStream
---@field private lines { set: function, join: function, clear: function }
---@field private count integer of the lines
---@field private waiting vkchurn.Step[] those with a handler, whose lines stay empty while it may yet run
---@field private writer vkchurn.SourceWriter
---@field private spares table<string, { first: integer, last: integer, [integer]: vkchurn.Variable }> by type
---@field private variables integer
---@field private last vkchurn.Step? the step that ended the run
---@field private previous vkchurn.Step?
---@field private times integer how often the previous step has come in a row
local Stream = {}
Stream.__index = Stream

---Up to this many steps, a program is written whole, with locals where they suffice.
Stream.LONG = 10000

---@return vkchurn.SourceStream
function Stream.new()
  local self = setmetatable(
    { lines = Lines.new(), count = 0, waiting = {}, spares = {}, variables = 0, times = 0 },
    Stream
  )
  self.writer = Writer.new(function(ref)
    return self:use(ref)
  end, function(ref)
    return not ref.line and ref.variable and ref.variable.name or nil
  end)
  return self
end

---@private
---@param ref vkchurn.Ref
---@return vkchurn.Variable
function Stream:new_variable(ref)
  self.variables = self.variables + 1
  return { name = "o." .. names.word(ref) .. "_" .. self.variables, last = 0 }
end

---Offers a ref's variable to later ones, so that a replay holds about as much as the script did.
---@private
---@param ref vkchurn.Ref
function Stream:spare(ref)
  local variable = ref.variable
  if not (variable and ref.line) or variable.spare or ref.name then return end
  local queue = self.spares[ref.type] or { first = 1, last = 0 }
  self.spares[ref.type], queue.last = queue, queue.last + 1
  queue[queue.last], variable.spare = variable, true
end

---@private
---@param ref vkchurn.Ref
---@return vkchurn.Variable? variable that nothing has needed since the line that makes `ref`
function Stream:take_spare(ref)
  local queue = ref.line and not ref.name and self.spares[ref.type]
  local variable = queue and queue[queue.first]
  if not (queue and variable and variable.last < ref.line) then return nil end
  queue[queue.first], queue.first, variable.spare = nil, queue.first + 1, false
  return variable
end

---Gives a ref a variable, in the line that makes it.
---@private
---@param ref vkchurn.Ref
---@return vkchurn.Variable
function Stream:assign(ref)
  local lines, line, old = self.lines, ref.line, ref.variable
  local variable = not old and self:take_spare(ref) or self:new_variable(ref)
  variable.holder, ref.variable = ref, variable
  if not line then return variable end
  if old then
    -- The one that it had has gone to another since.
    lines:set(line, ("%s; %s = %s"):format(lines:join(line, line), variable.name, old.name))
  else
    lines:set(line, variable.name .. " = " .. (ref.idle_call or lines:join(line, line)))
    if names.PASSING[ref.type] then self:spare(ref) end
  end
  return variable
end

---@package
---@param ref vkchurn.Ref
---@return string variable that holds it in the line being written
function Stream:use(ref)
  local variable = ref.variable
  if not (variable and variable.holder == ref) then variable = self:assign(ref) end
  variable.last = self.count + 1
  return variable.name
end

---@param step vkchurn.Step
function Stream:add(step)
  local writer, previous, result = self.writer, self.previous, step.result
  if previous and not step.caught and Writer.repeats(previous, step) then
    self.times = self.times + 1
    return self.lines:set(self.count, Writer.loop(self.times, writer:statement(step, INDENT)))
  end

  local line, text = self.count + 1, ""
  if getmetatable(step[step.n]) == program.Handler then
    step.line, self.waiting[#self.waiting + 1] = line, step
  elseif result and (result.idle or not step.method) then
    result.line, result.idle_call = line, writer:call(step, INDENT)
  else
    text = writer:statement(step, INDENT)
    if result then result.line = line end
    if program.method(step).ends_object then self:spare(step.object) end
  end
  if step.caught then step.line = line end
  self.lines:set(line, text)
  self.count, self.previous, self.times = line, step, 1
end

---Makes a step that was added as caught the last, and lets it raise.
---@param step vkchurn.Step
function Stream:end_with(step)
  self.last, step.caught = step, nil
end

---@param recording vkchurn.Program for its options and its ending
---@return string body as `source.body` gives it
function Stream:body(recording)
  local lines, waiting, parts = self.lines, self.waiting, {}
  waiting[#waiting + 1] = self.last
  -- What one handler makes, any other may need.
  local function use(ref)
    if not ref.fixed then self:use(ref) end
  end
  for _, step in ipairs(waiting) do
    program.each_ref(step, use)
  end
  for _, step in ipairs(waiting) do
    lines:set(step.line, self.writer:statement(step, INDENT))
  end

  local count = self.last and self.last.line or self.count
  for first = 1, count, LINES_IN_PART do
    local text = lines:join(first, math.min(first + LINES_IN_PART - 1, count), "\n" .. INDENT)
    parts[#parts + 1] = "  part = function()\n" .. INDENT .. text .. "\n  end\n  part()"
  end
  lines:clear()
  return self.writer:body(recording, "local o = {}\n  local part", parts)
end

return Stream
