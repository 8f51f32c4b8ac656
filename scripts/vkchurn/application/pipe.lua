-- A pipe whose contents are handed on as they come, while the event loop runs.
local callback = require "vkchurn.application.callback"
local uv = require "luv"

---@class vkchurn.Pipe
---@field write_end integer
---@field package stream any
---@field package receive fun(text: string)
local Pipe = {}
Pipe.__index = Pipe

-- A program that is still writing cannot keep `drain` reading for ever.
local MAX_READS = 64

---@param receive fun(text: string)
---@return vkchurn.Pipe
function Pipe.open(receive)
  local ends = assert(uv.pipe({ nonblock = true }, { nonblock = false }))
  local self = setmetatable({ write_end = ends.write, stream = uv.new_pipe(), receive = receive }, Pipe)
  self.stream:open(ends.read)
  self.stream:read_start(callback(function(_, text)
    if text then receive(text) end
  end))
  -- Between a script's calls, the pipe must not keep its own event loop from ending.
  self.stream:unref()
  return self
end

---Hands on all that has been written so far.
function Pipe:drain()
  for _ = 1, self.stream and MAX_READS or 0 do
    local text = uv.fs_read(self.stream:fileno(), 1 << 16)
    if not text or text == "" then break end
    self.receive(text)
  end
end

function Pipe:close()
  self:drain()
  uv.fs_close(self.write_end)
  self.stream:close()
  self.stream = nil
  uv.run "nowait" -- luv crashes if its Lua state closes while a handle is still closing.
end

return Pipe
