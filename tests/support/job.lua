-- job.lua FOLDER NAME COMMAND...: runs one of the jobs that `make test` runs side by side. It prints a line, with the
-- command's output only if that failed, and leaves the counts in FOLDER for tally.lua.
-- With SKIPS=fail in the environment, a pending spec is a failure.
local command = require "tests.support.command"
local uv = require "luv"

local folder, name = arg[1], arg[2]

-- A job that has hung is ended, so that the others' results are still printed.
local TIMEOUT = 900

-- Adds up the summaries that busted, cmocka and `vkchurn run` print.
local function count(output)
  local passed, failed, skipped, pending = 0, 0, 0, 0
  for line in output:gmatch "[^\n]+" do
    local successes, failures, errors, waiting =
      line:match "^(%d+) success%a* / (%d+) failures? / (%d+) errors? / (%d+) pending"
    if successes then
      passed, failed, pending = passed + successes, failed + failures + errors, pending + waiting
      -- The failures' messages follow, and may quote summaries of their own.
      if failed > 0 then break end
    end
    passed = passed + (line:match "^%[  PASSED  %] (%d+) test" or line:match "^(%d+) passed, %d+ failed" or 0)
    failed = failed + (line:match "^%[  FAILED  %] (%d+) test" or line:match "^%d+ passed, (%d+) failed" or 0)
    skipped = skipped + (line:match "^%d+ passed, .* (%d+) skipped" or 0)
  end
  if os.getenv "SKIPS" == "fail" then return passed, failed + pending, skipped end
  return passed, failed, skipped + pending
end

local started = uv.hrtime()
local ran, result = pcall(command.exec, { table.unpack(arg, 3) }, { timeout = TIMEOUT })
if not ran then result = { status = 1, output = result } end
local passed, failed, skipped = count(result.output)
if result.status ~= 0 then failed = math.max(failed, 1) end
-- A command that prints no summary is one test.
if passed + failed + skipped == 0 then passed = 1 end

local line = ("%-6s %-46s %5d %-5s %6.1f s%s\n"):format(
  failed == 0 and "ok" or "FAILED",
  name,
  passed + failed,
  passed + failed == 1 and "test" or "tests",
  (uv.hrtime() - started) / 1e9,
  skipped > 0 and (", %d skipped"):format(skipped) or ""
)
io.write(line .. (failed > 0 and result.output:gsub("[^\n]+", "    %0") .. "\n" or ""))
command.write(
  ("%s/%s"):format(folder, name:gsub("/", "-")),
  ("%d %d %d %s\n"):format(passed, failed, skipped, name)
)
