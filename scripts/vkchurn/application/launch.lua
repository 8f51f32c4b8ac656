-- A Vulkan program that runs on a device's profile. It is served only while the script is in one of its
-- methods, so the script sees its memory at rest.
local callback = require "vkchurn.application.callback"
local check_description = require "vkchurn.application.description"
local core = require "vkchurn.core"
local coverage = require "vkchurn.application.coverage"
local device = require "vkchurn.device"
local drivers = require "vkchurn.application.drivers"
local environment = require "vkchurn.application.environment"
local evidence = require "vkchurn.device.evidence"
local expect = require "vkchurn.device.expect"
local fault = require "vkchurn.base.fault"
local Findings = require "vkchurn.application.findings"
local Process = require "vkchurn.application.process"
local seam = require "vkchurn.device.seam"
local tables = require "vkchurn.base.tables"
local uv = require "luv"
local verdict = require "vkchurn.application.verdict"

local mirror = core.mirror

-- Lua code runs at least this often while a program is served, so that a timeout can stop the script.
local TICK_MS = 100

-- A program may be refused in every frame for hours. Beyond this many, the newest refusal replaces the last.
local MAX_REFUSALS_KEPT = 1000

-- Once the program has ended or crashed, what it has started gets this long to end too, or to begin using Vulkan.
local GRACE_SECONDS = 3

-- A program that the script never waited for gets this long after the scenario's body.
local UNATTENDED_SECONDS = 5

local UNATTENDED = "the script never waited for %s, which was still running %d s after the scenario had ended. "
  .. "Call app:wait(), or run it for some frames with app:frames()"

local LINGERED = "what %s had started was still running %d s after it, without Vulkan, and was killed"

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
---@field image fun(hash: integer)? of one that it has presented, if its driver `is_searching`
---@field exposure fun(exposure: vkchurn.Exposure)? likewise
---@field stack fun(stack: vkchurn.AskingStack)? before each block is asked for, if its driver `tells_stacks`
---@field ended fun()? once the mirror has all that it did

---What the command may ask of a launch, and a script may not.
---@class vkchurn.LaunchOptions
---@field shares_streams boolean? the program gets this process's standard streams
---@field on_stdout fun(text: string)? is otherwise given what it prints there
---@field driver vkchurn.Driver? in place of the description's
---@field refusal vkchurn.RefusalPlan? the driver then tells the stacks that ask for blocks

---What stands behind a script's `app`.
---@class vkchurn.Launch
---@field name string the program's
---@field process vkchurn.ProgramProcess
---@field frames integer
---@field watchers vkchurn.ApplicationWatcher[]
---@field refusals vkchurn.Fault[]
---@field last_refusal vkchurn.Refusal? the last, unless that was only a fallback for an earlier one
---@field refused_blocks integer
---@field refused_by_driver integer? the size of a block that the profile allows, and the real device did not
---@field spilled_before integer the device's count when it started
---@field fault vkchurn.Fault? what the program did wrong, which has ended it
---@field crash vkchurn.Crash? the first
---@field crash_fault vkchurn.Fault? once it has ended
---@field killed boolean? by vkchurn
---@field is_watched boolean? in the window, which may pause it at any frame
---@field ended boolean?
---@field findings vkchurn.Findings
---@field notes string[] from the layer, each once
---@field package last_checked vkchurn.Checked? once it has ended
---@field dev vkchurn.Device
---@field package check vkchurn.Check that the program was seen. It holds a fault until that is raised
---@field package races_check vkchurn.Check It holds what the program was kept going past, until the script asks
---@field package ending_check vkchurn.Check that its end was seen. It holds a bad one until the script asks
---@field was_served boolean?
---@field package idle_since number? when nothing was left to wait for
---@field package channel userdata
---@field package poll any
---@field package timer any
---@field package validation vkchurn.Validation?
---@field package grants_at_frame integer?
---@field package grants_at_end integer?
local Launch = {}
Launch.__index = Launch

---@type table<vkchurn.Device, vkchurn.Launch[]> those that have not ended
local running = setmetatable({}, { __mode = "k" })

local wake = callback(function() end)

local function now()
  return uv.hrtime() / 1e9
end

