-- A program's process, and whatever that starts in its turn.
local Pipe = require "vkchurn.application.pipe"
local callback = require "vkchurn.application.callback"
local mirror = require("vkchurn.core").mirror
local uv = require "luv"

---@class vkchurn.ProgramProcess
---@field exited boolean?
---@field status integer? if it exited by itself
---@field signal string? such as "SIGSEGV", if one ended it
---@field output vkchurn.Pipe? nil if it shares this process's streams
---@field private handle any
---@field private marker string an assignment that only it and its descendants have in their environment
local Process = {}
Process.__index = Process

-- These names share their numbers with better known ones.
local SYNONYMS = { SIGIOT = true, SIGPOLL = true }

---@param number integer
---@return string
local function signal_name(number)
  for name, value in pairs(uv.constants) do
    if value == number and name:find "^SIG" and not SYNONYMS[name] then return name end
  end
  return "signal " .. number
end

---@param words string[] the program and its arguments
---@param options { env: string[], cwd: string?, marker: string, shares_streams: boolean? }
---@return vkchurn.ProgramProcess? process
---@return string? problem
function Process.spawn(words, options)
  local self = setmetatable(
    { marker = options.marker, output = not options.shares_streams and Pipe.open() or nil },
    Process
  )
  local out = self.output and self.output.write_end
  mirror.adopt_orphans()
  local on_exit = callback(function(status, signal)
    self.exited, self.status, self.signal =
      true, signal == 0 and status or nil, signal ~= 0 and signal_name(signal) or nil
  end)
  local handle, problem = uv.spawn(words[1], {
    args = table.move(words, 2, #words, 1, {}),
    env = options.env,
    cwd = options.cwd,
    stdio = out and { nil, out, out } or { 0, 1, 2 },
  }, on_exit)
  if not handle then
    if self.output then self.output:close() end
    return nil, tostring(problem):match "^E%u+: ([^:]+)" or tostring(problem)
  end
  self.handle = handle
  return self
end

---@param name string such as "sigterm"
function Process:send_signal(name)
  if not self.exited then self.handle:kill(name) end
end

---Kills what is left of it, and waits for that.
function Process:stop()
  self:send_signal "sigkill"
  while not self.exited do
    uv.run "once"
  end
  mirror.kill_orphans(self.marker)
  self.handle:close()
  if self.output then self.output:close() end
end

return Process
