-- One episode of fuzzing: it opens two devices, makes some thousand calls, closes them, and makes more calls.
-- These are findings: an error that is not a fault, a refused call that changed something, broken invariants, lost
-- contents, invalid use of Vulkan, and a leak of host memory.
local rig = require "tests.fuzz.rig"

local churn = require "vkchurn"
local core = require "vkchurn.core"
local describe = require "tests.fuzz.api.descriptions"
local fault = require "vkchurn.base.fault"
local spoil = require "tests.fuzz.api.spoil"
local targets = require "tests.fuzz.api.targets"
local World = require "tests.fuzz.api.world"

local episode = { names = {} }

local CODES, BY_NAME = {}, {}
for _, code in ipairs(fault.codes) do
  CODES[code] = true
end
for i, target in ipairs(targets) do
  episode.names[i], BY_NAME[target.name] = target.name, target
end

-- A larger resource is not used again once it is made, as calls on it would be slow.
local LARGE = churn.MiB

local function show(value, depth)
  if type(value) == "string" then
    return #value > 24 and ("<%d bytes>"):format(#value) or ("%q"):format(value)
  end
  if core.type(value) then return ("%s@%p"):format(value, value) end
  if type(value) ~= "table" then return tostring(value) end
  local fields = {}
  for key, field in next, value do
    fields[#fields + 1] = (math.type(key) and "" or tostring(key) .. " = ")
      .. (depth < 4 and show(field, depth + 1) or "...")
  end
  return "{ " .. table.concat(fields, ", ", 1, math.min(#fields, 12)) .. " }"
end

local function show_call(target, arguments)
  local shown = {}
  for i = 1, arguments.n do
    shown[i] = show(arguments[i], 1)
  end
  return ("%s(%s)"):format(target.name, table.concat(shown, ", "))
end

-- A list to pick from, with each function in it about as often as its weight says. Each episode favours other
-- functions, which reaches states that an even mix does not.
local function weighted_targets(rng)
  local choices = {}
  for _, target in ipairs(targets) do
    local share = target.weight * rng:pick { 0.1, 1, 1, 1, 3 }
    for _ = 1, math.floor(share * 2 + rng:float()) do
      choices[#choices + 1] = target
    end
  end
  return choices
end

local Episode = {}
Episode.__index = Episode

function Episode:report(target, arguments, problem)
  self.finding = self.finding or ("%s\n  %s"):format(show_call(target, arguments), problem)
end

function Episode:check_refusal(target, arguments, raised)
  if raised == spoil.own_error or raised == "attempt to yield across a C-call boundary" then return end
  if not (fault.is(raised) and CODES[raised.code] and raised.message ~= "") then
    return self:report(target, arguments, "raised what is no fault: " .. tostring(raised))
  end
  local code = raised.code
  self.totals.codes[code] = true
  if code == "validation" or code == "device_lost" or code == "corrupted" and target.type == "device" then
    self:report(target, arguments, tostring(raised))
  end
end

-- Updates the world after an accepted call: forgets what it ended, and adds what it made.
function Episode:update_world(world, target, subject, made)
  if rig.owner(subject) == self.worlds[1].dev then world = self.worlds[1] end
  if rig.owner(subject) == self.worlds[2].dev then world = self.worlds[2] end
  local ended = target.method.ends_object or target.type == "job" and made == true
  if ended and core.type(subject) then world:forget(subject) end
  if target.name == "device.add_block" then world.blocks[self.rng:int(1, #world.blocks + 1)] = made end
  local type_name = core.type(made)
  if type_name == "device" then
    made:close()
  elseif type_name and type_name ~= "queue" and made ~= subject then
    world:add(made)
    if math.type(made.size) and made.size > LARGE then world:forget(made) end
  end
end

local function in_coroutine(call, ...)
  return select(2, coroutine.resume(coroutine.create(pcall), call, ...))
end

-- Names the part of the device's state that a refused call has changed, if it should not have.
local function changed_state(target, refusal, before, memory, clock, objects, reserved)
  -- A device closes even if its last check finds a limit broken.
  if target.name == "device.close" and refusal.code == "expectation" then return nil end
  -- A flush or a wait fails after the bytes are written.
  local failed_call = rig.fired() or ""
  if failed_call == "vkWaitSemaphores" or failed_call:find "MappedMemoryRanges" then return nil end
  -- An empty block is freed to make room before the driver is asked for a new one, and before a pass is checked.
  local freed_spare = target.name == "job.begin_pass" or rig.fired() and refusal.code == "out_of_memory"
  -- So it is for one of a bind's pages, before a later one finds no room.
  freed_spare = freed_spare or target.name == "queue.bind" and refusal.code == "out_of_memory"
  if reserved ~= before[4] and not (freed_spare and reserved < before[4]) then return "blocks" end
  return memory ~= before[1] and "memory"
    or clock ~= before[2] and "clock"
    or objects ~= before[3] and "objects"
end

-- Chooses what makes the next call: pcall, a coroutine, or the rig with one of the call's allocations failing.
function Episode:choose_caller()
  local choice = self.rng:int(1, 30)
  if self.depth == 0 then rig.fail("host", 0) end
  if choice == 1 then return in_coroutine end
  if choice > self.failing_calls_in_30 or self.depth > 0 then return pcall end
  -- A driver that fails halfway through a bind loses the device. inject.lua tries that.
  local kind = self.worlds[1].has_sparse and "host" or self.rng:pick { "host", "host", "device" }
  rig.fail(kind, self.rng:size(1, 12))
  return rig.call
end

function Episode:call(world, target, arguments)
  local totals, handler_calls = self.totals, self.handler_calls
  totals.calls = totals.calls + 1
  if self.trace then io.stderr:write(("  "):rep(self.depth), show_call(target, arguments), "\n") end
  local before = { rig.state(world.dev) }
  local accepted, result = self:choose_caller()(target.call, table.unpack(arguments, 1, arguments.n))
  local counts = accepted and totals.accepted or totals.refused
  counts[target.name] = (counts[target.name] or 0) + 1
  if accepted then return self:update_world(world, target, arguments[1], result) end

  if self.trace then io.stderr:write(("  "):rep(self.depth), "  refused: ", tostring(result), "\n") end
  self:check_refusal(target, arguments, result)
  local changed = changed_state(target, result, before, rig.state(world.dev))
  if changed and handler_calls == self.handler_calls and not target.method.stepwise then
    self:report(target, arguments, ("changed the %s, though it was refused: %s"):format(changed, result))
  end
  -- Most objects that can no longer be used are forgotten, or they would crowd out the others.
  local unusable = fault.is(result) and (target.name == "commands.submit" or result.code == "released")
  if unusable and self.rng:int(1, 4) > 1 then
    local object = core.type(arguments[2]) and arguments[2] or arguments[1]
    if core.type(object) then world:forget(object) end
  end
end

function Episode:call_from_finalizer(target, arguments)
  self.totals.calls = self.totals.calls + 1
  setmetatable({}, {
    __gc = function()
      local accepted, raised = pcall(target.call, table.unpack(arguments, 1, arguments.n))
      if not accepted then self:check_refusal(target, arguments, raised) end
    end,
  })
end

function Episode:step(target)
  local rng, world, other = self.rng, self.worlds[1], self.worlds[2]
  if rng:int(1, 12) == 1 then
    world, other = other, world
  end
  target = target or rng:pick(self.choices)
  local subject = target.type and world:pick(target.type)
  if target.type == "commands" and not subject then return self:step(BY_NAME["queue.commands"]) end
  if target.type and not subject then return end

  local arguments
  if not target.arguments then
    arguments = table.pack(spoil.junk(world, other), spoil.junk(world, other))
  else
    arguments = table.pack(target.arguments(world, rng, subject))
  end
  if target.type == "commands" and arguments.n > 0 and arguments[1] == nil then return end
  if subject then
    table.move(arguments, 1, arguments.n, 2)
    arguments[1], arguments.n = subject, arguments.n + 1
  end
  if target.arguments and not target.operator and rng:float() < self.wrong_share then
    spoil.arguments(arguments, world, other)
  end
  if target.name == "churn.pattern" and math.type(arguments[2]) and arguments[2] > LARGE then
    arguments[2] = 1 << 40
  end

  if rng:int(1, 200) == 1 and target.type and target.type ~= "rng" then
    return self:call_from_finalizer(target, arguments)
  end
  self:call(world, target, arguments)
end

-- The move handler of every resource. It makes more random calls, and now and then raises or yields.
function Episode:on_move(world, event)
  self.handler_calls = self.handler_calls + 1
  world:add(event)
  if self.depth > 2 then return end
  self.depth = self.depth + 1
  local choice = self.rng:int(1, 40)
  if choice <= 4 then
    self:call(world, BY_NAME[event.resource.kind .. ".release"], table.pack(event.resource))
  end
  if choice >= 30 then self:step(BY_NAME[choice >= 37 and "move.skip" or "move.barrier"]) end
  for _ = 1, self.rng:int(0, 3) do
    self:step()
  end
  self.depth = self.depth - 1
  if choice == 5 then error(spoil.own_error) end
  if choice == 6 and not select(2, coroutine.running()) then coroutine.yield() end
  if choice == 7 then collectgarbage() end
end

function Episode:steps(count)
  for i = 1, count do
    if self.finding then return end
    if self.failing_calls_in_30 > 0 and i % 1000 == 0 then collectgarbage() end
    self:step()
  end
end

function Episode:run()
  for i = 1, 2 do
    local options = describe.device(self.rng)
    if self.trace then io.stderr:write("open ", show(options, 0), "\n") end
    local world = World.new(churn.open(options), self.rng)
    function world.handler(event)
      self:on_move(world, event)
    end
    self.worlds[i] = world
    -- As under --report, whose collector hears every event.
    if self.rng:int(1, 3) == 1 then core.views.watch(world.dev) end
  end
  self:steps(self.rng:size(1000, 12000))
  for _, world in ipairs(self.worlds) do
    for _, name in ipairs { "device.check", "device.verify", "device.close" } do
      self:call(world, BY_NAME[name], table.pack(world.dev))
    end
    self:steps(40)
  end
end

local function run_episode(seed, totals, trace)
  local rng = churn.rng(seed)
  local self = {
    rng = rng,
    totals = totals,
    trace = trace,
    choices = weighted_targets(rng),
    worlds = {},
    depth = 0,
    handler_calls = 0,
  }
  self.wrong_share, self.failing_calls_in_30 = rng:pick { 0.03, 0.2, 0.5 }, rng:pick { 0, 0, 10 }
  -- The core reuses what Lua has collected, so the collector's timing would shift where an allocation fails.
  if self.failing_calls_in_30 > 0 then collectgarbage "stop" end
  setmetatable(self, Episode):run()
  collectgarbage "restart"
  return self.finding
end

-- Gives the first finding, if there is one.
function episode.run(seed, totals, trace)
  core.warm_up(require("vkchurn.device").defaults)
  local before = rig.held()
  local finding = run_episode(seed, totals, trace)
  -- What a finalizer holds is collected only in the cycle after it has run.
  collectgarbage()
  collectgarbage()
  local leaked = rig.held() - before
  return finding or leaked ~= 0 and ("%d host allocations leaked"):format(leaked)
end

return episode
