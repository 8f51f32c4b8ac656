-- The worker's side of `exec --stress`: makes one run, and says what it showed.
local device = require "vkchurn.device"
local drivers = require "vkchurn.application.drivers"
local host_memory = require "vkchurn.base.host_memory"
local Observer = require "vkchurn.stress.observer"
local trial = require "vkchurn.cli.trial"
local wire = require "vkchurn.base.wire"

-- The command hears the signals, and kills its workers.
local NO_SIGNALS = { poll = function() end }

---@param request vkchurn.ServiceRequest
---@return string result a vkchurn.StressResult
return function(request)
  local asked = wire.decode(request.message)
  local settings, observer = asked.settings, Observer.new(asked.run, asked.outputs)
  device.defaults = request.defaults
  host_memory.set_limit(request.max_memory)
  settings.driver, settings.watch = drivers.of_run(asked.run), NO_SIGNALS
  function settings.on_stdout(text)
    observer:add_stdout(text)
  end
  settings.watcher = {
    image = function(hash)
      table.insert(observer.shown.image, hash)
    end,
    exposure = function(exposure)
      observer:add_exposure(exposure)
    end,
  }
  local reply, launch = trial(settings)
  local failure = reply.failure or {}
  observer:finish(
    failure.code == "timeout" and "hangs"
      or failure.code == "crash" and "is killed by " .. failure.fault.signal
      or launch and ("exits with status %s"):format(launch.process.status)
      or "never starts"
  )
  local submissions = launch and launch:checked().submissions
  return wire.encode {
    run = asked.run,
    shown = observer.shown,
    exposed = observer.exposed,
    submissions = submissions,
    reply = reply,
  }
end
