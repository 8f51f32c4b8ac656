-- `vkchurn shrink`: records a failing run in a worker, cuts the recording down here, and writes it as a scenario.
local options = require "vkchurn.cli.options"
local status = require "vkchurn.cli.status"

local function configure(command)
  command:argument("file", "A scenario file that fails. Its first failing run is the one that is shrunk.")
  command:option("-o --output", "Where to write the short scenario."):argname("OUT.lua"):count(1)
  options.selection(command)
  command
    :option("--time", "Stop after this many seconds, with the best so far.")
    :argname("S")
    :convert(options.seconds)
  options.device(command)
end

---The scenario runs in a worker, so that a crash or a hang of it cannot take the command along.
---@param settings vkchurn.Settings
---@return vkchurn.CaseResult
local function first_failure(settings)
  local failed
  settings.jobs, settings.fail_fast, settings.observers = 1, true, { ["vkchurn.record"] = { as_data = true } }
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

---@param case vkchurn.CaseResult
---@return vkchurn.Program recording whose last step fails
local function recording_of(case)
  local failure, data = assert(case.failure), case.observed and case.observed["vkchurn.record"] or {}
  status.need(not data.problem, ("cannot record %s: %s"):format(case.label, data.problem))
  local leaked = failure.code == "leak"
  local recording = (failure.fault or leaked)
    and data.serialized
    and require("vkchurn.record.serialize").decode(data.serialized)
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

---@param steps vkchurn.Step[]
---@return string
local function describe_length(steps)
  local operations, frames = require("vkchurn.record.program").count(steps)
  local text = ("%d operation%s"):format(operations, operations == 1 and "" or "s")
  return frames == 0 and text or ("%s in %d frame%s"):format(text, frames, frames == 1 and "" or "s")
end

---Shrinks until nothing helps, the time is up or a signal comes.
---@param recording vkchurn.Program
---@param code string of the run's failure
---@param stop_reason fun(): string? says why to stop, once it is time to
---@return vkchurn.Search search
---@return string? stopped_by
local function search_with_progress(recording, code, stop_reason)
  local Search = require "vkchurn.shrink.search"
  local progress <close> = require("vkchurn.cli.progress").start()
  local search, stopped_by
  local function describe()
    return ("shrinking: %s, trial %d"):format(describe_length(search.steps), search.trials)
  end
  search = Search.new(recording.steps, recording.options, function()
    progress:show(describe)
    stopped_by = stop_reason()
    return stopped_by ~= nil
  end)

  local ok, raised = pcall(function()
    local why = recording.options.timing == "real" and ': timing = "real" differs from run to run' or ""
    status.need(search:start(code), "a replay of its calls does not raise that fault" .. why)
    require "vkchurn.shrink"(search, recording.given_profile)
  end)
  if not ok and raised ~= Search.STOPPED then error(raised, 0) end
  return search, stopped_by
end

---@param search vkchurn.Search
---@param case vkchurn.CaseResult
---@param failure string
---@return string
local function scenario_text(search, case, failure)
  local literal, source = require "vkchurn.record.literal", require "vkchurn.record.source"
  local comments = search.memory and search.memory:describe() or {}
  local file = literal.string(case.file:match "[^/]*$")
  table.insert(
    comments,
    1,
    ("Shrunk from %s, seed %d. It fails with %s."):format(file, case.seed or 1, failure)
  )
  return table.concat { source.header(comments), "\n", source.scenario(case.name, source.body(search)) }
end

local function run(args)
  local uv, output = require "luv", require "vkchurn.output"
  local settings = options.settings(args, { args.file })
  local inputs = { args.file, table.unpack(settings.profiles or {}) }
  status.need(output.check(args.output, inputs))
  local deadline = args.time and uv.hrtime() / 1e9 + args.time or math.huge

  -- Signals are caught until the file is in place, so that a second one cannot cost the result.
  local watch <close> = require("vkchurn.cli.signals").watch()
  local case = first_failure(settings)
  inputs[#inputs + 1] = case.file
  local recording, code = recording_of(case), case.failure.code
  local cause = case.failure.fault and case.failure.fault.cause
  local failure = cause and ("%s (%s)"):format(code, cause) or code
  local label = require("vkchurn.record.literal").string(case.label)
  status.say(("%s fails with %s after %s"):format(label, failure, describe_length(recording.steps)))

  -- A replay keeps what it makes until it ends, so the interpreter's generational mode takes a third longer.
  collectgarbage "incremental"
  local defaults = require("vkchurn.device").defaults
  defaults.device, defaults.validate = args.device, args.validate
  local search, stopped_by = search_with_progress(recording, code, function()
    if watch:poll() then return "before the interruption" end
    return uv.hrtime() / 1e9 > deadline and "in the time given" or nil
  end)
  status.need(output.write(args.output, scenario_text(search, case, failure), inputs))
  local note = stopped_by and ", the best " .. stopped_by or ""
  status.say(("Wrote %s: %s%s"):format(args.output, describe_length(search.steps), note))
  return stopped_by and watch.interrupted and status.interrupted or status.passed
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
