-- Takes the tour again and again, with one failure a time: the first allocation, then the second, and so on.
-- The call that meets it must raise a clean error and change nothing, and a second try must succeed.
local rig = require "tests.fuzz.rig"

local argparse = require "argparse"
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local seam = require "vkchurn.device.seam"
local tour = require "tests.fuzz.tour"

local KINDS = { "host", "lua", "driver", "device", "lost" }
local CAUSES = { host = "host", driver = "host", device = "backing" }

local parser = argparse("inject.lua", "Fails each allocation and each Vulkan call in turn.")
parser:argument("kinds", "What to fail."):choices(KINDS):args "*"
parser:flag("--sparse", "Take the tour of sparse resources.")
parser:flag("--keep-going", "Go on after a finding.")
local settings = parser:parse()
io.stdout:setvbuf "line"

local check = core.types.device.check
local kind, dev, met, depth

-- Once a bind has been sent, a shortage in the driver cannot be undone, and loses the device too.
local function is_loss(raised)
  return fault.is(raised)
    and raised.code == "device_lost"
    and (kind == "lost" or kind ~= "host" and raised.message:find "halfway" ~= nil)
end

local function is_clean(raised)
  if kind == "lua" and raised == "not enough memory" then return true end
  if not fault.is(raised) then return false end
  return raised.code == "out_of_memory" and raised.cause == CAUSES[kind]
end

local function state()
  return dev and table.concat({ rig.state(dev) }, " ")
end

-- Some failures come after a step that stands: an earlier pass, the bytes before their flush, a download
-- before its string is made.
local function may_have_changed(name)
  if name:find "^job%." then return name ~= "job.begin_pass" or kind == "lua" end
  return rig.fired():find "MappedMemoryRanges$" or kind == "lua" and name:find "%.download$"
end

local function retrying(name, call)
  return function(...)
    if met or depth > 0 then return call(...) end
    local before = state()
    depth = 1
    local results = table.pack(rig.call(call, ...))
    depth = 0
    met = rig.fired() and ("%s in %s"):format(rig.fired(), name)
    if results[1] then return table.unpack(results, 2, results.n) end
    if not met or kind == "lost" or is_loss(results[2]) then error(results[2], 0) end
    assert(is_clean(results[2]), "the error is " .. tostring(results[2]))
    if dev then check(dev) end
    assert(may_have_changed(name) or state() == before, "the refused call changed the device")
    return call(...)
  end
end

-- The tour's notes, or its error; and what is held once it is over.
local function take_tour()
  dev, met, depth = nil, nil, 0
  rig.deadline(120)
  local finished, outcome = pcall(tour, function(opened)
    dev = opened
  end, settings.sparse)
  if dev then pcall(dev.close, dev) end
  rig.after_loss()
  collectgarbage()
  return finished, outcome, ("%d allocations and %d Vulkan objects"):format(rig.held())
end

-- What lavapipe gives by its usual paths is what every tour must give.
local _, expected = assert(take_tour())
rig.pretend()
require("vkchurn.device").defaults.device = core.devices()[1].name
core.open = retrying("churn.open", core.open)
seam.add_hook("tools", function(call, _, type_name, name)
  return retrying(type_name .. "." .. name, call)
end)
local _, pretended, held = assert(take_tour())
assert(pretended == expected, "non-coherent memory or moves by shader changed the bytes")

local function problem_of(finished, outcome, held_now)
  if not finished and not is_loss(outcome) then return tostring(outcome) end
  if finished and outcome ~= expected then return "the tour read other bytes" end
  if held_now ~= held then return ("it holds %s, not %s"):format(held_now, held) end
end

local findings = 0

local function judge(n, ...)
  local problem = problem_of(...)
  if not problem then return end
  print(("%s failure %d, of %s: %s"):format(kind, n, met, problem))
  findings = findings + 1
  if not settings.keep_going then os.exit(false, true) end
end

local function sweep()
  local n = 0
  repeat
    n = n + 1
    rig.fail(kind, n)
    judge(n, take_tour())
  until not met
  assert(n > 1, "nothing was failed")
  return n - 1
end

for _, each in ipairs(settings.kinds[1] and settings.kinds or KINDS) do
  kind = each
  local started = os.clock()
  local count = sweep()
  print(("inject: %d failures of the kind %q, %.1f s of CPU"):format(count, kind, os.clock() - started))
end

os.exit(findings == 0, true)
