-- One run of `vkchurn exec`: the scenario that it stands for, run in this process, and the summary of its memory.
local core = require "vkchurn.core"
local coverage = require "vkchurn.application.coverage"
local evidence = require "vkchurn.device.evidence"
local execute = require "vkchurn.scenario.execute"
local expect = require "vkchurn.device.expect"
local fault = require "vkchurn.base.fault"
local Launch = require "vkchurn.application.launch"
local Refuser = require "vkchurn.application.refuser"
local scenario = require "vkchurn.scenario"
local summary = require "vkchurn.summary"
local tables = require "vkchurn.base.tables"
local uv = require "luv"
local verdict = require "vkchurn.application.verdict"

---@class vkchurn.GivenBudget
---@field heap string|integer a role or an index
---@field bytes integer
---@field text string as it was typed

---@class vkchurn.TrialSettings: vkchurn.LaunchOptions
---@field name string what views call the run
---@field placed_by string what they say has placed its memory
---@field description vkchurn.LaunchDescription
---@field profile string?
---@field budgets vkchurn.GivenBudget[]
---@field limits table as `dev:expect` takes them
---@field leaks string?
---@field any_status boolean? the program passes if it exits by itself
---@field monitors table<string, table> the settings of each, by module name
---@field watcher vkchurn.ApplicationWatcher?
---@field timeout number?
---@field watch vkchurn.SignalWatch

---@class vkchurn.TrialReply: vkchurn.Reply
---@field summary string?
---@field asked vkchurn.AskedBlocks? if it had a plan of refusals
---@field wrong_usage string? why the program was never started

---@class vkchurn.Trial
---@field package settings vkchurn.TrialSettings
---@field package dev vkchurn.Device
---@field package launch vkchurn.Launch?
---@field package asked vkchurn.AskedBlocks?
---@field package began number
---@field package asked_to_end number? when the program was sent SIGTERM
---@field package timed_out boolean?
---@field package explanation string? of the last refusal
---@field package pinned string? what pinned the blocks at that refusal
---@field package explaining number the seconds that explanations have taken
local Trial = {}
Trial.__index = Trial

-- How long a program gets to end by itself once the command is interrupted.
local GRACE_SECONDS = 2

local function now()
  return uv.hrtime() / 1e9
end

---@package
function Trial:check_time()
  local launch, timeout = assert(self.launch), self.settings.timeout
  if self.settings.watch.interrupted and not self.asked_to_end then
    self.asked_to_end, launch.killed = now(), true
    launch.process:send_signal "sigterm"
  end
  self.timed_out = timeout and not launch.crash and now() - self.began > timeout
  if self.timed_out or self.asked_to_end and now() - self.asked_to_end > GRACE_SECONDS then launch:stop() end
end

---The heap must be drawn while the program is held at the refusal. That takes a snapshot, so a program that is refused
---all the time gets it only for a twentieth of its time.
---@package
---@param raised vkchurn.Fault
function Trial:explain(raised)
  local began = now()
  local has_time = self.explaining < 1 + (began - self.began) / 20
  self.explanation = has_time and summary.refusal(self.dev, raised)
    or ("%s: %s"):format(raised.code, raised.message)
  self.pinned = has_time and summary.pinned(self.dev, raised.memory_heap) or ""
  self.explaining = self.explaining + now() - began
end

---A run that never got to the block has tested nothing. Under --fail-each that is no fault of the user's: the program
---took fewer blocks than in the plain run.
---@package
function Trial:check_that_a_block_was_refused()
  local plan, asked = assert(self.settings.refusal), assert(self.asked)
  local option = plan.keeps_on and "--fail-from" or "--fail-at"
  local unseen = ("%s %d refused nothing: the program asked for %s"):format(
    option,
    plan.number,
    summary.plural(asked.count, "block")
  )
  if plan.stack then unseen = "the program asked for no block from that call stack this time" end
  if not asked.refused and self.settings.any_status then scenario.skip(unseen) end
  evidence.ask { name = option, ran = asked.refused ~= nil, unseen = unseen }
end

---@package
function Trial:judge_ending()
  local launch, settings = assert(self.launch), self.settings
  local crash, kept = launch:take_crash(), launch:take_findings()
  if self.timed_out then fault.raise("timeout", ("timed out after %g s"):format(settings.timeout)) end
  if kept then error(kept) end
  if settings.watch:poll() then scenario.skip "interrupted" end
  -- A program that the real device let down may well fail, and that says nothing of the profile.
  if launch.refused_by_driver and not launch.crash then return end
  local refused = self.asked and self.asked.refused
  local is_under_wine = refused and not refused.hash
  local failed = crash
    or not settings.any_status and verdict.exit(launch)
    or is_under_wine and verdict.abort_under_wine(launch)
  if failed then error(failed) end
  if settings.refusal and settings.refusal.number then self:check_that_a_block_was_refused() end
end

---A later budget replaces one of the same name. Where two names are one heap, both hold, and so the smaller counts.
---@param dev vkchurn.Device
---@param budgets vkchurn.GivenBudget[]
local function set_budgets(dev, budgets)
  local latest, least = {}, {}
  for _, budget in ipairs(budgets) do
    latest[budget.heap] = budget.bytes
  end
  for name, bytes in pairs(latest) do
    local heap = core.heap_index(dev, name)
    least[heap] = math.min(least[heap] or bytes, bytes)
  end
  for _, heap in ipairs(tables.sorted_keys(least)) do
    dev:set_budget(heap, least[heap])
  end
end