---@param dev vkchurn.Device
---@param description vkchurn.LaunchDescription
---@param options vkchurn.LaunchOptions?
---@return vkchurn.Launch
function Launch.start(dev, description, options)
  options = options or {}
  local words = check_description(description)
  local findings = Findings.new(description)
  -- A socket's path must be short, so TMPDIR is not asked.
  local folder, problem = uv.fs_mkdtemp "/tmp/vkchurn-XXXXXX"
  if not folder then fault.raise("invalid_state", "cannot make a temporary folder: " .. problem) end
  local socket = folder .. "/socket"
  local driver = tables.merged(
    options.driver or drivers.of_description(description),
    { tells_stacks = options.refusal ~= nil }
  )
  local channel, variable = mirror.open(dev, socket, description.frames == "submit", driver)
  local validate = device.options_of[dev].validate
  local validation = validate and require("vkchurn.application.validation").open(folder, findings) or nil
  local skipped = description.skip_frames
  local own = {
    [variable] = socket,
    VKCHURN_SKIP_FRAMES = type(skipped) == "table" and table.concat(skipped, "\n") or skipped,
  }
  local changes = { description.env or {}, own, validation and validation.variables }
  local process
  process, problem = Process.spawn(words, {
    env = environment.with_layer(changes, validate),
    cwd = description.cwd,
    folder = folder,
    shares_streams = options.shares_streams,
    on_stdout = options.on_stdout,
  })
  if not process then
    mirror.close(dev, channel)
    if validation then validation:close() end
    fault.raise("invalid_argument", ("cannot run %s: %s"):format(words[1], problem))
  end

  local self =
    setmetatable({ dev = dev, name = words[1], process = process, channel = channel, frames = 0 }, Launch)
  self.poll, self.timer = uv.new_poll(mirror.describe(dev, channel).descriptor), uv.new_timer()
  self.validation, self.watchers, self.refusals, self.notes = validation, {}, {}, {}
  self.findings = findings
  self.refused_blocks, self.spilled_before = 0, mirror.totals(dev).spilled
  self.check = evidence.ask {
    name = "application",
    unseen = ("%s was never run"):format(self.name),
    finish = function()
      self:finish()
    end,
  }
  self.races_check = evidence.ask { name = "races", ran = true }
  self.ending_check = evidence.ask { name = "ending", ran = true }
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
  local has_failed = self.crash or not self.killed and self.process.status ~= 0
  if not last or not self.ended or not has_failed then return nil end
  return last.grants == self.grants_at_end and self.frames <= last.frame + 1 and last or nil
end

