-- `dev:launch`: a Vulkan program that runs on a device's profile. It is served only while the script is in one of its
-- methods, so the script sees its memory at rest.
local Process = require "vkchurn.application.process"
local callback = require "vkchurn.application.callback"
local check_description = require "vkchurn.application.description"
local core = require "vkchurn.core"
local device = require "vkchurn.device"
local environment = require "vkchurn.application.environment"
local expect = require "vkchurn.expect"
local fault = require "vkchurn.fault"
local seam = require "vkchurn.seam"
local signature = require "vkchurn.signature"
local uv = require "luv"

local mirror = core.mirror

local application = {}

-- Lua code runs at least this often while a program is served, so that a timeout can stop the script.
local TICK_MS = 100

-- A program may be refused in every frame for hours. Beyond this many, the newest refusal replaces the last.
local MAX_REFUSALS_KEPT = 1000

local NEVER_LOADED = "%s %s, and never loaded vkchurn's Vulkan layer, so nothing was tested. It may not use "
  .. "Vulkan, or may have failed before it created an instance (is there a display?). Or it is a 32-bit or setuid "
  .. "program, runs in a sandbox, clears its environment, or leaves its work to a process that outlives it"

---A block that was refused.
---@class vkchurn.Refusal
---@field fault vkchurn.Fault
---@field block vkchurn.RefusedBlock
---@field by_limits boolean the profile or a budget refused it
---@field frame integer
---@field grants integer how often the program had got memory until then

---Is told of a program's refusals while it is held at them, and of the passing of time.
---@class vkchurn.ApplicationWatcher
---@field refused fun(refusal: vkchurn.Refusal, is_decisive: boolean)?
---@field waiting fun()?

---What stands behind a script's `app`.
---@class vkchurn.Launch
---@field name string the program's
---@field process vkchurn.ProgramProcess
---@field frames integer
---@field watchers vkchurn.ApplicationWatcher[]
---@field refusals vkchurn.Fault[]
---@field last_refusal vkchurn.Refusal? the last, unless that was only a fallback for an earlier one
---@field fault vkchurn.Fault? what the program did wrong
---@field killed boolean? by vkchurn
---@field is_watched boolean? in the window, which may pause it at any frame
---@field ended boolean?
---@field package dev vkchurn.Device
---@field package channel userdata
---@field package poll any
---@field package timer any
---@field package validation vkchurn.Validation?
---@field package notes table<string, true>
---@field package grants_at_frame integer?
---@field package grants_at_end integer?
local Launch = {}
Launch.__index = Launch

---@type table<vkchurn.Device, vkchurn.Launch[]> those that have not ended
local running = setmetatable({}, { __mode = "k" })

local wake = callback(function() end)

---@param dev vkchurn.Device
---@param description vkchurn.LaunchDescription
---@param shares_streams boolean? the program gets this process's standard streams
---@return vkchurn.Launch
function application.start(dev, description, shares_streams)
  local words = check_description(description)
  local channel, descriptor, variable, name = mirror.open(dev, description.frames == "submit")
  local validate = device.options_of[dev].validate
  local validation = validate and require("vkchurn.application.validation").open() or nil
  local changes = { description.env or {}, { [variable] = name }, validation and validation.variables }
  local process, problem = Process.spawn(words, {
    env = environment.with_layer(changes, validate),
    cwd = description.cwd,
    marker = variable .. "=" .. name,
    shares_streams = shares_streams,
  })
  if not process then
    mirror.close(dev, channel)
    if validation then validation:close() end
    fault.raise("invalid_argument", ("cannot run %s: %s"):format(words[1], problem))
  end

  local self =
    setmetatable({ dev = dev, name = words[1], process = process, channel = channel, frames = 0 }, Launch)
  self.poll, self.timer, self.validation = uv.new_poll(descriptor), uv.new_timer(), validation
  self.watchers, self.refusals, self.notes = {}, {}, {}
  running[dev] = running[dev] or {}
  table.insert(running[dev], self)
  for _, listener in ipairs(device.launch_listeners[dev] or {}) do
    listener(self)
  end
  return self
end

---@return string ending such as "exited with status 1"
function Launch:ending()
  local process = self.process
  return process.signal and "was killed by " .. process.signal or "exited with status " .. process.status
end

---A program ended on a refusal if it failed, got no memory afterwards, and presented no more than the frame that it
---was in.
---@return vkchurn.Refusal?
function Launch:fatal_refusal()
  local last = self.last_refusal
  if not last or not self.ended or self.killed or self.process.status == 0 then return nil end
  return last.grants == self.grants_at_end and self.frames <= last.frame + 1 and last or nil
end

