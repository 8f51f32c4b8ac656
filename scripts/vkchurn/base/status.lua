-- The command's exit statuses, and how to end it with one. Writing to stdout is here too, because a failed write ends
-- the command.
local status = { passed = 0, failed = 1, usage = 2, no_device = 3, interrupted = 130 }

---For --help and the manual.
status.meanings = {
  { status = status.passed, meaning = "every run passed or was skipped" },
  { status = status.failed, meaning = "a run failed" },
  {
    status = status.usage,
    meaning = "wrong usage, unreadable input, an unwritable output, nothing selected, or a `--set` that nothing reads",
  },
  { status = status.no_device, meaning = "no usable Vulkan device" },
  { status = status.interrupted, meaning = "interrupted by Ctrl-C, SIGTERM or SIGHUP" },
}

---What `stop` raises.
status.Stop = {
  __tostring = function(stop)
    return stop.message
  end,
}

---Ends the command, which prints the message.
---@param code integer
---@param message string?
function status.stop(code, message)
  error(setmetatable({ status = code, message = message }, status.Stop))
end

---Passes on a call's result, or stops with its problem, as `assert` would.
---@generic T
---@param value T?
---@param problem string?
---@return T
function status.need(value, problem)
  if not value then status.stop(status.usage, problem) end
  return value
end

local EPIPE = 32

---Writes to stdout at once, and stops the command if that fails: silently, if the reader has left, as `head` does.
---@param ... string
function status.write(...)
  local ok, problem, code = io.stdout:write(...)
  if ok then
    ok, problem, code = io.stdout:flush()
  end
  if not ok then status.stop(status.usage, code ~= EPIPE and "cannot write to stdout: " .. problem or nil) end
end

---@param line string?
function status.say(line)
  status.write(line or "", "\n")
end

return status
