-- Why the validation layer may be silent about a race that vkchurn refuses as `missing_barrier`.
-- A race is { earlier, later, previous, barriers }: its two events, the last event of the later one's cell, and the
-- barriers of the queue. tests/oracle/model/hazards.lua describes those.
local silences = {}

local function is_use(event)
  return event.command ~= nil and event.command.kind == "use"
end

-- A descriptor takes whole groups of 16 bytes from an aligned offset. Shaders reach the rest of a range by its address.
local function is_by_address(event)
  if event.access ~= "shader_read" and event.access ~= "shader_write" or event.cell.subresource then
    return false
  end
  local region = event.region or { offset = 0, size = math.maxinteger }
  return region.offset % 16 ~= 0 or event.cell.offset >= region.offset + region.size // 16 * 16
end

local function is_handover(event)
  return event.barrier ~= nil and (event.command.release_to or event.command.acquire_from) ~= nil
end

local function either_event(test)
  return function(race)
    return test(race.earlier) or test(race.later)
  end
end

local function is_widened(barrier)
  local command = barrier.command
  return not next(barrier.to.stages) and (command.layout or command.release_to or command.acquire_from)
end

local function is_from_host(barrier)
  return barrier.from.accesses["host host_read"]
end

local function any_barrier_between(test)
  return function(race)
    for _, barrier in ipairs(race.barriers) do
      if race.earlier.order <= barrier.order and barrier.command and test(barrier) then return true end
    end
    return false
  end
end

-- Each has its text for the manual, and a test of a race.
silences.REASONS = {
  {
    text = "One access is `cmd:use`, which runs nothing.",
    applies = either_event(is_use),
  },
  {
    text = "A shader reaches the bytes by device address, which the layer does not follow.",
    applies = either_event(is_by_address),
  },
  {
    text = "The accesses go through two aliases, one of them a texture.",
    applies = function(race)
      local cell, other = race.earlier.cell, race.later.cell
      return cell.resource ~= other.resource and (cell.subresource or other.subresource)
    end,
  },
  {
    text = "A shader writes what a shader wrote, which this version of the layer does not report.",
    applies = function(race)
      return race.earlier.access == "shader_write" and race.later.access == "shader_write"
    end,
  },
  {
    text = "Two renders follow one another. Vulkan orders them only within one render pass.",
    applies = function(race)
      return race.earlier.stage == "attachment" and race.later.stage == "attachment"
    end,
  },
  {
    text = "A read follows another read of the same write. The layer is content with an execution dependency on the "
      .. "first, but Vulkan makes a write visible only to the accesses that a barrier names.",
    applies = function(race)
      return race.later.reads and race.previous ~= nil and not race.previous.writes
    end,
  },
  {
    text = "Two layout changes follow one another. Vulkan runs them in order, but forbids relying on that for anything "
      .. "else, as the layer does.",
    applies = function(race)
      return race.earlier.barrier and race.later.barrier
    end,
  },
  {
    text = 'Two barriers meet only in the stage `"host"`, which vkchurn does not count as a chain.',
    applies = any_barrier_between(is_from_host),
  },
  {
    text = "One is half of a handover, which on lavapipe's one queue family is a plain barrier.",
    applies = either_event(is_handover),
  },
  {
    text = "A layout change or a handover names no stage in `to`. Under validation it reaches the driver with "
      .. 'all stages there, or the layer would miss that a later barrier from `"all"` follows it.',
    applies = any_barrier_between(is_widened),
  },
  {
    text = "The accesses are in two lists, and something that the script may not rely on has ordered them: a wait for "
      .. "another queue that shares lavapipe's one, a job, or vkchurn's own waits and barriers.",
    applies = function(race)
      return race.earlier.work ~= race.later.work
    end,
  },
}

-- Takes the faults that the model predicts for a command, and returns the number of the first reason that applies to
-- one of its races. The layer stops at the first race that it meets in a resource, even if it does not report that.
function silences.explain(predicted)
  for number, reason in ipairs(silences.REASONS) do
    for _, fault in ipairs(predicted) do
      local race = {
        earlier = fault.earlier,
        later = fault.later,
        previous = fault.previous,
        barriers = predicted.barriers,
      }
      if fault.code == "missing_barrier" and reason.applies(race) then return number end
    end
  end
end

return silences
