-- Makes a function safe to give to luv inside a scenario. The runner stops a scenario that has timed out with a hook
-- that raises an error in whatever Lua code runs next, and luv exits the process on an error in a callback. A hook
-- belongs to one coroutine, so the function gets a coroutine of its own.

---@param callback function
---@return function
return function(callback)
  return coroutine.wrap(function(...)
    callback(...)
    while true do
      callback(coroutine.yield())
    end
  end)
end
