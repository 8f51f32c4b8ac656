-- `vkchurn shrink`: records a failing run, cuts the recording down, and writes it as a scenario. The scenario and
-- all replays run in a worker, so that no crash or hang can take the command along.
local options = require "vkchurn.cli.options"
local plural = require("vkchurn.base.format").plural
local schedule = require "vkchurn.runner.schedule"
local status = require "vkchurn.base.status"
local uv = require "luv"

local RECORDER = "vkchurn.recorder"

local function configure(command)
  command:argument("file", "A scenario file that fails. Its first failing run is the one that is shrunk.")
  options.add(command, "-o --output OUT.lua", "Where to write the short scenario."):count(1)
  options.selection(command)
  options.add(command, "--time S", "Stop after this many seconds, with the best so far.", options.seconds)
  options.device(command)
end

---@param settings vkchurn.Settings
---@return vkchurn.CaseResult
local function first_failure(settings)
  local failed
  settings.jobs, settings.fail_fast = 1, true
  settings.monitors = { [RECORDER] = { as_data = true, max_memory = settings.max_memory } }
  local function result(case)
    failed = failed or case.status == "failed" and case
  end
  if require("vkchurn.runner").run(settings, { { result = result } }).interrupted then
    status.stop(status.interrupted, "interrupted before the run had failed")
  end
  return status.need(
    failed,
    "nothing to shrink: no scenario fails. Give the --seed and --profile of the failure"
  )
end

---Runs a case that killed its worker again, as vkchurn.CrashRecording describes.
---@param case vkchurn.Case
---@param settings vkchurn.Settings
---@param workers vkchurn.Workers
---@param path string a scratch file
---@return table data as the recorder's monitor gives it
local function record_crash(case, settings, workers, path)
  local function run_again(count)
    local file <close> = assert(io.open(path, "w+b"))
    local request = schedule.request_for(case, settings)
    request.monitors[RECORDER].crash = { path = path, count = count }
    request.max_memory = require("vkchurn.base.host_memory").limit()
    local replies = workers:run_all { { request = request, timeout = schedule.timeout_for(case, settings) } }
    if not replies[1] then status.stop(status.interrupted, "interrupted before the crash was recorded") end
    return file:read "a"
  end
  local count = case.entry.index and #run_again() or 0
  if count == 0 then return { problem = "the worker died before the scenario's function was called" } end
  local saved = run_again(count)
  if saved == "" then return { problem = "the worker dies at another call each time" } end
  return require("vkchurn.base.wire").decode(saved)
end

---@param case vkchurn.CaseResult
---@param data table what the recorder's monitor gave
---@return vkchurn.Program recording whose last step fails
local function recording_of(case, data)
  local failure = assert(case.failure)
  status.need(not data.problem, ("cannot record %s: %s"):format(case.label, data.problem))
  local leaked = failure.code == "leak"
  local recording = (failure.fault or failure.died or leaked)
    and data.serialized
    and require("vkchurn.recorder.program").decode(data.serialized)
  if not recording or recording.ending == "script" then
    local advice = failure.code == "error" and " Only calls are replayed, so state the limit with dev:expect."
      or ""
    local refusal = "cannot shrink %s, as no call of it raised a fault.%s\n%s: %s"
    status.stop(status.usage, refusal:format(case.label, advice, failure.code, failure.message))
  end

  ---@cast recording -false, -nil
  if not recording.ending then
    table.insert(recording.steps, require("vkchurn.shrink.replay").END_OF_SCENARIO)
  end
  recording.options.expect, recording.options.timeout = nil, nil
  if not leaked then recording.options.leaks = nil end
  return recording
end

---A search would keep whichever candidates fail by chance. A bug of the allocator's is one on any run that shows it.
---@param case vkchurn.CaseResult
---@param settings vkchurn.Settings
---@param workers vkchurn.Workers
local function require_repeatable(case, settings, workers)
  local code = assert(case.failure).code
  if case.allocator == require("vkchurn.allocator").DEFAULT then return end
  if code ~= "out_of_memory" and code ~= "expectation" then return end
  local request = schedule.request_for(case.case, settings)
  request.monitors, request.max_memory = nil, require("vkchurn.base.host_memory").limit()
  request.defaults = require("vkchurn.base.tables").merged(settings.defaults, { audit = "repeatable" })
  local replies =
    workers:run_all { { request = request, timeout = schedule.timeout_for(case.case, settings) } }
  local problem = replies[1] and replies[1].unrepeatable
  status.need(not problem, ("cannot shrink %s, as %s"):format(case.label, problem))
