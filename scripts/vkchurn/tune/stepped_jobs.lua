-- Replays the calls on jobs that a script drives pass by pass. Under another tuning a job needs more passes than the
-- log has, or fewer. The script would have stepped it until it was complete, so that is done here, at the same pace.
local DEFAULT_FRAMES_FOR_PASS = 2

---@class vkchurn.SteppedJobs
---@field private dev vkchurn.Device
---@field private job vkchurn.Job? the one that is running
---@field private passes integer how many calls have ended a pass of the last job
---@field private started integer the frame in which that job began
---@field private frames_for_pass integer
---@field private next_step integer? the frame in which the job goes on, once the log has no more calls for it
local SteppedJobs = {}
SteppedJobs.__index = SteppedJobs

---@param dev vkchurn.Device
---@return vkchurn.SteppedJobs
function SteppedJobs.new(dev)
  return setmetatable({ dev = dev, frames_for_pass = DEFAULT_FRAMES_FOR_PASS }, SteppedJobs)
end

---Ends a job that has outlasted the log's calls for it.
function SteppedJobs:cancel_overdue()
  if self.next_step then self.job:cancel() end
  self.next_step = nil
end

---@param options vkchurn.DefragmentOptions?
---@return vkchurn.Job
function SteppedJobs:start(options)
  self:cancel_overdue()
  self.job, self.passes, self.started = self.dev:defragment(options), 0, self.dev.frame
  return self.job
end

---@param call vkchurn.KeptCall a method of a job
---@param job vkchurn.Job
function SteppedJobs:replay(call, job)
  local is_complete = job ~= self.job or job[call.method](job) == true
  if job == self.job and (is_complete or call.method == "run" or call.method == "cancel") then
    self.job, self.next_step = nil, nil
  end
  if call.method ~= "begin_pass" then self.passes = self.passes + 1 end
  if not call.completed_job then return end

  if self.passes > 1 then self.frames_for_pass = (self.dev.frame - self.started) // (self.passes - 1) end
  self.next_step = self.job and self.dev.frame + self.frames_for_pass
  self:catch_up()
end

---Call it in each frame.
function SteppedJobs:catch_up()
  while self.next_step and self.dev.frame >= self.next_step do
    self.next_step = not self.job:step() and self.dev.frame + self.frames_for_pass or nil
    self.job = self.next_step and self.job
  end
end

return SteppedJobs
