-- Says which strategy is best for a layout. That is the one which frees the most, and of equals the one which moves
-- the least.
local bytes = require("vkchurn.base.format").bytes

---@class vkchurn.StrategyOutcome
---@field name string
---@field freed integer the bytes by which what is reserved has shrunk
---@field moved integer bytes

---@param names string[]
---@return string text such as `"fast", "balanced" and "full"`
local function quoted(names)
  local last = ('"%s"'):format(names[#names])
  return #names == 1 and last or ('"%s" and %s'):format(table.concat(names, '", "', 1, #names - 1), last)
end

---@param outcomes vkchurn.StrategyOutcome[]
---@param reclaimable integer before any of them
---@return string conclusion
---@return string[] best their names, of which there are none if none helps
return function(outcomes, reclaimable)
  local top = outcomes[1]
  for _, each in ipairs(outcomes) do
    if each.freed > top.freed or each.freed == top.freed and each.moved < top.moved then top = each end
  end
  local best, costlier = {}, {}
  for _, each in ipairs(outcomes) do
    if each.freed == top.freed and top.freed > 0 then
      table.insert(each.moved == top.moved and best or costlier, each.name)
    end
  end

  local sentences, freed, moved = {}, bytes(math.max(top.freed, 0)), bytes(top.moved)
  if #best == 0 then
    sentences[1] = "No strategy frees any memory."
  elseif #best == 1 then
    sentences[1] = ("The best strategy is %s. It frees %s, and moves %s."):format(quoted(best), freed, moved)
  else
    sentences[1] = ("It is a tie: %s each free %s, and move %s."):format(quoted(best), freed, moved)
  end
  if costlier[1] then
    local verbs = costlier[2] and "free as much, but move more" or "frees as much, but moves more"
    sentences[2] = ("%s %s."):format(quoted(costlier), verbs)
  end
  if reclaimable > math.max(top.freed, 0) then
    sentences[#sentences + 1] = ("A tight repacking would free %s."):format(bytes(reclaimable))
  end
  return table.concat(sentences, " "), best
end
