-- Decides what becomes of each fault that a program can go on after: it is suppressed, only listed, kept for the end
-- of the run, or fatal.
local core = require "vkchurn.core"
local plural = require("vkchurn.base.format").plural
local Suppressions = require "vkchurn.application.suppressions"
local tables = require "vkchurn.base.tables"
local Tally = require "vkchurn.application.tally"
local telling_frame = require "vkchurn.application.telling_frame"

---@class vkchurn.Findings
---@field suppressions vkchurn.Suppressions
---@field stray_writes vkchurn.Tally those that are only listed
---@field kept vkchurn.Tally those that the program was kept going past
---@field fatal vkchurn.Fault? the first that must end the program
---@field has_untold boolean? one was kept that the script has not asked for
---@field private keeps_going boolean?
---@field private lists_stray_writes boolean
local Findings = {}
Findings.__index = Findings

---@param description vkchurn.LaunchDescription
---@return vkchurn.Findings
function Findings.new(description)
  local suppress = description.suppress
  return setmetatable({
    suppressions = Suppressions.load(type(suppress) == "table" and suppress or { suppress }),
    stray_writes = Tally.new(),
    kept = Tally.new(),
    keeps_going = description.keep_going,
    lists_stray_writes = description.stray_writes ~= "fail",
  }, Findings)
end

---@param raised vkchurn.Fault
function Findings:add(raised)
  if self.suppressions:take(raised) then return end
  raised.accessed_at = raised.stack and telling_frame(raised.stack)
  if raised.code == "stray_write" and self.lists_stray_writes then
    self.stray_writes:add(raised)
  elseif self.keeps_going then
    self.has_untold = self.kept:add(raised) or self.has_untold
  else
    self.fatal = self.fatal or raised
  end
end

---The one fault that a run ends with if it kept going. It has the code and the fields of the first, which would have
---ended the run otherwise.
---@param program string
---@param ending vkchurn.Fault? how the program went on to end, if that was badly
---@return vkchurn.Fault?
function Findings:verdict(program, ending)
  local faults = self.kept.faults
  if not self.has_untold then return nil end
  local lines = { ("%s was kept going past %s:"):format(program, plural(#faults, "distinct fault")) }
  lines[2], lines[3] = self.kept:text(), ending and "Then " .. ending.message
  local fields = tables.merged(faults[1], { message = table.concat(lines, "\n"), faults = faults })
  return setmetatable(fields, core.fault_metatable)
end

---@param checked vkchurn.Checked as the mirror has summed it
---@return vkchurn.Checked checked with what was found and did not fail the run
function Findings:complete(checked)
  local suppressed, lines = 0, {}
  for i, line in ipairs(self.suppressions.lines) do
    suppressed, lines[i] = suppressed + line.count, tables.merged(line)
  end
  local stray_writes = tables.append({}, self.stray_writes.faults)
  return tables.merged(
    checked,
    { suppressed = suppressed, suppressions = lines, stray_writes = stray_writes }
  )
end

return Findings
