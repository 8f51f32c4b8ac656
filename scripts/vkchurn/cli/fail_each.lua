-- `--fail-each` and `--fail-each-site`: which blocks they refuse, and their failures in groups.
local format = require "vkchurn.base.format"
local tables = require "vkchurn.base.tables"
local telling_frame = require "vkchurn.application.telling_frame"

local fail_each = {}

local NUMBERS_LISTED = 5

---@param asked vkchurn.AskedBlocks in a plain run
---@param by_stack boolean only the first block from each call stack
---@return vkchurn.RefusalPlan[]
function fail_each.plans(asked, by_stack)
  local plans = {}
  for i = 1, by_stack and #asked.firsts or asked.count do
    plans[i] = by_stack and { number = asked.firsts[i].number, stack = asked.firsts[i].hash }
      or { number = i }
  end
  return plans
end

---The runs that were refused at one call site, and then failed in one way.
---@class vkchurn.FailureGroup
---@field failure vkchurn.Failure the first run's
---@field label string what that run was refused
---@field numbers integer[] of the refused blocks

---@class vkchurn.FailureGroups: { [integer]: vkchurn.FailureGroup }
---@field package by_key table<string, vkchurn.FailureGroup>
local Groups = {}
Groups.__index = Groups

---@return vkchurn.FailureGroups
function fail_each.groups()
  return setmetatable({ by_key = {} }, Groups)
end

---Marks the failure if an earlier one was the same.
---@param failure vkchurn.Failure
---@param case vkchurn.ExecCase
function Groups:add(failure, case)
  local raised = failure.fault or {}
  local parts =
    { failure.refused_in or "", failure.code, raised.signal or raised.cause or "", raised.resource or "" }
  local key = table.concat(tables.append(parts, raised.stack or {}), "\n")
  local group = self.by_key[key]
  failure.same_as = group and group.label
  if not group then
    group =
      { failure = failure, label = table.concat(tables.pluck(case.choices, "label"), ", "), numbers = {} }
    self[#self + 1], self.by_key[key] = group, group
  end
  table.insert(group.numbers, assert(case.refusal).number)
end

---@param group vkchurn.FailureGroup
---@return string
local function describe(group)
  local failure, numbers = group.failure, tables.distinct(group.numbers)
  local listed = table.concat(numbers, ", ", 1, math.min(#numbers, NUMBERS_LISTED))
  local frame = telling_frame(failure.fault and failure.fault.stack or {})
  return ("  %s (%s %s%s): %s%s%s"):format(
    format.plural(#group.numbers, "run"),
    #numbers == 1 and "block" or "blocks",
    listed,
    #numbers > NUMBERS_LISTED and ", ..." or "",
    failure.code,
    frame and " in " .. frame or "",
    failure.refused_in and ", after a refusal in " .. failure.refused_in or ""
  )
end

---@return string[] lines none if nothing has failed
function Groups:summary()
  local lines = { self[1] and format.plural(#self, "distinct failure") .. ":" or nil }
  for i, group in ipairs(self) do
    lines[i + 1] = describe(group)
  end
  return lines
end

return fail_each
