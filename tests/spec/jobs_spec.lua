-- The runner of `make test`, which must never turn a failure into a pass.
local command = require "tests.support.command"

local function lua(words, env)
  return command.exec({ "lua5.4", table.unpack(words) }, { cwd = command.root, env = env })
end

-- Runs each script of the shell as a job, and gives the tally's status and last line.
local function tally(scripts, options)
  local folder, files = command.scratch(), {}
  for i, script in ipairs(scripts) do
    files[i] = folder .. "/" .. i
    local env = { SKIPS = options and options.skips or false }
    assert.equal(0, lua({ "tests/support/job.lua", folder, i, "sh", "-c", script }, env).status)
  end
  local result = lua { "tests/support/tally.lua", options and options.status or 0, table.unpack(files) }
  return { result.status, result.stdout:match "([^\n]*)\n$" }
end

describe("the tally of jobs", function()
  it("adds up the tests of busted, cmocka, vkchurn and plain commands", function()
    local scripts = {
      "echo 20 successes / 0 failures / 0 errors / 0 pending",
      "echo '[  PASSED  ] 300 test(s).'",
      "echo 4000 passed, 0 failed, 2 skipped",
      "true",
    }
    assert.same({ 0, "4321 passed, 0 failed" }, tally(scripts))
  end)

  it("counts failures, errors, and a command that fails after a good summary", function()
    local scripts = {
      "echo 1 success / 2 failures / 1 error / 0 pending; echo 7 passed, 1 failed; exit 1",
      "echo 5 passed, 0 failed; kill -SEGV $$",
    }
    assert.same({ 1, "6 passed, 4 failed" }, tally(scripts))
  end)

  it("fails a pending spec only where skips are failures", function()
    local scripts = { "echo 1 success / 0 failures / 0 errors / 2 pending" }
    assert.same({ 0, "1 passed, 0 failed" }, tally(scripts))
    assert.same({ 1, "1 passed, 2 failed" }, tally(scripts, { skips = "fail" }))
  end)

  it("fails if no job ran, or if make did not finish", function()
    assert.same({ 1, "0 passed, 1 failed" }, tally {})
    assert.same({ 1, "1 passed, 1 failed" }, tally({ "true" }, { status = 2 }))
  end)
end)
