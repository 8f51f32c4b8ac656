-- The heap that refused a request, as a few lines for a terminal.
local bytes = require("vkchurn.base.format").bytes
local cells = require "vkchurn.summary.cells"

local WIDTH <const>, MAX_ROWS <const> = 48, 10

---@param block vkchurn.CellBlock
---@return string
local function bar(block)
  local parts, done = {}, 0
  for _, run in ipairs(cells.runs(block)) do
    local symbol = run.aliased and "A" or run.pinned and "P" or run.fill == cells.FULL and "#" or "+"
    parts[#parts + 1] = ("."):rep(run.first - done) .. symbol:rep(run.count)
    done = run.first + run.count
  end
  return table.concat(parts) .. ("."):rep(block.width - done)
end

---@param label string
---@param picture string
---@param note string
---@return string
local function row(label, picture, note)
  return ("%-10s %-" .. WIDTH + 1 .. "s %s"):format(label, picture, note)
end

---The blocks that were tried, those with the largest holes first.
---@param heap vkchurn.HeapGroup
---@param pool integer?
---@return vkchurn.CellBlock[]
local function candidates(heap, pool)
  local blocks = {}
  for _, block in ipairs(heap.shared) do
    if block.pool == pool then blocks[#blocks + 1] = block end
  end
  table.sort(blocks, function(a, b)
    if a.largest_free ~= b.largest_free then return a.largest_free > b.largest_free end
    return a.id < b.id
  end)
  return blocks
end

---@param lines string[]
---@param blocks vkchurn.CellBlock[]
---@param paint fun()
---@param requested integer
local function add_bars(lines, blocks, paint, requested)
  local shown, widest = table.move(blocks, 1, math.min(#blocks, MAX_ROWS), 1, {}), 0
  for _, block in ipairs(shown) do
    widest = math.max(widest, block.size)
  end
  for _, block in ipairs(shown) do
    block.width = math.ceil(block.size / widest * WIDTH)
  end
  paint()

  lines[#lines + 1] = row("", "each character is " .. bytes(math.ceil(widest / WIDTH)), "largest hole")
  local legend = "# used   + partly used   . free   P pinned"
  local aliased = false
  for _, block in ipairs(shown) do
    local picture = bar(block)
    aliased = aliased or picture:find "A" ~= nil
    lines[#lines + 1] = row("block " .. block.id, picture, bytes(block.largest_free))
  end
  local width = math.ceil(requested / widest * WIDTH)
  local request = ("="):rep(math.min(width, WIDTH)) .. (width > WIDTH and ">" or "")
  lines[#lines + 1] = row("request", request, bytes(requested))
  lines[#lines + 1] = (" "):rep(11) .. legend .. (aliased and "   A aliased" or "")
  if #blocks > #shown then
    lines[#lines + 1] = ("not shown, and with no larger hole: %d more"):format(#blocks - #shown)
  end
end

---@param dev vkchurn.Device
---@param fault vkchurn.Fault
---@return string? map nil for any fault but `out_of_memory`, and for a closed device
return function(dev, fault)
  if fault.code ~= "out_of_memory" or not (fault.memory_heap and fault.requested) then return nil end
  local is_open, heaps, paint = pcall(cells.by_heap, dev)
  local heap = is_open and heaps[fault.memory_heap + 1]
  if not heap then return nil end

  local blocks = candidates(heap, fault.pool)
  local lines = {
    ("%s: %s"):format(cells.heap_name(heap), cells.heap_waste(heap)),
    ("%s used, %s reserved, budget %s"):format(bytes(heap.used), bytes(heap.reserved), bytes(heap.budget)),
  }
  if blocks[1] then add_bars(lines, blocks, paint, fault.requested) end
  if #blocks < #heap.shared then lines[#lines + 1] = "blocks of other pools: " .. #heap.shared - #blocks end
  if heap.dedicated[1] then
    lines[#lines + 1] = ("dedicated blocks: %d, holding %s"):format(
      #heap.dedicated,
      bytes(heap.dedicated_bytes)
    )
  end
  return table.concat(lines, "\n")
end
