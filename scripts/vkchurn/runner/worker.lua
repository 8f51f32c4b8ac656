-- A worker process. It reads requests on descriptor 3, and writes two messages there for each: one when it starts
-- work, which starts the timeout, and then the reply.
-- Its standard streams are left to the scenarios.
local core = require "vkchurn.core"
local sandbox = require "vkchurn.runner.sandbox"
local uv = require "luv"
local wire = require "vkchurn.base.wire"

-- Both are file descriptors. On CRASH_REPORT, the core names the allocator that the process died in.
local CHANNEL, CRASH_REPORT = 3, 4

---A request that a module answers in the worker's own Lua state, where it can keep things from one to the next.
---@class vkchurn.ServiceRequest
---@field service string the module, which returns a function from the request to the reply's `message`
---@field message string
---@field continues boolean? it builds on the earlier ones
---@field defaults table options for every device
---@field max_memory integer

local home = assert(uv.cwd())

---@param message string
local function send(message)
  local rest = wire.with_length(message)
  while #rest > 0 do
    rest = rest:sub(assert(uv.fs_write(CHANNEL, rest)) + 1)
  end
end

---Undoes what a scenario can change outside its Lua state. Output is left unbuffered, so that a crash loses none.
local function reset_process()
  io.stdout:flush()
  io.stdout:setvbuf "no"
  os.setlocale "C"
  uv.chdir(home)
end

---@param request vkchurn.ServiceRequest
---@return string reply
local function call_service(request)
  local ok, answer = xpcall(require(request.service), debug.traceback, request)
  return wire.encode { message = ok and answer or nil, internal_error = not ok and tostring(answer) or nil }
end

local STARTED = wire.encode { started = true }

local receive = wire.reader(function(message)
  local request = wire.decode(message)
  -- The core opens the device only the first time.
  if request.index or request.service then
    local choice = { device = request.defaults.device, validate = request.defaults.validate }
    local ok, fault = pcall(core.warm_up, choice)
    if not ok then return send(wire.encode { no_device = fault.message or tostring(fault) }) end
  end
  send(STARTED)
  local reply = request.service and call_service(request) or sandbox.serve(request)
  reset_process()
  send(reply)
end)

require("vkchurn.isolate").become_worker()
core.report_crashes_to(CRASH_REPORT)
reset_process()
repeat
  local piece = uv.fs_read(CHANNEL, 1 << 16) or ""
  receive(piece)
until piece == ""
