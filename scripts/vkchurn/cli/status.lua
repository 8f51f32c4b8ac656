-- The command's exit statuses, and the way out with one of them.
local status = { passed = 0, failed = 1, usage = 2, no_device = 3, interrupted = 130 }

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

return status
