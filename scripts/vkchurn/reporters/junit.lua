-- JUnit XML, with a testsuite for each file.
local Spool = require "vkchurn.reporters.spool"
local text = require "vkchurn.reporters.text"

local ENTITIES =
  { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["\n"] = "&#10;", ["\t"] = "&#9;" }

---@param value string
local function content(value)
  return (text.printable(value):gsub("[&<>]", ENTITIES))
end

---@param value string
local function attribute(value)
  return (text.printable(value):gsub('[&<>"\n\t]', ENTITIES))
end

---@param counts { passed: integer, failed: integer, skipped: integer, seconds: number }
local function totals(counts)
  local tests = counts.passed + counts.failed + counts.skipped
  local format = 'tests="%d" failures="%d" errors="0" skipped="%d" time="%.3f"'
  return format:format(tests, counts.failed, counts.skipped, counts.seconds)
end

---@param result vkchurn.CaseResult
---@return string
local function testcase(result)
  local file, failure, children = attribute(result.file), result.failure, {}
  if failure then
    children[1] = ('<failure type="%s" message="%s">%s</failure>'):format(
      attribute(failure.code),
      attribute(failure.message),
      content(text.failure(result))
    )
  elseif result.status == "skipped" then
    children[1] = ('<skipped message="%s"/>'):format(attribute(result.reason))
  end
  local remarks = text.remarks(result)
  local output = (remarks and remarks .. "\n" or "") .. result.output
  if output ~= "" then children[#children + 1] = "<system-out>" .. content(output) .. "</system-out>" end

  local format = '    <testcase name="%s" classname="%s" file="%s" line="%d" time="%.3f"'
  local opening = format:format(attribute(result.label), file, file, result.line or 1, result.seconds)
  if #children == 0 then return opening .. "/>\n" end
  return opening .. ">\n      " .. table.concat(children, "\n      ") .. "\n    </testcase>\n"
end

---@param path string
---@return vkchurn.Reporter
return function(path)
  local reporter, spool, suites = {}, Spool.new(), {}

  function reporter.result(result)
    if #suites == 0 or suites[#suites].file ~= result.file then
      suites[#suites + 1] =
        { file = result.file, passed = 0, failed = 0, skipped = 0, seconds = 0, bytes = 0 }
    end
    local suite, element = suites[#suites], testcase(result)
    spool:add(element)
    suite[result.status] = suite[result.status] + 1
    suite.seconds, suite.bytes = suite.seconds + result.seconds, suite.bytes + #element
  end

  function reporter.finish(summary)
    local parts = {
      '<?xml version="1.0" encoding="UTF-8"?>\n',
      ('<testsuites name="vkchurn" %s>\n'):format(totals(summary)),
    }
    for _, suite in ipairs(suites) do
      local opening = ('  <testsuite name="%s" %s>\n'):format(attribute(suite.file), totals(suite))
      table.move({ opening, suite.bytes, "  </testsuite>\n" }, 1, 3, #parts + 1, parts)
    end
    -- JUnit has no place for text about a whole run, so the notes get a testsuite of their own.
    local notes = text.closing(summary)
    if notes ~= "" then
      local element = '  <testsuite name="notes" %s>\n    <system-out>%s</system-out>\n  </testsuite>\n'
      parts[#parts + 1] =
        element:format(totals { passed = 0, failed = 0, skipped = 0, seconds = 0 }, content(notes))
    end
    parts[#parts + 1] = "</testsuites>\n"
    spool:save(path, parts)
  end

  return reporter
end
