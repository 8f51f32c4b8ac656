-- Finds a `--set` that nothing reads. It is most likely a typo, and its runs only look like a comparison.
local allocator = require "vkchurn.allocator"
local params = require "vkchurn.scenario.params"
local tables = require "vkchurn.base.tables"

---@class vkchurn.UnreadParams
---@field private sweeps vkchurn.Sweep[]
---@field private read table<string, true>
---@field private has_allocator boolean? some case ran on an allocator that takes options
local Unread = {}
Unread.__index = Unread

---@param sweeps vkchurn.Sweep[]?
---@return vkchurn.UnreadParams
function Unread.new(sweeps)
  return setmetatable({ sweeps = sweeps or {}, read = {} }, Unread)
end

---@param reply vkchurn.Reply
---@param result vkchurn.CaseResult
function Unread:add(reply, result)
  for name in pairs(reply.params_read or {}) do
    self.read[name] = true
  end
  self.has_allocator = self.has_allocator or result.allocator ~= allocator.DEFAULT
end

---@param files string[]
---@param name string
---@return boolean
local function is_quoted_in(files, name)
  for _, path in ipairs(files) do
    local file <close> = io.open(path, "rb")
    local text = file and file:read "a" or ""
    if text:find('"' .. name .. '"', 1, true) or text:find("'" .. name .. "'", 1, true) then return true end
  end
  return false
end

---A shard, or a scenario that failed or skipped, may not have reached the call that reads a parameter. After such a
---run, a name that stands in one of the files counts as read.
---@param complete boolean every case of every shard ran to its end
---@param files string[]
---@param settings vkchurn.Settings
---@return string? problem
function Unread:problem(complete, files, settings)
  for _, name in ipairs(params.device_options) do
    self.read[name] = true
  end
  for _, name in ipairs(settings.allocators or {}) do
    self.has_allocator = self.has_allocator or name ~= allocator.DEFAULT
  end
  for _, sweep in ipairs(self.sweeps) do
    local name, for_allocator = sweep.name, params.allocator_key(sweep.name)
    local read = self.read[name] or for_allocator and self.has_allocator
    if not read and (complete or not is_quoted_in(files, name)) then
      if for_allocator then
        return ("nothing reads --set %s: the built-in allocator has no options"):format(name)
      end
      local known = tables.sorted_keys(self.read)
      local message = "nothing reads --set %s: no scenario called churn.param(%q). These can be set: %s"
      return message:format(name, name, table.concat(known, ", "))
    end
  end
end

return Unread
