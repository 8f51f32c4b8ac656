-- Output files, written whole or not at all, and never over an input. A file that cannot be written stops the command.
local status = require "vkchurn.base.status"
local uv = require "luv"

local output = {}

---Neither io nor luv gives the system's wording of an error alone: they put a path, and luv also a code, around it.
---@param problem string? as in "ENOENT: no such file or directory: PATH", or "PATH: No such file or directory"
---@return string
function output.cause(problem)
  return tostring(problem):match "^E%u+: ([^:]+)" or tostring(problem):match " ?([^:]*)$"
end

---@param path string
---@param reason string
local function refuse(path, reason)
  status.stop(status.usage, ("cannot write %s: %s"):format(path, reason))
end

---@param a table? as `uv.fs_stat` gives it
---@param b table?
---@return boolean?
local function is_same_file(a, b)
  return a and b and a.dev == b.dev and a.ino == b.ino
end

---Lets a command refuse a path before its work.
---@param path string
---@param inputs string[]? files that must survive, under whatever name or link
function output.check(path, inputs)
  local target = uv.fs_stat(path)
  if not target then
    local folder = path:match "^(.*/)" or "."
    if path == "" or not uv.fs_stat(folder) then return refuse(path, "its folder does not exist") end
    return uv.fs_access(folder, "W") or refuse(path, "its folder is read-only")
  end
  if target.type == "directory" then return refuse(path, "it is a folder") end
  for _, input in ipairs(inputs or {}) do
    if is_same_file(uv.fs_stat(input), target) then refuse(path, "it is the input " .. input) end
  end
  return uv.fs_access(path, "W") or refuse(path, "it is read-only")
end

---A file being written. Closing it, as `<close>` does, drops what was not committed.
---@class vkchurn.Output
---@field private path string
---@field private target string
---@field private draft string? the temporary file beside the target; nil when writing straight to a pipe or a device
---@field private file file*?
---@field private problem string?
local Output = {}
Output.__index = Output

---If the write fails, `commit` reports it.
---@param ... string
function Output:write(...)
  local ok, problem = self.file:write(...)
  if not ok then self.problem = self.problem or problem end
end

function Output:discard()
  if self.file and self.file ~= io.stdout then self.file:close() end
  if self.draft then os.remove(self.draft) end
  self.file, self.draft = nil, nil
end
Output.__close = Output.discard
Output.__gc = Output.discard

---Closes the draft, and renames it to the path that was asked for.
function Output:commit()
  local finish = self.file == io.stdout and io.stdout.flush or io.stdout.close
  local _, problem = finish(self.file)
  self.file, problem = nil, self.problem or problem
  if not problem and self.draft then problem = select(2, os.rename(self.draft, self.target)) end
  self:discard()
  if problem then refuse(self.path, output.cause(problem)) end
end

---@param path string
---@param inputs string[]?
---@return vkchurn.Output
function output.open(path, inputs)
  output.check(path, inputs)

  local old = uv.fs_stat(path)
  -- Replacing the file behind /dev/stdout would lose all else that the command prints.
  if is_same_file(old, uv.fs_fstat(1)) then
    return (setmetatable({ path = path, target = path, file = io.stdout }, Output))
  end
  local target, draft = uv.fs_realpath(path) or path, nil
  if not old or old.type == "file" then draft = ("%s.%d.part"):format(target, uv.os_getpid()) end
  local file, reason = io.open(draft or path, "wb")
  if not file then refuse(path, output.cause(reason)) end
  if draft and old then uv.fs_chmod(draft, old.mode) end
  return (setmetatable({ path = path, target = target, draft = draft, file = file }, Output))
end

---@param path string
---@param text string
---@param inputs string[]?
function output.write(path, text, inputs)
  local out <close> = output.open(path, inputs)
  out:write(text)
  out:commit()
end

return output
