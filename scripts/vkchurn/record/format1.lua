-- Files of format 1 were written by a release that checked less. Nobody can mend a recording of a million calls by
-- hand, so such a file is judged as it was then, and keeps its outcome:
--
-- - Extra arguments are ignored.
-- - After the last frame, limits are checked only if `dev:expect` was called since. See expect.lua.
-- - Only objects on the scenario's own device are leaks, and only while it is open. Command lists never are.
local format1 = {}

---Whether the file that this Lua state has loaded is of format 1.
format1.in_force = false

function format1.put_in_force()
  format1.in_force = true
  require("vkchurn.core").ignore_extra()
end

---@param dev vkchurn.Device the scenario's own
---@return vkchurn.Leak[]
function format1.leaks(dev)
  local counted, open, leaks = {}, pcall(dev.leaks, dev)
  for _, leak in ipairs(open and leaks or {}) do
    if leak.kind ~= "list" then counted[#counted + 1] = leak end
  end
  return counted
end

return format1
