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
  -- Under nohup, a closed terminal is to change nothing.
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

function Watch:__close()
  for _, handle in ipairs(self.handles) do
    handle:close()
  end
  uv.run "nowait"
end

return signals
