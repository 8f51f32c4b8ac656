-- The usual output of a run. A terminal gets colours and a progress line, and a log gets plain text.
local Progress = require "vkchurn.reporters.progress"
local text = require "vkchurn.reporters.text"
local uv = require "luv"

local WORDS = { passed = "PASS", failed = "FAIL", skipped = "SKIP" }
local COLOURS = { passed = "32", failed = "1;31", skipped = "33", faint = "2" }

-- Tells a scenario's own output from the runner's, also for programs that read the log.
local OUTPUT_PREFIX = "  | "

---@param settings { verbose: boolean?, quiet: boolean?, no_progress: boolean? }
---@return vkchurn.Reporter
return function(settings)
  local terminal = uv.guess_handle(1) == "tty" and os.getenv "TERM" ~= "dumb"
  local coloured = terminal and (os.getenv "NO_COLOR" or "") == ""
  local progress ---@type vkchurn.Progress?
  local done, failed, total, began = 0, 0, 0, 0
  -- The output of the running case is shown as it comes. These say whose it is, how many of its pieces have been
  -- read, how many bytes of it have been shown, and what waits for the end of its line.
  local live, pieces, shown, partial = nil, 0, 0, ""

  local function paint(colour, words)
    return coloured and ("\27[%sm%s\27[0m"):format(COLOURS[colour], words) or words
  end

  local function say(...)
    if progress then progress:erase() end
    text.print(...)
  end

  ---@param capture vkchurn.Capture
  local function show_new_lines(capture)
    local fresh = table.concat(capture.head, "", pieces + 1)
    local ended, rest = fresh:match "^(.*\n)(.*)$"
    live, pieces = capture, #capture.head
    if ended then
      say(text.indent(OUTPUT_PREFIX, partial .. ended))
      shown = shown + #partial + #ended
    end
    partial = rest or partial .. fresh
  end

  local reporter = {}

  function reporter.start(run)
    total, began = run.total, uv.hrtime()
    progress = terminal and not settings.no_progress and Progress.start(io.stdout) or nil
  end

  function reporter.waiting(file, label, capture)
    if settings.verbose then show_new_lines(capture) end
    if not progress then return end
    progress:show(function()
      local parts = { ("%d/%d"):format(done, total), failed > 0 and failed .. " failed" or nil }
      parts[#parts + 1] = done > 0
          and text.duration((uv.hrtime() - began) / 1e9 / done * (total - done)) .. " left"
        or nil
      return ("[%s] %s"):format(table.concat(parts, ", "), text.one_line(file .. ": " .. label))
    end)
  end

  function reporter.result(result)
    local failure = result.failure
    -- After Ctrl-C, this may not be the case that was shown live.
    local rest = result.output:sub(live and live:text() == result.output and shown + 1 or 1)
    done, failed = done + 1, failed + (failure and 1 or 0)
    live, pieces, shown, partial = nil, 0, 0, ""
    if settings.quiet and not failure then return end

    local title = text.one_line(result.file .. ": " .. result.label)
    local aside = paint("faint", "(" .. text.one_line(result.reason or text.duration(result.seconds)) .. ")")
    local verdict, remarks = paint(result.status, WORDS[result.status]), text.remarks(result)
    if failure and failure.same_as and not settings.verbose then
      remarks = ("%s, as with %s"):format(failure.code, failure.same_as)
      failure = nil
    end
    local line = ("%s %s %s%s\n"):format(
      verdict,
      title,
      aside,
      remarks and ": " .. text.one_line(remarks) or ""
    )
    local output = (settings.verbose or failure) and text.indent(OUTPUT_PREFIX, rest) or ""
    local details = failure and text.indent("  ", text.failure(result)) .. "\n" or ""
    -- GitHub Actions would take a line that starts with "::" for a workflow command.
    say(settings.verbose and output .. line or line .. output, (details:gsub("(\n[ \t]*)::", "%1\\::")))
  end

  function reporter.finish(summary)
    local notes, totals = text.closing(summary)
    say(text.indent("", notes), paint(summary.failed > 0 and "failed" or "passed", totals), "\n")
  end

  return reporter
end
