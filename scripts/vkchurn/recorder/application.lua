-- `--record` for a scenario that launches a program: a monitor that keeps the program's requests, and the budgets and
-- limits that it ran under, in the form of an imported capture.
local core = require "vkchurn.core"
local evidence = require "vkchurn.device.evidence"
local literal = require "vkchurn.base.literal"
local recording = require "vkchurn.import.recording"
local seam = require "vkchurn.device.seam"

---What the monitor hands to the reporter.
---@class vkchurn.RecordedApplication
---@field path string a temporary file with the scenario's body, which the reporter removes
---@field profile vkchurn.Profile
---@field options table

---@class vkchurn.ApplicationRecorder
---@field launches vkchurn.Launch[]
---@field package calls vkchurn.Recording
---@field package dev vkchurn.Device
---@field package options table
---@field package hook vkchurn.Hook
local Recorder = {}
Recorder.__index = Recorder

---@package
---@param launch vkchurn.Launch
function Recorder:follow(launch)
  self.launches[#self.launches + 1] = launch
  local function refused(refusal)
    local block = refusal.block
    -- The replay has no driver, and an allocator asks for other blocks, so a budget must refuse this one if the
    -- program ends on it.
    local reserved = self.dev:stats().memory_heaps[refusal.fault.memory_heap + 1].reserved
    block.budget = not refusal.by_limits and reserved or nil
    block.on_purpose = not (refusal.by_limits or block.by_driver) or nil
    recording.add_refusal(self.calls, block, launch.last_refusal.block)
  end
  local function ended()
    self.calls:put_line "app:ended()"
  end
  table.insert(launch.watchers, { refused = refused, ended = ended })
end

---The line of source for each call of the script's that a replay must repeat.
local LINES = {
  set_budget = function(dev, heap, bytes)
    return ("app:budget(%d, %s)"):format(
      core.heap_index(dev, heap),
      recording.size_source(math.tointeger(bytes) --[[@as integer]])
    )
  end,
  expect = function(_, limits)
    return "app:limit " .. literal.value(limits)
  end,
}

---@param dev vkchurn.Device
---@param options vkchurn.ScenarioOptions
---@return vkchurn.ApplicationRecorder
function Recorder.start(dev, options)
  local self = setmetatable({ dev = dev, calls = recording.new(), launches = {} }, Recorder)
  self.calls:put_line "app:group_blocks_by_type()"
  core.mirror.record(dev, self.calls)
  self.options = { leaks = options.leaks, expect = options.expect }
  require("vkchurn.device").on_launch(dev, function(launch)
    self:follow(launch)
  end)
  self.hook = seam.add_hook("record", function(call, _, type_name, name)
    if type_name ~= "device" or not LINES[name] then return nil end
    return function(owner, ...)
      call(owner, ...)
      if rawequal(owner, dev) then self.calls:put_line(LINES[name](dev, ...)) end
    end
  end)
  return self
end

-- The replay's own calls lead to the first three. The others stop the script or the run, and are not the program's.
local NOT_RAISED_AGAIN = { expectation = true, leak = true, expect = true, error = true, timeout = true }

---Ends the recording as the run ended.
---@package
---@param outcome vkchurn.Outcome
function Recorder:add_ending(outcome)
  -- The checks are heard only after the monitors, and what they hold may be the fault that the scenario expects.
  local failure = outcome.failure ---@type (vkchurn.Failure|vkchurn.Fault)?
  local is_undecided = outcome.status == "passed" or failure and failure.code == "expect"
  failure = is_undecided and outcome.raised == nil and evidence.objection() or failure
  -- Leaks decide only a run that has nothing else wrong, and to count them the replay must keep jobs off their blocks.
  if failure and failure.code ~= "leak" and failure.code ~= "expect" then self.options.leaks = nil end
  -- A program that gave up on a refusal ends the replay there, unless the run went on to another program or fault.
  local last = self.launches[#self.launches]
  local is_decisive = not failure or failure.code ~= "leak" and failure.code ~= "expectation"
  local has_kept_going = failure and (failure.fault or failure).faults
  local fatal = is_decisive and not (last.fault or has_kept_going) and last:fatal_refusal()
  if fatal then return recording.end_on_refusal(self.calls, fatal.block) end
  -- What the scenario expects is no failure, but its recording expects it too.
  local wrong = failure or outcome.status == "passed" and outcome.raised
  if not wrong or NOT_RAISED_AGAIN[wrong.code] then return end
  local raised = wrong.fault or wrong
  local fields = { code = wrong.code, message = wrong.message }
  fields.cause, fields.signal, fields.stack = raised.cause, raised.signal, raised.stack
  self.calls:put_line("app:fault " .. literal.value(fields))
end

---@param outcome vkchurn.Outcome
---@return { application: vkchurn.RecordedApplication?, problem: string? }? monitored nil if nothing was launched
function Recorder:finish(outcome)
  self.hook:remove()
  local calls <close> = self.calls
  local open, info = pcall(self.dev.info, self.dev)
  if open then core.mirror.record(self.dev, nil) end
  if not self.launches[1] then return nil end
  if not open then return { problem = "the scenario closed the device that its application ran on" } end
  self:add_ending(outcome)
  self.options.default_vma_options = recording.put_families(calls, self.dev)

  local path = os.tmpname()
  local out <close> = require("vkchurn.base.output").open(path)
  local written, problem = pcall(function()
    recording.write_body(calls, out)
    out:commit()
  end)
  if written then return { application = { path = path, profile = info.profile, options = self.options } } end
  os.remove(path)
  return { problem = tostring(problem) }
end

local COPY_BYTES = 1 << 16

---The reporter's part: adds the scenario to a file that may hold others.
---@param out vkchurn.Output
---@param name string
---@param recorded vkchurn.RecordedApplication
---@param is_first boolean
function Recorder.write(out, name, recorded, is_first)
  local body <close> = assert(io.open(recorded.path, "rb"))
  os.remove(recorded.path)
  -- Each scenario has a local variable, and Lua allows only 200 in a scope.
  out:write(
    is_first and "" or "\ndo",
    recording.opening { name = name, profile = recorded.profile, options = recorded.options }
  )
  for text in body:lines(COPY_BYTES) do
    out:write(text)
  end
  out:write(is_first and "" or "end\n")
end

return Recorder
