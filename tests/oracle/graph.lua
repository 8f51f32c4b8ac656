-- Happens-before, by searching a graph: semaphores between submissions, and Vulkan's dependency chains within a queue.
-- A work is a submission, { queue, start, finish }. An event is what one does to a cell: an access, { work, access },
-- or a barrier, { work, from, to, transition }, whose `from` and `to` are sets of accesses.
local graph = {}

-- A moment that comes after all those given.
function graph.node(...)
  return { ... }
end

-- A moment that comes after another, and after these works have finished.
function graph.after(moment, works)
  local node = graph.node(moment)
  for _, work in ipairs(works) do
    node[#node + 1] = work.finish
  end
  return node
end

local function collect(node, seen)
  for _, earlier in ipairs(node) do
    if not seen[earlier] then
      seen[earlier] = true
      collect(earlier, seen)
    end
  end
  return seen
end

function graph.finished_before(work, node)
  node.ancestors = node.ancestors or collect(node, {})
  return node.ancestors[work.finish] or false
end

local STAGE = {
  transfer_read = "transfer",
  transfer_write = "transfer",
  shader_read = "shader",
  shader_write = "shader",
  attachment = "attachment",
}
local WRITES = { transfer_write = true, shader_write = true, attachment = true }

function graph.writes(event)
  return event.transition or WRITES[event.access] or false
end

local function has_stage_of(scope, access)
  for each in pairs(scope) do
    if STAGE[each] and STAGE[each] == STAGE[access] then return true end
  end
  return false
end

-- An execution dependency between two events on one queue.
local function edge(earlier, later)
  if earlier.work.queue ~= later.work.queue then return false end
  if later.access then return earlier.to and has_stage_of(earlier.to, later.access) end
  if later.from.everything then return true end
  if earlier.access then return has_stage_of(later.from, earlier.access) end
  for access in pairs(earlier.to) do
    if has_stage_of(later.from, access) then return true end
  end
  return false
end

-- A memory dependency passes through barriers alone: the first makes the write available, the last makes it visible.
local function memory_edge(earlier, later)
  if later.access then
    return earlier.to and earlier.work.queue == later.work.queue and earlier.to[later.access]
  end
  return edge(earlier, later) and (not earlier.access or later.from[earlier.access] or later.from.everything)
end

local function path(events, first, goal, linked)
  local reached = { events[first] }
  for i = first + 1, #events + 1 do
    local event = events[i] or goal
    if event == goal or linked == edge or not event.access then
      for _, earlier in ipairs(reached) do
        if linked(earlier, event) then
          if event == goal then return true end
          reached[#reached + 1] = event
          break
        end
      end
    end
    if event == goal then return false end
  end
end

-- Its index, or 0.
function graph.last_write(events)
  for i = #events, 1, -1 do
    if graph.writes(events[i]) then return i end
  end
  return 0
end

-- The events of a cell that conflict with a new one, and do not happen before it.
function graph.races(events, later)
  local races, writing = {}, graph.writes(later)
  local last_write = graph.last_write(events)
  for i, earlier in ipairs(events) do
    local conflict = graph.writes(earlier) or (writing and earlier.access)
    if conflict and not graph.finished_before(earlier.work, later.work.start) then
      -- What has been overwritten, or only read, need only come first.
      if not path(events, i, later, i == last_write and memory_edge or edge) then
        races[#races + 1] = { event = earlier, current = i >= last_write }
      end
    end
  end
  return races
end

-- The barriers that make the cell's last write visible to the host.
function graph.host_barriers(events)
  local barriers, index = {}, graph.last_write(events)
  for i = index + 1, #events do
    local event = events[i]
    if event.to and event.to.host_read then
      local waited = graph.finished_before(events[index].work, event.work.start)
      if waited or path(events, index, event, memory_edge) then barriers[#barriers + 1] = event end
    end
  end
  return barriers
end

return graph
