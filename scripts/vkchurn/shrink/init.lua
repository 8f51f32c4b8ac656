-- Cuts a failing program down: cheap passes first, round after round, until none helps.
local cuts = require "vkchurn.shrink.cuts"
local rebuild = require "vkchurn.shrink.rebuild"
local simplify = require "vkchurn.shrink.simplify"

-- Up to this many steps, dropping them one by one is quick, and keeps the script's own calls.
local FEW = 24

-- Above this many, a layout with offsets written out is worth trying before any step is dropped.
local MANY = 500

---@param search vkchurn.Search
---@param given_profile any a shorter way to say the search's profile
return function(search, given_profile)
  if search.of_memory then
    rebuild.layout(search, FEW, "releasing")
    rebuild.layout(search, MANY, "placing")
  else
    cuts.keep_the_end(search)
  end
  simplify.footprints(search)
  repeat
    local version = search.version
    cuts.drop_methods(search)
    if search.of_memory then rebuild.join(search) end
    cuts.drop_runs(search)
    if search.of_memory then
      rebuild.layout(search, FEW, "releasing")
      rebuild.layout(search, FEW, "placing")
    end
    simplify.options(search, given_profile)
    simplify.arguments(search)
  until search.version == version
end
