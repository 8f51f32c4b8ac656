-- The functions that stored scenarios call, and the two ends of `run --record`: one in a worker, one in the command.
local record = {}

---The version of the recorded, shrunk and imported files that this release writes.
record.FORMAT = 3

---A stored file calls this first. It refuses a later format.
---@param version integer
function record.format(version)
  if math.type(version) ~= "integer" or version < 1 or version > record.FORMAT then
    local message = "this file has format %s, and this vkchurn reads up to format %d: upgrade it"
    require("vkchurn.fault").raise("unsupported", message:format(version, record.FORMAT))
  end
  -- Release 0.1.0 ignored extra arguments and recorded them, so its files may hold some.
  if version == 1 then require("vkchurn.core").ignore_extra() end
end

---A move handler that calls the next of `handlers` each time, and nothing after the last.
---@param handlers fun(event: vkchurn.Move)[]
---@return fun(event: vkchurn.Move)
function record.turns(handlers)
  local turn = 0
  return function(event)
    turn = turn + 1
    if handlers[turn] then handlers[turn](event) end
  end
end

---Raises a fault that ended the recorded run, but that none of its recorded calls raised.
---@param code string
---@param message string
function record.raise(code, message)
  require("vkchurn.fault").raise(code, message)
end

---Gives the device's mirror a message, as the layer would for an application. A replay calls this for what no call of
---the API can repeat, such as an alias or a leaked block, and so a recording of that replay holds it too.
---@param dev vkchurn.Device
---@param message_type string
---@param message table its fields are in bindings/mirror.c
function record.tell(dev, message_type, message)
  local mirror = require("vkchurn.core").mirror
  local news, raised = mirror.tell(dev, message_type, message)
  if news == "fault" or news == "refusal" then error(raised, 0) end
  mirror.settle(dev)
end

---Checks the device's limits as those of a launched program are checked between its frames.
---@param dev vkchurn.Device
---@param when "moment"|"end"
---@param only_freed boolean? it has got no memory since its last frame
function record.check_limits(dev, when, only_freed)
  local expect = require "vkchurn.expect"
  if when == "moment" then return expect.check_moment(dev) end
  expect.check_end(dev, only_freed == true)
end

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
    if count == crash.count then
      assert(file:write(require("vkchurn.runner.wire").encode(result_so_far())))
    end
  end
end

---@param settings vkchurn.RecordSettings
---@return vkchurn.Monitor
local function monitor_calls(settings)
  local recorder = require("vkchurn.record.recorder").install(settings)
  local given_profile

  local function result_of(recording, problem)
    if not recording then return { problem = problem } end
    if not settings.as_data then return { body = require("vkchurn.record.source").body(recording) } end
    recording.given_profile = given_profile
    return { serialized = require("vkchurn.record.program").encode(recording) }
  end

  return {
    start = function(dev, options)
      given_profile = type(options.profile) == "table" and options.profile or nil
      for _, name in ipairs(require("vkchurn.profile").names) do
        if name == options.profile and name ~= "native" then given_profile = name end
      end
      local max_held = settings.as_data and math.huge or require("vkchurn.record.stream").LONG
      recorder:start_scenario(dev, options, max_held)
      if not settings.crash then return end
      recorder.on_progress = follow_to_crash(settings.crash, function()
        return result_of(recorder:finish_early())
      end)
      recorder.on_progress()
    end,
    finish = function(_, outcome)
      if outcome.status == "skipped" then return nil end
      return result_of(recorder:finish(outcome))
    end,
  }
end

---Records one scenario, from inside its Lua state. If the scenario launches a program, the program's requests are
---recorded in place of the scenario's calls.
---@param settings vkchurn.RecordSettings
---@return vkchurn.Monitor
function record.monitor(settings)
  local calls = not settings.only_applications and monitor_calls(settings)
  local applications ---@type vkchurn.ApplicationRecorder
  return {
    start = function(dev, options)
      applications = require("vkchurn.application.recorder").start(dev, options)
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
function record.reporter(settings)
  local source = require "vkchurn.record.source"
  local status = require "vkchurn.cli.status"
  local out, count, notes = nil, 0, {}
  return {
    result = function(result)
      local data = result.monitored and result.monitored["vkchurn.record"]
      if not (data and (data.body or data.application)) then
        local reason = data and data.problem or result.failure and "it ended with " .. result.failure.code
        notes[#notes + 1] = reason and ("not recorded: %s: %s"):format(result.label, reason) or nil
        return
      end
      if not out then
        out = status.need(require("vkchurn.output").open(settings.record))
        local command = settings.only_applications and "exec" or "run"
        out:write(source.header { ("Recorded by `vkchurn %s --record`."):format(command) })
      end
      count = count + 1
      if data.body then return out:write("\n", source.scenario(result.label, data.body)) end
      require("vkchurn.application.recorder").write(out, result.label, data.application, count == 1)
    end,
    finish = function()
      if out then status.need(out:commit()) end
      notes[#notes + 1] = out
          and ("recorded %d run%s in %s"):format(count, count == 1 and "" or "s", settings.record)
        or "nothing was recorded"
      return table.concat(notes, "\n")
    end,
  }
end

return record
