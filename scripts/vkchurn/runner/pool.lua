-- Up to `size` worker processes, started as they are needed and replaced as they die.
local Process = require "vkchurn.runner.process"
local signals = require "vkchurn.base.signals"
local tables = require "vkchurn.base.tables"
local uv = require "luv"

---@class vkchurn.Workers
---@field interrupted boolean? a signal has asked the run to stop
---@field size integer
---@field private shares_streams boolean?
---@field private watch vkchurn.SignalWatch
---@field private processes vkchurn.Process[]
---@field private handles any[]
local Pool = {}
Pool.__index = Pool

-- `on_tick` is called at least this often.
local TICK_MS = 200

---The result belongs in a `<close>` variable, which stops the workers.
---@param size integer
---@param shares_streams boolean? the workers read and write this process's standard streams
---@return vkchurn.Workers
function Pool.open(size, shares_streams)
  local timer, broken_pipe = uv.new_timer(), uv.new_signal()
  timer:start(TICK_MS, TICK_MS, function() end)
  -- A write to a worker that has just died raises SIGPIPE, which must not end the run.
  broken_pipe:start("sigpipe", function() end)
  local self = { size = size, shares_streams = shares_streams, processes = {} }
  self.watch, self.handles = signals.watch(), { timer, broken_pipe }
  return setmetatable(self, Pool)
end

---@private
---@return vkchurn.Process
function Pool:idle_process()
  for i = #self.processes, 1, -1 do
    if self.processes[i].exited then table.remove(self.processes, i) end
  end
  for _, process in ipairs(self.processes) do
    if process.usable and not process.task then return process end
  end
  table.insert(self.processes, Process.spawn(self.shares_streams))
  return self.processes[#self.processes]
end

---Runs tasks until none is running and `next_task` has none, or `on_tick` returns true, or a signal comes.
---These two, and each task's `done`, are called from here and not from the event loop, so they may raise errors.
---@param next_task fun(): vkchurn.Task?
---@param on_tick (fun(): boolean?)?
function Pool:run(next_task, on_tick)
  local running = {} ---@type vkchurn.Task[]
  while not self.interrupted do
    while #running < self.size do
      local task = next_task()
      if not task then break end
      self:idle_process():begin(task)
      running[#running + 1] = task
    end
    if #running == 0 or (on_tick and on_tick()) then return end
    uv.run "once"
    self.interrupted = self.watch.interrupted
    for i = #running, 1, -1 do
      local task = running[i]
      if task.reply then table.remove(running, i) end
      if task.reply and task.done then task.done(task.reply) end
    end
  end
end

---@param tasks vkchurn.Task[]
---@param on_tick (fun(): boolean?)? as for `run`
---@return vkchurn.Reply[] replies fewer than the tasks, if `on_tick` or a signal has cut them short
function Pool:run_all(tasks, on_tick)
  local started = 0
  self:run(function()
    started = started + 1
    return tasks[started]
  end, on_tick)
  return tables.pluck(tasks, "reply")
end

---Ends the workers, and waits for them.
function Pool:stop()
  for _, process in ipairs(self.processes) do
    process:stop()
  end
  for _, process in ipairs(self.processes) do
    while not process.exited do
      uv.run "once"
    end
  end
  self.processes = {}
end

---Drops the tasks that a signal has cut short, and takes new ones until the next signal.
function Pool:resume()
  self:stop()
  self.interrupted, self.watch.interrupted = false, false
end

function Pool:__close()
  self:stop()
  for _, handle in ipairs(self.handles) do
    handle:close()
  end
  local _ <close> = self.watch
end

return Pool
