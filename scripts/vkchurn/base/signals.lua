-- The signals that ask a command to stop. Catching them lets it write what it has, and remove its unfinished files.
local uv = require "luv"

local signals = {}

---@class vkchurn.SignalWatch
---@field interrupted boolean set by the event loop, once Ctrl-C, SIGTERM or SIGHUP has come
---@field package handles any[]
local Watch = {}
Watch.__index = Watch

---Catches the signals until the result is closed. It does not keep the event loop running.
---@return vkchurn.SignalWatch
function signals.watch()
  local self = setmetatable({ interrupted = false, handles = {} }, Watch)
  -- Under nohup, closing the terminal must not stop the command.
  local hangup = not require("vkchurn.isolate").ignores_hangup() and "sighup" or nil
  for i, name in ipairs { "sigint", "sigterm", hangup } do
    self.handles[i] = uv.new_signal()
    self.handles[i]:start(name, function()
      self.interrupted = true
    end)
    self.handles[i]:unref()
  end
  return self
end

---For code that does not run the event loop: takes in the signals that have come.
---@return boolean interrupted
function Watch:poll()
  -- The loop looks for events only while some handle keeps it running.
  self.handles[1]:ref()
  uv.run "nowait"
  self.handles[1]:unref()
  return self.interrupted
end

function Watch:__close()
  for _, handle in ipairs(self.handles) do
    handle:close()
  end
  uv.run "nowait"
end

return signals
