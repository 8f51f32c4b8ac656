-- Hands cases to the workers, and their replies back in the order of the cases.
local host_memory = require "vkchurn.base.host_memory"
local matrix = require "vkchurn.runner.matrix"

local schedule = {}

-- How far the workers may run ahead of a slow case. It bounds the replies that wait in memory.
local MAX_AHEAD = 1024

---@class vkchurn.Slot: vkchurn.Task
---@field case vkchurn.Case
---@field finished boolean? its reply is final

---@param case vkchurn.Case
---@param settings vkchurn.Settings
---@return vkchurn.Request
function schedule.request_for(case, settings)
  local entry = case.entry
  return {
    file = entry.file,
    index = entry.index,
    name = entry.name,
    line = entry.line,
    profile = case.profile,
    allocator = case.allocator,
    seed = case.seed,
    params = case.params,
    defaults = settings.defaults,
    debug = settings.debug and matrix.label(case) or nil,
    measure = settings.measure,
    monitors = settings.monitors,
  }
end

---@param case vkchurn.Case
---@param settings vkchurn.Settings
---@return number seconds
function schedule.timeout_for(case, settings)
  return settings.interactive and math.huge or case.entry.timeout or assert(settings.timeout)
end

---@param failure vkchurn.Failure?
---@return boolean
local function failed_to_load(failure)
  return failure ~= nil and ((failure.fault or {}).cause == "plugin" or (failure.died or {}).call == "dlopen")
end

---@param workers vkchurn.Workers
---@param next_case fun(): vkchurn.Case?
---@param total integer how many cases there are
---@param settings vkchurn.Settings
---@param deliver fun(case: vkchurn.Case, reply: vkchurn.Reply): boolean? returns whether the case counts as failed
---@param waiting fun(case: vkchurn.Case, capture: vkchurn.Capture) told now and then of the oldest running case
function schedule.run(workers, next_case, total, settings, deliver, waiting)
  local slots = {} ---@type table<integer, vkchurn.Slot>
  local first, last, closing, ended = 1, 0, false, false

  ---Whether no case after this one is to run. Those before it still finish, so that the results do not
  ---depend on the number of jobs.
  ---@param slot vkchurn.Slot
  ---@return boolean
  local function ends_run(slot)
    local reply = assert(slot.reply)
    -- Every other case would fail to load the same --allocator.
    if slot.case.allocator and failed_to_load(reply.failure) then return true end
    return reply.no_device ~= nil or reply.stop or (settings.fail_fast and reply.status == "failed") or false
  end

  local function deliver_ready()
    while not ended and slots[first] and slots[first].finished do
      local slot = slots[first]
      slots[first], first = nil, first + 1
      local failed = deliver(slot.case, slot.reply)
      ended = ends_run(slot) or (settings.fail_fast and failed) or false
      closing = closing or ended
    end
  end

  -- Each worker gets an equal share of the host's memory. A case that needs more runs again, alone and with all of
  -- it, so that the results do not depend on the number of jobs.
  local share = host_memory.share(math.min(workers.size, total))
  local short_of_memory = {} ---@type vkchurn.Slot[]
  local running, is_alone = 0, false

  ---@param slot vkchurn.Slot
  local function finish(slot)
    running, is_alone = running - 1, false
    local needs_more = slot.reply.short_of_memory or slot.reply.lacked_real_memory
    if needs_more and slot.request.max_memory < host_memory.limit() then
      slot.reply, slot.request.max_memory = nil, host_memory.limit()
      short_of_memory[#short_of_memory + 1] = slot
    else
      slot.finished, closing = true, closing or ends_run(slot)
      deliver_ready()
    end
  end

  local function next_task()
    if is_alone or #short_of_memory > 0 then
      if running > 0 or ended then return nil end
      running, is_alone = 1, true
      return table.remove(short_of_memory, 1)
    end
    while not closing and last - first < MAX_AHEAD do
      local case = next_case()
      if not case then return nil end
      local slot = {
        case = case,
        request = schedule.request_for(case, settings),
        timeout = schedule.timeout_for(case, settings),
        reply = case.entry.reply,
      }
      slot.request.max_memory = slot.reply and host_memory.limit() or share
      function slot.done()
        finish(slot)
      end
      last, running, slots[last + 1] = last + 1, running + 1, slot
      if not slot.reply then return slot end
      finish(slot) -- It stands for a file that did not load, so there is nothing to run.
    end
  end

  workers:run(next_task, function()
    if not ended then waiting(slots[first].case, slots[first].capture) end
    return ended
  end)

  -- After Ctrl-C, the finished cases are reported even if an earlier one has not finished.
  while workers.interrupted and not ended and first <= last do
    first = first + 1
    deliver_ready()
  end
end

return schedule
