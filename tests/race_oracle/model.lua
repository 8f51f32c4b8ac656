-- What a program has learned, and what it may therefore do, by the rules of the Vulkan specification.
--
-- The GPU's work is a graph. A node is a command, or the start or end of a submission, and its parents are the nodes
-- that finish before it. A *gate* is a value of a timeline that only the host signals.
local Bytes = require "tests.race_oracle.bytes"

local Model = {}
Model.__index = Model
Model.PAGE = 4096

function Model.new(atom)
  return setmetatable({
    atom = atom,
    nodes = {},
    last_gate = 0,
    opened_gate = 0,
    -- Of non-coherent blocks: what the CPU has written and not flushed, and what the GPU has written and the CPU
    -- has not invalidated. `watched` is the part of that whose reading vkchurn promises to notice.
    unflushed = Bytes.new(),
    stale = Bytes.new(),
    watched = Bytes.new(),
    -- What other threads are using.
    busy = Bytes.new(),
  }, Model)
end

-- On non-coherent memory, hazards are about whole atoms.
function Model:atoms(range)
  return range.block.non_coherent and Bytes.widen(range, self.atom) or range
end

-- ---- The graph ----

-- Each access is a range with `buffer`, and `writes` if it does.
function Model:add_node(parents, accesses, gate)
  local node = { parents = parents, accesses = accesses, gate = gate or 0 }
  for _, parent in ipairs(parents) do
    node.gate = math.max(node.gate, parent.gate)
  end
  self.last_gate = math.max(self.last_gate, node.gate)
  node.last_gate_before = self.last_gate
  table.insert(self.nodes, node)
  return node
end

function Model:has_begun(node)
  return node.gate <= self.opened_gate
end

-- Queues may share the hardware, so a closed gate on one can hold up the later work of all.
function Model:will_finish(node)
  return node.last_gate_before <= self.opened_gate
end

function Model:has_closed_gate()
  return self.last_gate > self.opened_gate
end

-- The set of the node and of all that finish before it.
function Model.up_to(node, found)
  found = found or {}
  if not found[node] then
    found[node] = true
    for _, parent in ipairs(node.parents) do
      Model.up_to(parent, found)
    end
  end
  return found
end

-- ---- Learning ----

-- The program has learned that a set of nodes is done. With `retires`, it may also destroy what they use.
function Model:learn(done, retires)
  for _, node in ipairs(self.nodes) do
    if done[node] and not node.is_known then
      for _, access in ipairs(node.accesses) do
        if access.writes and access.block.non_coherent then
          self.stale:add(access)
          -- vkchurn promises nothing for a page that takes several writes to cover.
          local pages = Bytes.narrow(access, Model.PAGE)
          if pages and not node.may_be_known then self.watched:add(pages) end
        end
      end
      node.is_known, node.may_be_known = true, true
    end
    if done[node] and retires then node.is_retired = true end
  end
end

-- The program may have learned it, depending on how fast the device was. No mistake is planted on such work.
function Model.may_learn(done)
  for node in pairs(done) do
    node.may_be_known = true
  end
end

-- The accesses of work that is not known to be done, for which `wanted(access, node)` holds.
function Model:pending(wanted)
  local found = {}
  for _, node in ipairs(self.nodes) do
    for _, access in ipairs(node.is_known and {} or node.accesses) do
      if wanted(access, node) then table.insert(found, access) end
    end
  end
  return found
end

-- Whether `wanted(access)` holds for any work whose submission is not known to have ended.
function Model:has_unretired(wanted)
  for _, node in ipairs(self.nodes) do
    for _, access in ipairs(node.is_retired and {} or node.accesses) do
      if wanted(access) then return true end
    end
  end
  return false
end

-- ---- What is legal ----

function Model:races_with_cpu(range, writes)
  local atoms = self:atoms(range)
  local racing = self:pending(function(access, node)
    return self:has_begun(node) and (writes or access.writes) and Bytes.overlap(access, atoms)
  end)
  return #racing > 0 or self.busy:meets(atoms)
end

function Model:may_write(range)
  return not self:races_with_cpu(range, true)
end

function Model:may_read(range)
  return not self:races_with_cpu(range, false) and not self.stale:meets(range)
end

function Model:may_invalidate(range)
  return not self.unflushed:meets(self:atoms(range)) and not self.busy:meets(self:atoms(range))
end

-- Whether a command that follows `previous` may make the access.
function Model:may_submit(access, previous)
  local atoms = self:atoms(access)
  if self.busy:meets(atoms) or (self:has_begun(previous) and self.unflushed:meets(atoms)) then
    return false
  end
  local earlier = Model.up_to(previous)
  local unordered = self:pending(function(other, node)
    return not earlier[node] and (access.writes or other.writes) and Bytes.overlap(access, other)
  end)
  return #unordered == 0
end

function Model:may_destroy(buffer)
  return not self:has_unretired(function(access)
    return access.buffer == buffer
  end)
end

-- ---- What the CPU does ----

function Model:write(range)
  if not range.block.non_coherent then return end
  self.unflushed:add(range)
  self.stale:remove(range)
  self.watched:remove(Bytes.widen(range, Model.PAGE))
end

function Model:flush(range)
  self.unflushed:remove(self:atoms(range))
end

function Model:invalidate(range)
  self.stale:remove(self:atoms(range))
  self.watched:remove(self:atoms(range))
end

return Model
