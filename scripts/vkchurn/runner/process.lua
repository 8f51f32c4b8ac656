-- One worker process, as the command sees it. Each task gets exactly one reply, even if the worker crashes or hangs.
local Capture = require "vkchurn.base.capture"
local uv = require "luv"
local wire = require "vkchurn.base.wire"

---@class vkchurn.Reply: vkchurn.Listing
---@field no_device string? why the worker could not open the device
---@field message string? a service's answer
---@field internal_error string? what a service raised
---@field output string
---@field seconds number

---How a worker ended in the middle of a task.
---@class vkchurn.Death
---@field signal integer 0 if it exited
---@field status integer
---@field call string? the allocator's function that it was in

---@class vkchurn.Task
---@field request vkchurn.Request|vkchurn.ServiceRequest
---@field timeout number seconds
---@field done fun(reply: vkchurn.Reply)?
---@field capture vkchurn.Capture?
---@field reply vkchurn.Reply? set once it has ended

---@class vkchurn.Process
---@field task vkchurn.Task? the one that it is running
---@field usable boolean whether it can take another
---@field exited boolean?
---@field private handle any
---@field private pid integer
---@field private channel any
---@field private output any
---@field private crash_report integer a pipe's descriptor
---@field private timer any
---@field private device_open boolean?
---@field private started number? when the worker took up the task
---@field private timed_out boolean?
local Process = {}
Process.__index = Process

-- Starting, and opening the device, do not count towards a scenario's timeout.
local STARTUP_SECONDS = 60
-- After a timeout, the worker has this long to report the script's line before it is killed.
local STOP_SECONDS = 1
-- How long an idle worker gets to close its device.
local EXIT_SECONDS = 10

local BOOT = "package.path, package.cpath = %q, %q require 'vkchurn.runner.worker'"

local function now()
  return uv.hrtime() / 1e9
end

---@param status integer
---@param signal integer
---@return string
local function describe_exit(status, signal)
  if signal == 0 then return ("exited with status %d"):format(status) end
  for _, name in ipairs { "SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGKILL", "SIGTERM" } do
    if uv.constants[name] == signal then return ("was killed by signal %d (%s)"):format(signal, name) end
  end
  return ("was killed by signal %d"):format(signal)
end

---@param request vkchurn.Request|vkchurn.ServiceRequest
---@return boolean
local function needs_device(request)
  return request.index ~= nil or request.service ~= nil
end

---If the worker ended inside an allocator, puts into its failure what core/plugin/crash.c has reported.
---@private
---@param failure vkchurn.Failure
function Process:blame_allocator(failure)
  local report = uv.fs_read(self.crash_report, 1 << 16) or ""
  local is_whole, allocator, call, file, line = pcall(string.unpack, "zzzI4", report)
  if not is_whole then return end
  failure.message = ("the allocator plug-in %s did not return from %s(): %s"):format(
    allocator,
    call,
    failure.message
  )
  if file ~= "" then
    failure.file, failure.line = file, line
  end
  if not failure.died then return end
  failure.died.call = call
  if failure.died.signal == uv.constants.SIGABRT and require("vkchurn.allocator.sanitizers").enabled() then
    failure.code = "allocator_failed"
    failure.message = ("a sanitizer stopped the allocator plug-in %s in %s(). Its report is in the output"):format(
      allocator,
      call
    )
  end
end

---@private
---@param seconds number
---@param action function
function Process:after(seconds, action)
  if seconds > 1e9 then return self.timer:stop() end
  uv.update_time()
  self.timer:start(math.ceil(seconds * 1000), 0, function()
    action(self)
  end)
end

---Kills the worker's process group, and so any program that a scenario started.
function Process:kill()
  self.usable = false
  if not self.exited then uv.kill(-self.pid, "sigkill") end
end

---@private
function Process:time_out()
  self.timed_out = true
  if self.task.request.service then return self:kill() end -- Nobody asks where a service hangs.
  self.handle:kill "sigusr1"
  self:after(STOP_SECONDS, function()
    -- SIGUSR2 kills the worker, but first lets core/plugin/crash.c report an allocator that it is stuck in.
    self.handle:kill "sigusr2"
    self:after(STOP_SECONDS, self.kill)
  end)
