-- The rules of sparse resources, by brute force: every access and every bind is kept, and compared with all the others.
-- A box is { mip, layer, x, y, width, height }. A buffer is one row of 4-byte texels. Barriers are automatic.
local Pages = {}
Pages.__index = Pages

local QUEUES = { "graphics", "compute", "transfer" }

local function no_values()
  return { graphics = 0, compute = 0, transfer = 0 }
end

local function include(values, others)
  for _, queue in ipairs(QUEUES) do
    values[queue] = math.max(values[queue], others[queue])
  end
  return values
end

local function overlap(a, b)
  return a.mip == b.mip
    and a.layer == b.layer
    and a.x < b.x + b.width
    and b.x < a.x + a.width
    and a.y < b.y + b.height
    and b.y < a.y + a.height
end

local function any_overlap(boxes, others)
  for _, box in ipairs(boxes) do
    for _, other in ipairs(others) do
      if overlap(box, other) then return true end
    end
  end
  return false
end

function Pages.new()
  local model = { known = no_values(), after = {}, submissions = {} }
  for _, queue in ipairs(QUEUES) do
    model.after[queue], model.submissions[queue] = no_values(), { [0] = no_values() }
  end
  return setmetatable(model, Pages)
end

-- Each page is a list of boxes. `shape` is { width, height, mips, layers, tile, mip_tail, single_tail }.
function Pages.resource(shape)
  local pages, tails, tile = {}, {}, shape.tile
  for mip = 0, shape.mips - 1 do
    local width, height = math.max(shape.width >> mip, 1), math.max(shape.height >> mip, 1)
    for layer = 0, shape.layers - 1 do
      if mip >= shape.mip_tail then
        local tail = shape.single_tail and 1 or layer + 1
        tails[tail] = tails[tail] or {}
        table.insert(tails[tail], { mip = mip, layer = layer, x = 0, y = 0, width = width, height = height })
      else
        for y = 0, height - 1, tile.height do
          for x = 0, width - 1, tile.width do
            local box = { mip = mip, layer = layer, x = x, y = y }
            box.width, box.height = math.min(tile.width, width - x), math.min(tile.height, height - y)
            pages[#pages + 1] = { box }
          end
        end
      end
    end
  end
  table.move(tails, 1, #tails, #pages + 1, pages)
  return { shape = shape, pages = pages, work = {} }
end

function Pages.touched(resource, boxes)
  local pages = {}
  for _, page in ipairs(resource.pages) do
    pages[#pages + 1] = any_overlap(page, boxes) and page or nil
  end
  return pages
end

function Pages.resident(resource, boxes)
  for _, page in ipairs(Pages.touched(resource, boxes)) do
    if not page.texels then return false end
  end
  return true
end

-- Calls `visit` with what each texel's page holds, and the texel's key in that.
function Pages.each_texel(resource, box, visit)
  for y = box.y, box.y + box.height - 1 do
    for x = box.x, box.x + box.width - 1 do
      local texel = { mip = box.mip, layer = box.layer, x = x, y = y, width = 1, height = 1 }
      visit(Pages.touched(resource, { texel })[1].texels, ("%d %d %d %d"):format(box.mip, box.layer, x, y))
    end
  end
end

function Pages:submit(queue)
  local submissions = self.submissions[queue]
  local implied = include(include(no_values(), self.after[queue]), submissions[#submissions])
  implied[queue] = #submissions + 1
  submissions[#submissions + 1] = implied
  return #submissions
end

function Pages:wait_for(queue, other, value)
  include(self.after[queue], self.submissions[other][value])
end

function Pages:wait(queue, value)
  include(self.known, self.submissions[queue][value])
end

-- `work` is { queue, kind, boxes }, and its kind is "read", "write", "move", "bind" or "unbind". Gives the earlier work
-- that it races with.
function Pages:race(resource, work)
  local BINDS = { bind = true, unbind = true }
  for _, earlier in ipairs(resource.work) do
    local finished = earlier.value
      <= math.max(self.known[earlier.queue], self.after[work.queue][earlier.queue])
    local ordered_by_barrier = earlier.queue == work.queue
      and not BINDS[earlier.kind]
      and not BINDS[work.kind]
    local both_read = earlier.kind == "read" and work.kind == "read"
    if not (finished or ordered_by_barrier or both_read) and any_overlap(earlier.boxes, work.boxes) then
      return earlier
    end
  end
end

-- A pass keeps what it moves, so a resource may be released in one.
function Pages:in_use(resource)
  for _, work in ipairs(resource.work) do
    if work.kind ~= "move" and work.boxes[1] and work.value > self.known[work.queue] then return true end
  end
  return false
end

function Pages:allocations(resources)
  local count = 0
  for _, resource in ipairs(resources) do
    for _, page in ipairs(resource.pages) do
      count = count + (page.texels and 1 or 0)
    end
    for _, work in ipairs(resource.work) do
      if work.kind == "unbind" and work.value > self.known[work.queue] then count = count + #work.pages end
    end
  end
  return count
end

return Pages
