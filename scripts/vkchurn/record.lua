-- The functions that stored scenarios call. recorder/ writes such files.
local core = require "vkchurn.core"
local expect = require "vkchurn.device.expect"
local fault = require "vkchurn.base.fault"

local record = {}

---The version of the recorded, shrunk and imported files that this release writes.
record.FORMAT = 3

---A stored file calls this first. It refuses a later format.
---@param version integer
function record.format(version)
  if math.type(version) ~= "integer" or version < 1 or version > record.FORMAT then
    local message = "this file has format %s, and this vkchurn reads up to format %d: upgrade it"
    fault.raise("unsupported", message:format(version, record.FORMAT))
  end
  -- Release 0.1.0 ignored extra arguments and recorded them, so its files may hold some.
  if version == 1 then core.ignore_extra() end
end

---A move handler that calls the next of `handlers` each time, and nothing after the last.
---@param handlers fun(event: vkchurn.Move)[]
---@return fun(event: vkchurn.Move)
function record.turns(handlers)
  local turn = 0
  return function(event)
    turn = turn + 1
    if handlers[turn] then handlers[turn](event) end
  end
end

---Raises a fault that ended the recorded run, but that none of its recorded calls raised.
record.raise = fault.raise

---Gives the device's mirror a message, as the layer would for an application. A replay calls this for what no call of
---the API can repeat, such as an alias or a leaked block, and so a recording of that replay holds it too.
---@param dev vkchurn.Device
---@param message_type string
---@param message table its fields are in bindings/mirror.c
function record.tell(dev, message_type, message)
  local news, raised = core.mirror.tell(dev, message_type, message)
  if news == "fault" or news == "refusal" then error(raised, 0) end
  core.mirror.settle(dev)
end

---Checks the device's limits as those of a launched program are checked between its frames.
---@param dev vkchurn.Device
---@param when "moment"|"end"
---@param only_freed boolean? it has got no memory since its last frame
function record.check_limits(dev, when, only_freed)
  if when == "moment" then return expect.check_moment(dev) end
  expect.check_end(dev, only_freed == true)
end

return record
