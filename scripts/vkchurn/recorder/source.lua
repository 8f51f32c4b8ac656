-- A program as the Lua source of a scenario.
local literal = require "vkchurn.base.literal"
local program = require "vkchurn.recorder.program"
local Writer = require "vkchurn.recorder.writer"

local source = {}

---What follows a scenario's name: its options and its function.
---@param recording vkchurn.Program
---@return string
function source.body(recording)
  local steps = {}
  for _, step in ipairs(recording.steps) do
    steps[#steps + 1] = step
    program.merge_repeat(steps)
  end
  local options = next(recording.options) and literal.block(recording.options, "") .. ", " or ""
  return options .. Writer.scenario_function(steps, #recording.steps > Writer.LONG)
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
