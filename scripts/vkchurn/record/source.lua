-- A program as the Lua source of a scenario.
local choose_names = require "vkchurn.record.names"
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

local source = {}

-- Lua allows 131,071 functions directly inside another, and any step may hold one.
local STEPS_IN_PART = 50000

---@class vkchurn.SourceWriter
---@field names vkchurn.Names
---@field data table<string|integer, string> long strings' variables, and their definitions as a list
---@field special fun(value: any): string?
local Writer = {}
Writer.__index = Writer

---@param bytes string
---@return string
local function contents(bytes)
  for _, period in ipairs { 1, 2, 4, 8, 16, 32 } do
    if #bytes % period == 0 and bytes:sub(1, 32) == bytes:sub(period + 1, period + 32) then
      local unit = bytes:sub(1, period)
      if unit:rep(#bytes // period) == bytes then
        return ("string.rep(%s, %s)"):format(literal.string(unit), literal.bytes(#bytes // period))
      end
    end
  end
  return literal.string(bytes)
end

---@param ref vkchurn.Ref
---@return string
function Writer:name(ref)
  return ref.fixed or ref.owner and self:name(ref.owner) .. "." .. ref.field or self.names.of[ref]
end

---Long strings are written once, ahead of the steps.
---@param value string|table
---@return string?
function Writer:known(value)
  if type(value) == "string" then
    local data = self.data
    if not data[value] then
      data[#data + 1] = "    " .. contents(value) .. ","
      data[value] = ("data[%d]"):format(#data)
    end
    return data[value]
  end
  local class = getmetatable(value)
  if class == program.Ref then return self:name(value) end
  if class == program.Bytes then
    local call = value.seed and "churn.pattern(" .. literal.number(value.seed) or 'string.rep("\\0"'
    return ("%s, %s)"):format(call, literal.bytes(value.size))
  end
end

---@param steps vkchurn.Step[]
---@param indent string
---@return string
function Writer:handler_function(steps, indent)
  if not steps[1] then return "function() end" end
  local lines = { "function(e)" }
  self:steps(lines, steps, 1, #steps, indent .. "  ")
  return table.concat(lines, "\n") .. "\n" .. indent .. "end"
end

---@param handler vkchurn.Handler
---@param indent string
---@return string
function Writer:handler(handler, indent)
  if handler.always then return self:handler_function(handler.always, indent) end
  local lines = { 'require("vkchurn.record").turns {' }
  for i, steps in ipairs(handler.turns) do
    lines[i + 1] = indent .. "  " .. self:handler_function(steps, indent .. "  ") .. ","
  end
  return table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

---@param step vkchurn.Step
---@param indent string
---@return string
function Writer:call(step, indent)
  local object = step.object
  if not step.method then return self:name(object) end
  if step.n == 0 and object.type ~= "module" then return self:name(object) .. ":" .. step.method .. "()" end
  local arguments = {}
  for i = 1, step.n do
    arguments[i] = getmetatable(step[i]) == program.Handler and self:handler(step[i], indent)
      or literal.value(step[i], self.special, step.method == "set_budget" and "size")
  end
  local callee = object == program.GLOBALS and step.method
    or self:name(object) .. (object == program.MODULE and "." or ":") .. step.method
  local list = table.concat(arguments, ", ")
  if step.n == 1 and list:sub(1, 1) == "{" then return callee .. " " .. list end
  return callee .. "(" .. list .. ")"
end

---@param step vkchurn.Step
---@param indent string
---@return string
function Writer:statement(step, indent)
  local call, name = self:call(step, indent), self.names.of[step.result]
  if step.caught == true then return ("assert(not pcall(function() %s end))"):format(call) end
  if step.caught then
    return ("churn.expect_fault(%s, function() %s end)"):format(literal.value(step.caught), call)
  end
  if not name then return step.method and call or "" end
  return (self.names.declares[step.result] and "local " or "") .. name .. " = " .. call
end

---@param step vkchurn.Step
---@param other vkchurn.Step
---@return boolean
local function repeats(step, other)
  return step.object == other.object and step.n == 0 and not step.result and program.same(step, other)
end

---@param lines string[]
---@param steps vkchurn.Step[]
---@param first integer
---@param last integer
---@param indent string
function Writer:steps(lines, steps, first, last, indent)
  while first <= last do
    local step, times = steps[first], 1
    local statement = self:statement(step, indent)
    while first + times <= last and repeats(step, steps[first + times]) do
      times = times + 1
    end
    if times > 1 then statement = ("for _ = 1, %d do %s end"):format(times, statement) end
    if step.method == "next_frame" and first > 1 and last > 100 then lines[#lines + 1] = "" end
    if statement ~= "" then lines[#lines + 1] = indent .. statement end
    first = first + times
  end
end

---What follows a scenario's name: its options and its function.
---@param recording vkchurn.Program
---@return string
function source.body(recording)
  local steps, lines = recording.steps, {}
  local in_parts = #steps > STEPS_IN_PART
  local writer = setmetatable({ names = choose_names(steps, in_parts), data = {} }, Writer)
  writer.special = function(value)
    return writer:known(value)
  end

  for first = 1, #steps, STEPS_IN_PART do
    if in_parts then lines[#lines + 1] = "  part = function()" end
    writer:steps(
      lines,
      steps,
      first,
      math.min(first + STEPS_IN_PART - 1, #steps),
      in_parts and "    " or "  "
    )
    if in_parts then lines[#lines + 1] = "  end\n  part()" end
  end
  if recording.ending then lines[#lines + 1] = "  -- " .. recording.ending end
  lines[#lines + 1] = "end"

  local top =
    { (next(recording.options) and literal.block(recording.options, "") .. ", " or "") .. "function(dev)" }
  if writer.data[1] then
    top[#top + 1] = "  local data = {\n" .. table.concat(writer.data, "\n") .. "\n  }"
  end
  if writer.names.preamble then top[#top + 1] = "  " .. writer.names.preamble end
  if in_parts then top[#top + 1] = "  local part" end
  return table.concat(top, "\n") .. "\n" .. table.concat(lines, "\n")
end

---@param name string
---@param body string from `source.body`
---@return string ... to be written one after another
function source.scenario(name, body)
  return "churn.scenario(" .. literal.string(name) .. ", ", body, ")\n"
end

---The top of a stored file.
---@param comments string[] each one line
---@return string
function source.header(comments)
  return ('-- %s\nlocal churn = require "vkchurn"\nrequire("vkchurn.record").format(%d)\n'):format(
    table.concat(comments, "\n-- "),
    require("vkchurn.record").FORMAT
  )
end

return source
