-- Has a worker make a run of `vkchurn exec`. Both ends are here.
local host_memory = require "vkchurn.base.host_memory"
local status = require "vkchurn.base.status"
local wire = require "vkchurn.base.wire"

local remote_trial = {}

-- The command hears the signals, and kills its workers.
local NO_SIGNALS = { poll = function() end }

---The trial keeps to its own timeout.
---@param service string the worker's module
---@param asked { settings: vkchurn.TrialSettings }
---@param defaults table options for every device
---@param max_memory integer
---@return vkchurn.Task
function remote_trial.task(service, asked, defaults, max_memory)
  local request =
    { service = service, message = wire.encode(asked), defaults = defaults, max_memory = max_memory }
  return { request = request, timeout = math.huge }
end

---Readies the worker for the trial.
---@param request vkchurn.ServiceRequest
---@return { settings: vkchurn.TrialSettings, [string]: any } asked
function remote_trial.accept(request)
  local asked = wire.decode(request.message)
  require("vkchurn.device").defaults = request.defaults
  host_memory.set_limit(request.max_memory)
  asked.settings.watch = NO_SIGNALS
  return asked
end

---Stops the command if the worker had no device.
---@param reply vkchurn.Reply
---@return any answer what the service has encoded
function remote_trial.answer(reply)
  if reply.no_device then status.stop(status.no_device, reply.no_device) end
  if not reply.message then
    error(reply.internal_error or reply.failure.message .. "\n" .. reply.output, 0)
  end
  return wire.decode(reply.message)
end

return remote_trial
