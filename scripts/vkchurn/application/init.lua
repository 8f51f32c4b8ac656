-- `dev:launch`, and the `app` that it gives a script.
local coverage = require "vkchurn.application.coverage"
local fault = require "vkchurn.base.fault"
local Launch = require "vkchurn.application.launch"
local signature = require "vkchurn.base.signature"
local tables = require "vkchurn.base.tables"

local application = {}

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
  local crash = launch:take_crash()
  -- The caller gets only the signal, and will want the stack beside its failed assert.
  if crash and crash.stack[1] then io.stderr:write("vkchurn: note: ", crash.message, "\n") end
  local signal = crash and crash.signal or launch.process.signal
  if signal then return nil, signal end
  return launch.process.status
end

---@param app vkchurn.Application
function methods.kill(app)
  local launch = launch_of(app)
  if launch.ended then return end
  launch:stop()
  launch:raise_fault()
end

---@param app vkchurn.Application
function methods.output(app)
  return launch_of(app).process:output()
end

---@param app vkchurn.Application
function methods.refusals(app)
  local refusals = launch_of(app).refusals
  return table.move(refusals, 1, #refusals, 1, {})
end

---@param app vkchurn.Application
function methods.faults(app)
  local launch = launch_of(app)
  launch:take_findings()
  return tables.append({}, launch.findings.kept.faults)
end

---@param app vkchurn.Application
function methods.checked(app)
  return launch_of(app):checked()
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
  local launch = Launch.start(dev, description)
  -- A scenario has no summary, so these go to its output.
  local function ended()
    for _, paragraph in ipairs(coverage.lists(launch.findings, launch:checked())) do
      io.stderr:write("vkchurn: note: ", paragraph, "\n")
    end
  end
  table.insert(launch.watchers, { ended = ended })
  launches[app] = launch
  return app
end

return application
