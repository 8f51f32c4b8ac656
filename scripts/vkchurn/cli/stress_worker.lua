-- The worker's side of `exec --stress`: makes one run, and says what it showed.
local drivers = require "vkchurn.application.drivers"
local Observer = require "vkchurn.stress.observer"
local remote_trial = require "vkchurn.cli.remote_trial"
local trial = require "vkchurn.cli.trial"
local wire = require "vkchurn.base.wire"

---@param request vkchurn.ServiceRequest
---@return string result a vkchurn.StressResult
return function(request)
  local asked = remote_trial.accept(request)
  local settings, observer = asked.settings, Observer.new(asked.run, asked.outputs)
  settings.driver = drivers.of_run(asked.run)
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
      or failure.code == "crash" and (failure.fault.signal and "is killed by " .. failure.fault.signal or "crashes")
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
