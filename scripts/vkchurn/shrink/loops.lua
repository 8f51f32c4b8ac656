-- Passes for failures that come from how often something is done, such as a leak: they put one loop in place of
-- many like calls.
local program = require "vkchurn.recorder.program"

local loops = {}

---@param step vkchurn.Step
---@return number bytes that it asks for, or 0
local function size_of(step)
  local description = type(step[1]) == "table" and step[1] or {}
  local size = type(description.footprint) == "table" and description.footprint.size or description.size
  return type(size) == "number" and size or type(step[1]) == "string" and #step[1] or 0
end

---Like calls, anywhere in a program.
---@class vkchurn.CallGroup
---@field [integer] vkchurn.Step
---@field calls integer
---@field bytes number

---@param group vkchurn.CallGroup
---@return vkchurn.Step typical the smallest call that is no smaller than the mean
local function typical_step(group)
  local typical
  for _, step in ipairs(group) do
    local size = size_of(step)
    if size >= group.bytes // group.calls and (not typical or size < size_of(typical)) then typical = step end
  end
  return typical or group[1]
end

---@param steps vkchurn.Step[]
---@param by_name boolean whether calls are alike only if they make objects of one name
---@return table<vkchurn.Step, vkchurn.CallGroup> groups by their last steps
local function find_groups(steps, by_name)
  local by_key, by_last_step = {}, {}
  for _, step in ipairs(steps) do
    local name = by_name and step.result and program.group_name(step.result.name)
    local key = step.caught and step or ("%d %s %s"):format(step.object.id, step.method, name)
    -- A setting replaces the one before it, so repeating it means nothing.
    if program.method(step).configures and not step.result then key = step end
    local group = by_key[key] or { calls = 0, bytes = 0 }
    by_key[key], group[#group + 1] = group, step
    group.calls, group.bytes =
      group.calls + (step.times or 1), group.bytes + size_of(step) * (step.times or 1)
  end
  for _, group in next, by_key do
    by_last_step[group[#group]] = group
  end
  return by_last_step
end

---@param steps vkchurn.Step[]
---@param by_name boolean
---@param factor integer multiplies the count of each loop
---@return vkchurn.Step[] steps with a loop for each group, where its last call stood
local function as_loops(steps, by_name, factor)
  local groups, looped = find_groups(steps, by_name), {}
  for _, step in ipairs(steps) do
    local group = groups[step]
    if group then
      looped[#looped + 1] = #group == 1 and step
        or program.repeated(typical_step(group), group.calls * factor)
    end
  end
  return looped
end

---The steps but those that make or use what is freed before the failure.
---@param search vkchurn.Search
---@return vkchurn.Step[]
local function lasting_steps(search)
  local freed, steps = search.memory and search.memory.freed or {}, {}
  local function is_freed(ref)
    return ref and (ref.is_hole or freed[ref])
  end
  for i, step in ipairs(search.steps) do
    if i == #search.steps or not (is_freed(step.result) or is_freed(step.object)) then
      steps[#steps + 1] = step
    end
  end
  return steps
end

---Replaces each group of like calls with a loop over a typical one.
---@param search vkchurn.Search
function loops.gather(search)
  local steps = lasting_steps(search)
  for _, by_name in ipairs { true, false } do
    -- Calls of one size pack more tightly than mixed ones, so more of them may be needed to fill memory.
    for factor = 1, search.memory and 2 or 1 do
      local looped = as_loops(steps, by_name, factor)
      -- The failing call may differ from those of its group in just what makes it fail.
      if looped[#looped].times then looped[#looped + 1] = steps[#steps] end
      if #looped <= #search.steps // 2 and search:try(looped) then return end
    end
  end
end

---Finds the lowest count for each loop.
---@param search vkchurn.Search
function loops.shorten(search)
  for index = #search.steps, 1, -1 do
    local step, count = search.steps[index], #search.steps
    local function try(times)
      return #search.steps == count and search:try_step(index, program.repeated(step, times))
    end
    -- Most loops need either one turn or all of them, which two trials tell. The rest take a bisection.
    if step and step.times and not try(1) and try(step.times - 1) then
      local too_few, enough = 1, step.times - 1
      while enough - too_few > 1 do
        local middle = (too_few + enough) // 2
        if try(middle) then
          enough = middle
        else
          too_few = middle
        end
      end
    end
  end
end

return loops
