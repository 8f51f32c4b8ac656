-- Two ways to write the steps that build a layout of blocks (see layout.lua) and then fail.
local program = require "vkchurn.recorder.program"
local tables = require "vkchurn.base.tables"

local builders = {}

local FILLER_NAME = "others"

---@param description table
---@return vkchurn.Step
local function allocation(description)
  return program.step(
    program.DEVICE,
    "allocate",
    program.ref { type = "allocation", name = description.name },
    description
  )
end

---Adds to a description the keys that lead the allocator to the pool of a block.
---@param description table
---@param block vkchurn.LayoutBlock
---@return table description
local function in_pool_of(description, block)
  description.pool = block.pool_ref
  description.residency = not block.pool_ref and block.residency ~= "gpu" and block.residency or nil
  return description
end

---@param piece vkchurn.Piece
---@param filler_name string?
---@return table description with all that decides where a job may move it
local function describe(piece, filler_name)
  local range = piece.range
  if not range then
    return {
      name = piece.kind == "hole" and "gap" or filler_name or FILLER_NAME,
      size = piece.size,
      alignment = 1,
    }
  end
  local description = { name = piece.name, size = piece.size, alignment = range.alignment }
  description.kind = range.image and "image" or nil
  if not range.movable then description.movable = false end
  return description
end

---@param block vkchurn.LayoutBlock
---@param result vkchurn.Ref?
---@return vkchurn.Step
local function add_block(block, result)
  local description =
    { size = block.size, memory_type = block.memory_type, dedicated = block.dedicated or nil }
  return program.step(program.DEVICE, "add_block", result, in_pool_of(description, block))
end

---@param pieces vkchurn.Piece[]
---@return vkchurn.Step[] loops one for the pinned blocks of each pool, size and name
local function pinned_block_loops(pieces)
  local loops, indices = {}, {}
  for _, piece in ipairs(pieces) do
    if piece.kind == "pinned_block" then
      local key = ("%d %d %s"):format(piece.block.pool, piece.block.size, program.group_name(piece.name))
      local loop = loops[indices[key]]
      if loop then
        loop.times = (loop.times or 1) + 1
      else
        local description = describe(piece)
        description.block = program.ref { type = "block", inline = add_block(piece.block) }
        loops[#loops + 1] = allocation(description)
        indices[key] = #loops
      end
    end
  end
  return loops
end

---Sorts the blocks of a layout into those that are written piece by piece and those that are one filler. Pinned blocks
---are in neither list.
---@param pieces vkchurn.Piece[]
---@param filler_name string?
---@return vkchurn.Piece[][] detailed the pieces of each such block
---@return vkchurn.Step[] fillers for each pool, a loop that takes as many blocks and bytes as its filled blocks
local function split(pieces, filler_name)
  local detailed, fillers, totals = {}, {}, {}
  for _, piece in ipairs(pieces) do
    local block = piece.block
    local whole = piece.size == block.size
    local emptied = whole and piece.kind == "hole" and block.ranges[1] -- and so the block is freed
    if whole and piece.kind == "filler" then
      local total = totals[block.pool] or { index = #fillers + 1, blocks = 0, bytes = 0 }
      totals[block.pool], total.blocks, total.bytes = total, total.blocks + 1, total.bytes + block.size
      local description = { name = filler_name or FILLER_NAME, size = total.bytes // total.blocks }
      description.dedicated = not block.pool_ref or nil
      fillers[total.index] = program.repeated(allocation(in_pool_of(description, block)), total.blocks)
    elseif piece.kind ~= "pinned_block" and not emptied then
      if piece.offset == 0 then detailed[#detailed + 1] = {} end
      table.insert(detailed[#detailed], piece)
    end
  end
  return detailed, fillers
end

---Adds each block, and puts each allocation at its offset. It is exact, but only the built-in allocator allows it.
---@param pieces vkchurn.Piece[]
---@param surroundings vkchurn.Surroundings
---@return vkchurn.Step[]
function builders.by_placing(pieces, surroundings)
  local steps, detailed, fillers = {}, split(pieces, surroundings.filler_name)
  tables.append(steps, surroundings.objects)
  tables.append(steps, fillers)
  tables.append(steps, pinned_block_loops(pieces))
  for _, own_pieces in ipairs(detailed) do
    local block, id = own_pieces[1].block, program.ref { type = "block" }
    steps[#steps + 1] = add_block(block, id)
    for _, piece in ipairs(own_pieces) do
      if piece.kind ~= "hole" then
        local description = describe(piece, surroundings.filler_name)
        description.block, description.offset = id, piece.offset
        steps[#steps + 1] = allocation(description)
      end
    end
  end
  -- The budgets come after the blocks, which may have been added under higher ones.
  tables.append(steps, surroundings.budgets)
  tables.append(steps, surroundings.ending)
  return steps
end

---Fills the blocks in order and then releases the holes, as a script would.
---@param pieces vkchurn.Piece[]
---@param surroundings vkchurn.Surroundings
---@return vkchurn.Step[]
function builders.by_releasing(pieces, surroundings)
  local steps, releases, detailed, fillers = {}, {}, split(pieces, surroundings.filler_name)
  tables.append(steps, surroundings.objects)
  tables.append(steps, surroundings.budgets)
  for _, own_pieces in ipairs(detailed) do
    for _, piece in ipairs(own_pieces) do
      -- In a default pool, a request for more than half a block gets a block of its own.
      local block = piece.block
      local half = not (block.pool_ref or block.dedicated)
        and piece.size > block.size // 2
        and block.size // 2
      for _, size in ipairs(half and { half, piece.size - half } or { piece.size }) do
        local description = in_pool_of(describe(piece, surroundings.filler_name), block)
        description.size, description.dedicated = size, block.dedicated or nil
        local step = allocation(description)
        steps[#steps + 1] = step
        if piece.kind == "hole" then
          releases[#releases + 1], step.result.is_hole = program.step(step.result, "release"), true
        end
      end
    end
  end
  tables.append(steps, fillers)
  tables.append(steps, pinned_block_loops(pieces))
  tables.append(steps, releases)
  tables.append(steps, surroundings.ending)
  return steps
end

return builders
