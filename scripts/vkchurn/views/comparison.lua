-- A report of one layout before and after each way of defragmenting it.
local DEFAULT_ALLOCATOR = require("vkchurn.allocator").DEFAULT
local chronicle = require "vkchurn.views.chronicle"
local report = require "vkchurn.views.report"

local comparison = {}

---@class vkchurn.Comparison
---@field private report vkchurn.Report
local Comparison = {}
Comparison.__index = Comparison

---Takes the device as it is now; it may be closed afterwards.
---@param label string
---@param dev vkchurn.Device
---@param job table? `job:stats()` of what led to this layout
---@param allocator string? the device's, if not the default
function Comparison:add(label, dev, job, allocator)
  chronicle.watch(dev)
  self.report:add(
    { label = label, status = "layout", allocator = allocator or DEFAULT_ALLOCATOR, job = job },
    chronicle.capture(dev)
  )
end

---@return string
function Comparison:html()
  return table.concat(self.report:render())
end

---@param path string the dump's
---@param dev vkchurn.Device the layout that the others are compared with
---@return vkchurn.Comparison
function comparison.new(path, dev)
  local self = setmetatable({ report = report.new(path:match "[^/]*$") }, Comparison)
  self:add("as dumped", dev)
  return self
end

return comparison
