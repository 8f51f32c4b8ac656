-- What one scenario printed. If that is very long, only its start and its end are kept.
local HEAD, TAIL = 1 << 20, 1 << 16

---@class vkchurn.Capture
---@field head string[] the start, in pieces; it only ever grows
---@field private size integer
---@field private tail string
local Capture = {}
Capture.__index = Capture

---@return vkchurn.Capture
function Capture.new()
  return setmetatable({ head = {}, size = 0, tail = "" }, Capture)
end

---@param text string
function Capture:add(text)
  local room = math.max(0, HEAD - self.size)
  if room > 0 then self.head[#self.head + 1] = text:sub(1, room) end
  if #text > room then self.tail = (self.tail .. text:sub(room + 1)):sub(-TAIL) end
  self.size = self.size + #text
end

---@return string
function Capture:text()
  local dropped = self.size - HEAD - TAIL
  local gap = dropped > 0 and ("\n[%d bytes of output left out]\n"):format(dropped) or ""
  return table.concat(self.head) .. gap .. self.tail
end

return Capture