end

---@param steps vkchurn.Step[]
---@return string
local function describe_length(steps)
  local operations, frames = require("vkchurn.recorder.program").count(steps)
  local text = plural(operations, "operation")
  return frames == 0 and text or text .. " in " .. plural(frames, "frame")
end

---Shrinks until nothing helps, the time is up or a signal comes.
---@param search vkchurn.Search
---@param recording vkchurn.Program
---@param failure vkchurn.Failure the run's
---@param deadline number by the clock of `uv.hrtime`
---@return boolean finished
local function search_with_progress(search, recording, failure, deadline)
  local progress <close> = require("vkchurn.reporters.progress").start(io.stderr)
  local function describe()
    return ("shrinking: %s, trial %d"):format(describe_length(search.steps), search.trials.count + 1)
  end
  function search.trials.should_stop()
    progress:show(describe)
    return uv.hrtime() > deadline
  end

  local finished, raised = pcall(function()
    local why = recording.options.timing == "real" and ': timing = "real" differs from run to run' or ""
    status.need(search:start(failure), "a replay of its calls does not raise that fault" .. why)
    require "vkchurn.shrink"(search, recording.given_profile)
  end)
  if not finished and raised ~= search.trials.STOPPED then error(raised, 0) end
  return finished
end

---@param search vkchurn.Search
---@param case vkchurn.CaseResult
---@param failure string
---@param device string? as `--device` gave it
---@return string
local function scenario_text(search, case, failure, device)
  local literal, source = require "vkchurn.base.literal", require "vkchurn.recorder.source"
  local comments = search.memory and search.memory:describe() or {}
  local file = literal.string(case.file:match "[^/]*$")
  table.insert(
    comments,
    1,
    ("Shrunk from %s, seed %d. It fails with %s."):format(file, case.seed or 1, failure)
  )
  local sanitized = require("vkchurn.allocator.sanitizers").enabled()
  comments[#comments + 1] = sanitized and ("Run it with --sanitize %s."):format(sanitized)
  if device then
    table.insert(comments, ("It was shrunk with --device %s."):format(literal.string(device)))
  end
  return table.concat { source.header(comments), "\n", source.scenario(case.name, source.body(search)) }
end

local function run(args)
  local output = require "vkchurn.base.output"
  local settings = options.settings(args, { args.file })
  local inputs = { args.file, table.unpack(settings.profiles or {}) }
  output.check(args.output, inputs)
  local deadline = args.time and uv.hrtime() + 1e9 * args.time or math.huge

  -- Signals are caught until the file is in place, so that a second one cannot cost the result.
  local watch <close> = require("vkchurn.base.signals").watch()
  local case = first_failure(settings)
  inputs[#inputs + 1] = case.file
  local scratch = os.tmpname()
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(scratch)
    end,
  })
  local workers <close> = require("vkchurn.runner").open_workers(settings)
  workers.interrupted = watch:poll() -- A signal may have come while no workers were open.
  local data = case.failure.died and record_crash(case.case, settings, workers, scratch)
    or case.monitored[RECORDER]
  local recording, code = recording_of(case, data or {}), case.failure.code
  require_repeatable(case, settings, workers)
  local cause = case.failure.fault and case.failure.fault.cause
  local failure = cause and ("%s (%s)"):format(code, cause) or code
  local label = require("vkchurn.base.literal").string(case.label)
  status.say(("%s fails with %s after %s"):format(label, failure, describe_length(recording.steps)))

  local timeout = schedule.timeout_for(case.case, settings)
  local trials = require("vkchurn.shrink.trials").new(workers, settings.defaults, timeout)
  local search = require("vkchurn.shrink.search").new(recording, trials, scratch)
  local finished = search_with_progress(search, recording, case.failure, deadline)
  output.write(args.output, scenario_text(search, case, failure, args.device), inputs)
  local stopped_by = workers.interrupted and "before the interruption" or "in the time given"
  local note = finished and "" or ", the best " .. stopped_by
  status.say(("Wrote %s: %s%s"):format(args.output, describe_length(search.steps), note))
  return not finished and workers.interrupted and status.interrupted or status.passed
end

---@type vkchurn.Subcommand
return {
  summary = "Cut a failing scenario down to a few calls that raise the same fault.",
  examples = {
    "vkchurn shrink streaming.lua --seed 42 -o bug.lua",
    "vkchurn shrink suite.lua --filter 'level load' --profile steam-deck --time 60 -o bug.lua",
  },
  configure = configure,
  run = run,
}