---@package
---@param raised vkchurn.Fault
---@param block vkchurn.RefusedBlock|{ by_limits: boolean? }
function Launch:on_refusal(raised, block)
  local last, grants = self.last_refusal, mirror.grants(self.dev)
  local refusal =
    { fault = raised, block = block, by_limits = block.by_limits, frame = self.frames, grants = grants }
  -- An allocator that finds its heap full tries the others, but it is the first heap that says what went wrong.
  local is_fallback = last
    and last.grants == grants
    and last.frame == self.frames
    and last.fault.requested == raised.requested
    and last.fault.memory_heap ~= raised.memory_heap
  self.refusals[math.min(#self.refusals + 1, MAX_REFUSALS_KEPT)] = raised
  self.last_refusal = is_fallback and last or refusal
  for _, watcher in ipairs(self.watchers) do
    if watcher.refused then watcher.refused(refusal, not is_fallback) end
  end
end

---@package
function Launch:on_frame()
  local dev = self.dev
  self.frames, self.grants_at_frame = self.frames + 1, mirror.grants(dev)
  expect.follow(dev, "the application", dev.frame + 1)
  dev:next_frame()
  expect.check_frame(dev)
end

---Takes in one piece of news.
---@package
---@param holds_frames boolean?
---@return ("frame"|"refusal"|"note"|"fault")?
function Launch:serve(holds_frames)
  local news, detail, block = mirror.serve(self.dev, self.channel, holds_frames)
  if news == "refusal" then
    self:on_refusal(detail, block)
  elseif news == "fault" then
    self.fault = self.fault or detail
  elseif news == "note" and not self.notes[detail] then
    self.notes[detail] = true
    io.stderr:write("vkchurn: note: ", detail, "\n")
  end
  return news
end

---@package
function Launch:check_validation()
  local report = not self.fault and self.validation and self.validation:report()
  if report then self.fault = core.new_fault("validation", "the validation layer reported: " .. report) end
end

---Ends the program, and takes in what it did before that unless the device is of no more use.
---@param discard boolean?
function Launch:stop(discard)
  if self.ended then return end
  self.ended, self.killed = true, self.killed or not self.process.exited
  self.process:stop()
  self.poll:close()
  self.timer:close()
  for i, launch in ipairs(running[self.dev]) do
    if launch == self then table.remove(running[self.dev], i) end
  end
  if self.validation then self.validation:close() end
  uv.run "nowait"
  if discard then return end

  while not self.fault and self:serve() do
  end
  self:check_validation()
  local _, ever_connected = mirror.processes(self.dev, self.channel)
  mirror.close(self.dev, self.channel)
  if ever_connected == 0 and not self.killed then
    local printed = self.process.output and self.process.output:text():sub(-1000):match "^%s*(.-)%s*$" or ""
    local message = NEVER_LOADED:format(self.name, self:ending())
      .. (printed ~= "" and ". It printed:\n" .. printed or "")
    self.fault = core.new_fault("invalid_state", message)
  end
  self.grants_at_end = mirror.grants(self.dev)
  expect.follow(self.dev, "the application", nil, self.grants_at_end == self.grants_at_frame)
end

---@package
function Launch:sleep()
  self.poll:start("r", wake)
  self.timer:start(TICK_MS, TICK_MS, wake)
  uv.run "once"
  self.poll:stop()
  self.timer:stop()
end

---Serves the program until its next frame. Once it has done wrong, this raises that fault.
---@param holds boolean? holds it there
---@return boolean has_frame false if it has ended
function Launch:run_to_frame(holds)
  while not self.ended do
    local had_exited = self.process.exited
    local news = self:serve(holds)
    if news == "frame" then self:check_validation() end
    if self.fault or had_exited and not news and mirror.processes(self.dev, self.channel) == 0 then
      self:stop()
    elseif news == "frame" then
      self:on_frame()
    elseif not news then
      self:sleep()
    end
    for _, watcher in ipairs(self.watchers) do
      if watcher.waiting then watcher.waiting() end
    end
    if news == "frame" and not self.ended then return true end
  end
  if self.fault then error(self.fault) end
  return false
end

function Launch:run_to_end()
  while self:run_to_frame(self.is_watched) do
  end
end

seam.add_hook("limits", function(close, _, type_name, name)
  if type_name ~= "device" or name ~= "close" then return nil end
  return function(dev, ...)
    while running[dev] and running[dev][1] do
      running[dev][1]:stop(true)
    end
    return close(dev, ...)
  end
end)

-- ---- What a script holds ----

---@type table<vkchurn.Application, vkchurn.Launch>
local launches = setmetatable({}, { __mode = "k" })

---@param app any
---@return vkchurn.Launch
local function launch_of(app)
  return launches[app]
    or fault.raise(
      "invalid_argument",
      "self (call methods with ':'): expected application, got " .. type(app)
    )
end

local methods = {}

---@param app vkchurn.Application
function methods.frames(app)
  local launch = launch_of(app)
  return function()
    return launch:run_to_frame(true) and launch.frames or nil
  end
end

---@param app vkchurn.Application
function methods.wait(app)
  local launch = launch_of(app)
  launch:run_to_end()
  if launch.process.signal then return nil, launch.process.signal end
  return launch.process.status
end

---@param app vkchurn.Application
function methods.kill(app)
  local launch = launch_of(app)
  if launch.ended then return end
  launch:stop()
  if launch.fault then error(launch.fault) end
end

---@param app vkchurn.Application
function methods.output(app)
  return launch_of(app).process.output:text()
end

---@param app vkchurn.Application
function methods.refusals(app)
  local refusals = launch_of(app).refusals
  return table.move(refusals, 1, #refusals, 1, {})
end

local Application = { __name = "application", __index = signature.enforce("application:", methods) }

function Application.__close(app)
  app:kill()
end

---@param dev vkchurn.Device
---@param description vkchurn.LaunchDescription
---@return vkchurn.Application
function application.launch(dev, description)
  local app = setmetatable({}, Application)
  launches[app] = application.start(dev, description)
  return app
end

return application
