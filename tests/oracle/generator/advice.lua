-- Reads the fix out of a fault's message, as a user would paste it.
local advice = {}

-- In pasted Lua, each variable stands for its own name, and so does each queue.
local NAMES = setmetatable({}, {
  __index = function(names, name)
    return name == "dev" and names or name
  end,
})

-- Takes the text of a call's arguments, with their parentheses.
local function values(arguments)
  return assert(load("return " .. arguments:sub(2, -2), "=advice", "t", NAMES))()
end

local function as_list(names)
  return type(names) == "string" and { names } or names
end

local function barrier(resource, from, to, options)
  local command = options or {}
  command.kind, command.resource = resource and "barrier" or "memory_barrier", resource
  command.from, command.from_stages = as_list(from), as_list(command.from_stages)
  command.to, command.to_stages = as_list(to), as_list(command.to_stages)
  return command
end

-- The last barrier in the message, which is the one for the refused command's own list or pass.
local function last_barrier(fault)
  local receiver, method, arguments = fault.message:match "^.* (%a+):([%a_]*barrier)(%b())"
  if receiver == "e" then return barrier(fault.resource, values(arguments)) end
  if method == "memory_barrier" then return barrier(nil, values(arguments)) end
  return method and barrier(values(arguments))
end

-- Each is a pattern, and what makes a fix of the fault and the pattern's captures.
local READERS = {
  {
    "dev%.(%a+):wait_for%(dev%.(%a+), (%d+)%)",
    function(_, queue, other, value)
      return { wait = { kind = "wait_for", queue = queue, other = other, value = tonumber(value) } }
    end,
  },
  {
    "dev%.(%a+):wait%((%d+)%)",
    function(_, queue, value)
      return { wait = { kind = "wait", queue = queue, value = tonumber(value) } }
    end,
  },
  {
    "cmd:barrier(%b()) on dev%.(%a+), make dev%.%a+ wait for that list",
    function(fault, arguments, owner)
      return { release = barrier(values(arguments)), owner = owner, command = last_barrier(fault) }
    end,
  },
  {
    "barrier%(",
    function(fault)
      return { command = last_barrier(fault) }
    end,
  },
  {
    "Give the later barrier (.*) as its `from`(.*)",
    function(_, accesses, rest)
      local stages = rest:match "from_stages = (.*)"
      return {
        from = as_list(values("(" .. accesses .. ")")),
        from_stages = stages and as_list(values("(" .. stages .. ")")),
      }
    end,
  },
  {
    "cmd:alias(%b())",
    function(_, arguments)
      return { command = { kind = "alias", resource = values(arguments) } }
    end,
  },
  {
    "Write it first: fill it",
    function(fault)
      return { command = { kind = "fill", resource = fault.resource, seed = 1 } }
    end,
  },
  {
    "mapping:(%a+)%((%d+), (%d+)%)",
    function(fault, kind, offset, size)
      local region = { offset = tonumber(offset), size = tonumber(size) }
      return { step = { kind = kind, resource = fault.resource, region = region } }
    end,
  },
  {
    ":map%(%) for a new one",
    function()
      return { map_again = true }
    end,
  },
}

-- These faults are cured by another program, and not by a line more.
local IN_WORDS_ONLY = { stale_descriptor = true, wrong_owner = true }

-- Returns nil, or a fix with some of these:
--   wait, step           a step to play first
--   command              to record before the refused one
--   release, owner       a barrier for that queue, to be waited for before `command`
--   from, from_stages    the refused barrier's new first scope
--   map_again
function advice.read(fault)
  -- Its advice is to write the refused barrier otherwise, and any code in it is only an example.
  if fault.code == "invalid_argument" then return nil end
  for _, reader in ipairs(READERS) do
    local pattern, read = table.unpack(reader)
    if fault.message:find(pattern) then return read(fault, fault.message:match(pattern)) end
  end
  assert(not fault.earlier or IN_WORDS_ONLY[fault.code], fault.message)
end

return advice
