-- The line at the foot of a terminal: how far the run is, the time left, and what it waits for.
local text = require "vkchurn.reporters.text"
local uv = require "luv"

---@class vkchurn.Progress
---@field private total integer
---@field private width integer
---@field private began number
---@field private drawn number? when the line on screen was drawn
local Progress = {}
Progress.__index = Progress

local REDRAW_SECONDS = 0.1
local ERASE = "\r\27[K"

local function now()
  return uv.hrtime() / 1e9
end

---The line must fit the terminal, because one that has wrapped cannot be erased.
---@return integer
local function terminal_width()
  local terminal = uv.new_tty(1, false)
  local width = terminal and terminal:get_winsize()
  if terminal then
    terminal:set_blocking(true) -- libuv has just made stdout non-blocking
    terminal:close()
  end
  return width and width > 0 and width or 80
end

---@param total integer
---@return vkchurn.Progress
function Progress.new(total)
  return setmetatable({ total = total, began = now(), width = terminal_width() }, Progress)
end

---@param done integer
---@param failed integer
---@param running string
function Progress:draw(done, failed, running)
  if self.drawn and now() - self.drawn < REDRAW_SECONDS then return end
  local parts = { ("%d/%d"):format(done, self.total) }
  if failed > 0 then parts[#parts + 1] = failed .. " failed" end
  if done > 0 then
    parts[#parts + 1] = text.duration((now() - self.began) / done * (self.total - done)) .. " left"
  end
  -- No character is wider in columns than it is long in bytes, so cutting by bytes is safe.
  local line = ("[%s] %s"):format(table.concat(parts, ", "), text.one_line(running))
  if #line >= self.width then line = line:sub(1, utf8.offset(line, 0, self.width) - 1) end
  text.print(ERASE, line)
  self.drawn = now()
end

function Progress:erase()
  if self.drawn then text.print(ERASE) end
  self.drawn = nil
end

return Progress