end

---Reads what is left of a scenario's output. The worker wrote all of it before it replied, so it is in the pipe by now.
---@private
function Process:drain_output()
  for _ = 1, 16 do
    local text = uv.fs_read(self.output:fileno(), 1 << 16)
    if not text or text == "" then return end
    self.task.capture:add(text)
  end
end

---@private
---@param reply table
function Process:finish(reply)
  local task = assert(self.task)
  self.timer:stop()
  self:drain_output()
  if self.timed_out then
    local stopped = reply.failure or {}
    reply.status = "failed"
    reply.failure = {
      code = "timeout",
      message = ("timed out after %g s"):format(task.timeout),
      file = stopped.file,
      line = stopped.line,
      traceback = stopped.traceback,
      locals = stopped.locals,
    }
  end
  if self.timed_out or reply.lost or reply.no_device then self:kill() end
  reply.output, reply.seconds = task.capture:text(), self.started and now() - self.started or 0
  if self.exited and reply.failure then self:blame_allocator(reply.failure) end
  task.reply, self.task = reply, nil
end

---@package
---@param message table
function Process:on_message(message)
  if not self.task then return end
  if not message.started then return self:finish(message) end
  self.started, self.device_open = now(), self.device_open or needs_device(self.task.request)
  self:after(self.task.timeout, self.time_out)
end

---@package
---@param status integer
---@param signal integer
function Process:on_exit(status, signal)
  self:kill()
  self.exited = true
  local ending = describe_exit(status, signal)
  if self.task and needs_device(self.task.request) and not self.device_open then
    self:finish { no_device = ("the worker process %s while it opened the device"):format(ending) }
  elseif self.task then
    local failure = { code = signal == 0 and "exit" or "crash", message = "the worker process " .. ending }
    failure.died = { signal = signal, status = status }
    self:finish { status = "failed", failure = failure }
  end
  for _, handle in ipairs { self.handle, self.channel, self.output, self.timer } do
    handle:close()
  end
  uv.fs_close(self.crash_report)
end

---@param shares_streams boolean? it gets this process's standard streams, so nothing of its output is captured
---@return vkchurn.Process
function Process.spawn(shares_streams)
  local self = setmetatable({ usable = true, channel = uv.new_pipe(), output = uv.new_pipe() }, Process)
  local ends = assert(uv.pipe({ nonblock = true }, { nonblock = false }))
  local crash_ends = assert(uv.pipe({ nonblock = true }, { nonblock = true }))
  local options = {
    args = { "-e", BOOT:format(package.path, package.cpath) },
    stdio = shares_streams and { 0, 1, 2, self.channel, crash_ends.write }
      or { nil, ends.write, ends.write, self.channel, crash_ends.write },
    detached = true, -- a group of its own, which the terminal's Ctrl-C does not reach
  }
  self.handle, self.pid = assert(uv.spawn(uv.exepath(), options, function(status, signal)
    self:on_exit(status, signal)
  end))
  uv.fs_close(ends.write)
  uv.fs_close(crash_ends.write)
  self.timer, self.crash_report = uv.new_timer(), crash_ends.read

  self.output:open(ends.read)
  self.output:read_start(function(_, text)
    if text and self.task then self.task.capture:add(text) end
  end)
  local receive = wire.reader(function(message)
    self:on_message(wire.decode(message))
  end)
  self.channel:read_start(function(_, piece)
    if piece then receive(piece) end
  end)
  return self
end

---@param task vkchurn.Task
function Process:begin(task)
  self.task, self.started, task.capture = task, nil, Capture.new()
  self:after(STARTUP_SECONDS, self.kill)
  self.channel:write(wire.with_length(wire.encode(task.request)))
end

---Lets an idle worker close its device and leave, and kills a busy one.
function Process:stop()
  if self.task or not self.usable then return self:kill() end
  self.usable = false
  self.channel:shutdown()
  self:after(EXIT_SECONDS, self.kill)
end

return Process
