-- Passes that drop steps.
local program = require "vkchurn.recorder.program"
local Replay = require "vkchurn.shrink.replay"

local cuts = {}

---The steps outside `first..last`, and those inside that make something that the rest need.
---@param steps vkchurn.Step[]
---@param first integer
---@param last integer
---@return vkchurn.Step[]
local function without(steps, first, last)
  local needed, stays = {}, {}
  local function need(ref)
    needed[ref] = true
  end
  for i = #steps, first, -1 do
    if i > last or needed[steps[i].result] then
      stays[i] = true
      program.each_ref(steps[i], need)
    end
  end
  local kept = table.move(steps, 1, first - 1, 1, {})
  for i = first, #steps do
    kept[#kept + 1] = stays[i] and steps[i] or nil
  end
  return kept
end

---Tries ever longer endings of the program. Most races lie in the last few steps, which are quick to replay.
---@param search vkchurn.Search
function cuts.keep_the_end(search)
  local length = 1
  while length < #search.steps // 2 and not search:try(without(search.steps, 1, #search.steps - length)) do
    length = length * 2
  end
end

---The end of a scenario checks its limits too, so a broken limit needs no frame to end.
---@param search vkchurn.Search
function cuts.drop_last_frame(search)
  if program.method(search.steps[#search.steps]).checks_limits then
    search:try_step(#search.steps, Replay.END_OF_SCENARIO)
  end
end

---Drops runs of neighbouring steps, from half the program down to single steps.
---@param search vkchurn.Search
function cuts.drop_runs(search)
  local length = #search.steps // 2
  while length >= 1 do
    local last = #search.steps - 1
    while last >= 1 do
      local steps, first = search.steps, math.max(last - length + 1, 1)
      local kept = without(steps, first, last)
      -- A single step goes even if others need it, and the replay then leaves those out too.
      if length == 1 and #kept == #steps then table.remove(kept, first) end
      if #kept < #steps then search:try(kept) end
      last = math.min(first, #search.steps) - 1
    end
    length = math.min(length, #search.steps) // 2
  end
end

return cuts
