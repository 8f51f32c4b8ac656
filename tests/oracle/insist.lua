-- Mends a step that is refused: by the fault's own advice, which must work, or by something like it, which may not. So
-- programs run long, and stay close to the edge of the rules. `self` is the generator.
local QUEUES = require("tests.oracle.model").QUEUES
local advice = require "tests.oracle.advice"

local MOST_ATTEMPTS = 8

-- The advised wait, or one on the host, or one by way of a third queue; now and then for too early a value.
local function vary_wait(self, wait)
  if self:chance(20) then wait.value = wait.value - 1 end
  local queue, other = wait.queue, wait.other or wait.queue
  if self:chance(40) then return self.trial:play { kind = "wait", queue = other, value = wait.value } end
  local third, name = self.rng:pick(QUEUES), self:name "list"
  self.trial:play { kind = "wait_for", queue = third, other = other, value = wait.value }
  self.trial:play { kind = "record", name = name, queue = third, commands = {} }
  self.trial:play { kind = "submit", name = name }
  local value = #self.model.queues[third]
  self.trial:play { kind = wait.kind, queue = wait.other and queue or third, other = third, value = value }
end

-- The advised barrier as a chain of two, or with another region or scope.
local function vary_barrier(self, barrier)
  local resource, how = self.resources[barrier.resource], self.rng:int(1, 4)
  if how == 1 then
    local link = self:accesses()
    local second = { kind = "barrier", resource = barrier.resource, from = link, to = barrier.to }
    barrier.to, second.from = link, self:chance(70) and link or self:accesses()
    return barrier, second
  end
  local key = ({ nil, "region", "from", "to" })[how]
  barrier[key] = key == "region" and self:region(resource, true) or self:accesses()
  return barrier
end

local function index_of_line(commands, line)
  for i, command in ipairs(commands) do
    if command.line == line then return i end
  end
  return #commands + 1
end

-- Plays the step until it is accepted. `commands_for(fault)` gives the commands into which a barrier may go, and
-- `again(commands, fault)` plays whatever must follow such a change.
local function insist(self, step, commands_for, again)
  local last
  for _ = 1, MOST_ATTEMPTS do
    local fault = self.trial:play(step)
    local fix = fault and advice.read(fault)
    if not fix or self:chance(5) then return not fault end
    local commands = commands_for and commands_for(fault) or {}
    local index, complaint = index_of_line(commands, fault.line), fault.message:gsub("%.lua:%d+", "")
    if last and last.complaint == complaint and last.command == commands[index] then
      self.trial:differ("following this advice did not help: %s", fault)
    end
    last = { complaint = complaint, command = commands[index] }
    local varied = self:chance(25)
    if not varied then self.trial:count "fixes pasted" end
    if fix.value and varied then
      vary_wait(self, fix)
    elseif fix.value then
      self.trial:play(fix)
    elseif fix.kind == "from" then
      commands[index].from = fix.from
    else
      local barriers = varied and { vary_barrier(self, fix) } or { fix }
      for i, barrier in ipairs(barriers) do
        table.insert(commands, index + i - 1, barrier)
      end
    end
    if not fix.value and again and not again(commands, fault) then return false end
    last = not varied and last
  end
end

return insist
