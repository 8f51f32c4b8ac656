-- Measures tunings in the workers, by running the scenarios or by replaying their request logs.
local host_memory = require "vkchurn.base.host_memory"
local schedule = require "vkchurn.runner.schedule"
local status = require "vkchurn.base.status"
local tables = require "vkchurn.base.tables"
local uv = require "luv"

local MONITOR = "vkchurn.tune.monitor"
local REPLAY_SOURCE = 'require("vkchurn.tune.request_log").declare_replay()'

-- A replay that takes this much longer than the scenario did is no advice anyway: its jobs plan for too long.
local MAX_SLOWDOWN, MIN_REPLAY_TIMEOUT = 4, 5

-- The failures that less memory can cure. An `error` may be the scenario's own assertion on its stats.
local CURABLE = { out_of_memory = true, expectation = true, error = true }

---One run's worth of requests.
---@class vkchurn.Sample
---@field case vkchurn.Case
---@field log string? is replayed in place of the scenario
---@field variation integer? the seed by which the replay varies the log's order and sizes
---@field seconds number? this and the next are of the run that wrote the log
---@field vram_used integer? at the peak

---One tuning, measured on some samples.
---@class vkchurn.TuningTrial
---@field tuning vkchurn.Tuning
---@field samples vkchurn.Sample[] with their new logs, if it wrote any
---@field figures vkchurn.Figures averages over the samples
---@field worst vkchurn.Figures the highest of each
---@field runs vkchurn.MeasuredRun[] by sample
---@field passed boolean[] by sample
---@field failed integer how many did not pass
---@field failure vkchurn.Failure? the first
---@field set_aside vkchurn.Failure? how a recorded program failed, if no setting has a bearing on that
---@field void boolean? its figures mean nothing: it was skipped, or ended in a way that no setting cures
---@field reason string? why a case was skipped

---@class vkchurn.TrialPlan
---@field tuning vkchurn.Tuning? nil runs the file as it is
---@field samples vkchurn.Sample[]? by default the cases, each run as the scenario itself
---@field is_tight boolean? run under a tighter budget
---@field log boolean? write logs
---@field optional boolean? it is left out once the time is up
---@field as_recorded boolean? an application's recording keeps its original places
---@field file string? run this copy of the file

---@class vkchurn.Trials
---@field cases vkchurn.Case[]
---@field samples vkchurn.Sample[] the cases, with no logs
---@field is_recording boolean
---@field count integer how many have been measured
---@field ran_out_of_time boolean? some were left out
---@field interrupted boolean?
---@field on_tick fun()? is called several times a second while trials run
---@field private workers vkchurn.Workers
---@field private settings vkchurn.Settings
---@field private folder string for logs
---@field private deadline number
---@field private log_count integer
local Trials = {}
Trials.__index = Trials

---@param workers vkchurn.Workers
---@param subject vkchurn.Subject
---@param settings vkchurn.Settings
---@param deadline number by the clock of `uv.hrtime`, in seconds
---@return vkchurn.Trials
function Trials.new(workers, subject, settings, deadline)
  local self = { workers = workers, settings = settings, deadline = deadline, count = 0, log_count = 0 }
  self.cases, self.folder, self.is_recording = subject.cases, subject.folder, subject.is_recording
  self.samples = {}
  for i, case in ipairs(self.cases) do
    self.samples[i] = { case = case }
  end
  return setmetatable(self, Trials)
end

---@private
---@param plan vkchurn.TrialPlan
---@param sample vkchurn.Sample
---@return vkchurn.Request
---@return number timeout
function Trials:request_for(plan, sample)
  local case = sample.case
  ---@type vkchurn.TrialOrder
  local order = { tuning = plan.tuning, is_tight = plan.is_tight, vram_used = sample.vram_used }
  local request = schedule.request_for(case, self.settings)
  request.file, request.monitors = plan.file or request.file, { [MONITOR] = order }
  if plan.as_recorded then
    request.allocator, request.profile, request.params = nil, nil, {}
  end
  if plan.log then
    self.log_count = self.log_count + 1
    order.log = ("%s/%d.log"):format(self.folder, self.log_count)
  end
  if sample.log then
    request.source, request.index, request.name = REPLAY_SOURCE, 1, nil
    request.params = { log = sample.log, variation = sample.variation }
    return request, math.max(MAX_SLOWDOWN * sample.seconds, MIN_REPLAY_TIMEOUT)
  end

  -- A setting under which the allocator is not repeatable fails, as its figures are chance. An audit takes two more
  -- runs, so a mere candidate gets one only if it adds jobs. A recording needs none: it must agree with its log.
  local is_audited = not plan.samples or plan.optional and plan.tuning.defragment
  if is_audited and not self.is_recording then
    request.defaults = tables.merged(request.defaults, { audit = "repeatable" })
  end
  return request, case.entry.timeout or self.settings.timeout --[[@as number]]
