-- The ways to weaken an accepted program in one place, by removing or narrowing something that may be needed.
local scopes = require "tests.oracle.model.scopes"
local shapes = require "tests.oracle.shapes"

local weaken = {}

local function without(list, index)
  local rest = { table.unpack(list) }
  table.remove(rest, index)
  return rest
end

local function stages_of(barrier, side, queue)
  local stages = barrier[side .. "_stages"]
  if stages then return stages end
  stages = {}
  for _, access in ipairs(barrier[side]) do
    for _, stage in ipairs(scopes.STAGES_OF[access]) do
      stages[#stages + 1] = scopes.can_do(queue, stage, access) and stage or nil
    end
  end
  return stages
end

-- `offer(what, object, key, value)` notes a way that sets one field.
local function narrow_scope(offer, barrier, side, queue)
  local accesses, stages = barrier[side], stages_of(barrier, side, queue)
  for i, access in ipairs(accesses) do
    if access ~= "none" then
      offer("access", barrier, side, #accesses > 1 and without(accesses, i) or { "none" })
    end
  end
  for i in ipairs(stages) do
    local fewer = without(stages, i)
    if fewer[1] and scopes.are_valid(queue, accesses, fewer) then
      offer("stage", barrier, side .. "_stages", fewer)
    end
  end
end

local function narrow_region(offer, what, thing, cuts)
  if not thing.resource or thing.kind == "alias" then return end
  if thing.resource:find "^texture" then
    local range = thing.region or { layers = shapes.LAYERS }
    if (range.layers or 1) > 1 then
      offer(what, thing, "region", { mip = range.mip, mips = range.mips, layer = 0 })
    end
    return
  end
  local region = thing.region or { offset = 0, size = shapes.BUFFER_SIZE }
  local last = region.offset + region.size
  for _, cut in ipairs(cuts) do
    if region.offset < cut and cut < last then
      offer(what, thing, "region", { offset = region.offset, size = cut - region.offset })
      offer(what, thing, "region", { offset = cut, size = last - cut })
    end
  end
end

local REMOVABLE = {
  wait = "wait",
  wait_for = "wait",
  flush = "flush",
  invalidate = "invalidate",
  barrier = "barrier",
  memory_barrier = "barrier",
  alias = "alias",
}

local function weaken_each(offer, things, cuts, queue)
  for i, thing in ipairs(things) do
    local what = (thing.release_to or thing.acquire_from) and "handover" or REMOVABLE[thing.kind]
    if what then
      offer(what, things, i)
      narrow_region(offer, "region", thing, cuts)
    end
    for _, side in ipairs(what and thing.from and { "from", "to" } or {}) do
      narrow_scope(offer, thing, side, queue)
    end
  end
end

-- Returns the kinds of thing that these steps have, and for each kind the functions that weaken one.
function weaken.ways(steps, cuts)
  local kinds, ways, recorded, job = {}, {}, {}, nil
  local function offer(what, object, key, value)
    if not ways[what] then
      kinds[#kinds + 1], ways[what] = what, {}
    end
    table.insert(ways[what], function()
      if value then
        object[key] = value
      else
        table.remove(object, key)
      end
    end)
  end
  weaken_each(offer, steps, cuts)
  for _, step in ipairs(steps) do
    if step.kind == "record" then recorded[step.name] = step end
    if step.kind == "job" then job = step end
    if step.kind == "submit" then
      weaken_each(offer, recorded[step.name].commands, cuts, recorded[step.name].queue)
    end
    for _, move in ipairs(step.moves or {}) do
      weaken_each(offer, move.barriers, cuts, job.queue)
    end
  end
  return kinds, ways
end

return weaken
