-- Files of suppressions. Each line is `CODE PATTERN`, and names faults of a launched program that are to be ignored.
local core = require "vkchurn.core"
local fault = require "vkchurn.base.fault"
local tables = require "vkchurn.base.tables"

---@class vkchurn.Suppressions
---@field lines vkchurn.Suppression[]
local Suppressions = {}
Suppressions.__index = Suppressions

-- The faults that a program can go on after. `invalid_argument` is a flush or an invalidate that splits an atom.
local CODES = {
  "host_hazard",
  "in_use",
  "missing_flush",
  "missing_invalidate",
  "stray_write",
  "bad_placement",
  "invalid_argument",
}

-- A program or a capture that is given by mistake should not be read whole, nor quoted whole.
local MAX_FILE_BYTES, MAX_QUOTED_BYTES = 1 << 20, 80

---Such as VUID-vkDestroyBuffer-buffer-00922, SYNC-HAZARD-WRITE-AFTER-READ or VUID_Undefined.
---@param code string
---@return boolean
local function is_validation_id(code)
  return (code:find "^%u%w*%-[%w_:.-]+$" or code:find "^VUID_%w+$") ~= nil
end

---@param code string
---@param pattern string
---@return string? problem
local function problem_with(code, pattern)
  if (code .. pattern):find "\0" then return "the line has a zero byte. Save the file as UTF-8" end
  if not (tables.find(CODES, code) or is_validation_id(code)) then
    local what = tables.find(fault.codes, code) and "%s cannot be suppressed" or "'%s' is no fault's code"
    return what:format(code:sub(1, MAX_QUOTED_BYTES))
      .. (". A line starts with %s, or the id of a validation message"):format(table.concat(CODES, ", "))
  end
  if pattern == "" then return ("a pattern must follow the code. '%s *' ignores them all"):format(code) end
end

---@param path string
---@return string
local function read(path)
  local file <close>, problem = io.open(path, "rb")
  if not file then fault.refuse("cannot read the suppressions: %s", problem) end
  local text, unreadable = assert(file):read(MAX_FILE_BYTES + 1)
  if unreadable then fault.refuse("cannot read the suppressions: %s: %s", path, unreadable) end
  if text and #text > MAX_FILE_BYTES then
    fault.refuse("%s is too large to be a list of suppressions", path)
  end
  return ((text or ""):gsub("^\u{FEFF}", ""))
end

---Raises invalid_argument for a file that cannot be read, or for its first bad line.
---@param paths string[]
---@return vkchurn.Suppressions
function Suppressions.load(paths)
  local lines = {}
  for _, path in ipairs(paths) do
    local number = 0
    for line in read(path):gmatch "([^\n]*)\n?" do
      number = number + 1
      -- After a pattern, only a # that stands alone starts a comment, as a name may well be "mesh #3".
      local code, rest = (line .. " "):gsub("%s#%s.*", ""):match "([^%s]+)%s*(.*)"
      if code and code:sub(1, 1) ~= "#" then
        local pattern = rest:match "^.*%S" or ""
        local problem = problem_with(code, pattern)
        if problem then fault.refuse("%s:%d: %s", path, number, problem) end
        lines[#lines + 1] = { file = path, line = number, code = code, pattern = pattern, count = 0 }
      end
    end
  end
  return setmetatable({ lines = lines }, Suppressions)
end

---A frame is `function at place`, and each part that a user would think of matches by itself.
---@param texts string[]
---@param frame string?
local function add_frame(texts, frame)
  if not frame then return end
  local name, place = frame:match "^(.*) at (.*)$"
  name, place = name or frame, place or frame
  local file = place:match "[^/]*$"
  tables.append(texts, { frame, name, name:match "^(.+)%b()" or name, place, file, file:match "^[^:]*" })
end

---@param raised vkchurn.Fault
---@return string[] texts that a pattern may match
local function texts_of(raised)
  local command = raised.command or {}
  local texts = tables.append({ raised.resource or "" }, raised.others or {})
  texts[#texts + 1] = command.name
  add_frame(texts, raised.made_at)
  add_frame(texts, command.site)
  add_frame(texts, command.file and ("%s:%d"):format(command.file, command.line))
  for _, frame in ipairs(raised.stack or {}) do
    add_frame(texts, frame)
  end
  return texts
end

---Counts the fault for the first line that matches it.
---@param raised vkchurn.Fault
---@return boolean is_suppressed
function Suppressions:take(raised)
  local code, texts = raised.code == "validation" and raised.cause or raised.code, nil
  for _, line in ipairs(self.lines) do
    if line.code == code then
      texts = texts or texts_of(raised)
      for _, text in ipairs(texts) do
        -- A name such as "ring[0]" is a glob that does not match itself.
        if text == line.pattern or core.mirror.matches_glob(line.pattern, text) then
          line.count = line.count + 1
          return true
        end
      end
    end
  end
  return false
end

return Suppressions
