-- What the reporters share: making any bytes printable, writing to stdout, and the wording of results.
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"

local text = {}

-- Control characters other than newline and tab, the characters that YAML takes for line ends, and those that XML
-- forbids.
local UNPRINTABLE = { "[\0-\8\11-\31\127]", "\xC2[\x80-\x9F]", "\xE2\x80[\xA8\xA9]", "\xEF\xBF[\xBE\xBF]" }

---@param character string
local function escape(character)
  local code = utf8.codepoint(character)
  return (code < 0x80 and "\\x%02X" or "\\u{%X}"):format(code)
end

---Valid UTF-8 that is safe in a terminal, in XML and in YAML.
---@param bytes string
---@return string
function text.printable(bytes)
  if not bytes:find "[^\t\n -~]" then return bytes end
  local clean = require("vkchurn.base.json").text(bytes):gsub("\r\n", "\n")
  for _, class in ipairs(UNPRINTABLE) do
    clean = clean:gsub(class, escape)
  end
  return clean
end

---@param bytes string
---@return string
function text.one_line(bytes)
  return (text.printable(bytes):gsub("[\t\n]", { ["\t"] = "\\t", ["\n"] = "\\n" }))
end

---Puts `prefix` before each line, and ends the last with a newline.
---@param prefix string
---@param lines string
---@return string
function text.indent(prefix, lines)
  if lines == "" then return "" end
  local ended = text.printable(lines:sub(-1) == "\n" and lines or lines .. "\n")
  return (ended:gsub("[^\n]*\n", prefix .. "%0"))
end

text.print = status.write

---@param seconds number
---@return string
function text.duration(seconds)
  if seconds < 0.9995 then return ("%.0f ms"):format(seconds * 1000) end
  if seconds < 100 then return ("%.1f s"):format(seconds) end
  if seconds < 6000 then return ("%.0f min"):format(seconds / 60) end
  return ("%.1f h"):format(seconds / 3600)
end

---@param failure vkchurn.Failure
---@return string?
function text.place(failure)
  return failure.line and failure.file .. ":" .. failure.line or failure.file
end

---The message, where it arose, and the locals there.
---@param failure vkchurn.Failure
---@return string
function text.cause(failure)
  local lines = { failure.code .. ": " .. failure.message }
  lines[#lines + 1] = failure.refused_in and "the refused block was asked for in " .. failure.refused_in
  lines[#lines + 1] = failure.file and "at " .. text.place(failure)
  lines[#lines + 1] = failure.source and ("  %d | %s"):format(failure.line, failure.source)
  for _, place in ipairs(failure.traceback or {}) do
    lines[#lines + 1] = "from " .. place
  end
  lines[#lines + 1] = failure.locals and "locals:"
  for _, variable in ipairs(failure.locals or {}) do
    lines[#lines + 1] = ("  %s = %s"):format(variable.name, text.one_line(variable.value))
  end
  return table.concat(lines, "\n")
end

---What the result's checks have to say beside its verdict.
---@param result vkchurn.CaseResult
---@return string?
function text.remarks(result)
  local remarks = tables.pluck(result.checks or {}, "remark")
  return remarks[1] and table.concat(remarks, "; ")
end

---The cause, the heap's map if there is one, and the commands that repeat and shrink the failure.
---@param result vkchurn.CaseResult
---@return string
function text.failure(result)
  local failure = assert(result.failure)
  local lines = { text.cause(failure), failure.map }
  lines[#lines + 1] = "repeat: " .. result.command
  lines[#lines + 1] = result.shrink and "shrink: " .. result.shrink
  return table.concat(lines, "\n") .. "\n"
end

---The reporters' notes, and the totals for the last line.
---@param summary vkchurn.Summary
---@return string notes
---@return string totals
function text.closing(summary)
  local notes = { table.unpack(summary.notes) }
  local left = summary.total - summary.passed - summary.failed - summary.skipped
  if left > 0 or summary.interrupted then
    notes[#notes + 1] = ("%s with %d not run"):format(
      summary.interrupted and "interrupted" or "stopped",
      left
    )
  end
  local skipped = summary.skipped > 0 and (", %d skipped"):format(summary.skipped) or ""
  return table.concat(notes, "\n"), ("%d passed, %d failed%s"):format(summary.passed, summary.failed, skipped)
end

return text
