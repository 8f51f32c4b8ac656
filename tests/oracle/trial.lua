-- Plays steps on a device and on the model together, and raises where they differ.
local Model = require "tests.oracle.model.device"
local churn = require "vkchurn"
local source = require "tests.oracle.source"

local Trial = { STOPPED = {} }
Trial.__index = Trial

-- `on_refusal(trial, step, fault, predicted_faults)`, if given, is called for each step that both refuse.
function Trial.new(setup, tally, on_refusal)
  local trial =
    { model = Model.new(setup), lines = source.opening(setup), accepted = {}, sums = {}, tally = tally }
  trial.env, trial.on_refusal = { require = require }, on_refusal
  assert(load(table.concat(trial.lines, "\n"), "@program.lua", "t", trial.env))()
  return setmetatable(trial, Trial)
end

function Trial:differ(format, ...)
  error({ difference = format:format(...), program = table.concat(self.lines, "\n") }, 0)
end

function Trial:expect(what, got, wanted)
  if got ~= wanted then self:differ("%s is %q, but the model says %q", what, got, wanted) end
end

function Trial:count(what, amount)
  self.tally[what] = (self.tally[what] or 0) + (amount or 1)
end

local function matches(fault, predicted)
  local earlier = predicted.earlier
  return fault.code == predicted.code
    and (not predicted.resource or fault.resource == predicted.resource)
    and (not predicted.line or fault.line == predicted.line)
    and (
      not earlier
      or fault.earlier.line == earlier.line
        and fault.earlier.queue == earlier.work.queue
        and fault.earlier.value == earlier.work.value
    )
end

function Trial:compare_fault(fault, faults)
  local predictions = {}
  for _, predicted in ipairs(faults or {}) do
    if type(fault) == "table" and matches(fault, predicted) then
      if predicted.rule then self:count("refused: " .. predicted.rule) end
      return self:count(fault.code)
    end
    local earlier = predicted.earlier or {}
    local text = ("%s of %s, lines %s and %s"):format(
      predicted.code,
      predicted.resource,
      earlier.line,
      predicted.line
    )
    if text ~= predictions[#predictions] then predictions[#predictions + 1] = text end
  end
  self:differ(
    "the device says %s\nthe model says %s",
    fault or "yes",
    faults and table.concat(predictions, "\n  or ") or "yes"
  )
end

-- A texture's sum is comparable only with its like.
function Trial:compare_sum(got, entry)
  if not entry.shape then return self:expect("a buffer's sum", got, churn.checksum(entry.bytes)) end
  local key = entry.shape .. entry.bytes
  self.sums[key], self.sums[got] = self.sums[key] or got, self.sums[got] or key
  self:expect("a texture's sum", got, self.sums[key])
  self:expect("what has that sum", key, self.sums[got])
end

function Trial:compare_answer(got, answer)
  if answer.value ~= nil then self:expect("the answer", got, answer.value) end
  if answer.bytes then
    self:expect("the content", got, answer.bytes)
    self:count("bytes compared", #got)
  end
  for i, entry in ipairs(answer.entries or {}) do
    if entry.bytes then self:compare_sum(got[i], entry) end
  end
end

-- The model drops a refused step whole, so any trace of one shows here, or in a later verdict.
function Trial:compare_state()
  local dev, model = self.env.dev, self.model
  local stats = dev:stats()
  self:expect("stats.barriers", stats.barriers, model.barriers)
  if not (model.job and model.job.pass) then
    self:expect("stats.allocations", stats.allocations, model:allocations())
  end
  for name, queue in pairs(model.queues) do
    self:expect("the last value submitted", dev[name]:submitted(), #queue)
  end
  for name, object in pairs(model.objects) do
    for _, cell in ipairs(object.texture and not object.ended and not object.inactive and object.cells or {}) do
      local subresource = cell.subresource
      if cell == subresource.cells[1] then
        self:expect(name, self.env[name]:layout(subresource.mip, subresource.layer), subresource.layout)
      end
    end
  end
end

-- Tells the model what the driver and the profile decide of a new resource.
function Trial:measure(step)
  local location, profile = self.env[step.name]:location(), self.env.dev:info().profile
  local flags = table.concat(profile.types[location.memory_type + 1].flags, " ")
  step.atom = step.residency ~= "gpu" and not flags:find "host_coherent" and profile.atom or nil
end

-- The order in which a pass takes its resources is the planner's choice.
function Trial:sort_moves(moves)
  local rank = {}
  for i, name in ipairs(self.env.asked) do
    rank[name] = i
  end
  table.sort(moves, function(move, other)
    return (rank[move.resource] or 0) < (rank[other.resource] or 0)
  end)
end

local UNEVENTFUL = { record = true, result = true, set = true, wait_for = true, latency = true, job = true }

-- Runs a step on the device alone. Returns whether it was accepted, the fault if not, and the number of its first line.
function Trial:run(step)
  local lines, first = self.lines, #self.lines + 1
  source.write(step, function(text, ...)
    lines[#lines + 1] = text
    for _, each in ipairs { ... } do
      each.line = #lines
    end
  end)
  local text = ("\n"):rep(first - 1) .. table.concat(lines, "\n", first)
  local accepted, fault = pcall(assert(load(text, "@program.lua", "t", self.env)))
  return accepted, fault, first
end

-- Returns the device's fault, if both refuse the step.
function Trial:play(step)
  local accepted, fault, first = self:run(step)
  if accepted and step.kind == "create" then self:measure(step) end
  if step.kind == "begin_pass" then self:sort_moves(step.moves) end
  local faults, answer = self.model:apply(step)
  self:count "steps"
  if faults or not accepted then
    self:compare_fault(fault, faults)
    local lines = self.lines
    lines[first] = ("churn.expect_fault(%q, function() %s"):format(fault.code, lines[first])
    lines[#lines] = lines[#lines] .. " end)"
    if self.on_refusal then self:on_refusal(step, fault, faults) end
  else
    self:compare_answer(self.env.got, answer or {})
    for rule in pairs(answer and answer.reached or {}) do
      self:count("accepted: " .. rule)
    end
    self.accepted[#self.accepted + 1] = step
  end
  if not UNEVENTFUL[step.kind] then self:compare_state() end
  return fault
end

-- Ends the program early, with no difference.
function Trial.stop()
  error(Trial.STOPPED)
end

function Trial:run_silently(text)
  self.lines[#self.lines + 1] = text
  local silent, fault = pcall(load(text, "@program.lua", "t", self.env))
  if not silent then self:differ("%s", fault) end
end

function Trial:check_layer()
  self:run_silently "dev:check()"
end

-- The validation layer has its last word on closing.
function Trial:finish()
  self:run_silently "dev:check(); dev:close()"
end

function Trial:__close()
  pcall(self.env.dev.close, self.env.dev)
end

return Trial
