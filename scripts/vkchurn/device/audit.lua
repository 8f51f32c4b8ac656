-- The option `audit`. Once the device has closed, its calls are replayed to hold the allocator to properties that take
-- two runs to judge. Each holds for any calls at all, so whatever `shrink` leaves of a failure is still its proof.
local allocator = require "vkchurn.allocator"
local call_log = require "vkchurn.device.call_log"
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local literal = require "vkchurn.base.literal"
local plural = require("vkchurn.base.format").plural
local tables = require "vkchurn.base.tables"

local audit = {}

-- An allocator may keep a block or two from a refused request as spares, but not one each time.
local MOST_BLOCKS_FROM_REFUSALS = 4

-- A job may stop early, so it is run again until it moves nothing, but no more often than this.
local MOST_JOBS = 16

---@param logged vkchurn.LoggedCall
---@param cause string
---@param format string
---@param ... any
local function blame(logged, cause, format, ...)
  fault.raise(
    "bad_placement",
    format:format(...),
    { cause = cause, file = logged.site.file, line = logged.site.line }
  )
end

-- ---- Repeatable ----

---@param dev vkchurn.Device
---@return string
local function describe_layout(dev)
  local parts, blocks = {}, dev:snapshot()
  for _, block in ipairs(blocks) do
    for _, range in ipairs(block.ranges) do
      parts[#parts + 1] = ("%d %d %d"):format(block.id, range.offset, range.size)
    end
  end
  return ("the layout %08x of %d blocks"):format(core.checksum(table.concat(parts, ",")), #blocks)
end

---@param replay vkchurn.LogReplay
---@param logged vkchurn.LoggedCall
---@param result any
---@return string
local function describe_answer(replay, logged, result)
  if fault.is(result) then return result.code end
  if logged.method.allocates then
    local place = result:location()
    return ("offset %d of block %d, in memory type %d"):format(place.offset, place.block, place.memory_type)
  end
  local job = core.type(logged.arguments[1]) == "job" and replay.twins[logged.arguments[1]]
  if job and (logged.method.ends_object or result == true) then
    return ("%d moves and %s"):format(job:stats().moves, describe_layout(replay.dev))
  end
  return ("%d bytes in blocks"):format(core.read_stat(replay.dev, "reserved"))
end

---Someone who only uses VMA needs a way around its known fault, and not a hint for debugging it.
---@param log vkchurn.CallLog
---@param after_job boolean
---@return string
local function advise_on_difference(log, after_job)
  if after_job and allocator.is_vma(log.options.allocator) then
    return "VMA 3.3.0 reads uninitialized memory in balanced jobs, which are the default, and in extensive ones. Give "
      .. 'each job the strategy "fast" or "full", or change the (type) that ends the header\'s macro vma_new_array to '
      .. "type[count]"
  end
  return "Look for uninitialized memory, or for choices that depend on addresses or the time"
end

-- ---- Refusals do not pile up blocks ----

---Makes a refused request again, for as long as each refusal leaves more blocks.
---@param replay vkchurn.LogReplay
---@param logged vkchurn.LoggedCall
---@param blocks integer before the first refusal
local function repeat_refusal(replay, logged, blocks)
  for refusals = 1, MOST_BLOCKS_FROM_REFUSALS + 1 do
    if core.read_stat(replay.dev, "blocks") < blocks + refusals then return end
    if refusals <= MOST_BLOCKS_FROM_REFUSALS and replay:perform(logged) then return end
  end
  local message =
    "the allocator refused this request %d times in a row, and each time kept a new, empty block"
  blame(logged, "piled_up", message, MOST_BLOCKS_FROM_REFUSALS + 1)
end

-- ---- Jobs make progress ----

---@param replay vkchurn.LogReplay
---@param start vkchurn.LoggedCall the call that makes the job
---@return boolean settled a job has moved nothing
local function run_jobs(replay, start)
  for _ = 1, MOST_JOBS do
    local started, job = replay:perform(start)
    if not started then return false end
    if job:run().moves == 0 then return true end
  end
  return false
end

---@alias vkchurn.Placed { object: any, block: integer, can_move: boolean }

---@param replay vkchurn.LogReplay
---@param job table its options
---@return vkchurn.Placed[] live
local function list_live(replay, job)
  local live = {}
  for _, logged in ipairs(replay.log.calls) do
    local object, asked = replay.twins[logged.result], logged.arguments[2]
    local is_live, place = false, {}
    if object and logged.method.allocates then
      is_live, place = pcall(object.location, object)
    end
    if is_live then
      local fits_a_pass = (job.max_bytes or 0) == 0 or place.size <= job.max_bytes
      local can_move = fits_a_pass and asked.movable ~= false and not replay.log.declines[logged.result]
      live[#live + 1] = { object = object, block = place.block, can_move = can_move }
    end
  end
  return live
end

---Of each pool, takes the blocks that hold something which can move. Gives those of the pool where they are emptiest.
---@param dev vkchurn.Device
---@param live vkchurn.Placed[]
---@param job table its options
---@return { ids: table<integer, true>, count: integer, free: integer, used: integer }?
local function most_fragmented(dev, live, job)
  local holds_movable, pools, worst = {}, {}, nil
  for _, each in ipairs(live) do
    holds_movable[each.block] = holds_movable[each.block] or each.can_move
  end
  for _, block in ipairs(dev:snapshot()) do
    if holds_movable[block.id] and (block.residency == "gpu" or job.mapped) then
      local pool = pools[block.pool] or { ids = {}, count = 0, free = 0, used = 0 }
      pool.count, pool.free, pool.used =
        pool.count + 1, pool.free + block.size - block.used, pool.used + block.used
      pools[block.pool], pool.ids[block.id] = pool, true
      if not worst or pool.free > worst.free then worst = pool end
    end
  end
  return worst
end

---Runs the script's last job until it gives up. Then it releases all that lies outside one pool's fragmented blocks.
---If the job now compacts those blocks among themselves, it could have done so before.
---@param replay vkchurn.LogReplay
---@param start vkchurn.LoggedCall
local function check_progress(replay, start)
  local dev, job = replay.dev, start.arguments[2] or {}
  if job.room or not run_jobs(replay, start) then return end
  local live = list_live(replay, job)
  local blocks = most_fragmented(dev, live, job)
  -- To leave alone what is well filled is a policy.
  if not blocks or blocks.free < blocks.used * 2 // 3 then return end

  local released, went_elsewhere = 0, false
  local function note_move(move)
    went_elsewhere = went_elsewhere or not blocks.ids[move.to.block]
  end
  for _, each in ipairs(live) do
    if not blocks.ids[each.block] then
      released = released + (pcall(each.object.release, each.object) and 1 or 0)
    elseif each.object.on then
      each.object:on("moved", note_move)
    end
  end
  run_jobs(replay, start)
  local emptied = blocks.count
  for _, block in ipairs(dev:snapshot()) do
    if blocks.ids[block.id] and block.ranges[1] then emptied = emptied - 1 end
  end
  if released == 0 or went_elsewhere or emptied < math.max(2, blocks.count / 4) then return end
  local message = "the job %s gives up on %d blocks that it could compact into %d. It does so only after the release "
    .. "of %s in other blocks, though each cannot move or lies in another pool or memory type"
  local options =
    literal.value(tables.merged(job, { pool = job.pool and "...", queue = job.queue and "..." }))
  blame(
    start,
    "stalled",
    message,
    options,
    blocks.count,
    blocks.count - emptied,
    plural(released, "allocation")
  )
end

-- ---- The replays ----

---@param replay vkchurn.LogReplay
---@param logged vkchurn.LoggedCall
---@param whole boolean all properties are checked
---@return string answer
local function replay_call(replay, logged, whole)
  local blocks = core.read_stat(replay.dev, "blocks")
  local succeeded, result = replay:perform(logged)
  if whole and not succeeded and logged.method.allocates then repeat_refusal(replay, logged, blocks) end
  return describe_answer(replay, logged, result)
end

---The replays run one after the other, as an allocator may keep its state in globals.
---@param log vkchurn.CallLog
---@param whole boolean
local function check(log, whole)
  if log.misbehaved or not log.calls[1] then return end
  local answers, last_job, has_run = {}, nil, false
  do
    local replay <close> = call_log.replay(log, "ones")
    for i, logged in ipairs(log.calls) do
      answers[i] = replay_call(replay, logged, whole)
    end
  end
  local replay <close> = call_log.replay(log, "zeros")
  for i, logged in ipairs(log.calls) do
    local answer = replay_call(replay, logged, whole)
    if answer ~= answers[i] then
      local message =
        "the allocator is not repeatable. In two replays of the same calls, this %s() gave %s, and then %s. %s"
      local advice = advise_on_difference(log, last_job ~= nil)
      blame(logged, "unrepeatable", message, logged.name, answers[i], answer, advice)
    end
    if logged.method.starts_job then
      last_job, has_run = logged, false
    end
    has_run = has_run or logged.name == "run"
  end
  if whole and has_run and last_job and last_job.name == "defragment" then
    check_progress(replay, last_job)
  end
end

---@param options table with the profile resolved
---@param scope any the option `audit`
---@return vkchurn.Device
function audit.open(options, scope)
  if scope ~= true then fault.check_choice("audit, if it is not true or false", scope, { "repeatable" }) end
  -- With a known heap, an allocator that reads uninitialized memory fails in the same way on each run.
  local dev = allocator.open_device(options, scope == true and "zeros" or nil)
  if scope ~= true and (options.allocator or allocator.DEFAULT) == allocator.DEFAULT then return dev end
  call_log.start(dev, options, function(log)
    check(log, scope == true)
  end)
  return dev
end

return audit
