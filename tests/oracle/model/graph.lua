-- What semaphores and the host's waits order, as a graph of moments. A work is a submission: { queue, start, finish }.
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

-- Those of the things, each of which has a `work`, that are not finished before the moment.
function graph.pending(things, moment)
  local pending = {}
  for _, thing in ipairs(things) do
    if not graph.finished_before(thing.work, moment) then pending[#pending + 1] = thing end
  end
  return pending
end

return graph
