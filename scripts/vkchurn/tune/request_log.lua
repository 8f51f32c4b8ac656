-- A request log: what one run of a scenario asked of memory, in a temporary file. It holds the calls of a recording,
-- and replays in a fraction of the scenario's time, as it skips the script and all work on the GPU. The allocator and
-- its checks are the real ones.
local churn = require "vkchurn"
local core = require "vkchurn.core"
local expect = require "vkchurn.device.expect"
local groups = require "vkchurn.tune.groups"
local params = require "vkchurn.scenario.params"
local seam = require "vkchurn.device.seam"
local SteppedJobs = require "vkchurn.tune.stepped_jobs"
local tune = require "vkchurn.tune"
local Tuner = require "vkchurn.tune.tuner"
local wire = require "vkchurn.base.wire"

local request_log = {}

---The calls that a log keeps beside requests, frees and frames, by the type of `self`. If a scenario's memory
---depends on any other, such as dev:migrate, its replay gives other figures, and the search runs the scenario itself.
local KEPT_CALLS = {
  device = {
    pool = true,
    defragment = true,
    set_budget = true,
    fail_next = true,
    expect = true,
    end_frame = true,
  },
  pool = { expect = true, release = true, retire = true },
  job = { step = true, run = true, begin_pass = true, end_pass = true, cancel = true },
}

---`on` and an option `pool` hold the number of the call that made the object; the device is 0.
---@class vkchurn.KeptCall
---@field on integer
---@field method string
---@field pool_id integer? by which requests name the pool that it made
---@field completed_job boolean?
---@field [integer] any

---A copy without objects. Lower limits are left out too, as a log may end before they are met.
---@param value any
---@param number_of table<any, integer>
---@return any
local function plain_copy(value, number_of)
  if type(value) == "userdata" then return core.type(value) == "pool" and number_of[value] or nil end
  if type(value) ~= "table" then return value end
  local copy = {}
  for key, field in next, value do
    if key ~= "min" then copy[key] = plain_copy(field, number_of) end
  end
  return copy
end

---Keeps the script's calls on `dev` from now on.
---@param dev vkchurn.Device
---@param log any the core's listener
---@param recording vkchurn.Recording gets an empty line in the place of each call
---@return vkchurn.KeptCall[]
function request_log.keep_calls(dev, log, recording)
  local calls, number_of = {}, setmetatable({ [dev] = 0 }, { __mode = "k" })
  seam.add_hook("tools", function(call, _, type_name, name)
    if not (KEPT_CALLS[type_name] or {})[name] then return nil end
    return function(object, ...)
      local tuner = Tuner.of(dev)
      if not number_of[object] or tuner and tuner.acting then return call(object, ...) end
      local passes = name == "step" and object:stats().passes
      local result = call(object, ...)
      -- A replay has no work on the GPU to wait for, so a step that only waited would end a pass there.
      if passes and not result and object:stats().passes == passes then return result end
      local kept = plain_copy({ ... }, number_of)
      kept.on, kept.method, kept.completed_job =
        number_of[object], name, type_name == "job" and result == true
      calls[#calls + 1] = kept
      if core.type(result) then number_of[result] = #calls end
      if core.type(result) == "pool" then kept.pool_id = log:id_of(result) end
      recording:put_line ""
      return result
    end
  end)
  return calls
end

---What the search knows of a run, beside its figures.
---@class vkchurn.RunFacts
---@field groups vkchurn.RatedGroup[]
---@field own_pools { key: string|integer, largest: integer }[] those of the script's pools that were used
---@field has_own_jobs boolean

---@param calls vkchurn.KeptCall[]
---@param classes vkchurn.RequestClass[]
---@return vkchurn.RunFacts
local function facts_of(calls, classes)
  local facts, largest_in, pools =
    { groups = groups.rate(classes), own_pools = {}, has_own_jobs = false }, {}, 0
  for _, class in ipairs(classes) do
    if class.own_pool then
      largest_in[class.own_pool] = math.max(largest_in[class.own_pool] or 0, class.largest)
    end
  end
  for number, call in ipairs(calls) do
    local options = call[1] or {}
    facts.has_own_jobs = facts.has_own_jobs or call.method == "defragment" and Tuner.is_plain_job(options)
    pools = pools + (call.method == "pool" and 1 or 0)
    if largest_in[number] then
      table.insert(facts.own_pools, { key = options.name or pools, largest = largest_in[number] })
    end
  end
  return facts
end

---@class vkchurn.LoggedRun
---@field dev vkchurn.Device
---@field options table
---@field file string
---@field recording vkchurn.Recording
---@field calls vkchurn.KeptCall[]

---@param path string
---@param run vkchurn.LoggedRun
---@return vkchurn.RunFacts
function request_log.write(path, run)
  local classifier, player, pieces, count = groups.classifier(run.file, run.dev:info()), core.player(), {}, 0
  for text, is_call in run.recording:pieces() do
    if is_call then
      count = count + 1
      classifier:other_call(count, run.calls[count].pool_id)
    else
      player:play(text, classifier)
    end
    pieces[#pieces + 1] = is_call and run.calls[count] or text
  end
  local classes, class_of_each = classifier.finish()
  local options = {
    profile = run.dev:info().profile,
    allocator = require("vkchurn.allocator").storable(run.options.allocator),
    frames_in_flight = run.options.frames_in_flight,
    block_size = tune.untuned_options.block_size,
    vma_build = run.options.vma_build,
    default_vma_options = run.options.default_vma_options,
    allocator_options = tune.untuned_options.allocator_options,
  }
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(wire.encode {
    options = options,
    params = params.values,
    is_application = expect.stands_for_application[run.dev],
    pieces = pieces,
    classes = classes,
    class_of_each = class_of_each,
  }))
  assert(file:flush())
  return facts_of(run.calls, classes)
end

---@param dev vkchurn.Device
---@param log table what `write` wrote
---@param variation integer?
local function replay(dev, log, variation)
  local tuner, made, count, target = assert(Tuner.of(dev)), { [0] = dev }, 0, {}
  local jobs = SteppedJobs.new(dev)
  expect.stands_for_application[dev] = log.is_application

  function target.pool_for(_, number)
    local class = log.classes[number]
    if class.own_pool then return made[class.own_pool] end
    return not class.dedicated and tuner:pool_for(class) or nil
  end
  function target.recover(_, raised)
    if not tuner:recover(raised) then error(raised, 0) end
  end
  function target.passed_ceiling()
    if log.is_application then expect.check_moment(dev) end
  end
  function target.frames(_, frames)
    for _ = 1, frames do
      dev:next_frame()
      jobs:catch_up()
    end
  end

  local player = core.player(dev, log.class_of_each, variation)
  for _, piece in ipairs(log.pieces) do
    if type(piece) == "string" then
      player:play(piece, target)
    else
      local object, options = made[piece.on], piece[1]
      count = count + 1
      if piece.method == "defragment" then
        if options then options.pool = made[options.pool] end
        made[count] = jobs:start(options)
      elseif core.type(object) == "job" then
        jobs:replay(piece, object)
      else
        made[count] = object[piece.method](object, table.unpack(piece))
      end
    end
  end
  jobs:cancel_overdue()
end

---Declares the scenario that replays the log which the parameter `log` names, varied by the seed `variation`.
function request_log.declare_replay()
  local variation = params.values.variation --[[@as integer?]]
  local file <close> = assert(io.open(params.values.log --[[@as string]], "rb"))
  local log = wire.decode(file:read "a")
  params.values = log.params
  churn.scenario("replay", log.options, function(dev)
    replay(dev, log, variation)
  end)
end

return request_log
