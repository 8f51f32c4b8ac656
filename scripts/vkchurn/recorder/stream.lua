-- Writes a long program one step at a time, so that the recorder need not hold the steps. A call is first written
-- with no variable for its result. When a later step uses that result, the earlier line is given an assignment.
local names = require "vkchurn.recorder.names"
local program = require "vkchurn.recorder.program"
local Writer = require "vkchurn.recorder.writer"

-- Lua allows 131,071 functions directly inside another, and any line may hold one.
local LINES_IN_PART = 50000

local INDENT = "    "

---@class vkchurn.Variable
---@field name string
---@field holder vkchurn.Ref? what was assigned to it last
---@field last_use integer the last line that reads it
---@field reusable boolean? it waits in the stream's queue for another holder

---@class vkchurn.SourceStream
---@field private lines string[]
---@field private with_handlers vkchurn.Step[] their lines are written last, as a handler may run until the end
---@field private writer vkchurn.SourceWriter
---@field private reusable table<string, { first: integer, last: integer, [integer]: vkchurn.Variable }> by type
---@field private variable_count integer
---@field private failed_step vkchurn.Step? the step whose error ended the run
local Stream = {}
Stream.__index = Stream

---A program of up to this many steps is written in one piece, with locals where they suffice.
Stream.LONG = 10000

---@return vkchurn.SourceStream
function Stream.new()
  local self = setmetatable({ lines = {}, with_handlers = {}, reusable = {}, variable_count = 0 }, Stream)
  self.writer = Writer.new(function(ref)
    return self:use(ref)
  end, function(ref)
    -- Only a result made inside a handler has no line of its own to be given an assignment later.
    return not ref.line and ref.variable and ref.variable.name or nil
  end)
  return self
end

---@private
---@param ref vkchurn.Ref
---@return vkchurn.Variable
function Stream:new_variable(ref)
  self.variable_count = self.variable_count + 1
  return { name = "o." .. names.word(ref) .. "_" .. self.variable_count, last_use = 0 }
end

---Offers a ref's variable to later refs, so that a replay holds about as many objects as the script did.
---@private
---@param ref vkchurn.Ref
function Stream:offer_variable(ref)
  local variable = ref.variable
  if not (variable and ref.line) or variable.reusable or ref.name then return end
  local queue = self.reusable[ref.type] or { first = 1, last = 0 }
  self.reusable[ref.type], queue.last = queue, queue.last + 1
  queue[queue.last], variable.reusable = variable, true
end

---@private
---@param ref vkchurn.Ref
---@return vkchurn.Variable? variable that no line has read since the one that makes `ref`
function Stream:reuse_variable(ref)
  local queue = ref.line and not ref.name and self.reusable[ref.type]
  local variable = queue and queue[queue.first]
  if not (queue and variable and variable.last_use < ref.line) then return nil end
  queue[queue.first], queue.first, variable.reusable = nil, queue.first + 1, false
  return variable
end

---Gives a ref a variable, in the line that makes it.
---@private
---@param ref vkchurn.Ref
---@return vkchurn.Variable
function Stream:assign(ref)
  local lines, line, previous = self.lines, ref.line, ref.variable
  local variable = not previous and self:reuse_variable(ref) or self:new_variable(ref)
  variable.holder, ref.variable = ref, variable
  if not line then return variable end
  if previous then
    -- Its first variable has since been given to another ref, so the value is saved in a second one.
    lines[line] = ("%s; %s = %s"):format(lines[line], variable.name, previous.name)
  else
    lines[line] = variable.name .. " = " .. (ref.deferred_call or lines[line])
    if names.SHORT_LIVED[ref.type] then self:offer_variable(ref) end
  end
  return variable
end

---@package
---@param ref vkchurn.Ref
---@return string variable that holds it in the line being written
function Stream:use(ref)
  local variable = ref.variable
  if not (variable and variable.holder == ref) then variable = self:assign(ref) end
  variable.last_use = #self.lines + 1
  return variable.name
end

---@param step vkchurn.Step
function Stream:add(step)
  if step.times and step.result then
    -- A loop cannot be given an assignment later, so its last call gets a line of its own.
    self:add(program.repeated(program.with(step, "result", nil), step.times - 1))
    return self:add(program.repeated(step, 1))
  end
  local writer, result, line, text = self.writer, step.result, #self.lines + 1, ""
  if getmetatable(step[step.n]) == program.Handler then
    step.line, self.with_handlers[#self.with_handlers + 1] = line, step
  elseif result and (result.unused or not step.method) then
    result.line, result.deferred_call = line, writer:call(step, INDENT)
  else
    text = writer:statement(step, INDENT)
    if result then result.line = line end
    if program.method(step).ends_object then self:offer_variable(step.object) end
  end
  if step.caught then step.line = line end
  self.lines[line] = text
end

---Ends the program at a step that was added as caught, and lets its error through.
---@param step vkchurn.Step
function Stream:end_with(step)
  self.failed_step, step.caught = step, nil
end

---@return string source of the scenario's function
function Stream:finish()
  local lines, rewritten, parts = self.lines, self.with_handlers, {}
  rewritten[#rewritten + 1] = self.failed_step
  -- One handler may use what another makes, so all their refs get variables before any of them is written.
  local function use(ref)
    if not ref.expression then self:use(ref) end
  end
  for _, step in ipairs(rewritten) do
    program.each_ref(step, use)
  end
  for _, step in ipairs(rewritten) do
    lines[step.line] = self.writer:statement(step, INDENT)
  end

  local count = self.failed_step and self.failed_step.line or #lines
  for first = 1, count, LINES_IN_PART do
    local text = table.concat(lines, "\n" .. INDENT, first, math.min(first + LINES_IN_PART - 1, count))
    parts[#parts + 1] = "  part = function()\n" .. INDENT .. text .. "\n  end\n  part()"
  end
  self.lines = {}
  return self.writer:scenario_function("local o = {}\n  local part", parts)
end

return Stream
