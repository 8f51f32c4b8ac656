-- Turns whatever a scenario raised into a plain description, with the script line to blame.
local fault = require "vkchurn.fault"

local failure = {}

---@class vkchurn.Failure
---@field code string a fault's, or error, load, expect, leak, exit, timeout or crash
---@field message string
---@field file string?
---@field line integer?
---@field source string? the text of that line
---@field traceback string[]? the script lines that led there, innermost first
---@field fault table? the fault itself, if it was one
---@field map string? a drawing of the heap that ran out

local OWN_FILES = debug.getinfo(1, "S").source:match "^(.*)runner/failure%.lua$"

-- Reaching a level takes time in proportion to its depth, and a runaway recursion has 200,000 of them.
local MAX_LEVELS, MAX_FRAMES = 100, 12

---The script's own calls on the stack, innermost first.
---@return debuginfo[]
function failure.frames()
  local frames = {}
  for level = 2, MAX_LEVELS do
    local frame = debug.getinfo(level, "Sl")
    if not frame or #frames == MAX_FRAMES then break end
    local in_file = frame.currentline > 0 and frame.source:sub(1, 1) == "@"
    if in_file and frame.source:sub(1, #OWN_FILES) ~= OWN_FILES then frames[#frames + 1] = frame end
  end
  return frames
end

---Whether `name` is how Lua's messages give `path`: they keep only the end of a long one.
---@param name string
---@param path string
local function abbreviates(name, path)
  return name == path or (name:sub(1, 3) == "..." and path:sub(-(#name - 3)) == name:sub(4))
end

---Takes the place that Lua put before a message as the failure's own, if it is in one of `paths`.
---@param described vkchurn.Failure
---@param paths string[]
---@return vkchurn.Failure
function failure.locate(described, paths)
  local name, line, rest = described.message:match "^(.-):(%d+): (.*)$"
  for _, path in ipairs(name and paths or {}) do
    if abbreviates(name, path) then
      described.file, described.line, described.message = path, math.tointeger(tonumber(line)), rest
      break
    end
  end
  return described
end

---@param raised any
---@return string
local function message_of(raised)
  if type(raised) == "table" and type(rawget(raised, "message")) == "string" then return raised.message end
  local ok, text = pcall(tostring, raised)
  return ok and text or ("an error value of type %s"):format(type(raised))
end

---Call it from a message handler, while the stack still stands.
---@param raised any
---@return vkchurn.Failure
function failure.describe(raised)
  local frames, paths = failure.frames(), {}
  for i, frame in ipairs(frames) do
    paths[i] = frame.source:sub(2)
  end
  ---@type vkchurn.Failure
  local described = { code = "error", message = message_of(raised), traceback = {} }
  if fault.is(raised) then
    described.code, described.fault = raised.code, raised
    described.file, described.line = raised.file, raised.line
  else
    failure.locate(described, paths)
  end
  if not described.line and frames[1] then
    described.file, described.line = paths[1], frames[1].currentline
  end
  for i, frame in ipairs(frames) do
    if paths[i] ~= described.file or frame.currentline ~= described.line then
      table.insert(described.traceback, paths[i] .. ":" .. frame.currentline)
    end
  end
  return described
end

return failure
