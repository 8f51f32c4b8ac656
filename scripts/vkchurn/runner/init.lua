-- Runs scenarios in worker processes, and tells reporters of the results.
local axes = require "vkchurn.runner.axes"
local discover = require "vkchurn.runner.discover"
local evidence = require "vkchurn.device.evidence"
local matrix = require "vkchurn.runner.matrix"
local Pool = require "vkchurn.runner.pool"
local result = require "vkchurn.runner.result"
local schedule = require "vkchurn.runner.schedule"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"
local uv = require "luv"

local runner = {}

local KNOWN_VMA_FAULTS =
  'note: VMA has known faults. "Faults that the suite finds in VMA" in docs/allocators.md says how each one fails'

---@class vkchurn.Settings
---@field paths string[]
---@field filter string? a part of the name
---@field nth integer? a place in the file
---@field tags string[]?
---@field skip_tags string[]?
---@field profiles string[]?
---@field allocators string[]?
---@field sweeps vkchurn.Sweep[]?
---@field seeds integer[]? the first and the last
---@field shard integer[]? I and N
---@field jobs integer?
---@field timeout number?
---@field timeout_given boolean?
---@field interactive boolean? a person is watching or typing, so nothing times out
---@field debug boolean? a failure opens a prompt
---@field max_memory integer? as `--max-memory` gave it
---@field fail_fast boolean?
---@field defaults { device: string?, validate: boolean?, audit: string? } options for every device that is opened
---@field baseline string? the path of a JSON report to compare with
---@field tolerance number? 0.05 is 5%
---@field measure boolean? asks for each scenario's final stats and timings
---@field monitors table<string, table>? the settings of each, by module name
---@field program string? the command's name in the lines that repeat a failure
---@field words string[] the whole command line, after that name

---@class vkchurn.Summary
---@field passed integer
---@field failed integer
---@field skipped integer
---@field total integer how many were selected
---@field seconds number
---@field interrupted boolean
---@field notes string[] the runner's, and what the reporters so far have returned from `finish`

---@class vkchurn.Run
---@field total integer how many cases were selected
---@field files string[]
---@field notes string[] on the axes that scenarios override
---@field checks vkchurn.Check[] what the run as a whole was asked to check, each named after its option

---@class vkchurn.Reporter
---@field start fun(run: vkchurn.Run)?
---@field waiting fun(file: string, label: string, capture: vkchurn.Capture)? the oldest case is still running
---@field result fun(result: vkchurn.CaseResult)?
---@field finish (fun(summary: vkchurn.Summary): string?)?

local DEFAULT_TIMEOUT = 60
-- Each job holds a Vulkan device, and on a real GPU they share its memory.
local MAX_DEFAULT_JOBS = 8

---@param settings vkchurn.Settings
---@return vkchurn.Workers
function runner.open_workers(settings)
  settings.timeout = settings.timeout or DEFAULT_TIMEOUT
  return Pool.open(settings.jobs or math.min(uv.available_parallelism(), MAX_DEFAULT_JOBS), settings.debug)
end

