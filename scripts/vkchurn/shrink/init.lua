-- Cuts a failing program down. Each pass proposes simpler programs to the search, and the cheap passes come first.
local cuts = require "vkchurn.shrink.cuts"
local drop_pairs = require "vkchurn.shrink.pairs"
local layout = require "vkchurn.shrink.layout"
local loops = require "vkchurn.shrink.loops"
local sameness = require "vkchurn.shrink.sameness"
local simplify = require "vkchurn.shrink.simplify"

-- A program of at most this many steps keeps the script's own calls, as dropping them one by one is quick.
local FEW_STEPS = 24

---Replaces a long run of calls with a few that leave the device in a similar state.
---@param search vkchurn.Search
local function replace_long_run(search)
  -- If a job cures the fault, it matters where allocations lie. If none does, it matters how many there are.
  if #search.steps > FEW_STEPS and not (search.memory and search.memory.cures[1]) then
    loops.gather(search)
  end
  if #search.steps > FEW_STEPS and search.memory then layout.rebuild(search) end
end

---@param search vkchurn.Search that has been started
---@param given_profile any a shorter way to say the search's profile
return function(search, given_profile)
  if not search.memory then cuts.keep_the_end(search) end
  replace_long_run(search)
  cuts.drop_last_frame(search)
  repeat
    local improvements = search.improvements
    cuts.drop_runs(search)
    replace_long_run(search)
    loops.shorten(search)
    simplify.options(search, given_profile)
    simplify.arguments(search)
    if search.improvements == improvements and sameness.kind(search.original.fault).of_allocator then
      drop_pairs(search)
    end
  until search.improvements == improvements
end
