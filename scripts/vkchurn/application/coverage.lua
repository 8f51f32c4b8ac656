-- Says how much of a program was checked for races, and what was found that did not fail its run.
local format = require "vkchurn.base.format"
local tables = require "vkchurn.base.tables"

local plural = format.plural

local coverage = {}

---@param checked vkchurn.Checked
---@return string[] gaps a phrase for each part of the program that was not checked
function coverage.gaps(checked)
  local lines = {}
  local function add(count, amount, why)
    lines[#lines + 1] = count > 0 and ("%s %s"):format(amount, why) or nil
  end
  local function add_submissions(count, why)
    add(count, plural(count, "submission"), why)
  end
  add(
    checked.unwatched_bytes,
    format.bytes(checked.unwatched_bytes),
    "that could not be watched, such as writes to part of a page, what a shader may overwrite, or shared or "
      .. "sparse memory"
  )
  add_submissions(
    checked.with_unknown_command,
    ("with a command that vkchurn does not know, such as %s"):format(
      checked.unknown_command or "an extension's"
    )
  )
  add_submissions(
    checked.with_shared_signal,
    "whose end can be learned out of sight, as by an exported fence"
  )
  add_submissions(checked.never_waited_for, "that the program never waited for")
  return lines
end

---@param checked vkchurn.Checked
---@return string
function coverage.figures(checked)
  local line = ("Checked for races: %s, %s of mapped memory that they were certain to touch, %s"):format(
    plural(checked.submissions, "submission"),
    format.bytes(checked.certain_bytes),
    plural(checked.suspects, "suspect")
  )
  local lines = coverage.gaps(checked)
  for i, gap in ipairs(lines) do
    lines[i] = "  not checked: " .. gap
  end
  if checked.suspects > 0 then
    table.insert(
      lines,
      1,
      "  a suspect is a write to bytes that pending work could use, but is not certain to; --stress decides those"
    )
  end
  table.insert(lines, 1, line)
  return table.concat(lines, "\n")
end

---@param findings vkchurn.Findings
---@param checked vkchurn.Checked
---@return string? remark for the verdict's line
function coverage.remark(findings, checked)
  local unused = 0
  for _, line in ipairs(checked.suppressions) do
    unused = unused + (line.count == 0 and 1 or 0)
  end
  local codes = tables.distinct(tables.pluck(findings.kept.faults, "code"))
  local parts = { codes[1] and "the program was kept going past " .. table.concat(codes, ", ") }
  local faults = checked.suppressed == 1 and "1 fault was" or checked.suppressed .. " faults were"
  parts[#parts + 1] = checked.suppressed > 0 and faults .. " suppressed" or nil
  parts[#parts + 1] = unused > 0 and plural(unused, "suppression") .. " matched nothing" or nil
  return parts[1] and table.concat(parts, ", and ")
end

---@param findings vkchurn.Findings
---@param checked vkchurn.Checked
---@return string[] paragraphs on the stray writes and on the suppressions, where there are any
function coverage.lists(findings, checked)
  local paragraphs = {}
  if checked.stray_writes[1] then
    paragraphs[1] = "Stray writes, which are legal and do not fail the run:\n" .. findings.stray_writes:text()
  end
  local lines = { "Suppressed: " .. plural(checked.suppressed, "fault") }
  for i, line in ipairs(checked.suppressions) do
    local uses = line.count == 0 and "unused" or plural(line.count, "time")
    lines[i + 1] = ("  %s: %s:%d: %s %s"):format(uses, line.file, line.line, line.code, line.pattern)
  end
  paragraphs[#paragraphs + 1] = lines[2] and table.concat(lines, "\n")
  return paragraphs
end

return coverage
