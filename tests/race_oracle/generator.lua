-- Writes whole random programs: legal ones, and ones with a single mistake.
local Bytes = require "tests.race_oracle.bytes"
local Model = require "tests.race_oracle.model"
local moves = require "tests.race_oracle.moves"
local Program = require "tests.race_oracle.program"

local generator = {}

local BLOCK_SIZE = 10 * Model.PAGE

-- The buffers of a block follow each other, at times with a gap or an overlap.
local function add_block(program, non_coherent)
  local block, unit = program:allocate(BLOCK_SIZE, non_coherent), Program.ALIGNMENT
  table.insert(program.blocks, block)
  local first = 0
  while first < BLOCK_SIZE do
    local size = math.random(4, 4 * Program.one_of { 300, Model.PAGE, Model.PAGE }) // 4 * 4
    local buffer = program:bind(Bytes.range(block, first, math.min(first + size, BLOCK_SIZE)))
    table.insert(program.buffers, buffer)
    local gap = Program.one_of { 0, 0, 0, 0, unit, Model.PAGE, -2 * unit }
    first = math.max(Bytes.widen(buffer, unit).after + gap, first + unit)
  end
  for _, buffer in ipairs(program.buffers) do
    if buffer.block == block then program:write(buffer) end
  end
  program:flush(block.all)
end

local function begin(seed, device, uses_gates)
  local program = Program.new(seed, device)
  program.uses_gates = uses_gates
  add_block(program, device.non_coherent)
  if Program.chance(0.6) then add_block(program, false) end
  return program
end

-- Reads every buffer as the GPU sees it, and then as the CPU does.
local function read_everything(program)
  program:wait_for_device()
  local mirror = program:allocate(BLOCK_SIZE, false)
  local copies = program:bind(mirror.all)
  for _, block in ipairs(program.blocks) do
    program:flush(block.all)
    program:write(mirror.all, 0)
    program:step("record", 0, false)
    for _, buffer in ipairs(program.buffers) do
      if buffer.block == block then
        program:step("copy", buffer.id, 0, copies.id, buffer.first, buffer.after - buffer.first)
      end
    end
    program:step("submit_work", false)
    program:wait_for_device()
    program:read(mirror.all)
    program:invalidate(block.all)
  end
  for _, buffer in ipairs(program.buffers) do
    program:read(buffer)
  end
end

-- Programs that share a queue must not use gates: one could wait for the queue while another's gate blocks it.
function generator.legal(seed, device, shares_queues)
  local program = begin(seed, device, not shares_queues)
  moves.make(program, math.random(20, 100))
  read_everything(program)
  return program
end

-- The program's `expected` is { code, names }, and its fault must name one of those buffers. The result is nil if the
-- program never had a place for the mistake.
function generator.mistaken(seed, device, mistake)
  local program = begin(seed, device, true)
  moves.make(program, math.random(5, 50))
  for _ = 1, 100 do
    local wronged = mistake.plant(program)
    if wronged then
      program.expected = { code = mistake.code, names = {}, step = #program.steps }
      for _, buffer in ipairs(program.buffers) do
        local is_wronged = buffer == wronged or not wronged.id and Bytes.overlap(buffer, wronged)
        if is_wronged then table.insert(program.expected.names, program:name_of(buffer)) end
      end
      if not mistake.ends then moves.make(program, math.random(0, 10)) end
      program:wait_for_device()
      return program
    end
    moves.make(program, 1)
  end
end

return generator
