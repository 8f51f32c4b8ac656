-- Up to `size` worker processes, started as they are needed and replaced as they die.
local Process = require "vkchurn.runner.process"
local uv = require "luv"

---@class vkchurn.Workers
---@field interrupted boolean? Ctrl-C or SIGTERM has come
---@field private size integer
---@field private processes vkchurn.Process[]
---@field private handles any[]
local Pool = {}
Pool.__index = Pool

-- How often `on_tick` comes while nothing else happens.
local TICK_MS = 200

---Hold it in a `<close>` variable.
---@param size integer
---@return vkchurn.Workers
function Pool.open(size)
  local self = setmetatable({ size = size, processes = {}, handles = { uv.new_timer() } }, Pool)
  self.handles[1]:start(TICK_MS, TICK_MS, function() end)
  -- A write to a worker that has just died raises SIGPIPE, which must not end the run.
  for _, name in ipairs { "sigint", "sigterm", "sigpipe" } do
    local signal = uv.new_signal()
    signal:start(name, function()
      self.interrupted = self.interrupted or name ~= "sigpipe"
    end)
    table.insert(self.handles, signal)
  end
  return self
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
  table.insert(self.processes, Process.spawn())
  return self.processes[#self.processes]
end

---Runs tasks until none is running and `next_task` has none, or `on_tick` returns true, or a signal comes.
---Every function given is called from here and not from the event loop, so it may raise.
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
    for i = #running, 1, -1 do
      local task = running[i]
      if task.reply then table.remove(running, i).done(task.reply) end
    end
  end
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

function Pool:__close()
  self:stop()
  for _, handle in ipairs(self.handles) do
    handle:close()
  end
  uv.run "nowait"
end

return Pool
