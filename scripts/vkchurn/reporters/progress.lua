-- Says how some work is going. On a terminal one line is redrawn, and a log gets a new line now and then.
local uv = require "luv"

---@class vkchurn.Progress
---@field private stream file*
---@field private width integer? nil for a log
---@field private due number when the next line is to be shown, in seconds
---@field private is_drawn boolean? there is a line to erase
local Progress = {}
Progress.__index = Progress

local TERMINAL_SECONDS, LOG_SECONDS = 0.1, 2
local ERASE = "\r\27[K"

---The line must fit the terminal, because one that has wrapped cannot be erased.
---@param descriptor integer
---@return integer
local function terminal_width(descriptor)
  local terminal = uv.new_tty(descriptor, false)
  local width = terminal and terminal:get_winsize()
  if terminal then
    terminal:set_blocking(true) -- libuv has just made the stream non-blocking
    terminal:close()
  end
  return width and width > 0 and width or 80
end

---Closing the result erases its line.
---@param stream file* stdout or stderr
---@return vkchurn.Progress
function Progress.start(stream)
  local descriptor = stream == io.stdout and 1 or 2
  local width = uv.guess_handle(descriptor) == "tty" and terminal_width(descriptor) or nil
  return setmetatable({ stream = stream, width = width, due = 0 }, Progress)
end

---@param describe fun(): string is called only if it is time for a line
function Progress:show(describe)
  local now = uv.hrtime() / 1e9
  if now < self.due then return end
  self.due, self.is_drawn = now + (self.width and TERMINAL_SECONDS or LOG_SECONDS), self.width ~= nil
  local line = describe()
  -- No character is wider in columns than it is long in bytes, so cutting by bytes is safe.
  if self.width and #line >= self.width then line = line:sub(1, utf8.offset(line, 0, self.width) - 1) end
  self.stream:write(self.width and ERASE .. line or line .. "\n")
  self.stream:flush()
end

function Progress:erase()
  if self.is_drawn then self.stream:write(ERASE) end
  self.is_drawn, self.due = false, 0
end
Progress.__close = Progress.erase

return Progress
