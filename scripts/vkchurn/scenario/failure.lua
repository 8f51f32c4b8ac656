-- Turns whatever a scenario raised into a plain description, with the script line to blame.
local fault = require "vkchurn.base.fault"

local failure = {}

---@class vkchurn.Failure
---@field code string a fault's, or error, load, expect, leak, exit, timeout, crash or regression
---@field message string
---@field file string?
---@field line integer?
---@field source string? the text of that line
---@field traceback string[]? the script lines that led there, innermost first
---@field locals { name: string, value: string }[]? those that the line uses
---@field grown { name: string, old: number, new: number }[]? the figures of a regression
---@field fault table? the fault itself, if it was one
---@field died vkchurn.Death? if the failure is the worker's crash or exit
---@field refused_in string? where a program asked for the block that was refused on purpose
---@field same_as string? what was refused in an earlier run that failed in the same way
---@field map string? a drawing of the heap that ran out

local OWN_FILES = debug.getinfo(1, "S").source:match "^(.*)scenario/failure%.lua$"

-- debug.getinfo takes time in proportion to the stack level, and a runaway recursion has 200,000 levels. So only the
-- innermost are read.
local MAX_LEVELS, MAX_FRAMES = 100, 12

-- A statement that is longer, or uses more locals, is generated code or holds a whole function.
local MAX_STATEMENT_LINES, MAX_LINE_BYTES, MAX_LOCALS = 12, 1000, 20

---@alias vkchurn.LocalValue { name: string, value: any }

---@class vkchurn.Frame: debuginfo
---@field locals vkchurn.LocalValue[] in the order of their declarations

---@param level integer as the caller counts it
---@return vkchurn.LocalValue[]
local function locals_at(level)
  local list = {}
  for index = 1, math.maxinteger do
    local name, value = debug.getlocal(level + 1, index)
    if not name then break end
    -- Lua's own temporaries have names in brackets.
    if name:sub(1, 1) ~= "(" then list[#list + 1] = { name = name, value = value } end
  end
  return list
end

---The script's own calls on the stack, innermost first.
---@param with_locals boolean?
---@return vkchurn.Frame[]
function failure.frames(with_locals)
  local frames = {}
  for level = 2, MAX_LEVELS do
    local frame = debug.getinfo(level, "Slf") --[[@as vkchurn.Frame?]]
    if not frame or #frames == MAX_FRAMES then break end
    local in_file = frame.currentline > 0 and frame.source:sub(1, 1) == "@"
    if in_file and frame.source:sub(1, #OWN_FILES) ~= OWN_FILES then
      frames[#frames + 1], frame.locals = frame, with_locals and locals_at(level) or {}
    end
  end
  return frames
end

---@param frame vkchurn.Frame
---@return vkchurn.LocalValue[]
function failure.upvalues(frame)
  local list = {}
  for index = 1, debug.getinfo(frame.func, "u").nups do
    local name, value = debug.getupvalue(frame.func, index)
    if name ~= "_ENV" then list[#list + 1] = { name = name, value = value } end
  end
  return list
end

---A line of Lua without its comment, and with a space for each string.
---@param line string
---@return string
local function code_of(line)
  local code, rest = "", line:gsub("\\.", "")
  while true do
    local before, quote, after = rest:match "^(.-)([\"'])(.*)$"
    if not before or before:find "%-%-" then return ((code .. rest):gsub("%-%-.*", "")) end
    code, rest = code .. before .. " ", after:match(quote .. "(.*)$") or ""
  end
end

---The variables that are named in the frame's line, and in those that follow until its brackets are closed.
---@param frame vkchurn.Frame
---@return table<string, true>
local function names_in_statement(frame)
  local file <close> = assert(io.open(frame.source:sub(2), "rb"))
  local names, depth = {}, 0
  for number = 1, frame.currentline + MAX_STATEMENT_LINES - 1 do
    local line = (file:read "l" or ""):sub(1, MAX_LINE_BYTES)
    if number >= frame.currentline then
      -- A name after a dot or a colon is a field, and one before a single "=" is a key or is only assigned.
      local code = code_of(line)
        :gsub("%.%.", " ")
        :gsub("[.:]%s*[%w_]+", " ")
        :gsub("[=~<>]=", "?")
        :gsub("%f[%w_][%w_]+%s*=", " ")
      for name in code:gmatch "[%w_]+" do
        names[name] = true
      end
      depth = depth + select(2, code:gsub("[({[]", "")) - select(2, code:gsub("[)}%]]", ""))
      if depth <= 0 then break end
    end
  end
  return names
end

---Leaves out the locals that the line does not use, and what tells a reader nothing: functions, modules, the
---device and the generator.
---@param frame vkchurn.Frame
---@return { name: string, value: string }[]
local function show_locals(frame)
  local inspect, core, modules = require "vkchurn.base.inspect", require "vkchurn.core", {}
  for _, module in pairs(package.loaded) do
    if type(module) == "table" then modules[module] = true end
  end
  local shown, wanted = {}, names_in_statement(frame)
  for i = #frame.locals, 1, -1 do
    local name, value = frame.locals[i].name, frame.locals[i].value
    local kind = core.type(value) or type(value)
    if wanted[name] and not (modules[value] or kind == "function" or kind == "device" or kind == "rng") then
      table.insert(shown, 1, { name = name, value = inspect.value(value, inspect.limits.brief) })
    end
    wanted[name] = nil
    if #shown == MAX_LOCALS then break end
  end
  return shown
end

---Whether `name` is how Lua's messages give `path`: they keep only the end of a long one.
---@param name string
---@param path string
local function abbreviates(name, path)
  return name == path or (name:sub(1, 3) == "..." and path:sub(-(#name - 3)) == name:sub(4))
end

---Moves the "file:line:" that Lua put before a message into the failure's fields, if the file is one of `paths`.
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

---Call it from a message handler, before the stack unwinds.
---@param raised any
---@return vkchurn.Failure
function failure.describe(raised)
  local frames, paths = failure.frames(true), {}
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
  local blamed
  for i, frame in ipairs(frames) do
    if paths[i] ~= described.file or frame.currentline ~= described.line then
      table.insert(described.traceback, paths[i] .. ":" .. frame.currentline)
    else
      blamed = blamed or frame
    end
  end
  -- The script may have broken what showing a value needs, and the failure itself matters more.
  local shown, locals = pcall(show_locals, blamed)
  described.locals = shown and #locals > 0 and locals or nil
  return described
end

return failure
