-- The worker's side of `exec --jobs`.
local remote_trial = require "vkchurn.cli.remote_trial"
local trial = require "vkchurn.cli.trial"
local wire = require "vkchurn.base.wire"

---@param request vkchurn.ServiceRequest
---@return string reply a vkchurn.TrialReply
return function(request)
  return wire.encode((trial(remote_trial.accept(request).settings)))
end
