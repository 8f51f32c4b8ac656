-- Measures tunings in the workers, by running the scenarios or by replaying their request logs.
local host_memory = require "vkchurn.base.host_memory"
local schedule = require "vkchurn.runner.schedule"
local status = require "vkchurn.base.status"
local uv = require "luv"

local MONITOR = "vkchurn.tune.monitor"
local REPLAY_SOURCE = 'require("vkchurn.tune.request_log").declare_replay(require("vkchurn").param "log")'

-- A replay that takes this much longer than the scenario did is no advice anyway: its jobs plan for too long.
local MAX_SLOWDOWN, MIN_REPLAY_TIMEOUT = 4, 5

-- The failures that less memory can cure. An `error` may be the scenario's own assertion on its stats.
local CURABLE = { out_of_memory = true, expectation = true, error = true }

---One tuning, measured on every case.
---@class vkchurn.TuningTrial
---@field tuning vkchurn.Tuning?
---@field figures vkchurn.Figures averages over the cases
---@field runs vkchurn.MeasuredRun[] by case
---@field failed integer how many cases did
---@field failure vkchurn.Failure? the first
---@field void boolean? its figures mean nothing: it was skipped, or ended in a way that no setting cures
---@field reason string? why a case was skipped
---@field seconds number of the slowest case
---@field logs string[] by case, if it wrote them

---@class vkchurn.TrialPlan
---@field tuning vkchurn.Tuning? nil runs the file as it is
---@field replay vkchurn.TuningTrial? replay that trial's logs in place of the scenarios
---@field log boolean? write logs
---@field optional boolean? it is left out once the time is up
---@field as_recorded boolean? an application's recording keeps its original places
---@field file string? run this copy of the file

---@class vkchurn.Trials
---@field cases vkchurn.Case[]
---@field count integer how many have been measured
---@field ran_out_of_time boolean? some were left out
---@field interrupted boolean?
---@field on_tick fun()? is called several times a second while trials run
---@field private workers vkchurn.Workers
---@field private settings vkchurn.Settings
---@field private is_recording boolean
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
  return setmetatable(self, Trials)
end

---@private
---@param plan vkchurn.TrialPlan
---@param number integer the case's
---@return vkchurn.Request
---@return number timeout
function Trials:request_for(plan, number)
  local case, order = self.cases[number], { tuning = plan.tuning } ---@type vkchurn.Case, vkchurn.TrialOrder
  local request = schedule.request_for(case, self.settings)
  request.file, request.monitors = plan.file or request.file, { [MONITOR] = order }
  if plan.as_recorded then
    request.allocator, request.profile, request.params = nil, nil, {}
  end
  if plan.log then
    self.log_count = self.log_count + 1
    order.log = ("%s/%d.log"):format(self.folder, self.log_count)
  end
  local logged = plan.replay
  if not logged then
    -- A setting under which the allocator is not repeatable fails, as its figures are chance. To save time, a
    -- candidate is audited only if it adds jobs, which the original run has not tried.
    local is_audited = not plan.optional or plan.tuning and plan.tuning.defragment
    request.defaults =
      require("vkchurn.base.tables").merged(request.defaults, { audit = is_audited and "repeatable" or nil })
    return request, case.entry.timeout or self.settings.timeout --[[@as number]]
  end

  request.source, request.index, request.name = REPLAY_SOURCE, 1, nil
  request.params = { log = logged.logs[number] }
  return request, math.max(MAX_SLOWDOWN * logged.seconds, MIN_REPLAY_TIMEOUT)
end

---@param plan vkchurn.TrialPlan
---@param tasks vkchurn.Task[] one for each case, all with their replies
---@param is_recording boolean
---@return vkchurn.TuningTrial
local function summarize(plan, tasks, is_recording)
  local trial = { tuning = plan.tuning, figures = {}, runs = {}, failed = 0, seconds = 0, logs = {} }
  for i, task in ipairs(tasks) do
    local reply = assert(task.reply)
    local monitored, failure = (reply.monitored or {})[MONITOR], reply.failure
    -- A recording repeats its program's leaks, crash or race after the last request, so the figures stand.
    local is_repeated = failure and (plan.as_recorded and not CURABLE[failure.code] or failure.code == "leak")
    if is_recording and is_repeated and failure.code ~= "timeout" then failure = nil end
    trial.runs[i], trial.failure, trial.reason =
      monitored, trial.failure or failure, trial.reason or reply.reason
    trial.failed, trial.seconds = trial.failed + (failure and 1 or 0), math.max(trial.seconds, reply.seconds)
    if not monitored or reply.reason or reply.short_of_memory or failure and not CURABLE[failure.code] then
      trial.void, trial.failure = true, failure or trial.failure
    end
    if plan.log then trial.logs[i] = task.request.monitors[MONITOR].log end
    for name, value in pairs(monitored and monitored.figures or {}) do
      trial.figures[name] = (trial.figures[name] or 0) + value / #tasks
    end
  end
  return trial
end

---Ask this only before a trial that is then left out.
---@return boolean
function Trials:time_is_up()
  self.ran_out_of_time = uv.hrtime() / 1e9 > self.deadline
  return self.ran_out_of_time
end

---A first Ctrl-C ends the time, so that the best so far is still reported. A second one stops the command.
---@param plans vkchurn.TrialPlan[]
---@return table<integer, vkchurn.TuningTrial> trials by plan, but for those that were left out
function Trials:run(plans)
  local trials, started, tasks = {}, 0, {}
  local case_count = #self.cases
  local share = host_memory.share(math.min(self.workers.size, #plans * case_count))

  local function next_task()
    local index, number = started // case_count + 1, started % case_count + 1
    local plan = plans[index]
    if not plan then return nil end
    if number == 1 then
      tasks = { unfinished = case_count }
      if plan.optional and self:time_is_up() then return nil end
    end
    local siblings, request, timeout = tasks, self:request_for(plan, number)
    local function done(reply)
      if reply.no_device then status.stop(status.no_device, reply.no_device) end
      siblings.unfinished = siblings.unfinished - 1
      if siblings.unfinished > 0 then return end
      trials[index], self.count = summarize(plan, siblings, self.is_recording), self.count + 1
    end
    request.max_memory = share
    started, siblings[number] = started + 1, { request = request, timeout = timeout, done = done }
    return siblings[number]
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
