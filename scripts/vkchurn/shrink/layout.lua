-- A pass for faults of memory. Dropping any one call of a long run moves every later allocation, and so loses the
-- fault. This pass drops all the calls instead: it reads the layout of the blocks at the failure, simplifies that, and
-- writes new steps that build it.
local builders = require "vkchurn.shrink.builders"
local program = require "vkchurn.recorder.program"
local Replay = require "vkchurn.shrink.replay"
local tables = require "vkchurn.base.tables"

local layout = {}

-- Once a layout takes at most this many steps to build, its named allocations are kept and not merged into fillers.
local SHORT_ENOUGH = 15

-- A block of which at most this share is used counts as pinned by what is in it.
local NEARLY_EMPTY = 0.25

-- A layout of more pieces than this is slow to replay, so its fullest blocks are first replaced as a whole.
local MANY_PIECES = 1000

---@alias vkchurn.PieceKind
---| "allocation"
---| "hole"
---| "filler" # one allocation in place of several pieces that do not matter
---| "pinned_block" # a whole block that holds only one allocation, wherever that lies

---Part of a block. A layout is the pieces of all blocks, in order.
---@class vkchurn.Piece
---@field kind vkchurn.PieceKind
---@field block vkchurn.LayoutBlock
---@field offset integer
---@field size integer
---@field range vkchurn.Range? an allocation's, as in a snapshot
---@field name string? an allocation's, as the script gave it

---@class vkchurn.LayoutBlock: vkchurn.Block
---@field pool_ref vkchurn.Ref? nil in a default pool

