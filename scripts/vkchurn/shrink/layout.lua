-- A pass for faults of memory. Dropping any call of a long churn moves every allocation after it, and so loses the
-- fault. This drops the history instead: it takes the layout of the blocks at the failure, simplifies that, and
-- writes steps that build it.
local builders = require "vkchurn.shrink.builders"
local program = require "vkchurn.record.program"

local layout = {}

-- In a layout that this many steps build, named allocations are not merged into fillers.
local SHORT_ENOUGH = 15

---Part of a block. A layout is the pieces of all blocks, in order.
---@class vkchurn.Piece
---@field kind "allocation"|"hole"|"filler" a filler is one allocation in place of several pieces that do not matter
---@field block vkchurn.LayoutBlock
---@field offset integer
---@field size integer
---@field range vkchurn.Range? an allocation's, as in a snapshot
---@field name string? an allocation's, as the script gave it

---@class vkchurn.LayoutBlock: vkchurn.Block
---@field pool_ref vkchurn.Ref? nil in a default pool

---@param replay vkchurn.Replay
---@return vkchurn.Piece[]
local function read_layout(replay)
  local pieces, open, blocks = {}, pcall(replay.dev.snapshot, replay.dev)
  for _, block in ipairs(open and blocks or {}) do
    ---@cast block vkchurn.LayoutBlock
    block.pool_ref = replay.ref_named[block.pool_name]
    local covered = 0
    local function add_hole(up_to)
      if up_to <= covered then return end
      pieces[#pieces + 1] = { kind = "hole", block = block, offset = covered, size = up_to - covered }
    end
    for _, range in ipairs(block.ranges) do
      add_hole(range.offset)
      local piece =
        { kind = "allocation", block = block, offset = range.offset, size = range.size, range = range }
      piece.name = (replay.ref_named[range.name] or {}).name
      pieces[#pieces + 1], covered = piece, range.offset + range.size
    end
    add_hole(block.size)
  end
  return pieces
end

---A layout with some of its pieces turned into holes or fillers, and those joined with their like neighbours.
---@param pieces vkchurn.Piece[]
---@param first integer
---@param last integer
---@param kind "hole"|"filler"
---@return vkchurn.Piece[]
local function convert(pieces, first, last, kind)
  local converted = {}
  for i, piece in ipairs(pieces) do
    local new_kind, before = i >= first and i <= last and kind or piece.kind, converted[#converted]
    if new_kind == "allocation" then
      converted[#converted + 1] = piece
    elseif before and before.kind == new_kind and before.block == piece.block then
      before.size = before.size + piece.size
    else
      converted[#converted + 1] =
        { kind = new_kind, block = piece.block, offset = piece.offset, size = piece.size }
    end
  end
  return converted
end

---@param pieces vkchurn.Piece[]
---@param first integer
---@param last integer
---@return boolean
local function any_named(pieces, first, last)
  for i = first, last do
    if pieces[i].name then return true end
  end
  return false
end

---What stays of the history around a rebuilt layout.
---@class vkchurn.Surroundings
---@field pools vkchurn.Step[]
---@field budgets vkchurn.Step[] the last one of each heap
---@field ending vkchurn.Step[] the other settings, and the failing call

---@param steps vkchurn.Step[]
---@return vkchurn.Surroundings
local function find_surroundings(steps)
  local pools, budgets, ending, budget_index, last = {}, {}, {}, {}, steps[#steps]
  for i = 1, #steps - 1 do
    local step, method = steps[i], program.method(steps[i])
    if method.configures and method.bytes_argument and not step.caught then
      budget_index[step[1]] = budget_index[step[1]] or #budgets + 1
      budgets[budget_index[step[1]]] = step
    elseif method.configures and not step.caught then
      table.insert(step.result and pools or ending, step)
    end
  end
  -- A limit is checked as a frame ends, so one must have started.
  if program.method(last).frame then ending[#ending + 1] = program.step(program.DEVICE, "next_frame") end
  ending[#ending + 1] = last.times and program.repeated(last, 1) or last
  return { pools = pools, budgets = budgets, ending = ending }
end

---Simplifies a layout for as long as it still reproduces the failure. As in `cuts.drop_runs`, it tries runs of
---pieces from halves down to single ones: first to free them, and then to merge them into a filler.
---@param search vkchurn.Search
---@param pieces vkchurn.Piece[]
---@param build fun(pieces: vkchurn.Piece[]): vkchurn.Step[]
---@return vkchurn.Piece[]? simplest nil if even the whole layout, built this way, does not reproduce it
local function simplify(search, pieces, build)
  local step_count = math.huge
  local function try(candidate)
    local steps = build(candidate)
    local kept = #steps < step_count and search:reproduces(steps, search.options)
    if not kept then return false end
    pieces, step_count = candidate, #steps
    if #kept < #search.steps then search:take(kept, search.options) end
    return true
  end
  if not try(pieces) then return nil end

  repeat
    local before, length = step_count, (#pieces + 1) // 2
    while length >= 1 do
      local last = #pieces
      while last >= 1 do
        local first = math.max(last - length + 1, 1)
        local may_merge = step_count > SHORT_ENOUGH or not any_named(pieces, first, last)
        if not try(convert(pieces, first, last, "hole")) and may_merge then
          try(convert(pieces, first, last, "filler"))
        end
        last = math.min(first - 1, #pieces)
      end
      length = math.min(length, #pieces) // 2
    end
  until step_count == before
  return pieces
end

---@param search vkchurn.Search of a fault of memory
function layout.rebuild(search)
  local surroundings = find_surroundings(search.steps)
  local function by_placing(pieces)
    return builders.by_placing(pieces, surroundings)
  end
  local function by_releasing(pieces)
    return builders.by_releasing(pieces, surroundings, search.memory.freed)
  end

  local pieces = search:before_failure(search.steps, search.options)(read_layout)
  local simplest = simplify(search, pieces, by_placing)
  if not simplest then
    simplify(search, pieces, by_releasing)
    return
  end
  -- These steps are more, but they leave placement to the allocator, so the result also shows what another does.
  local steps = by_releasing(simplest)
  if #steps <= SHORT_ENOUGH then search:try(steps) end
end

return layout
