-- Finds and reads profile files. They run as Lua, but can use nothing except KiB, MiB and GiB.
local core = require "vkchurn.core"
local fields = require "vkchurn.profile.fields"
local shape = require "vkchurn.base.shape"
local UNITS = require "vkchurn.base.units"

local file = {}

-- The largest real profile is 2 KiB, and runs in a few hundred instructions.
local MAX_BYTES, MAX_INSTRUCTIONS = 1 << 20, 1000000

---The script that is calling, or else the scenario file that the runner has loaded.
---@return string?
function file.calling_script()
  local script = core.caller() or _G.arg and _G.arg[0]
  return script and script:match ".*%.lua$"
end

---@param path string
---@return string? bytes
---@return string? problem
local function read(path)
  local handle <close>, problem = io.open(path, "rb")
  if not handle then return nil, problem end
  local bytes, failure = handle:read(MAX_BYTES + 1)
  return not failure and (bytes or "") or nil, failure and path .. ": " .. failure
end

---Looks in the working folder and beside the file `near`. If both have the file and the two differ, either could be
---meant, so that is an error.
---@param name string
---@param near string?
---@return string? path
---@return string? problem
function file.find(name, near)
  local here, problem = read(name)
  local folder = name:sub(1, 1) ~= "/" and near and near:match "^.*/"
  local beside = folder and read(folder .. name)
  if here and beside and here ~= beside then
    return nil,
      ("%s could be ./%s or %s, and they differ; give a full path"):format(name, name, folder .. name)
  end
  if here or beside then return here and name or folder .. name end
  return nil, ("cannot read %s%s"):format(problem, folder and "; nor is it in " .. folder or "")
end

---The line of a key, or of an item in its list. Nil if the file computes the key instead of writing it.
---@param text string
---@param place vkchurn.ProfilePlace
---@return integer?
local function line_of(text, place)
  if type(place[1]) ~= "string" then return nil end
  local code = text:gsub("\r\n?", "\n"):gsub("%-%-[^\n]*", "")
  local at, after = code:match("()%f[%w_]" .. place[1]:gsub("%p", "%%%0") .. "%s*=%s*()")
  if not at then return nil end
  local list, position = code:match("^%b{}", after) or "{}", 0
  for start in list:sub(2):gmatch "()%b{}" do
    position = position + 1
    if position == place[2] then at = after + start end
  end
  return select(2, code:sub(1, at):gsub("\n", "")) + 1
end

---@return table
local function environment()
  local units = { KiB = UNITS.KiB, MiB = UNITS.MiB, GiB = UNITS.GiB }
  local function require_units(name)
    if name == "vkchurn" then return units end
    error(("a profile file is data, and cannot require %s"):format(shape.shown(name)), 2)
  end
  return setmetatable({ require = require_units }, {
    __index = function(_, name)
      return units[name]
        or error(("unknown name %s (a profile file has only KiB, MiB and GiB)"):format(shape.shown(name)), 2)
    end,
  })
end

---@param text string
---@return boolean
---@return any
local function evaluate(text)
  local chunk, problem = load(text, "=", "t", environment())
  if not chunk then return false, problem end
  local thread = coroutine.create(chunk)
  debug.sethook(thread, function()
    error("it runs on and on; a profile file only returns a table", 2)
  end, "", MAX_INSTRUCTIONS)
  return coroutine.resume(thread)
end

---@param path string
---@return table given
---@return vkchurn.ProfileRefusal refuse which names this file
function file.load(path)
  local text = ""
  local refuse = fields.refusal(function(place)
    local line = place.line or line_of(text, place)
    return line and ("%s:%d"):format(path, line) or path
  end)

  text = assert(read(path)):gsub("^\xEF\xBB\xBF", "")
  if #text > MAX_BYTES then refuse({}, "the file is larger than 1 MiB") end
  if text:find "^\xFF\xFE" or text:find "^\xFE\xFF" then
    refuse({}, "the file is UTF-16; save it as UTF-8")
  end

  local ran, given = evaluate(text)
  if not ran then
    local line, message = tostring(given):match "^:(%d+): (.*)"
    refuse({ line = line }, "%s", message or given)
  end
  if type(given) ~= "table" then
    refuse({}, "the file must end with `return { ... }`, but gave %s", shape.shown(given))
  end
  return given, refuse
end

return file
