-- Says on stderr how a search is going. On a terminal one line is redrawn, and a log gets a new line now and then.
local uv = require "luv"

local TERMINAL_SECONDS, LOG_SECONDS = 0.1, 2
local ERASE = "\r\27[K"

---@class vkchurn.SearchProgress
---@field private is_terminal boolean
---@field private due number when the next line is to be shown
local Progress = {}
Progress.__index = Progress

---The result belongs in a `<close>` variable.
---@return vkchurn.SearchProgress
function Progress.start()
  return setmetatable({ is_terminal = uv.guess_handle(2) == "tty", due = 0 }, Progress)
end

---@param describe fun(): string is called only if it is time for a line
function Progress:show(describe)
  local now = uv.hrtime() / 1e9
  if now < self.due then return end
  self.due = now + (self.is_terminal and TERMINAL_SECONDS or LOG_SECONDS)
  io.stderr:write(self.is_terminal and ERASE .. describe() or describe() .. "\n")
end

---Erases the line, and shows no more.
function Progress:stop()
  if self.is_terminal and self.due < math.huge then io.stderr:write(ERASE) end
  self.due = math.huge
end
Progress.__close = Progress.stop

return Progress