---Replaces each nearly empty block with one that holds a single allocation of its own, so that many can be one loop.
---@param pieces vkchurn.Piece[]
---@return vkchurn.Piece[]
local function with_pinned_blocks(pieces)
  local result, times_chosen, candidates = {}, {}, {}
  -- The name that has been chosen least is chosen next, so that every name is kept.
  local function choose()
    local best, fewest = candidates[1], math.huge
    for _, piece in ipairs(candidates) do
      local times = piece.name and (times_chosen[program.group_name(piece.name)] or 0) or math.huge
      if times < fewest then
        best, fewest = piece, times
      end
    end
    if best.name then times_chosen[program.group_name(best.name)] = fewest + 1 end
    return best
  end

  for _, piece in ipairs(pieces) do
    local block = piece.block
    if not block.ranges[1] or block.used > block.size * NEARLY_EMPTY then
      result[#result + 1] = piece
    else
      if piece.kind == "allocation" then candidates[#candidates + 1] = piece end
      if piece.offset + piece.size == block.size then
        result[#result + 1], candidates = program.with(choose(), "kind", "pinned_block"), {}
      end
    end
  end
  return result
end

---@param pieces vkchurn.Piece[]
---@return vkchurn.LayoutBlock[] blocks those that are laid out piece by piece, the one with most free bytes first
local function freest_first(pieces)
  local blocks = {}
  for _, piece in ipairs(pieces) do
    if piece.offset == 0 and piece.kind ~= "pinned_block" then blocks[#blocks + 1] = piece.block end
  end
  table.sort(blocks, function(a, b)
    local more_free = (a.size - a.used) - (b.size - b.used)
    return more_free > 0 or more_free == 0 and a.id < b.id
  end)
  return blocks
end

---@param pieces vkchurn.Piece[]
---@param blocks vkchurn.LayoutBlock[]
---@param first integer this one of the blocks, and each after it, becomes one filler
---@return vkchurn.Piece[]
local function with_filled_blocks(pieces, blocks, first)
  local result, filled = {}, {}
  for i = first, #blocks do
    filled[blocks[i]] = true
  end
  for _, piece in ipairs(pieces) do
    local block = piece.block
    if not filled[block] then
      result[#result + 1] = piece
    elseif piece.offset == 0 then
      result[#result + 1] = { kind = "filler", block = block, offset = 0, size = block.size }
    end
  end
  return result
end

---A layout with some of its pieces turned into holes or fillers, and those joined with their like neighbours.
---@param pieces vkchurn.Piece[]
---@param first integer
---@param last integer
---@param kind "hole"|"filler"
---@param request number a piece stays if its hole would be this large, as the failing request would then fit
---@return vkchurn.Piece[]
local function convert(pieces, first, last, kind, request)
  local converted = {}
  local function hole_size(piece, block)
    return piece and piece.kind == "hole" and piece.block == block and piece.size or 0
  end
  for i, piece in ipairs(pieces) do
    local before, block = converted[#converted], piece.block
    local converts = i >= first and i <= last and piece.kind ~= "pinned_block"
    if converts and kind == "hole" then
      converts = hole_size(before, block) + piece.size + hole_size(pieces[i + 1], block) < request
    end
    local new_kind = converts and kind or piece.kind
    if new_kind ~= "hole" and new_kind ~= "filler" then
      converted[#converted + 1] = piece
    elseif before and before.kind == new_kind and before.block == block then
      before.size = before.size + piece.size
    else
      converted[#converted + 1] = { kind = new_kind, block = block, offset = piece.offset, size = piece.size }
    end
  end
  return converted
end

---The original's steps that are kept before and after a rebuilt layout.
---@class vkchurn.Surroundings
---@field objects vkchurn.Step[] those that make the pools, and the sparse resource of a bind that fails
---@field budgets vkchurn.Step[] the last one of each heap's name, in order, as two names may be one heap
---@field filler_name string? for fillers, if one name took nearly all the memory
---@field ending vkchurn.Step[] the failing call, or the broken limit and the end of the scenario, which checks it

---@param description any an argument of `expect`, or a part of one
---@param fault vkchurn.Fault
---@return boolean
local function sets_broken_limit(description, fault)
  if type(description) ~= "table" or getmetatable(description) then return false end
  local bounds = description[fault.cause]
  if
    type(bounds) == "table"
    and (fault.min and bounds.min or fault.max and bounds.max) == (fault.min or fault.max)
  then
    return true
  end
  for _, part in next, description do
    if sets_broken_limit(part, fault) then return true end
  end
  return false
end

---@param steps vkchurn.Step[]
---@param fault vkchurn.Fault
---@return vkchurn.Surroundings
local function find_surroundings(steps, fault)
  local objects, budgets, latest_budget = {}, {}, {}
  local last = steps[#steps]
  local ending = { last.times and program.repeated(last, 1) or last }
  for i = 1, #steps - 1 do
    local step, method = steps[i], program.method(steps[i])
    if last.method == "bind" and step.result == last[1] then
      objects[#objects + 1] = step
    elseif method.configures and not step.caught then
      if step.result then
        objects[#objects + 1] = step
      elseif method.bytes_argument then
        if latest_budget[step[1]] then table.remove(budgets, tables.find(budgets, latest_budget[step[1]])) end
        budgets[#budgets + 1], latest_budget[step[1]] = step, step
      elseif fault.code == "expectation" and sets_broken_limit(step[1], fault) then
        ending = { step, Replay.END_OF_SCENARIO }
      end
    end
  end
  return { objects = objects, budgets = budgets, ending = ending }
end

---Simplifies a layout for as long as it still reproduces the failure. As in `cuts.drop_runs`, it tries runs of
---pieces from halves down to single ones: first to free them, and then to merge them into a filler.
---@param search vkchurn.Search
---@param pieces vkchurn.Piece[]
---@param build fun(pieces: vkchurn.Piece[]): vkchurn.Step[]
---@return vkchurn.Piece[]? simplest nil if even the whole layout, built this way, does not reproduce it
local function simplify(search, pieces, build)
  local fault, step_count = search.original.fault, math.huge
  local request = fault.cause == "fragmented" and fault.requested or math.huge
  local function try(candidate)
    local steps = build(candidate)
    local kept = #steps < step_count and search:reproduces(steps, search.options)
    if not kept then return false end
    pieces, step_count = candidate, #steps
    if #kept < #search.steps then search:take(kept, search.options) end
    return true
  end
  local blocks, spared = #pieces > MANY_PIECES and freest_first(pieces) or {}, 1
  while spared < #blocks and not try(with_filled_blocks(pieces, blocks, spared + 1)) do
    spared = spared * 2
  end
  if step_count == math.huge and not try(pieces) then return nil end

  repeat
    local before, length = step_count, (#pieces + 1) // 2
    while length >= 1 do
      local last = #pieces
      while last >= 1 do
        local first = math.max(last - length + 1, 1)
        local may_merge = step_count > SHORT_ENOUGH
          or not tables.pluck(table.move(pieces, first, last, 1, {}), "name")[1]
        if not try(convert(pieces, first, last, "hole", request)) and may_merge then
          try(convert(pieces, first, last, "filler", request))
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
  local surroundings = find_surroundings(search.steps, search.original.fault)
  surroundings.filler_name = search.memory.dominant_name
  local function by_placing(pieces)
    return builders.by_placing(pieces, surroundings)
  end
  local function by_releasing(pieces)
    return builders.by_releasing(pieces, surroundings)
  end

  local pieces = search:before_failure(search.steps, search.options) "layout"
  if not pieces then return end
  local is_long = #by_placing(pieces) > SHORT_ENOUGH
  local simplest = is_long and simplify(search, with_pinned_blocks(pieces), by_placing)
    or simplify(search, pieces, by_placing)
  if not simplest then
    simplify(search, pieces, by_releasing)
    return
  end
  -- Building by releasing takes more steps. It is preferred while it is short, because it leaves placement to the
  -- allocator, so the file can also be run on another allocator.
  local steps = by_releasing(simplest)
  if #steps <= SHORT_ENOUGH then search:try(steps) end
end

return layout
