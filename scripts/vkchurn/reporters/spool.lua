-- Text kept in a temporary file until the end of the run, so that a report of any length takes no memory.
local output = require "vkchurn.base.output"
local status = require "vkchurn.base.status"

---@class vkchurn.Spool
---@field private file file*
---@field private size integer
local Spool = {}
Spool.__index = Spool

local CHUNK = 1 << 16

---@return vkchurn.Spool
function Spool.new()
  return setmetatable({ file = status.need(io.tmpfile(), "cannot make a temporary file"), size = 0 }, Spool)
end

---@param text string
function Spool:add(text)
  status.need(self.file:write(text), "cannot write to a temporary file")
  self.size = self.size + #text
end

---Writes the file whole or not at all. `parts` are strings, and counts of spooled bytes to copy next.
---@param path string
---@param parts (string|integer)[] math.maxinteger copies the rest
function Spool:save(path, parts)
  local out <close> = output.open(path)
  status.need(self.file:seek "set", "cannot write to a temporary file")
  for _, part in ipairs(parts) do
    if type(part) == "string" then
      out:write(part)
    else
      local wanted = math.min(part, self.size)
      self.size = self.size - wanted
      for left = wanted, 1, -CHUNK do
        out:write(self.file:read(math.min(left, CHUNK)))
      end
    end
  end
  out:commit()
end

return Spool
