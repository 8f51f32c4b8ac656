-- A program as the Lua source of a scenario.
local literal = require "vkchurn.base.literal"
local names = require "vkchurn.recorder.names"
local program = require "vkchurn.recorder.program"
local Stream = require "vkchurn.recorder.stream"
local Writer = require "vkchurn.recorder.writer"

local source = {}

---@param all_steps vkchurn.Step[]
---@return string
local function short_function(all_steps)
  local steps = {}
  for _, step in ipairs(all_steps) do
    steps[#steps + 1] = step
    program.merge_repeat(steps)
  end
  local chosen, lines = names.choose(steps), {}
  local writer = Writer.new(function(ref)
    return chosen.of[ref]
  end, function(ref)
    return chosen.declares[ref] and "local " .. chosen.of[ref] or chosen.of[ref]
  end)
  writer:append_steps(lines, steps, "  ")
  return writer:scenario_function(chosen.preamble, lines)
end

---What follows a scenario's name: its options and its function.
---@param recording vkchurn.Program
---@return string
function source.body(recording)
  local options = next(recording.options) and literal.block(recording.options, "") .. ", " or ""
  if not recording.stream and #recording.steps <= Stream.LONG then
    return options .. short_function(recording.steps)
  end
  local stream = recording.stream or Stream.new()
  for _, step in ipairs(recording.steps) do
    stream:add(step)
  end
  return options .. stream:finish()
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
