-- Checks the argument of `dev:launch`.
local fault = require "vkchurn.base.fault"

local KEYS =
  { "env", "cwd", "frames", "keep_going", "suppress", "stray_writes", "late", "dirty", "skip_frames" }

-- As in core/mirror/protocol.h.
local MAX_SKIPPED_PATTERN = 1000

---@param format string
---@param ... any
local function refuse(format, ...)
  fault.raise("invalid_argument", "dev:launch: " .. format:format(...))
end

---@param what string
---@param value any
---@return string
local function text_of(what, value)
  if type(value) ~= "string" and type(value) ~= "number" then
    refuse("%s must be a string, not a %s", what, type(value))
  end
  if tostring(value):find "\0" then refuse("%s cannot hold a zero byte", what) end
  return tostring(value)
end

---@param variables any
local function check_variables(variables)
  fault.check_options("dev:launch: env", variables)
  for name, value in pairs(variables) do
    if type(name) ~= "string" or not name:find "^[^=\0]+$" then
      refuse('env takes names and their values, such as { SEED = "7" }, and %s is no name', name)
    end
    if value then text_of("env." .. name, value) end
  end
end

---@param given any
---@return boolean
local function is_text_or_list(given)
  for key, text in pairs(type(given) == "table" and given or { given }) do
    if type(text) ~= "string" or math.type(key) ~= "integer" or text:find "\0" then return false end
  end
  return true
end

---@param patterns any
local function check_skip_frames(patterns)
  if not is_text_or_list(patterns) then
    refuse 'skip_frames takes a pattern such as "gfx::*", or a list of them'
  end
  for _, pattern in pairs(type(patterns) == "table" and patterns or { patterns }) do
    if pattern == "" or pattern:find "\n" or #pattern > MAX_SKIPPED_PATTERN then
      fault.refuse("a pattern for frames to skip is one line of 1 to %d bytes", MAX_SKIPPED_PATTERN)
    end
  end
end

---@param description any
---@return string[] words the program and its arguments
return function(description)
  if type(description) == "string" then
    refuse 'there is no shell, so give a list such as { "./game", "--level", "3" }'
  end
  fault.check_options("dev:launch", description)
  local words = {}
  for i, word in ipairs(description) do
    words[i] = text_of("item " .. i, word)
  end
  for key in pairs(description) do
    if math.type(key) == "integer" and not words[key] then refuse("item %d is nil", #words + 1) end
    if not words[key] then fault.check_choice("dev:launch's key", key, KEYS) end
  end
  if not words[1] then refuse "the list must start with a program" end
  if description.env ~= nil then check_variables(description.env) end
  if description.frames ~= nil then
    fault.check_choice("frames", description.frames, { "present", "submit" })
  end
  if description.stray_writes ~= nil then
    fault.check_choice("stray_writes", description.stray_writes, { "fail", "list" })
  end
  for _, key in ipairs { "keep_going", "late", "dirty" } do
    if description[key] ~= nil and type(description[key]) ~= "boolean" then
      refuse("%s must be a boolean, not a %s", key, type(description[key]))
    end
  end
  if not is_text_or_list(description.suppress) then
    refuse "suppress takes the path of a file, or a list of them"
  end
  check_skip_frames(description.skip_frames)
  local cwd = description.cwd ~= nil and text_of("cwd", description.cwd)
  if cwd and (require("luv").fs_stat(cwd) or {}).type ~= "directory" then
    refuse("cwd: %s is not a folder", cwd)
  end
  return words
end