---@package
---@param dev vkchurn.Device
function Trial:body(dev)
  local settings = self.settings
  self.dev = dev
  core.set_no_script(dev)
  set_budgets(dev, settings.budgets)
  expect.setter_names[dev] = "--max"
  local heaps = #dev:stats().memory_heaps
  for position in pairs(settings.limits.memory_heaps or {}) do
    if position > heaps then
      fault.refuse("--max: there is no memory heap %d; they run from 0 to %d", position - 1, heaps - 1)
    end
  end
  if next(settings.limits) then dev:expect(settings.limits) end
  local refuser = settings.refusal and Refuser(dev, settings.refusal)

  local launch = Launch.start(dev, settings.description, settings)
  self.launch = launch
  table.insert(launch.watchers, {
    waiting = function()
      self:check_time()
    end,
    refused = function(refusal, is_decisive)
      if is_decisive then self:explain(refusal.fault) end
    end,
  })
  launch.watchers[#launch.watchers + 1] = settings.watcher
  launch.watchers[#launch.watchers + 1] = refuser
  local has_ended, raised = pcall(launch.run_to_end, launch)
  self.asked = refuser and refuser.finish()
  if not has_ended then error(raised, 0) end
  self:judge_ending()
end

---@param leaks vkchurn.Leak[]
---@return vkchurn.Block[] snapshot with only what the summary reads
local function as_snapshot(leaks)
  local blocks, ranges = {}, {}
  for _, leak in ipairs(leaks) do
    table.insert(leak.kind == "block" and blocks or ranges, leak)
  end
  for i, block in ipairs(blocks) do
    block.ranges = i == 1 and ranges or {}
  end
  return blocks
end

---@package
---@return string?
function Trial:summarize_memory()
  local dev, launch = self.dev, assert(self.launch)
  local stats = dev:stats()
  local ran_to_its_end = launch.process.status and not (launch.fault or launch.crash)
  if stats.driver_allocations + stats.refused == 0 then
    return not launch.fault and "The program allocated no device memory." or nil
  end
  local text = summary.of(dev, {
    users = {
      { size = 0, ranges = core.mirror.peak(dev) } --[[@as any]],
    },
    leaks = ran_to_its_end and as_snapshot(dev:leaks()) or nil,
  })
  if not self.explanation then return text end
  local title = launch:fatal_refusal() and "The program ended on this refusal" or "The last refusal"
  -- A program that ends at once leaves its blocks as they were, and the text has listed them already.
  local pinned = text:find(self.pinned, 1, true) and "" or "\n" .. self.pinned
  local count = summary.plural(stats.refused, "refused block")
  return ("%s\n\n%s (%s in all):\n%s%s"):format(text, title, count, self.explanation, pinned)
end

---@package
---@param failure vkchurn.Failure?
---@return string?
function Trial:summarize(failure)
  local launch = assert(self.launch)
  local checked, kept = launch:checked(), launch.findings.kept
  local paragraphs = { self:summarize_memory() }
  paragraphs[#paragraphs + 1] = (checked.submissions > 0 or not launch.fault) and coverage.figures(checked)
    or nil
  tables.append(paragraphs, coverage.lists(launch.findings, checked))
  local is_the_verdict = failure and failure.fault and failure.fault.faults
  if kept.faults[1] and not is_the_verdict then
    paragraphs[#paragraphs + 1] = "The program was kept going past:\n" .. kept:text()
  end
  return paragraphs[1] and table.concat(paragraphs, "\n\n")
end

---There is no script whose line could be blamed.
---@param findings vkchurn.Findings
---@param failure vkchurn.Failure?
local function forget_script_lines(findings, failure)
  local faults = tables.append(tables.append({}, findings.kept.faults), findings.stray_writes.faults)
  if failure and failure.fault then
    failure.file, failure.line, failure.traceback, failure.locals = nil, nil, nil, nil
    faults[#faults + 1] = failure.fault
  end
  for _, raised in ipairs(faults) do
    raised.file, raised.line = nil, nil
  end
end

---@param settings vkchurn.TrialSettings
---@return table<string, vkchurn.Monitor>
local function start_monitors(settings)
  local monitors, viewed = {}, { name = settings.name, placed_by = settings.placed_by }
  function viewed.is_interrupted()
    return settings.watch:poll()
  end
  for module, own in pairs(settings.monitors) do
    monitors[module] = require(module).monitor(own, viewed)
  end
  return monitors
end

---@param settings vkchurn.TrialSettings
---@return vkchurn.TrialReply
---@return vkchurn.Launch?
return function(settings)
  local monitors = start_monitors(settings)
  local self = setmetatable({ settings = settings, began = now(), explaining = 0 }, Trial)
  local text
  monitors.summary = {
    finish = function(_, outcome)
      text = self.launch and self:summarize(outcome.failure)
    end,
  }
  local function body(dev)
    self:body(dev)
  end
  local declared =
    { name = "exec", options = { profile = settings.profile, leaks = settings.leaks }, body = body }
  local reply = execute.run(declared, { measure = true }, monitors) --[[@as vkchurn.TrialReply]]

  local failure, output = reply.failure, self.launch and self.launch.process:output() or ""
  for _, note in ipairs(self.launch and self.launch.notes or {}) do
    output = ("%svkchurn: note: %s\n"):format(output, note)
  end
  reply.summary, reply.seconds, reply.output, reply.asked = text, now() - self.began, output, self.asked
  if failure and self.asked and self.asked.refused then failure.refused_in = self.asked.refused.site end
  if failure and not self.launch then
    reply[failure.code == "no_device" and "no_device" or "wrong_usage"] = failure.message
  elseif self.launch then
    forget_script_lines(self.launch.findings, failure)
  end
  return reply, self.launch
end
