-- Passes that drop steps.
local program = require "vkchurn.record.program"

local cuts = {}

---The steps outside `first..last`, and those inside that make something that the rest need.
---@param steps vkchurn.Step[]
---@param first integer
---@param last integer
---@return vkchurn.Step[]
local function without(steps, first, last)
  local needed, spared = {}, {}
  local function need(ref)
    needed[ref] = true
  end
  for i = #steps, first, -1 do
    if i > last or needed[steps[i].result] then
      spared[i] = true
      program.each_ref(steps[i], need)
    end
  end
  local kept = table.move(steps, 1, first - 1, 1, {})
  for i = first, #steps do
    kept[#kept + 1] = spared[i] and steps[i] or nil
  end
  return kept
end

---Most races lie in the last few steps, and trying those costs next to nothing.
---@param search vkchurn.Search
function cuts.keep_the_end(search)
  local length = 1
  while length < #search.steps // 2 and not search:try(without(search.steps, 1, #search.steps - length)) do
    length = length * 2
  end
end

---@param step vkchurn.Step
---@return string
local function class_of(step)
  return step.caught and "caught" or step.object.type .. ":" .. tostring(step.method)
end

---Drops all calls of a method at once, which leaves the others where they were.
---@param search vkchurn.Search
function cuts.drop_methods(search)
  local classes, seen = {}, {}
  for i = 1, #search.steps - 1 do
    local class = class_of(search.steps[i])
    if not seen[class] then
      classes[#classes + 1], seen[class] = class, true
    end
  end
  for _, class in ipairs(classes) do
    local steps, kept = search.steps, {}
    for i, step in ipairs(steps) do
      if i == #steps or class_of(step) ~= class then kept[#kept + 1] = step end
    end
    if #kept < #steps then search:try(kept) end
  end
end

---Drops runs of steps, from halves down to single ones.
---@param search vkchurn.Search
function cuts.drop_runs(search)
  local length = #search.steps // 2
  while length >= 1 do
    local last = #search.steps - 1
    while last >= 1 do
      local steps, first = search.steps, math.max(last - length + 1, 1)
      local kept = without(steps, first, last)
      if length == 1 and #kept == #steps then table.remove(kept, first) end
      if #kept < #steps then search:try(kept) end
      last = math.min(first, #search.steps) - 1
    end
    length = math.min(length, #search.steps) // 2
  end
end

return cuts
