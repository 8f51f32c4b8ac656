-- The mistakes that a random program can make, where vkchurn promises to find them. `plant` gives the range or the
-- buffer that is wronged, or nil if the program has no place for the mistake just now.
local Bytes = require "tests.race_oracle.bytes"
local Model = require "tests.race_oracle.model"
local moves = require "tests.race_oracle.moves"
local Program = require "tests.race_oracle.program"

local chance, one_of = Program.chance, Program.one_of

-- No legal write has this value, so it changes the byte.
local NEW_VALUE = 255

-- One byte of the range, which is often its first or its last.
local function one_byte(range)
  local at = one_of { range.first, range.after - 1, math.random(range.first, range.after - 1) }
  return Bytes.range(range.block, at, at + 1)
end

local function byte_of_whole_page(range)
  local pages = Bytes.narrow(range, Model.PAGE)
  return pages and one_byte(pages)
end

local function surely_pending(model, writes)
  return one_of(model:pending(function(access, node)
    return access.writes == writes and model:has_begun(node) and not node.may_be_known
  end))
end

local function is_yet_to_be_written(model, range)
  return #model:pending(function(access)
    return access.writes and Bytes.overlap(access, range)
  end) > 0
end

-- vkchurn does not compare bytes that a submission writes until it has ended, whatever an event or a query has shown.
local function is_compared(model, byte)
  return not model:has_unretired(function(access)
    return access.writes and Bytes.overlap(access, byte)
  end)
end

local function overwrite(program, byte)
  program:write(byte, NEW_VALUE)
  program:flush(byte)
  return byte
end

local function write_what_gpu_reads(program)
  local access = surely_pending(program.model, nil)
  local byte = access and one_byte(access)
  return byte and is_compared(program.model, byte) and overwrite(program, byte) or nil
end

local function byte_that_gpu_writes(model)
  local access = surely_pending(model, true)
  return access and byte_of_whole_page(access)
end

local function write_what_gpu_writes(program)
  local byte = byte_that_gpu_writes(program.model)
  return byte and overwrite(program, byte)
end

local function read_what_gpu_writes(program)
  local byte = byte_that_gpu_writes(program.model)
  if not byte or program.model.stale:meets(byte) then return nil end
  program:read(byte)
  return byte
end

local function read_without_invalidate(program)
  local model, range = program.model, one_of(program.model.watched)
  local byte = range and byte_of_whole_page(range)
  if not byte or is_yet_to_be_written(model, Bytes.widen(byte, Model.PAGE)) then return nil end
  program:read(byte)
  return byte
end

local function submit_without_flush(program)
  local model, queue, source = program.model, one_of(program.queues), moves.find_writable(program)
  if not source or not source.block.non_coherent or model:has_closed_gate() then return nil end
  if not model:may_submit(Program.access(source), queue.last) then return nil end
  local target = moves.find_copy_target(program, queue, source)
  if not target or Bytes.overlap(model:atoms(target), source) then return nil end
  local byte = one_byte(source)
  if not is_compared(model, byte) then return nil end
  program:write(byte, NEW_VALUE)
  program:record(queue)
  program:copy(queue, source, target)
  program:submit(queue)
  if chance(0.5) then program:flush(source) end
  return byte
end

local function open_gate_without_flush(program)
  local model = program.model
  local held = program:held_by(model.last_gate)
  local access = one_of(held)
  local byte = access and not access.writes and access.block.non_coherent and one_byte(access)
  if not byte or not model:may_write(byte) or not is_compared(model, byte) then return nil end
  program:flush_for(held)
  program:write(byte, NEW_VALUE)
  program:open_gate(model.last_gate)
  return byte
end

-- Should vkchurn miss the mistake, the GPU has had the time to finish.
local function find_buffer_in_use(program)
  local access = surely_pending(program.model, chance(0.5) or nil)
  if not access or program.model:has_closed_gate() then return nil end
  program:step("linger", 10000)
  return access.buffer
end

local function destroy_in_flight(program)
  local buffer = find_buffer_in_use(program)
  if buffer then program:step("destroy_buffer", buffer.id) end
  return buffer
end

local function free_in_flight(program)
  local buffer = find_buffer_in_use(program)
  if buffer then program:step("free_block", buffer.block.id) end
  return buffer and buffer.block.all
end

-- `needs` is what the device must have. After a mistake that `ends` the program, it only waits for the device.
return {
  { name = "write what the GPU reads", code = "host_hazard", plant = write_what_gpu_reads },
  { name = "write what the GPU writes", code = "host_hazard", plant = write_what_gpu_writes },
  { name = "read what the GPU writes", code = "host_hazard", plant = read_what_gpu_writes },
  { name = "destroy in flight", code = "in_use", plant = destroy_in_flight, ends = true },
  { name = "free in flight", code = "in_use", plant = free_in_flight, ends = true, needs = "cpu" },
  {
    name = "submit without a flush",
    code = "missing_flush",
    plant = submit_without_flush,
    needs = "non_coherent",
  },
  {
    name = "signal without a flush",
    code = "missing_flush",
    plant = open_gate_without_flush,
    needs = "non_coherent",
  },
  {
    name = "read without an invalidate",
    code = "missing_invalidate",
    plant = read_without_invalidate,
    needs = "non_coherent",
  },
}
