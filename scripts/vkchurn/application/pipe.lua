-- A pipe whose contents are gathered as they come, while the event loop runs.
local Capture = require "vkchurn.runner.capture"
local callback = require "vkchurn.application.callback"
local uv = require "luv"

---@class vkchurn.Pipe
---@field write_end integer
---@field package stream any
---@field package capture vkchurn.Capture
local Pipe = {}
Pipe.__index = Pipe

-- A program that is still writing cannot keep `text` reading for ever.
local MAX_READS = 64

---@return vkchurn.Pipe
function Pipe.open()
  local ends = assert(uv.pipe({ nonblock = true }, { nonblock = false }))
  local self = setmetatable({ write_end = ends.write, stream = uv.new_pipe(), capture = Capture.new() }, Pipe)
  self.stream:open(ends.read)
  self.stream:read_start(callback(function(_, text)
    if text then self.capture:add(text) end
  end))
  -- Between a script's calls, the pipe must not keep its own event loop from ending.
  self.stream:unref()
  return self
end

---@return string text all that has been written so far
function Pipe:text()
  for _ = 1, self.stream and MAX_READS or 0 do
    local text = uv.fs_read(self.stream:fileno(), 1 << 16)
    if not text or text == "" then break end
    self.capture:add(text)
  end
  return self.capture:text()
end

function Pipe:close()
  self:text()
  uv.fs_close(self.write_end)
  self.stream:close()
  self.stream = nil
end

return Pipe
