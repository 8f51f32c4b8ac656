-- A program's process, and whatever that starts in its turn. layer/supervisor/ stands between it and this process.
local callback = require "vkchurn.application.callback"
local Capture = require "vkchurn.base.capture"
local environment = require "vkchurn.application.environment"
local Pipe = require "vkchurn.application.pipe"
local uv = require "luv"

---@class vkchurn.ProgramProcess
---@field exited boolean?
---@field status integer? if it exited by itself
---@field signal string? such as "SIGSEGV", if one ended it
---@field all_ended boolean? so has every process that it started
---@field package pipe vkchurn.Pipe? nil if it shares this process's streams
---@field package stdout vkchurn.Pipe? if that is wanted apart from stderr
---@field package printed vkchurn.Capture
---@field package pid integer?
---@field package supervisor any
---@field package reports integer the descriptor on which the supervisor speaks
---@field package poll any
local Process = {}
Process.__index = Process

-- These names share their numbers with better known ones.
local SYNONYMS = { SIGIOT = true, SIGPOLL = true }

---@param number integer
---@return string
function Process.signal_name(number)
  for name, value in pairs(uv.constants) do
    if value == number and name:find "^SIG" and not SYNONYMS[name] then return name end
  end
  return "signal " .. number
end

---Waits for the supervisor's next line, which is two numbers.
---@package
---@return integer? first nil if the supervisor has gone
---@return integer? second
function Process:read_report()
  local first, second = (uv.fs_read(self.reports, 64) or ""):match "^(%d+) (%d+)"
  return math.tointeger(first), math.tointeger(second)
end

---@package
function Process:read_ending()
  local status, signal = self:read_report()
  self.poll:stop()
  self.exited, self.status = true, signal == 0 and status or nil
  -- Whoever kills the supervisor kills the program too.
  self.signal = signal ~= 0 and Process.signal_name(signal or uv.constants.SIGKILL) or nil
end

---@param words string[] the program and its arguments
---@param options vkchurn.LaunchOptions|{ env: string[], cwd: string?, folder: string } the folder goes with it
---@return vkchurn.ProgramProcess? process
---@return string? problem
function Process.spawn(words, options)
  local own_end, its_end = table.unpack(assert(uv.socketpair "seqpacket"))
  local self = setmetatable({ reports = own_end, printed = Capture.new() }, Process)
  self.pipe = not options.shares_streams and Pipe.open(function(text)
    self.printed:add(text)
  end) or nil
  self.stdout = options.on_stdout
    and Pipe.open(function(text)
      self.printed:add(text)
      options.on_stdout(text)
    end)
  local out = self.pipe and self.pipe.write_end
  local on_exit = callback(function()
    if not self.exited then self:read_ending() end
    self.all_ended = true
  end)
  local supervisor, problem = uv.spawn(environment.folder() .. "/supervisor", {
    args = { options.folder, table.unpack(words) },
    env = options.env,
    cwd = options.cwd,
    stdio = out and { nil, (self.stdout or self.pipe).write_end, out, its_end } or { 0, 1, 2, its_end },
  }, on_exit)
  uv.fs_close(its_end)

  local pid, errno = self:read_report()
  self.supervisor, self.pid, self.poll = supervisor, pid, uv.new_poll(own_end)
  if errno ~= 0 then
    self:stop()
    return nil, errno and (uv.translate_sys_error(errno):gsub("^%w+: ", "")) or tostring(problem)
  end
  self.poll:start(
    "r",
    callback(function()
      self:read_ending()
    end)
  )
  return self
end

---@param name string such as "sigterm"
function Process:send_signal(name)
  if not self.exited then uv.kill(self.pid, name) end
end

---@return string text what it has printed so far
function Process:output()
  if self.pipe then self.pipe:drain() end
  return self.printed:text()
end

---Has the supervisor kill what is left of it, and waits for that.
function Process:stop()
  if not self.exited then
    self.exited, self.signal = true, "SIGKILL"
  end
  self.poll:close()
  uv.fs_close(self.reports)
  while self.supervisor and not self.all_ended do
    uv.run "once"
  end
  if self.supervisor then self.supervisor:close() end
  if self.stdout then self.stdout:close() end
  if self.pipe then self.pipe:close() end
  uv.run "nowait" -- This finishes closing the handles.
end

return Process
