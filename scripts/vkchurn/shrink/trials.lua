-- Has a worker replay the search's candidates. A candidate may crash an allocator or make it loop for ever, and that
-- costs only the worker. shrink/questions.lua is the other end.
local host_memory = require "vkchurn.base.host_memory"
local Replay = require "vkchurn.shrink.replay"
local status = require "vkchurn.base.status"
local wire = require "vkchurn.base.wire"

-- A trial counts as hung once it takes this many times as long as the slowest trial of the best program so far.
local MAX_SLOWDOWN, MIN_TIMEOUT = 10, 1

---@class vkchurn.ShrinkTrials
---@field count integer
---@field should_stop fun(): boolean? is asked several times a second
---@field private workers vkchurn.Workers
---@field private defaults table options for every device
---@field private known vkchurn.KnownValues? what the worker has been sent, or nil if there is no worker
---@field private timeout number seconds
---@field private slowest number seconds, of the trials since `start_timing`
local Trials = {}
Trials.__index = Trials

---What `ask` raises once `should_stop` has returned true, or a signal has come.
Trials.STOPPED = {}

---@param workers vkchurn.Workers
---@param defaults table
---@param timeout number seconds for a replay of the original
---@return vkchurn.ShrinkTrials
function Trials.new(workers, defaults, timeout)
  return setmetatable(
    { workers = workers, defaults = defaults, timeout = timeout, count = 0, slowest = 0 },
    Trials
  )
end

---Opens a fresh device in the worker, and asks a question about the steps.
---@param question string the name of a function in shrink/questions.lua
---@param candidate vkchurn.Program none of its steps may be changed afterwards, as the worker keeps them
---@param argument any nor may this
---@return any answer nil if the options are refused, or if the worker died or hung
---@return vkchurn.Death? died
function Trials:ask(question, candidate, argument)
  local message = { question = question, options = candidate.options, argument = argument }
  table.move(candidate.steps, 1, #candidate.steps, 1, message)
  local known = self.known or wire.known(Replay.CONSTANTS)
  local request = {
    service = "vkchurn.shrink.questions",
    message = wire.encode(message, known),
    continues = self.known ~= nil,
    defaults = self.defaults,
    max_memory = host_memory.limit(),
  }
  local reply = self.workers:run_all({ { request = request, timeout = self.timeout } }, self.should_stop)[1]
  if not reply then error(Trials.STOPPED) end
  if reply.no_device then status.stop(status.no_device, reply.no_device) end
  if reply.internal_error then error(reply.internal_error, 0) end

  self.count, self.known = self.count + 1, reply.message and known or nil
  local died = reply.failure and reply.failure.died
  if reply.message or died then self.slowest = math.max(self.slowest, reply.seconds) end
  return reply.message and wire.decode(reply.message, wire.branch(known)).answer, died
end

---Whether the next trial is the first in its worker, so that no earlier one can have damaged that.
---@return boolean
function Trials:is_fresh()
  return self.known == nil
end

function Trials:start_timing()
  self.slowest = 0
end

---Call this when the trials since `start_timing` have found a better program. The timeout then follows from their
---times.
function Trials:adapt_timeout()
  self.timeout = math.max(MIN_TIMEOUT, MAX_SLOWDOWN * self.slowest)
end

return Trials
