-- A pass needs evidence. Whatever a run is asked to check is listed here when it is asked, and the run passes only if
-- each check has shown by the end that it ran. Otherwise it fails as `inconclusive`.
local core = require "vkchurn.core"
local tables = require "vkchurn.base.tables"

local evidence = {}

---@class vkchurn.Check
---@field name string what was to be checked, such as "validation"
---@field ran boolean? set by whoever has seen it run
---@field unseen string? what was not seen, and how to make it seen
---@field remark string? what the reader of a pass must know, for the verdict's line
---@field details table? more fields for the result's entry
---@field finish fun()? its last chance to run, after the scenario's body; it may raise
---@field fault vkchurn.Fault? what it found, for as long as the script has not been told

---@type vkchurn.Check[]? those of the running scenario
local current

---Gathers the checks that are asked for, until the result is closed.
---@return vkchurn.Check[]
function evidence.gather()
  local outer = current
  current = setmetatable({}, {
    __close = function()
      current = outer
    end,
  })
  return current
end

---Outside a scenario there is no verdict, so the check is listed nowhere.
---@param check vkchurn.Check
---@return vkchurn.Check
function evidence.ask(check)
  if current then current[#current + 1] = check end
  return check
end

---@param checks vkchurn.Check[]
function evidence.finish(checks)
  for _, check in ipairs(checks) do
    if check.finish then check.finish() end
  end
end

---@param name string the check's
---@param unseen string
---@return vkchurn.Fault
function evidence.inconclusive(name, unseen)
  local raised = core.new_fault("inconclusive", unseen)
  raised.cause = name
  return raised
end

---@param checks vkchurn.Check[]
---@return vkchurn.Fault? untold the first that was found, and that the script was never told of
function evidence.untold_fault(checks)
  for _, check in ipairs(checks) do
    if check.fault then return check.fault end
  end
end

---A fault that nobody was told of says more than a check that did not run, so it comes first.
---@param checks vkchurn.Check[]? by default those of the running scenario
---@return vkchurn.Fault? objection why a run with these checks cannot pass
function evidence.objection(checks)
  checks = checks or current or {}
  local untold = evidence.untold_fault(checks)
  if untold then return untold end
  for _, check in ipairs(checks) do
    if not check.ran then
      local raised = evidence.inconclusive(check.name, check.unseen)
      raised.file, raised.line = nil, nil -- The script has ended, so no line of it is running.
      return raised
    end
  end
end

---@param check vkchurn.Check
---@return vkchurn.Failure? failure of a result that rests on this check
function evidence.failure(check)
  local objection = evidence.objection { check }
  return objection and { code = objection.code, message = objection.message, fault = objection }
end

---What a result keeps of its checks.
---@param checks vkchurn.Check[]
---@return vkchurn.Check[]
function evidence.summarize(checks)
  local plain = {}
  for i, check in ipairs(checks) do
    plain[i] =
      tables.merged(check.details, { name = check.name, ran = check.ran == true, remark = check.remark })
  end
  return plain
end

return evidence
