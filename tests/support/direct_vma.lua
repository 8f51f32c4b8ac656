-- Compares VMA under test with VMA that tests/plugins/direct_vma.cpp drives directly.
local allocators = require "tests.support.allocators"
local churn = require "vkchurn"
local command = require "tests.support.command"
local traces = require "tests.bench.lib.traces"

local direct_vma = {}

local program = command.build .. "/tests/plugins/direct_vma"

local function run_directly(device_name, trace, job)
  local scratch = command.scratch { trace = trace.packed }
  local words =
    { "sh", "-c", 'exec "$@" >log', "sh", program, device_name, "trace", job.strategy, job.max_moves }
  local result = command.exec(words, { cwd = scratch })
  assert(result.status == 0, result.output)
  return command.read(scratch .. "/log")
end

local function place_text(location)
  return ("%d:%d"):format(location.block, location.offset)
end

-- Each request takes the kind, size and alignment that the driver gave it in the direct run.
local function run_under_test(profile, trace, job, direct_log)
  local dev <close> = churn.open {
    profile = profile,
    allocator = allocators.vma,
    allocator_options = { memory_budget = false },
  }
  local next_request, live, lines = direct_log:gmatch "([bi]%a+) (%d+) (%d+) ", {}, {}
  local function log_move(move)
    lines[#lines + 1] = ("move %s %s"):format(place_text(move.from), place_text(move.to))
  end
  for i, operation in ipairs(trace.kinds) do
    if operation == traces.ALLOCATE then
      local kind, size, alignment = next_request()
      local made = dev:allocate { kind = kind, size = tonumber(size), alignment = tonumber(alignment) }
      live[trace.targets[i]] = made:on("moving", log_move)
      lines[#lines + 1] = ("%s %s %s %s"):format(kind, size, alignment, place_text(made:location()))
    elseif operation == traces.FREE then
      live[trace.targets[i]]:release()
    else
      dev:defragment(job):run()
      local stats = dev:stats()
      lines[#lines + 1] = ("holds %d %d %d"):format(stats.blocks, stats.reserved, stats.used)
    end
  end
  return lines, dev:stats().moves
end

-- Raises an error at the first difference. Returns how many lines and how many moves were the same.
function direct_vma.compare(trace, job)
  local native <close> = churn.open {}
  local info = native:info()
  for _, heap in ipairs(info.profile.heaps) do
    heap.size = heap.size * 8
  end
  info.profile.image_alignment = 1

  local direct_log = run_directly(info.name, trace, job)
  local lines, moves = run_under_test(info.profile, trace, job, direct_log)
  local count = 0
  for direct in direct_log:gmatch "[^\n]+" do
    count = count + 1
    if direct ~= lines[count] then
      error(("line %d is %s under test, and %s directly"):format(count, lines[count], direct))
    end
  end
  assert(count == #lines, "there are more lines under test")
  return count, moves
end

return direct_vma