end

---A recording repeats its program's leaks, crash or race after the last request, so the figures stand. The same goes
---for a block that was refused on purpose, which no setting would have been granted.
---@param failure vkchurn.Failure of a recording
---@param plan vkchurn.TrialPlan
---@param run vkchurn.MeasuredRun?
---@return boolean
local function is_beside_the_point(failure, plan, run)
  if not plan.as_recorded then return failure.code == "leak" end
  if failure.code == "out_of_memory" then return run ~= nil and run.is_refusing == true end
  return not CURABLE[failure.code] and failure.code ~= "timeout"
end

---@param plan vkchurn.TrialPlan
---@param samples vkchurn.Sample[]
---@param tasks vkchurn.Task[] one for each sample, all with their replies
---@param is_recording boolean
---@return vkchurn.TuningTrial
local function summarize(plan, samples, tasks, is_recording)
  local trial =
    { tuning = plan.tuning, samples = {}, figures = {}, worst = {}, runs = {}, passed = {}, failed = 0 }
  for i, task in ipairs(tasks) do
    local reply = assert(task.reply)
    local monitored, failure = (reply.monitored or {})[MONITOR], reply.failure
    if failure and is_recording and is_beside_the_point(failure, plan, monitored) then
      trial.set_aside, failure = failure, nil
    end
    trial.runs[i], trial.failure, trial.reason =
      monitored, trial.failure or failure, trial.reason or reply.reason
    trial.passed[i] = monitored ~= nil and not failure and not reply.reason
    trial.failed = trial.failed + (trial.passed[i] and 0 or 1)
    if not monitored or reply.reason or reply.short_of_memory or failure and not CURABLE[failure.code] then
      trial.void, trial.failure = true, failure or trial.failure
    end
    trial.samples[i] = plan.log
        and {
          case = samples[i].case,
          log = task.request.monitors[MONITOR].log,
          seconds = reply.seconds,
          vram_used = monitored and monitored.figures.vram_used,
        }
      or samples[i]
    for name, value in pairs(monitored and monitored.figures or {}) do
      trial.figures[name] = (trial.figures[name] or 0) + value / #tasks
      trial.worst[name] = math.max(trial.worst[name] or 0, value)
    end
  end
  return trial
end

---Ask this only before a trial that is then left out.
---@private
---@return boolean
function Trials:time_is_up()
  self.ran_out_of_time = uv.hrtime() / 1e9 > self.deadline
  return self.ran_out_of_time
end

---A first Ctrl-C ends the time, so that the best so far is still reported. A second one stops the command.
---@param plans vkchurn.TrialPlan[]
---@return table<integer, vkchurn.TuningTrial> trials by plan, but for those that were left out
function Trials:run(plans)
  local trials, started, tasks, task_count = {}, 0, { unstarted = 0 }, 0
  for _, plan in ipairs(plans) do
    task_count = task_count + #(plan.samples or self.samples)
  end
  local share = host_memory.share(math.min(self.workers.size, task_count))

  local function next_task()
    if tasks.unstarted == 0 then
      local plan = plans[started + 1]
      if not plan or plan.optional and self:time_is_up() then return nil end
      local count = #(plan.samples or self.samples)
      started, tasks = started + 1, { unstarted = count, unfinished = count }
    end
    local index, plan, siblings = started, plans[started], tasks
    local samples = plan.samples or self.samples
    local request, timeout = self:request_for(plan, samples[#siblings + 1])
    local function done(reply)
      if reply.no_device then status.stop(status.no_device, reply.no_device) end
      siblings.unfinished = siblings.unfinished - 1
      if siblings.unfinished > 0 then return end
      trials[index], self.count = summarize(plan, samples, siblings, self.is_recording), self.count + 1
    end
    request.max_memory = share
    siblings.unstarted = siblings.unstarted - 1
    table.insert(siblings, { request = request, timeout = timeout, done = done })
    return siblings[#siblings]
  end

  self.workers:run(next_task, self.on_tick)
  if not self.workers.interrupted then return trials end
  if self.interrupted or self.count == 0 then status.stop(status.interrupted, "interrupted") end
  self.interrupted, self.deadline = true, 0
  self.workers:resume()
  for index, plan in ipairs(plans) do
    trials[index] = trials[index] or self:run({ plan })[1]
  end
  return trials
end

return Trials
