-- Mends a step that is refused: by the fault's own advice, which must work, or by something like it, which may not. So
-- programs run long, and stay close to the edge of the rules. `self` is the generator.
local QUEUES = require("tests.oracle.model.device").QUEUES
local advice = require "tests.oracle.generator.advice"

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

-- The advised command with another region or scope, or a barrier as a chain of two. A move handler has no barrier on
-- all memory.
local function vary_command(self, command, in_handler)
  local resource, how = self.resources[command.resource], self.rng:int(1, 4)
  if command.kind == "alias" then return self:alias(resource) end
  if command.kind == "fill" then return command end
  if how == 1 and not command.acquire_from then
    local second = self:draw_scope({ kind = command.kind, resource = command.resource }, "from")
    if self.features.stages and self:chance(40) and not in_handler then
      second.kind, second.resource = "memory_barrier", nil
    end
    second.to, second.to_stages = command.to, command.to_stages
    command.to, command.to_stages = second.from, second.from_stages
    if self:chance(30) then self:draw_scope(second, "from") end
    return command, second
  elseif how == 2 and resource then
    command.region = self:range(resource)
    return command
  end
  return self:draw_scope(command, how == 3 and "from" or "to")
end

local function index_of_line(commands, line)
  for i, command in ipairs(commands) do
    if command.line == line then return i end
  end
  return #commands + 1
end

-- The release is accepted as it is, unless it must first wait for a third queue.
local function release(self, fix)
  local list = self:new_list(fix.owner, { fix.release })
  if not self:record(list) then return false end
  local fault = self.trial:play { kind = "submit", name = list.name }
  if fault and fault.code ~= "queue_hazard" then
    self.trial:differ("the advised release is refused: %s", fault)
  end
  local heir, value = fix.release.release_to, #self.model.queues[fix.owner]
  return not fault
    and not self.trial:play { kind = "wait_for", queue = heir, other = fix.owner, value = value }
end

-- Only graphics can fill depth, so a program leaves that to chance.
local function can_follow(self, fix)
  local command = fix.command
  return not (command and command.kind == "fill" and self.resources[command.resource].texture == "depth")
end

-- Changes the commands as the fix says, and returns whether that was possible.
local function edit(self, fix, commands, index, varied, in_handler)
  if fix.from then
    commands[index].from, commands[index].from_stages = fix.from, fix.from_stages
    return true
  end
  if fix.release and not release(self, fix) then return false end
  for i, command in ipairs(varied and { vary_command(self, fix.command, in_handler) } or { fix.command }) do
    table.insert(commands, index + i - 1, command)
  end
  return true
end

-- A step that has no commands of its own gets a list before it.
local function run_before(self, commands, fault)
  local queue = fault.earlier and fault.earlier.queue
  local list = self:new_list(self.model.queues[queue] and self:chance(70) and queue or "transfer", commands)
  for _, command in ipairs(list.queue ~= queue and commands or {}) do
    command.as_drawn, command.advised = nil, nil
  end
  return self:record(list) and not self.trial:play { kind = "submit", name = list.name }
end

-- Plays the step until it is accepted, and returns whether it was. `commands_for(fault)` gives the commands among which
-- one may be added, and `again()` plays whatever must follow such a change.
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
    local varied = self:chance(25)
    last = not varied and { complaint = complaint, command = commands[index] }
    if not varied then self.trial:count("advice followed: " .. fault.code) end
    -- Advice must be valid as it is.
    for _, advised in pairs(varied and {} or { fix.command, fix.release }) do
      advised.as_drawn, advised.advised = true, true
    end
    if fix.wait and varied then
      vary_wait(self, fix.wait)
    elseif fix.wait or fix.step then
      if self.trial:play(fix.wait or fix.step) then return false end
    elseif fix.map_again then
      self.trial:play { kind = "map", name = step.mapping, resource = step.resource }
    elseif
      not can_follow(self, fix) or not edit(self, fix, commands, index, varied, step.kind == "begin_pass")
    then
      return false
    elseif (not commands_for and not run_before(self, commands, fault)) or (again and not again()) then
      return false
    end
  end
end

return insist
