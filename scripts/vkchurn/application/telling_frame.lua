-- The one frame that stands for a stack. A crash or a race in memcpy or abort is better known by its caller.

---@param frame string
---@return boolean whether it belongs to the C library, or to the standard library of C++ or Rust
local function is_runtime(frame)
  return (frame:find "^__" or frame:find "^std::" or frame:find "libc%.so" or frame:find "/rustc/") ~= nil
end

---@param stack string[]
---@return string? frame the innermost outside the runtime, and if possible one with a source line
return function(stack)
  local first
  for _, frame in ipairs(stack) do
    if not is_runtime(frame) then
      if frame:find ":%d+$" then return frame end
      first = first or frame
    end
  end
  return first or stack[1]
end