---`--filter` looks at the scenarios' names. Only if it matches none does it look at the values of the axes too, so that
---a name selects the same scenarios whatever the axes are.
---@param entries vkchurn.Entry[]
---@param settings vkchurn.Settings
---@return vkchurn.Entry[] entries
---@return fun(): vkchurn.Case? next_case
---@return integer total
---@return boolean has_any whether some shard has a case
local function apply_filter(entries, settings)
  local kept = {}
  for _, entry in ipairs(entries) do
    -- A file that did not load may have held a match.
    kept[#kept + 1] = (entry.reply or entry.name:find(settings.filter or "", 1, true)) and entry or nil
  end
  if #kept == 0 and settings.filter then
    local next_case, total, in_all_shards = matrix.labelled_cases(entries, settings)
    return entries, next_case, total, in_all_shards > 0
  end
  local next_case, total = matrix.cases(kept, settings)
  return kept, next_case, total, #kept > 0
end

---@param workers vkchurn.Workers
---@param settings vkchurn.Settings
---@return fun(): vkchurn.Case? next_case
---@return vkchurn.Run
function runner.select_cases(workers, settings)
  local files = discover.files(settings.paths)
  local entries, declared = discover.entries(workers, files, settings)
  local next_case, total, has_any
  entries, next_case, total, has_any = apply_filter(entries, settings)
  if total == 0 and not workers.interrupted then
    local cause = has_any and "there are more shards than cases, and this one is empty"
      or declared > 0 and ("the filters match no scenario of the %d found"):format(declared)
      or "no scenario is declared in " .. table.concat(settings.paths, ", ")
    status.stop(status.usage, "nothing selected: " .. cause)
  end
  local notes = axes.override_notes(axes.of_run(settings), entries)
  return next_case, { total = total, files = files, notes = notes, checks = {} }
end

---The cases that a run would have. It needs no device.
---@param settings vkchurn.Settings
---@return fun(): vkchurn.Case?
function runner.list(settings)
  local workers <close> = runner.open_workers(settings)
  local next_case = runner.select_cases(workers, settings)
  if workers.interrupted then status.stop(status.interrupted, "interrupted") end
  return next_case
end

---Calls each reporter's `finish`. If one cannot write its report, the others still write theirs.
---@param reporters vkchurn.Reporter[]
---@param summary vkchurn.Summary
local function finish(reporters, summary)
  local first_error
  for _, reporter in ipairs(reporters) do
    if reporter.finish then
      local ok, note = pcall(reporter.finish, summary)
      first_error = first_error or not ok and note
      summary.notes[#summary.notes + 1] = ok and note or nil
    end
  end
  if first_error then error(first_error, 0) end
end

---A check of the whole run that never ran becomes a failed result of its own, so that every report has it.
---@param check vkchurn.Check
---@param settings vkchurn.Settings
---@return vkchurn.CaseResult?
local function result_of_check(check, settings)
  local failure = evidence.failure(check)
  if not failure then return nil end
  local case = {
    entry = { file = "vkchurn", name = check.name, tags = {} },
    choices = {},
    params = {},
    words = { settings.program or "vkchurn", table.unpack(settings.words) },
  }
  local reply = { status = "failed", failure = failure, seconds = 0, output = "" }
  reply.checks = evidence.summarize { check }
  return result.make(case, reply, settings)
end

---Says whether the case counts as failed.
---@alias vkchurn.Deliver fun(case: vkchurn.Case, reply: vkchurn.Reply): boolean?

---Runs the cases, and gives each reply to `deliver`.
---@alias vkchurn.Producer fun(deliver: vkchurn.Deliver, waiting: function): interrupted: boolean?

---Tells the reporters of a run. Stops the command if there is no device, or nothing reads a `--set`.
---@param run vkchurn.Run
---@param settings vkchurn.Settings
---@param reporters vkchurn.Reporter[]
---@param produce vkchurn.Producer
---@return vkchurn.Summary
function runner.report(run, settings, reporters, produce)
  local function tell(event, ...)
    for _, reporter in ipairs(reporters) do
      if reporter[event] then reporter[event](...) end
    end
  end

  local began, tolerance = uv.hrtime(), settings.tolerance or 0
  local baseline = settings.baseline and require("vkchurn.runner.baseline").load(settings.baseline, tolerance)
  local params_read, allocators, blames_vma = {}, {}, false
  run.checks[#run.checks + 1] = baseline and baseline.check or nil
  tell("start", run)

  local summary, no_device =
    { passed = 0, failed = 0, skipped = 0, total = run.total, notes = run.notes }, nil
  local function report(made)
    summary[made.status] = summary[made.status] + 1
    tell("result", made)
    blames_vma = blames_vma or result.blames_vma(made)
  end
  local interrupted = produce(function(case, reply)
    if reply.no_device then
      no_device = (reply.no_device .. "\n" .. reply.output):gsub("\n+$", "")
      return
    end
    local made = result.make(case, reply, settings)
    local failure = baseline and baseline:compare(made)
    if failure then result.fail(made, failure, settings) end
    params_read, allocators[made.allocator] = tables.merged(params_read, reply.params_read), true
    report(made)
    return made.status == "failed"
  end, function(case, capture)
    tell("waiting", case.entry.file, matrix.label(case), capture)
  end)

  summary.seconds, summary.interrupted = (uv.hrtime() - began) / 1e9, interrupted == true
  local count = summary.passed + summary.failed + summary.skipped
  local whole_run = count == summary.total and not settings.shard
  tables.append(summary.notes, baseline and baseline:notes(whole_run) or {})
  summary.notes[#summary.notes + 1] = blames_vma and KNOWN_VMA_FAULTS or nil
  -- A run that has failed, or was stopped, needs no further reason not to pass.
  local would_pass = summary.failed == 0 and count == summary.total
  for _, check in ipairs(would_pass and run.checks or {}) do
    local made = result_of_check(check, settings)
    if made then
      summary.total = summary.total + 1
      report(made)
    end
  end
  if not no_device or count > 0 then finish(reporters, summary) end
  if no_device then status.stop(status.no_device, no_device) end
  if settings.sweeps and not summary.interrupted then
    local complete = whole_run and count == summary.passed
    require "vkchurn.runner.unread"(params_read, allocators, complete, run.files, settings)
  end
  return summary
end

---Stops the command if nothing is selected, and as `report` does.
---@param settings vkchurn.Settings
---@param reporters vkchurn.Reporter[]
---@return vkchurn.Summary
function runner.run(settings, reporters)
  local workers <close> = runner.open_workers(settings)
  local next_case, run = runner.select_cases(workers, settings)
  return runner.report(run, settings, reporters, function(deliver, waiting)
    schedule.run(workers, next_case, run.total, settings, deliver, waiting)
    workers:stop()
    return workers.interrupted
  end)
end

return runner