---@package
---@param raised vkchurn.Fault
---@param block vkchurn.RefusedBlock|{ by_limits: boolean, by_driver: boolean }
function Launch:on_refusal(raised, block)
  local last, grants = self.last_refusal, mirror.grants(self.dev)
  local refusal =
    { fault = raised, block = block, by_limits = block.by_limits, frame = self.frames, grants = grants }
  -- An allocator that is refused tries other memory types, but it is its first choice that says what went wrong.
  local is_fallback = last
    and last.grants == grants
    and last.frame == self.frames
    and last.block.request.size == block.request.size
    and last.block.memory_type ~= block.memory_type
  self.refusals[math.min(#self.refusals + 1, MAX_REFUSALS_KEPT)] = raised
  self.last_refusal, self.refused_blocks = is_fallback and last or refusal, self.refused_blocks + 1
  local profile = device.options_of[self.dev].profile
  if block.by_driver and profile and profile ~= "native" then self.refused_by_driver = block.size end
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

---A broken limit does not end the program, so a script may catch its fault and go on.
---@package
---@param check function one of `expect`'s
---@param ... any
function Launch:check_limits(check, ...)
  local held, broken = pcall(check, self.dev, ...)
  if not held and not fault.is(broken) then error(broken, 0) end
  self.check.fault = self.check.fault or broken
end

---Takes in one piece of news.
---@package
---@param holds_frames boolean?
---@return string? news see bindings/mirror.c
function Launch:serve(holds_frames)
  local news, detail, block = mirror.serve(self.dev, self.channel, holds_frames)
  if news == "refusal" then
    self:on_refusal(detail, block)
  elseif news == "ceiling" then
    self:check_limits(expect.check_moment)
  elseif news == "crash" then
    self.crash = self.crash or detail
  elseif news == "fault" or news == "lost" then
    self.fault = self.fault or detail or verdict.lost(self)
  elseif news == "finding" then
    self.findings:add(detail)
    self.fault = self.fault or self.findings.fatal
  elseif news == "image" or news == "exposure" or news == "stack" then
    for _, watcher in ipairs(self.watchers) do
      if watcher[news] then watcher[news](detail) end
    end
  elseif news == "note" and not tables.find(self.notes, detail) then
    self.notes[#self.notes + 1] = detail
    io.stderr:write("vkchurn: note: ", detail, "\n")
  end
  return news
end

---@return vkchurn.Checked
function Launch:checked()
  return self.last_checked or self.findings:complete(mirror.describe(self.dev, self.channel).checked)
end

---@package
function Launch:judge_findings()
  local check, kept = self.races_check, self.findings.kept.faults
  check.fault = not self.fault and self.findings:verdict(self.name, self.ending_check.fault) or nil
  check.remark = coverage.remark(self.findings, self:checked())
  check.details = { checked = self:checked(), faults = kept }
end

---Takes in what the program did before it ended, and works out what that shows.
---@package
function Launch:judge()
  local dev = self.dev
  while not self.fault and self:serve() do
  end
  local seen = mirror.describe(dev, self.channel)
  mirror.close(dev, self.channel)
  self.grants_at_end = mirror.grants(dev)
  if self.validation then self.validation:close(seen) end
  self.fault = self.fault or self.findings.fatal
  self.last_checked = self.findings:complete(seen.checked)
  for _, watcher in ipairs(self.watchers) do
    if watcher.ended then watcher.ended() end
  end

  self.check.ran, self.check.unseen = seen.instances > 0, verdict.never_loaded(self)
  self.crash_fault = verdict.crash(self, seen)
  if not (self.check.ran or self.killed or self.crash_fault) then
    self.fault = self.fault or evidence.inconclusive(self.check.name, self.check.unseen)
  end
  self.ending_check.fault = verdict.bad_ending(self)
  self:judge_findings()
  self:check_limits(expect.check_end, self.grants_at_end == self.grants_at_frame)
  self.check.fault = self.fault or self.check.fault
  verdict.ask_for_evidence(self, seen)
end

---Ends the program and all that it has started.
function Launch:stop()
  if self.ended then return end
  uv.run "nowait" -- It may have ended by itself since it was last served.
  self.ended, self.killed = true, self.killed or not self.process.exited
  self.poll:close()
  self.timer:close()
  self.process:stop()
  for i, launch in ipairs(running[self.dev]) do
    if launch == self then table.remove(running[self.dev], i) end
  end
  self:judge()
end

---Raises the fault that ended the program, or a limit that it has broken since the last call.
function Launch:raise_fault()
  local raised = self.check.fault or self.fault
  self.check.fault = nil
  if raised then error(raised) end
end

---Once the script has asked how the program ended, a crash or an exit status is the script's to judge.
---@return vkchurn.Fault?
function Launch:take_crash()
  self.ending_check.fault = nil
  return self.crash_fault
end

---The faults that the program was kept going past fail its scenario, until the script has taken them.
---@return vkchurn.Fault? verdict for them all, once it has ended
function Launch:take_findings()
  local raised = self.races_check.fault
  self.races_check.fault, self.findings.has_untold = nil, false
  return raised
end

---@package
function Launch:sleep()
  self.poll:start("r", wake)
  self.timer:start(TICK_MS, TICK_MS, wake)
  uv.run "once"
  self.poll:stop()
  self.timer:stop()
end

---A launcher may exit and leave the work to others, so the program's own end is not yet the end of the run.
---@package
---@return boolean
function Launch:has_lingered()
  local is_idle = self.crash
    or self.process.exited and mirror.describe(self.dev, self.channel).using_vulkan == 0
  self.idle_since = is_idle and (self.idle_since or now()) or nil
  if not self.idle_since or now() - self.idle_since <= GRACE_SECONDS then return false end
  self.check.remark = not self.crash and LINGERED:format(self.name, GRACE_SECONDS) or nil
  return true
end

---Serves the program until its next frame. Once it has done wrong, this raises that fault.
---@param holds boolean? holds it there
---@return boolean has_frame false if it has ended
function Launch:run_to_frame(holds)
  self.was_served = true
  while not self.ended and not self.check.fault do
    local all_ended = self.process.all_ended
    local news = self:serve(holds)
    if self.validation and (news == "frame" or not news) then
      self.validation:poll()
      self.fault = self.fault or self.findings.fatal
    end
    if self.fault or all_ended and not news or self:has_lingered() then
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
  self:raise_fault()
  return false
end

function Launch:run_to_end()
  while self:run_to_frame(self.is_watched) do
  end
end

---The scenario's body has ended. A program that it left at a frame ends there. One that it never waited for has done
---nothing yet, so it is run now, and judged as `vkchurn exec` would.
---@package
function Launch:finish()
  if self.ended or self.was_served then return self:stop() end
  local began = now()
  local function waiting()
    if now() - began > UNATTENDED_SECONDS then
      error(evidence.inconclusive("application", UNATTENDED:format(self.name, UNATTENDED_SECONDS)))
    end
  end
  table.insert(self.watchers, { waiting = waiting })
  self:run_to_end()
end

-- The device closes whatever its programs have done, and then raises what the script has not yet heard.
seam.add_hook("limits", function(close, _, type_name, name)
  if type_name ~= "device" or name ~= "close" then return nil end
  return function(dev, ...)
    local first
    while running[dev] and running[dev][1] do
      local launch = running[dev][1]
      local _, raised = pcall(function()
        launch:stop()
        launch:raise_fault()
      end)
      first = first or raised
    end
    close(dev, ...)
    if first then error(first, 0) end
  end
end)

return Launch
