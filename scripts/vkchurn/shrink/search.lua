-- The best program so far, and the test that a candidate must pass to take its place.
local Replay = require "vkchurn.shrink.replay"
local fault = require "vkchurn.fault"
local program = require "vkchurn.record.program"

-- These faults are about the state of memory, so any call may meet them. Others belong to one call.
local OF_MEMORY = { out_of_memory = true, expectation = true }

-- These codes cover many mistakes, which only their messages tell apart.
local BROAD = { invalid_argument = true, invalid_state = true, unsupported = true }

local STEPS_BETWEEN_POLLS = 256

---@class vkchurn.Search
---@field steps vkchurn.Step[] the last one raises the fault
---@field options table
---@field fault vkchurn.Fault
---@field of_memory boolean
---@field trials integer
---@field version integer counts improvements
---@field package signature string
---@field package curable boolean? a `room` job cures the fault, as it must then in every candidate
---@field poll fun(search: vkchurn.Search) may raise to end the search
local Search = {}
Search.__index = Search

---@param problem vkchurn.Fault
---@return string
local function signature(problem)
  local parts = { problem.code, tostring(problem.cause), problem.min and "min" or "" }
  if not OF_MEMORY[problem.code] then parts[#parts + 1] = tostring(problem.resource):match "#%d+" end
  for _, side in ipairs { "earlier", "later" } do
    local witness = problem[side]
    if type(witness) == "table" then
      parts[#parts + 1] = ("%s on %s"):format(witness.access, witness.queue)
    end
  end
  if BROAD[problem.code] then parts[#parts + 1] = problem.message:gsub("%d+", "") end
  return table.concat(parts, "\n")
end

---Opens room for a refused request, as a user would.
---@param replay vkchurn.Replay
---@param step vkchurn.Step
---@param size integer
function Search.make_room(replay, step, size)
  local pool = type(step[1]) == "table" and replay:resolve(step[1].pool) or nil
  replay.dev:defragment({ room = size, pool = pool }):run()
end

---@param replay vkchurn.Replay
---@param step vkchurn.Step
---@param problem vkchurn.Fault
---@return boolean
local function curable(replay, step, problem)
  return problem.cause == "fragmented"
    and pcall(Search.make_room, replay, step, problem.requested)
    and pcall(replay.perform, replay, step)
end

---Replays until `found` takes a fault. Steps that cannot run, or raise anything else, are left out.
---@package
---@param steps vkchurn.Step[]
---@param options table
---@param found fun(replay: vkchurn.Replay, step: vkchurn.Step, problem: vkchurn.Fault): boolean?
---@return vkchurn.Step[]? kept nil unless `found` returned true
---@return boolean? exact whether `kept` is all that was called
function Search:replay(steps, options, found)
  self.trials = self.trials + 1
  local opened, replay = pcall(Replay.open, options)
  if not opened then return nil end
  local _ <close> = replay
  local kept, exact, perform = {}, true, replay.perform
  for i, step in ipairs(steps) do
    if i % STEPS_BETWEEN_POLLS == 1 then self.poll(self) end
    local ok, problem = pcall(perform, replay, step)
    ---@cast problem any
    if ok then
      kept[#kept + 1] = step.caught and program.with(step, "caught", nil) or step
    elseif problem == Replay.MISSING then
      -- A job's call may have got as far as a handler.
      exact = exact and not (step.object.type == "job" and replay.values[step.object])
    elseif step.caught == true or fault.is(problem) and step.caught == problem.code then
      kept[#kept + 1] = step
    else
      local verdict = nil
      if fault.is(problem) and not step.caught then verdict = found(replay, step, problem) end
      kept[#kept + 1] = verdict and step or nil
      if verdict ~= nil then return verdict and kept or nil, exact end
      exact = false
    end
  end
end

---@param steps vkchurn.Step[]
---@param options table
---@return vkchurn.Step[]? steps that raise the same fault: these, or fewer
function Search:holds(steps, options)
  local last = self.steps[#self.steps]
  local function same_fault(replay, step, problem)
    -- An earlier turn of the same call will do, such as a job's first pass for its seventh.
    local same_call = step.object == last.object and step.method == last.method
    if not (self.of_memory or same_call) or signature(problem) ~= self.signature then return nil end
    return not self.curable or curable(replay, step, problem)
  end
  local kept, exact = self:replay(steps, options, same_fault)
  if not kept or exact then return kept end
  return self:holds(kept, options)
end

---@param steps vkchurn.Step[]
---@param options table?
---@return boolean taken
function Search:try(steps, options)
  local kept = self:holds(steps, options or self.options)
  if kept then
    self.steps, self.options, self.version = kept, options or self.options, self.version + 1
  end
  return kept ~= nil
end

---Tries the steps with one of them replaced.
---@param index integer
---@param step vkchurn.Step
---@return boolean taken
function Search:try_step(index, step)
  local steps = table.move(self.steps, 1, #self.steps, 1, {})
  steps[index] = step
  return self:try(steps)
end

---Calls `look` on the device as the fault leaves it.
---@param look fun(replay: vkchurn.Replay, step: vkchurn.Step, problem: vkchurn.Fault)
function Search:inspect(look)
  self:replay(self.steps, self.options, function(...)
    look(...)
    return true
  end)
end

---@param steps vkchurn.Step[] the last one raises a fault
---@param options table
---@return vkchurn.Search? search nil if a replay ends in no fault
function Search.new(steps, options)
  local self = setmetatable({ options = options, trials = 0, version = 0, poll = function() end }, Search)
  local kept = self:replay(steps, options, function(replay, step, problem)
    self.fault, self.signature, self.of_memory = problem, signature(problem), OF_MEMORY[problem.code] or false
    self.curable = curable(replay, step, problem)
    return step == steps[#steps]
  end)
  self.steps = kept or steps
  return kept and self
end

return Search
