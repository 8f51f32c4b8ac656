-- Whether a path in an old report and one of this run mean the same file. The report may have been written in another
-- working folder, and for another checkout.
local uv = require "luv"

-- Likeness is highest if the old path named this very file from the report's folder, and next if it does from here.
-- Paths that only end alike score the length of that ending.
local SAME_FILE_THEN, SAME_FILE_NOW = 2e6, 1e6

---@param path string
---@param folder string
---@return string?
local function resolve(path, folder)
  return (uv.fs_realpath(path:find "^/" and path or folder .. "/" .. path))
end

---@param program string
---@return string?
local function find_on_path(program)
  for folder in (program:find "/" and "" or os.getenv "PATH" or ""):gmatch "[^:]+" do
    local found = resolve(program, folder)
    if found then return found end
  end
end

---@param path string
---@param ending string a relative path
---@return integer? length of what they share, if `path` ends with all of `ending` but its `.` and `..`
local function shared_ending(path, ending)
  local tail = ("/" .. ending):gsub("^.*/%.%./", "/"):gsub("/%.%f[/]", ""):gsub("//+", "/")
  return path:sub(-#tail) == tail and #tail or nil
end

---@param old_folder string where the report's relative paths start, as far as that is known
---@return fun(old: string, new: string): number|false|nil likeness higher is surer; none if they are different files
return function(old_folder)
  local here = assert(uv.cwd())

  return function(old, new)
    local real = resolve(new, here) or find_on_path(new)
    if not real then return old == new and SAME_FILE_NOW end
    if resolve(old, old_folder) == real then return SAME_FILE_THEN end
    local old_here = resolve(old, here)
    if old == new or old_here == real then return SAME_FILE_NOW end
    if old:find "^/" then
      return real:sub(1, #here + 1) == here .. "/" and shared_ending(old, real:sub(#here + 2))
    end
    -- If the old path names another file here, the report is about that one.
    return not old_here and (shared_ending(real, old) or shared_ending(here .. "/" .. new, old))
  end
end
