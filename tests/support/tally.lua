-- tally.lua STATUS FILE...: adds up what job.lua has left in the files, and exits with 1 unless all passed.
-- STATUS is that of whatever ran the jobs. If that failed, some jobs may be missing, so it counts as a failure.
local passed, failed, skipped = 0, 0, 0

for _, path in ipairs { table.unpack(arg, 2) } do
  local file <close> = io.open(path)
  if file then
    local job_passed, job_failed, job_skipped, name = file:read("n", "n", "n", "l")
    passed, failed, skipped = passed + job_passed, failed + job_failed, skipped + job_skipped
    if job_failed > 0 then print("FAILED" .. name) end
  end
end

if arg[1] ~= "0" or passed == 0 then failed = math.max(failed, 1) end
if skipped > 0 then print(("%d skipped"):format(skipped)) end
print(("%d passed, %d failed"):format(passed, failed))
os.exit(failed == 0)
