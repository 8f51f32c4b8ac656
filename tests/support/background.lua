-- Programs that run beside a spec, and waiting for what they do.
local uv = require "luv"

local background = {}

-- Generous, as a loaded machine is slow: only a failing test waits this long.
local PATIENCE_MS = 60 * 1000

-- Runs the event loop until `probe` returns something, and returns that.
function background.await(what, probe)
  local timer = uv.new_timer()
  timer:start(20, 20, function() end)
  local deadline, found = uv.hrtime() + PATIENCE_MS * 1e6, probe()
  while not found and uv.hrtime() < deadline do
    uv.run "once"
    found = probe()
  end
  timer:close()
  uv.run "nowait"
  return found or error("gave up waiting for " .. what, 2)
end

local Program = {}
Program.__index = Program

-- Returns the exit status.
function Program:wait()
  background.await(self.name .. " to end", function()
    return self.status and self.open_pipes == 0
  end)
  return self.status
end

function Program:stop()
  if not self.status then self.process:kill "sigterm" end
  self:wait()
end
Program.__close = Program.stop

-- Options: `env`, variables to add; `pipes`, for descriptors 3 and up. What it prints gathers in `output`.
function background.start(words, options)
  options = options or {}
  local variables, env = uv.os_environ(), {}
  for name, value in pairs(options.env or {}) do
    variables[name] = value or nil
  end
  for name, value in pairs(variables) do
    env[#env + 1] = name .. "=" .. value
  end

  local self = setmetatable({ name = words[1], output = "", open_pipes = 2 }, Program)
  local stdio = { nil, uv.new_pipe(), uv.new_pipe(), table.unpack(options.pipes or {}) }
  local process, problem = uv.spawn(
    words[1],
    { args = { table.unpack(words, 2) }, env = env, stdio = stdio },
    function(status, signal)
      self.status = signal ~= 0 and 128 + signal or status
      self.process:close()
    end
  )
  self.process = assert(process, ("cannot run %s: %s"):format(words[1], problem))
  for descriptor = 2, 3 do
    stdio[descriptor]:read_start(function(_, text)
      self.output = self.output .. (text or "")
      if text then return end
      stdio[descriptor]:close()
      self.open_pipes = self.open_pipes - 1
    end)
  end
  return self
end

return background
