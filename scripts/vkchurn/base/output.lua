-- Output files, written whole or not at all, and never over an input.
local uv = require "luv"

local output = {}

---Neither io nor luv gives the system's wording of an error alone: they put a path, and luv also a code, around it.
---@param problem string? as in "ENOENT: no such file or directory: PATH", or "PATH: No such file or directory"
---@return string
function output.cause(problem)
  return tostring(problem):match "^E%u+: ([^:]+)" or tostring(problem):match " ?([^:]*)$"
end

---@param path string
---@param reason string?
---@return nil
---@return string
local function refuse(path, reason)
  return nil, ("cannot write %s: %s"):format(path, output.cause(reason))
end

---Says whether `path` can be written, so that a command can refuse before its work.
---@param path string
---@param inputs string[]? files that must survive, under whatever name or link
---@return true? ok
---@return string? problem
function output.check(path, inputs)
  local target = uv.fs_stat(path)
  if not target then
    local folder = path:match "^(.*/)" or "."
    if path == "" or not uv.fs_stat(folder) then return refuse(path, "its folder does not exist") end
    return uv.fs_access(folder, "W") or refuse(path, "its folder is read-only")
  end
  if target.type == "directory" then return refuse(path, "it is a folder") end
  for _, input in ipairs(inputs or {}) do
    local source = uv.fs_stat(input)
    if source and source.dev == target.dev and source.ino == target.ino then
      return nil, ("cannot write %s: it is the input %s"):format(path, input)
    end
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
---@return true? ok
---@return string? problem
function Output:commit()
  local finish = self.file == io.stdout and io.stdout.flush or io.stdout.close
  local _, problem = finish(self.file)
  self.file, problem = nil, self.problem or problem
  if not problem and self.draft then problem = select(2, os.rename(self.draft, self.target)) end
  self:discard()
  if problem then return refuse(self.path, problem) end
  return true
end

---@param path string
---@param inputs string[]?
---@return vkchurn.Output?
---@return string? problem
function output.open(path, inputs)
  local ok, problem = output.check(path, inputs)
  if not ok then return nil, problem end

  local old = uv.fs_stat(path)
  -- Replacing the file behind /dev/stdout would lose all else that the command prints.
  local stdout = uv.fs_fstat(1)
  if old and stdout and old.dev == stdout.dev and old.ino == stdout.ino then
    return (setmetatable({ path = path, target = path, file = io.stdout }, Output))
  end
  local target, draft = uv.fs_realpath(path) or path, nil
  if not old or old.type == "file" then draft = ("%s.%d.part"):format(target, uv.os_getpid()) end
  local file, reason = io.open(draft or path, "wb")
  if not file then return refuse(path, reason) end
  if draft and old then uv.fs_chmod(draft, old.mode) end
  return (setmetatable({ path = path, target = target, draft = draft, file = file }, Output))
end

---@param path string
---@param text string
---@param inputs string[]?
---@return true? ok
---@return string? problem
function output.write(path, text, inputs)
  local out <close>, problem = output.open(path, inputs)
  if not out then return nil, problem end
  out:write(text)
  return out:commit()
end

return output
