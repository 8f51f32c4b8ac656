-- `vkchurn exec --stress`: has workers make the runs that the search asks for, and gives one reply for them all.
local host_memory = require "vkchurn.base.host_memory"
local Progress = require "vkchurn.reporters.progress"
local remote_trial = require "vkchurn.cli.remote_trial"
local runner = require "vkchurn.runner"
local Search = require "vkchurn.stress.search"
local tables = require "vkchurn.base.tables"
local uv = require "luv"
local verdict = require "vkchurn.stress.verdict"

-- A hostile run hangs if it takes this many times as long as the friendly one, and a few seconds more. --timeout can
-- shorten that, but not so far that a run which is only slow would count.
local HANG_FACTOR, HANG_SECONDS, LEAST_HANG_FACTOR = 10, 5, 4

---@class vkchurn.Stress
---@field package trial vkchurn.TrialSettings
---@field package command vkchurn.StressCommand
---@field package defaults table
---@field package workers vkchurn.Workers
---@field package search vkchurn.StressSearch
---@field package progress vkchurn.Progress?
---@field package deadline number
---@field package folder string? for the images that a report shows
local Stress = {}
Stress.__index = Stress

local function now()
  return uv.hrtime() / 1e9
end

---@package
---@param run vkchurn.StressRun
---@return number
function Stress:timeout_of(run)
  if run.kind == "friendly" then return self.trial.timeout end
  local usual = self.search.friendly.reply.seconds
  local generous = HANG_FACTOR * usual + HANG_SECONDS
  return math.ceil(math.max(math.min(generous, self.trial.timeout), LEAST_HANG_FACTOR * usual))
end

---Reports and recordings are of the friendly runs.
---@package
---@param run vkchurn.StressRun
---@param position integer among the runs that are made together
---@return vkchurn.Task
function Stress:task_for(run, position)
  local settings = tables.merged(self.trial, { timeout = self:timeout_of(run) })
  if run.kind ~= "friendly" then settings.monitors = {} end
  run.kept_path = self.folder and run.kept_image and ("%s/%d.ppm"):format(self.folder, position)
  run.kept_image = run.kept_path and run.kept_image
  local asked = { run = run, settings = settings, outputs = self.command.outputs }
  return remote_trial.task("vkchurn.cli.stress_worker", asked, self.defaults, host_memory.limit())
end

---@package
---@param runs vkchurn.StressRun[]
---@return vkchurn.StressResult[]?
function Stress:make(runs)
  local tasks, results = {}, {}
  for position, run in ipairs(runs) do
    tasks[position] = self:task_for(run, position)
  end
  local replies = self.workers:run_all(tasks, function()
    if self.progress then
      self.progress:show(function()
        return verdict.progress(self.search)
      end)
    end
    return now() > self.deadline
  end)
  for i, reply in ipairs(replies) do
    results[i] = remote_trial.answer(reply)
  end
  return #results == #runs and results or nil
end

---@package
---@return vkchurn.ImagePair?
function Stress:take_images()
  local images = {}
  for position, key in ipairs { "hostile", "reference" } do
    local path = ("%s/%d.ppm"):format(self.folder, position)
    images[key] = require("vkchurn.views.image").read(path)
    os.remove(path)
  end
  uv.fs_rmdir(self.folder)
  local lead = self.search.lead
  images.frame = lead and lead.culprit and lead.result.run.kept_image
  return images.frame and images.hostile and images.reference and images or nil
end

---@package
---@return vkchurn.TrialReply
---@return string[] notes
function Stress:conclude()
  local search, command = self.search, self.command
  if self.workers.interrupted then return { status = "skipped", reason = "interrupted", output = "" }, {} end
  if search.failed then return search.failed.reply, { verdict.note_on_failed_run(search.failed, command) } end
  local reply = search.friendly and search.friendly.reply or { output = "" }
  local failure, notes = verdict.failure(search, command), verdict.notes(search, command)
  reply.status, reply.failure = failure and "failed" or "passed", failure
  -- The summary of the memory lists resources, and would draw the eye from the one that a fault names.
  reply.summary = not failure and ("%s\n\n%s"):format(reply.summary, verdict.figures(search)) or nil
  reply.checks = tables.append(reply.checks or {}, {
    {
      name = "stress",
      ran = not failure or failure.code ~= "inconclusive",
      remark = notes[1] and verdict.remark(search),
      runs = search.runs,
      exposed = search.exposed,
      compared = search.steady and search.steady:counts(),
    },
  })
  return reply, notes
end

---@param trial vkchurn.TrialSettings for each run
---@param command vkchurn.StressCommand
---@param settings vkchurn.Settings
---@return vkchurn.TrialReply
---@return string[] notes
return function(trial, command, settings)
  local began = now()
  -- Runs that write the same file cannot overlap.
  local workers <close> = runner.open_workers(tables.merged(settings, { jobs = command.outputs[1] and 1 }))
  local progress <close> = uv.guess_handle(2) == "tty" and Progress.start(io.stderr) or nil
  local self = setmetatable({ trial = trial, command = command, defaults = settings.defaults }, Stress)
  self.workers, self.progress, self.deadline = workers, progress, began + command.seconds
  local views = trial.monitors["vkchurn.views"]
  self.folder = views and views.report and uv.fs_mkdtemp "/tmp/vkchurn-XXXXXX" or nil
  self.search = Search.new(function(runs)
    return self:make(runs)
  end, workers.size > 1)
  self.search:run()

  local images = self.folder and self:take_images()
  local reply, notes = self:conclude()
  if images then reply.monitored["vkchurn.views"].images = images end
  reply.seconds = now() - began
  return reply, notes
end
