-- Steps as Lua statements. Whoever makes a writer chooses the variables.
local literal = require "vkchurn.record.literal"
local program = require "vkchurn.record.program"

local getmetatable, type = getmetatable, type

---@class vkchurn.SourceWriter
---@field private variable fun(ref: vkchurn.Ref): string
---@field private target fun(ref: vkchurn.Ref): string?
---@field private data table<string|integer, string> long strings' variables, and their definitions as a list
---@field private special fun(value: any): string?
local Writer = {}
Writer.__index = Writer

---@param variable fun(ref: vkchurn.Ref): string where a step finds a ref
---@param target fun(ref: vkchurn.Ref): string? what a step assigns its result to
---@return vkchurn.SourceWriter
function Writer.new(variable, target)
  local self = setmetatable({ variable = variable, target = target, data = {} }, Writer)
  self.special = function(value)
    return self:known(value)
  end
  return self
end

---@param bytes string
---@return string
local function contents(bytes)
  for _, period in ipairs { 1, 2, 4, 8, 16, 32 } do
    if #bytes % period == 0 and bytes:sub(1, 32) == bytes:sub(period + 1, period + 32) then
      local unit = bytes:sub(1, period)
      if unit:rep(#bytes // period) == bytes then
        return ("string.rep(%s, %s)"):format(
          literal.string(unit),
          literal.value(#bytes // period, nil, "size")
        )
      end
    end
  end
  return literal.string(bytes)
end

---@param ref vkchurn.Ref
---@return string
function Writer:name(ref)
  return ref.fixed or ref.owner and self:name(ref.owner) .. "." .. ref.field or self.variable(ref)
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
    local call = value.seed and "churn.pattern(" .. literal.value(value.seed) or 'string.rep("\\0"'
    return ("%s, %s)"):format(call, literal.value(value.size, nil, "size"))
  end
end

---@param steps vkchurn.Step[]
---@param indent string
---@return string
function Writer:handler_function(steps, indent)
  if not steps[1] then return "function() end" end
  local lines = { "function(e)" }
  self:steps(lines, steps, indent .. "  ")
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
  local list, bytes_argument = "", program.method(step).bytes_argument
  for i = 1, step.n do
    local argument = getmetatable(step[i]) == program.Handler and self:handler(step[i], indent)
      or literal.value(step[i], self.special, i == bytes_argument and "size" or nil)
    list = i == 1 and argument or list .. ", " .. argument
  end
  local owner = object == program.GLOBALS and "" or self:name(object)
  local joint = object == program.GLOBALS and "" or object == program.MODULE and "." or ":"
  if step.n == 1 and list:sub(1, 1) == "{" then return owner .. joint .. step.method .. " " .. list end
  return owner .. joint .. step.method .. "(" .. list .. ")"
end

---@param step vkchurn.Step
---@param indent string
---@return string
function Writer:statement(step, indent)
  local call, target = self:call(step, indent), step.result and self.target(step.result)
  if step.caught == true then return ("assert(not pcall(function() %s end))"):format(call) end
  if step.caught then
    return ("churn.expect_fault(%s, function() %s end)"):format(literal.value(step.caught), call)
  end
  if not target then return step.method and call or "" end
  return target .. " = " .. call
end

---Whether `other` is `step` again, so that a loop may stand for both.
---@param step vkchurn.Step
---@param other vkchurn.Step
---@return boolean
function Writer.repeats(step, other)
  return step.object == other.object and step.n == 0 and not step.result and program.same(step, other)
end

---@param times integer
---@param statement string
---@return string
function Writer.loop(times, statement)
  return ("for _ = 1, %d do %s end"):format(times, statement)
end

---@param lines string[]
---@param steps vkchurn.Step[]
---@param indent string
function Writer:steps(lines, steps, indent)
  local first = 1
  while steps[first] do
    local step, times = steps[first], 1
    local statement = self:statement(step, indent)
    while steps[first + times] and Writer.repeats(step, steps[first + times]) do
      times = times + 1
    end
    if times > 1 then statement = Writer.loop(times, statement) end
    if program.method(step).frame == "starts" and first > 1 and #steps > 100 then lines[#lines + 1] = "" end
    if statement ~= "" then lines[#lines + 1] = indent .. statement end
    first = first + times
  end
end

---Puts a scenario's options and its function around the lines that this writer made.
---@param recording vkchurn.Program
---@param preamble string?
---@param lines string[]
---@return string
function Writer:body(recording, preamble, lines)
  local options = next(recording.options) and literal.block(recording.options, "") .. ", " or ""
  local all = { options .. "function(dev)" }
  if self.data[1] then all[2] = "  local data = {\n" .. table.concat(self.data, "\n") .. "\n  }" end
  if preamble then all[#all + 1] = "  " .. preamble end
  table.move(lines, 1, #lines, #all + 1, all)
  if recording.ending then all[#all + 1] = "  -- " .. recording.ending end
  all[#all + 1] = "end"
  return table.concat(all, "\n")
end

return Writer
