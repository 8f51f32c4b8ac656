-- TAP version 13 on stdout. The plan comes last, as a run may stop early.
local text = require "vkchurn.reporters.text"

local YAML_ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n", ["\t"] = "\\t" }

---@param key string
---@param value string|integer|nil
---@return string
local function yaml_field(key, value)
  if value == nil or value == "" then return "" end
  if type(value) ~= "string" then return ("  %s: %d\n"):format(key, value) end
  return ('  %s: "%s"\n'):format(key, (text.printable(value):gsub('[\\"\n\t]', YAML_ESCAPES)))
end

---Escapes a test's description. A bare # would start a directive, and so turn a failure into a SKIP or a TODO.
---@param words string
local function description(words)
  return (text.one_line(words):gsub("[\\#]", "\\%0"))
end

---@param result vkchurn.CaseResult
---@param failure vkchurn.Failure
local function diagnostics(result, failure)
  return table.concat {
    "  ---\n",
    yaml_field("code", failure.code),
    yaml_field("message", failure.message),
    yaml_field("file", failure.file),
    yaml_field("line", failure.line),
    yaml_field("source", failure.source),
    yaml_field("output", result.output),
    yaml_field("repeat", result.command),
    yaml_field("shrink", result.shrink),
    "  ...\n",
  }
end

---@param settings { verbose: boolean? }
---@return vkchurn.Reporter
return function(settings)
  local reporter, count = {}, 0

  function reporter.start()
    text.print "TAP version 13\n"
  end

  function reporter.result(result)
    local failure, title = result.failure, description(result.file .. ": " .. result.label)
    local directive = result.status == "skipped" and " # SKIP " .. description(result.reason) or ""
    count = count + 1
    text.print(
      ("%s %d - %s%s\n"):format(failure and "not ok" or "ok", count, title, directive),
      failure and diagnostics(result, failure) or text.indent("# ", settings.verbose and result.output or ""),
      text.indent("# ", text.remarks(result) or "")
    )
  end

  function reporter.finish(summary)
    local notes, totals = text.closing(summary)
    text.print(summary.interrupted and "Bail out! Interrupted.\n" or ("1..%d\n"):format(count))
    text.print(text.indent("# ", notes), "# ", totals, "\n")
  end

  return reporter
end
