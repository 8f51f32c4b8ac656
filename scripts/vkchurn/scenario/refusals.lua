-- Draws the heap at each refused request. A script may catch the fault, clean up and raise it again, and by then the
-- holes that explain it are gone.
local core = require "vkchurn.core"

-- A drawing visits every range, and a script that evicts until a request fits is refused all the time. So drawings
-- have a budget of ranges, which grows with the changes that the script makes. A budget of time would make one seed
-- give different output.
local BUDGET, BUDGET_PER_CHANGE, COST_OF_EMPTY_DRAWING = 50000, 0.1, 300

---@class vkchurn.Refusals
---@field lacked_real_memory boolean? one had the cause "backing"
---@field private seen table<vkchurn.Fault, { dev: vkchurn.Device, changes: integer, map: string? }>
---@field private outer function? the listener of the scenario that this one runs in
---@field private spent integer of the budget
local Refusals = {}
Refusals.__index = Refusals

---The script may have broken what drawing needs, and the fault itself matters more.
---@param dev vkchurn.Device
---@param raised vkchurn.Fault
---@return string?
local function draw(dev, raised)
  local drawn, map = pcall(function()
    return require "vkchurn.summary.text_map"(dev, raised)
  end)
  return drawn and map or nil
end

---Follows the refusals of all devices, until the result is closed.
---@param monitors table<string, vkchurn.Monitor> are told of each
---@return vkchurn.Refusals
function Refusals.watch(monitors)
  local seen = setmetatable({}, { __mode = "k" })
  local self = setmetatable({ seen = seen, spent = 0 }, Refusals)
  self.outer = core.on_refusal(function(dev, raised)
    self:add(dev, raised)
    for _, monitor in next, monitors do
      if monitor.refused then monitor.refused(dev, raised) end
    end
  end)
  return self
end

function Refusals:__close()
  core.on_refusal(self.outer)
end

---@package
---@param dev vkchurn.Device
---@param raised vkchurn.Fault
function Refusals:add(dev, raised)
  local refusal = { dev = dev, changes = core.memory_changes(dev) }
  self.seen[raised] = refusal
  if raised.cause == "backing" then self.lacked_real_memory = true end
  if self.spent > BUDGET + BUDGET_PER_CHANGE * refusal.changes then return end
  refusal.map = draw(dev, raised)
  self.spent = self.spent + COST_OF_EMPTY_DRAWING + core.stats_of(dev).allocations
end

---@param raised any
---@return string? map nil unless this is a refusal, and the heap is known as it was then
function Refusals:map_of(raised)
  local refusal = self.seen[raised]
  if not refusal then return nil end
  return refusal.map
    or core.memory_changes(refusal.dev) == refusal.changes and draw(refusal.dev, raised)
    or nil
end

return Refusals
