-- A list of distinct faults, each with a count. A program may repeat a fault in every frame for hours.
local plural = require("vkchurn.base.format").plural

---@class vkchurn.Tally
---@field faults vkchurn.Fault[] the first of each kind, with its `count`
---@field unlisted integer how many came once the list was full, and were like none in it
---@field private by_key table<string, vkchurn.Fault>
local Tally = {}
Tally.__index = Tally

local MAX_FAULTS = 1000

---@return vkchurn.Tally
function Tally.new()
  return setmetatable({ faults = {}, unlisted = 0, by_key = {} }, Tally)
end

---@param raised vkchurn.Fault
---@return string
local function key_of(raised)
  local command = raised.command or {}
  local parts =
    { raised.code, raised.cause or "", raised.resource or "", command.name or "", command.site or "" }
  return table.concat(parts, "\0")
end

---@param raised vkchurn.Fault it stands for as many as its `count`, if it has one
---@return boolean is_new
function Tally:add(raised)
  local key, count = key_of(raised), raised.count or 1
  local first = self.by_key[key]
  if first then
    first.count = first.count + count
  elseif #self.faults == MAX_FAULTS then
    self.unlisted = self.unlisted + count
  else
    self.faults[#self.faults + 1], self.by_key[key], raised.count = raised, raised, count
  end
  return not first
end

---@return string text with an indented entry for each fault
function Tally:text()
  local entries = {}
  for i, raised in ipairs(self.faults) do
    local message = raised.message:gsub("\n", "\n  ")
    entries[i] = ("  %s: %s: %s"):format(plural(raised.count, "time"), raised.code, message)
  end
  if self.unlisted > 0 then
    entries[#entries + 1] = ("  and %d more, as only %d distinct ones are listed"):format(
      self.unlisted,
      MAX_FAULTS
    )
  end
  return table.concat(entries, "\n")
end

return Tally
