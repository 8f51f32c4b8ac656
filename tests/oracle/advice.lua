-- Reads the fix out of a fault's message, as a user would paste it.
local advice = {}

local NAMES = setmetatable({}, {
  __index = function(_, name)
    return name
  end,
})

local function values(text)
  return assert(load("return " .. text, "=advice", "t", NAMES))()
end

local function as_list(accesses)
  return type(accesses) == "table" and accesses or { accesses }
end

local function barrier(resource, from, to, options)
  options = options or {}
  local layout, region = options.layout, options.region
  return {
    kind = "barrier",
    resource = resource,
    from = as_list(from),
    to = as_list(to),
    layout = layout,
    region = region,
  }
end

-- Returns a step, a barrier, a barrier's new `from` as { kind = "from", from }, or nil.
function advice.read(fault)
  local message = fault.message
  local queue, other, value = message:match "dev%.(%a+):wait_for%(dev%.(%a+), (%d+)%)"
  if queue then return { kind = "wait_for", queue = queue, other = other, value = tonumber(value) } end
  queue, value = message:match "dev%.(%a+):wait%((%d+)%)"
  if queue then return { kind = "wait", queue = queue, value = tonumber(value) } end

  local arguments = message:match "cmd:barrier(%b())"
  if arguments then return barrier(values(arguments:sub(2, -2))) end
  arguments = message:match " e:barrier(%b())"
  if arguments then return barrier(fault.resource, values(arguments:sub(2, -2))) end
  arguments = message:match "Give the later barrier (.*) as its `from`"
  if arguments then return { kind = "from", from = as_list(values(arguments)) } end
  assert(not fault.earlier or fault.code == "stale_descriptor" or message:find "to its `to`", message)
end

return advice
