-- A pass for an allocator's faults. Each call there shifts the places of those that follow it, so a program may fail
-- without two of its calls although it passes without either one.
local program = require "vkchurn.recorder.program"

-- The pairs in a longer program take too long to try.
local MOST_STEPS = 40

---@param step vkchurn.Step
---@return integer? size if it makes something of a given size
local function size_of(step)
  return step.result and type(step[1]) == "table" and math.tointeger(step[1].size) or nil
end

---@param steps vkchurn.Step[]
---@param dropped integer
---@param other integer
---@return vkchurn.Step[][] candidates without the first step, and with the other dropped too or grown by its size
local function candidates_for(steps, dropped, other)
  local candidates = {}
  if other < #steps and dropped < other then
    candidates[1] = program.with(steps, 0, nil)
    table.remove(candidates[1], other)
  end
  if size_of(steps[dropped]) and size_of(steps[other]) then
    local grown = program.with(steps[other][1], "size", size_of(steps[dropped]) + size_of(steps[other]))
    candidates[#candidates + 1] = program.with(steps, other, program.with(steps[other], 1, grown))
  end
  for _, candidate in ipairs(candidates) do
    table.remove(candidate, dropped)
  end
  return candidates
end

---Stops at the first candidate that works, as the cheaper passes can go on from there.
---@param search vkchurn.Search
return function(search)
  local steps = search.steps
  for dropped = 1, #steps <= MOST_STEPS and #steps - 1 or 0 do
    for other = 1, #steps do
      for _, candidate in ipairs(other ~= dropped and candidates_for(steps, dropped, other) or {}) do
        if search:try(candidate) then return end
      end
    end
  end
end
