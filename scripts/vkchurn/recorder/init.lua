-- The two ends of `--record`: a monitor in the worker, and a reporter in the command.
local core = require "vkchurn.core"
local profile = require "vkchurn.profile"

local recorder = {}

---@class vkchurn.RecordSettings
---@field record string? the file to write
---@field as_data boolean? asks for the program in place of its source
---@field only_applications boolean?
---@field timeout number? this and the next: if the command line gave it
---@field max_memory integer?
---@field crash vkchurn.CrashRecording?

---A crash takes the recording along, so the scenario runs twice more. The first of those runs counts the beginnings
---and ends of its calls, and the second saves its recording when it gets to the last of them.
---@class vkchurn.CrashRecording
---@field path string the first run adds a byte for each, and the second replaces them with the encoded result
---@field count integer? what the first run counted

---@param crash vkchurn.CrashRecording
---@param result_so_far fun(): table
---@return fun() on_progress
local function follow_to_crash(crash, result_so_far)
  local file, count = assert(io.open(crash.path, "wb")), 0
  file:setvbuf "no"
  return function()
    count = count + 1
    if not crash.count then assert(file:write ".") end
    if count == crash.count then assert(file:write(require("vkchurn.base.wire").encode(result_so_far()))) end
  end
end

---What a shrunk file may try in place of the whole profile.
---@param given any the scenario's option
---@param whole vkchurn.Profile
---@return string|table|nil
local function short_form_of(given, whole)
  -- A table that lists its memory types, as a recording's does, is no shorter, but may be a copy of a built-in one.
  local is_table = type(given) == "table"
  if is_table and not given.types then return given end
  for _, name in ipairs(profile.names) do
    if
      name ~= "native"
      and (name == given or is_table and profile.have_same_heaps(assert(profile.resolve(name)), whole))
    then
      return name
    end
  end
end

---@param settings vkchurn.RecordSettings
---@return vkchurn.Monitor
local function monitor_calls(settings)
  local calls = require("vkchurn.recorder.calls").install(settings)
  local given_profile

  local function result_of(recording, problem)
    if not recording then return { problem = problem } end
    if not settings.as_data then return { body = require("vkchurn.recorder.source").body(recording) } end
    recording.given_profile = given_profile
    return { serialized = require("vkchurn.recorder.program").encode(recording) }
  end

  return {
    start = function(dev, options)
      given_profile = short_form_of(options.profile, dev:info().profile)
      calls:start_scenario(dev, options)
      if not settings.crash then return end
      core.wait_after_each_submit(dev)
      calls.on_progress = follow_to_crash(settings.crash, function()
        return result_of(calls:finish_early())
      end)
      calls.on_progress()
    end,
    finish = function(_, outcome)
      if outcome.status == "skipped" then return nil end
      return result_of(calls:finish(outcome))
    end,
  }
end

---Records one scenario, from inside its Lua state. If the scenario launches a program, the program's requests are
---recorded in place of the scenario's calls.
---@param settings vkchurn.RecordSettings
---@return vkchurn.Monitor
function recorder.monitor(settings)
  local calls = not settings.only_applications and monitor_calls(settings)
  local applications ---@type vkchurn.ApplicationRecorder
  return {
    start = function(dev, options)
      applications = require("vkchurn.recorder.application").start(dev, options)
      if calls then calls.start(dev, options) end
    end,
    finish = function(dev, outcome)
      if settings.as_data and applications.launches[1] then
        return { problem = "it launches a program. Write that down with --record, and give the recording" }
      end
      return applications:finish(outcome) or calls and calls.finish(dev, outcome)
    end,
  }
end

---The runner's reporter: every run becomes a scenario of the one file.
---@param settings { record: string, only_applications: boolean? }
---@return table hooks
function recorder.reporter(settings)
  local source = require "vkchurn.recorder.source"
  local out, count, notes = nil, 0, {}
  return {
    result = function(result)
      local data = result.monitored and result.monitored["vkchurn.recorder"]
      if not (data and (data.body or data.application)) then
        local reason = data and data.problem or result.failure and "it ended with " .. result.failure.code
        notes[#notes + 1] = reason and ("not recorded: %s: %s"):format(result.label, reason) or nil
        return
      end
      if not out then
        out = require("vkchurn.base.output").open(settings.record)
        local command = settings.only_applications and "exec" or "run"
        out:write(source.header { ("Recorded by `vkchurn %s --record`."):format(command) })
      end
      count = count + 1
      if data.body then return out:write("\n", source.scenario(result.label, data.body)) end
      require("vkchurn.recorder.application").write(out, result.label, data.application, count == 1)
    end,
    finish = function()
      if out then out:commit() end
      notes[#notes + 1] = out
          and ("recorded %d run%s in %s"):format(count, count == 1 and "" or "s", settings.record)
        or "nothing was recorded"
      return table.concat(notes, "\n")
    end,
  }
end

return recorder
