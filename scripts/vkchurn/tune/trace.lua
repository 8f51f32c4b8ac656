-- A trace: what one run of a scenario asked of memory, in a temporary file. Replaying it takes a fraction of the
-- scenario's time, as it skips the script and all work on the GPU. The allocator and its checks are the real ones.
local Tuner = require "vkchurn.tune.tuner"
local churn = require "vkchurn"
local core = require "vkchurn.core"
local groups = require "vkchurn.tune.groups"
local params = require "vkchurn.params"
local seam = require "vkchurn.seam"
local tune = require "vkchurn.tune"
local wire = require "vkchurn.runner.wire"

local trace = {}

---The calls that a trace keeps beside requests, frees and frames, by the type of `self`. If a scenario's memory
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
---@field [integer] any

---A copy without objects. Lower limits are left out too, as a trace may end before they are met.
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
---@param log any a request log that keeps steps
---@return vkchurn.KeptCall[]
function trace.keep_calls(dev, log)
  local calls, number_of = {}, setmetatable({ [dev] = 0 }, { __mode = "k" })
  seam.add_hook("tools", function(call, _, type_name, name)
    if not (KEPT_CALLS[type_name] or {})[name] then return nil end
    return function(object, ...)
      local tuner = Tuner.of(dev)
      if not number_of[object] or tuner and tuner.acting then return call(object, ...) end
      local result = call(object, ...)
      local kept = plain_copy({ ... }, number_of)
      kept.on, kept.method = number_of[object], name
      calls[#calls + 1] = kept
      if core.type(result) then number_of[result] = #calls end
      log:add_call(core.type(result) == "pool" and result or nil)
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

---@param path string
---@param run { dev: vkchurn.Device, options: table, file: string, log: any, calls: vkchurn.KeptCall[] }
---@return vkchurn.RunFacts
function trace.write(path, run)
  local classify, classes = groups.classifier(run.file)
  local steps, names = run.log:pack(classify)
  local options = {
    profile = run.dev:info().profile,
    allocator = require("vkchurn.allocator").storable(run.options.allocator),
    frames_in_flight = run.options.frames_in_flight,
    block_size = tune.untuned_options.block_size,
    vma_build = run.options.vma_build,
    allocator_options = tune.untuned_options.allocator_options,
  }
  local head = wire.encode { options = options, params = params.values, calls = run.calls, classes = classes }
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(string.pack("s8s8s8", head, steps, names)))
  assert(file:flush())
  return facts_of(run.calls, classes)
end

---@param dev vkchurn.Device
---@param head { calls: vkchurn.KeptCall[], classes: vkchurn.RequestClass[] }
---@param steps string
---@param names string
---@param observer { served: (fun(): integer), is_hopeless: fun(): boolean }
local function replay(dev, head, steps, names, observer)
  local tuner, made, count = assert(Tuner.of(dev)), { [0] = dev }, 0
  local player = core.request_player(dev, steps, names, function(number)
    local class = head.classes[number]
    if class.own_pool then return made[class.own_pool] end
    return not class.dedicated and tuner:pool_for(class) or nil
  end)

  local function repeat_call()
    count = count + 1
    local call = head.calls[count]
    local object, options = made[call.on], call[1]
    if call.method == "defragment" and options then options.pool = made[options.pool] end
    made[count] = object[call.method](object, table.unpack(call))
  end

  local served_at_refusal
  repeat
    local ok, next_up = pcall(player.play, player)
    if not ok then
      if observer.served() == served_at_refusal or not tuner:recover(next_up) then error(next_up, 0) end
      served_at_refusal = observer.served()
    elseif next_up == "frame" then
      dev:next_frame()
    elseif next_up == "call" then
      repeat_call()
    end
    if next_up and observer.is_hopeless() then churn.skip "it cannot win" end
  until not next_up
end

---Declares the scenario that replays a trace.
---@param path string
function trace.declare_replay(path)
  local file <close> = assert(io.open(path, "rb"))
  local packed_head, steps, names = string.unpack("s8s8s8", file:read "a")
  local head = wire.decode(packed_head)
  params.values = head.params
  churn.scenario("replay", head.options, function(dev)
    replay(dev, head, steps, names, require "vkchurn.tune.observer")
  end)
end

return trace
