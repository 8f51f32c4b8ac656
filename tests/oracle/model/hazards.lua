-- Data races, by the Vulkan specification's "Execution and Memory Dependencies".
--
-- A barrier is { work, order, from, to, cells }: `from` and `to` are scopes, and `cells` is the set of those that its
-- access scopes cover, or nil for all memory. `order` counts up in submission order. work.barriers lists all the
-- barriers of the work's queue.
--
-- An event is what is done to one cell: { work, order, barriers_before, cell, reads, writes }. An access also has
-- `stage` and `access`. A layout change, a release or an acquire instead has the `barrier` that performs it.
local aliasing = require "tests.oracle.model.aliasing"
local choices = require "tests.oracle.model.choices"
local graph = require "tests.oracle.model.graph"
local scopes = require "tests.oracle.model.scopes"

local hazards = {}

local function intersect(some, others)
  for stage in pairs(some) do
    if others[stage] then return true end
  end
  return false
end

-- An automatic barrier is promised to order only the writes to its own cells.
local function applies(barrier, event)
  if not barrier.automatic or barrier == event.barrier then return true end
  return event.writes and (barrier.cells[event.cell] or aliasing.contains_overlap(barrier, event.cell))
end

-- Loops over the barriers after an event that `starts` accepts, and those that an execution dependency chain leads to
-- from them.
local function chain(event, starts)
  local barriers, index, reached = event.work.barriers, event.barriers_before, {}
  return function()
    while barriers[index + 1] do
      index = index + 1
      local barrier = barriers[index]
      if applies(barrier, event) and (starts(barrier) or intersect(reached, barrier.from.stages)) then
        for stage in pairs(barrier.to.stages) do
          reached[stage] = true
        end
        return barrier
      end
    end
  end
end

-- The barriers that happen after an event. The resources that they name do not matter.
local function barriers_after(event)
  return chain(event, function(barrier)
    -- What a barrier performs is in no stage, but is among the operations of ALL_COMMANDS.
    if event.barrier then return barrier == event.barrier or barrier.from.all_commands end
    return scopes.synchronizes(barrier.from, event)
  end)
end

-- Whether a barrier's access scopes cover the memory that a write shares with a later event.
local function covers(barrier, write, later)
  if not barrier.cells or choices.covers_own_write(barrier, later) then return true end
  if write.cell == later.cell and barrier.cells[write.cell] then return true end
  return aliasing.contains_overlap(barrier, write.cell) or aliasing.contains_overlap(barrier, later.cell)
end

-- What a barrier performs comes after that barrier's first scope, and is among the operations of ALL_COMMANDS.
local function precedes_operation(barrier, later)
  return later.barrier ~= nil and (barrier == later.barrier or barrier.to.all_commands)
end

-- The barriers by which a write is available. What a barrier itself writes is available at once.
local function barriers_after_availability(write, later)
  if write.barrier then return barriers_after(write) end
  return chain(write, function(barrier)
    return covers(barrier, write, later) and scopes.includes(barrier.from, write.stage, write.access)
  end)
end

local function has_execution_dependency(earlier, later)
  for barrier in barriers_after(earlier) do
    if precedes_operation(barrier, later) or scopes.synchronizes(barrier.to, later) then return true end
  end
  return false
end

-- Available memory is visible to what a barrier performs. An access must be in some second access scope.
local function has_memory_dependency(write, later)
  for barrier in barriers_after_availability(write, later) do
    if precedes_operation(barrier, later) then return true end
    if
      later.access
      and covers(barrier, write, later)
      and scopes.includes(barrier.to, later.stage, later.access)
    then
      return true
    end
  end
  return false
end

-- An event that has been overwritten need only come first. So does a write that has been read, unless the new event
-- reads it too: that read's own dependency has made it available.
local function is_superseded(history, index, later)
  local earlier = history[index]
  for i = index + 1, #history do
    local supersedes = history[i].writes or (earlier.writes and not later.reads)
    local overtakes = history[i].overtakes and history[i].overtakes[earlier]
    if supersedes and not overtakes and aliasing.share_memory(history[i].cell, earlier.cell) then
      return true
    end
  end
  return false
end

-- The events of a history that conflict with a new one, and do not happen before it. The second result is the set of
-- those that are superseded.
function hazards.races(history, later)
  local races, superseded = {}, {}
  for i, earlier in ipairs(history) do
    if (earlier.writes or later.writes) and not graph.finished_before(earlier.work, later.work.start) then
      superseded[earlier] = is_superseded(history, i, later)
      local needs_memory = earlier.writes and not superseded[earlier]
      local has_dependency = needs_memory and has_memory_dependency or has_execution_dependency
      if earlier.work.queue ~= later.work.queue or not has_dependency(earlier, later) then
        races[#races + 1] = earlier
      end
    end
  end
  return races, superseded
end

function hazards.last_write(history)
  for i = #history, 1, -1 do
    if history[i].writes then return history[i] end
  end
end

-- The barriers, on any of these queues, that make a write visible to the host.
function hazards.barriers_to_host(write, queues)
  local found, available = {}, {}
  for barrier in barriers_after_availability(write, write) do
    available[barrier] = true
  end
  for _, queue in pairs(queues) do
    for _, barrier in ipairs(queue.barriers) do
      if barrier.order >= write.order and scopes.includes(barrier.to, "host", "host_read") then
        local follows = available[barrier] or graph.finished_before(write.work, barrier.work.start)
        if follows and covers(barrier, write, write) then found[#found + 1] = barrier end
      end
    end
  end
  return found
end

return hazards
