-- vkchurn shrink
local options = require "vkchurn.cli.options"
local status = require "vkchurn.cli.status"

-- A terminal's line is redrawn; a log gets a line now and then.
local TERMINAL_SECONDS, LOG_SECONDS = 0.1, 2

local STOP = {}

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

---Runs in a worker, so that a crash or a hang is a message.
---@param settings vkchurn.Settings
---@return vkchurn.CaseResult
local function first_failure(settings)
  local failed
  settings.jobs, settings.fail_fast, settings.observers = 1, true, { ["vkchurn.record"] = { packed = true } }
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
---@return vkchurn.Program recording whose last step raises the fault
local function recording_of(case)
  local failure, data = assert(case.failure), case.observed and case.observed["vkchurn.record"] or {}
  status.need(not data.problem, ("cannot record %s: %s"):format(case.label, data.problem))
  local advice = failure.code == "error"
      and " A Lua error is not in a recording: state the limit with dev:expect."
    or ""
  local refusal = "cannot shrink %s, as no call of it raised a fault.%s\n%s: %s"
  local recording = data.packed and failure.fault and require("vkchurn.record.packing").unpack(data.packed)
  status.need(
    recording and not recording.ending,
    refusal:format(case.label, advice, failure.code, failure.message)
  )

  ---@cast recording vkchurn.Program
  local program = require "vkchurn.record.program"
  if not recording.raised then table.insert(recording.steps, program.step(program.DEVICE, "close")) end
  recording.options.expect, recording.options.leaks, recording.options.timeout = nil, nil, nil
  return recording
end

---@param steps vkchurn.Step[]
---@return string
local function length(steps)
  local operations, frames = require("vkchurn.record.program").count(steps)
  local text = ("%d operation%s"):format(operations, operations == 1 and "" or "s")
  return frames == 0 and text or ("%s in %d frame%s"):format(text, frames, frames == 1 and "" or "s")
end

---Shrinks until nothing helps, the time is up or Ctrl-C is pressed.
---@param search vkchurn.Search
---@param given_profile any
---@param deadline number? in the seconds of `uv.hrtime`
---@return "done"|"time"|"interrupt" ending
local function search_with_progress(search, given_profile, deadline)
  local uv = require "luv"
  local terminal, ending, due = uv.guess_handle(2) == "tty", "done", 0
  local signal = assert(uv.new_signal())
  signal:start("sigint", function()
    ending = "interrupt"
  end)
  function search.poll()
    uv.run "nowait"
    local now = uv.hrtime() / 1e9
    if deadline and now > deadline then ending = "time" end
    if ending ~= "done" then error(STOP) end
    if now < due then return end
    due = now + (terminal and TERMINAL_SECONDS or LOG_SECONDS)
    local line = ("shrinking: %s, trial %d"):format(length(search.steps), search.trials)
    io.stderr:write(terminal and "\r\27[K" .. line or line .. "\n")
  end

  local ok, problem = pcall(require "vkchurn.shrink", search, given_profile)
  if terminal then io.stderr:write "\r\27[K" end
  -- Still caught, but no longer waited for: a second Ctrl-C must not cost the result.
  signal:unref()
  if not ok and problem ~= STOP then error(problem, 0) end
  return ending
end

---@param search vkchurn.Search
---@param case vkchurn.CaseResult
---@param what string
---@return string
local function scenario_text(search, case, what)
  local literal, source = require "vkchurn.record.literal", require "vkchurn.record.source"
  local origin = ("Shrunk from %s, seed %d."):format(literal.string(case.file:match "[^/]*$"), case.seed or 1)
  local header = source.header { ("%s The last call raises %s."):format(origin, what) }
  return header
    .. "\n"
    .. table.concat {
      source.scenario(case.name, source.body(search --[[@as vkchurn.Program]])),
    }
end

local function run(args)
  local output, settings = require "vkchurn.output", options.settings(args, { args.file })
  local inputs = { args.file, table.unpack(settings.profiles or {}) }
  status.need(output.check(args.output, inputs))
  local deadline = args.time and require("luv").hrtime() / 1e9 + args.time

  local case = first_failure(settings)
  inputs[#inputs + 1] = case.file
  local recording, fault = recording_of(case), assert(case.failure.fault)
  local what = fault.cause and ("%s (%s)"):format(fault.code, fault.cause) or fault.code
  local before = length(recording.steps)
  io.write(
    ("%s fails with %s after %s\n"):format(require("vkchurn.record.literal").string(case.label), what, before)
  )
  io.flush()

  local defaults = require("vkchurn.device").defaults
  defaults.device, defaults.validate = args.device, args.validate
  local search = require("vkchurn.shrink.search").new(recording.steps, recording.options)
  local why = recording.options.timing == "real" and ': timing = "real" differs from run to run' or ""
  status.need(
    search and search.fault.code == fault.code,
    "a replay of its calls does not raise that fault" .. why
  )
  ---@cast search -nil

  local ending = search_with_progress(search, recording.given_profile, deadline)
  status.need(output.write(args.output, scenario_text(search, case, what), inputs))
  local note = ({ done = "", time = ", the best in the time given", interrupt = ", the best before Ctrl-C" })[ending]
  io.write(("Wrote %s: %s%s\n"):format(args.output, length(search.steps), note))
  return ending == "interrupt" and status.interrupted or status.passed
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
