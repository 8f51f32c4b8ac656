-- Annotations for GitHub Actions, which show a failure beside its line.
local text = require "vkchurn.reporters.text"
local uv = require "luv"

local SPECIAL_IN_MESSAGE, SPECIAL_IN_PROPERTY = "[%%\n]", "[%%\n:,]"

---@param value string
---@param special string a character class
local function encode(value, special)
  local encoded = text.printable(value):gsub(special, function(character)
    return ("%%%02X"):format(character:byte())
  end)
  return encoded
end

---GitHub finds a file by its path from the top of the checkout.
---@param path string
local function in_workspace(path)
  local top = (uv.fs_realpath(os.getenv "GITHUB_WORKSPACE" or ".") or "") .. "/"
  local real = uv.fs_realpath(path) or ""
  return top ~= "/" and real:sub(1, #top) == top and real:sub(#top + 1) or path
end

---@param stream file*
---@return vkchurn.Reporter
return function(stream)
  local function annotate(result)
    local failure = result.failure
    if not failure then return end
    local file = encode(in_workspace(failure.file), SPECIAL_IN_PROPERTY)
    local title = encode(result.label, SPECIAL_IN_PROPERTY)
    local message = ("%s: %s\nrepeat: %s"):format(failure.code, failure.message, result.command)
    stream:write(("::error file=%s,line=%d,title=%s::"):format(file, failure.line or 1, title))
    stream:write(encode(message, SPECIAL_IN_MESSAGE), "\n")
  end
  return { result = annotate }
end
