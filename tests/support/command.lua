-- Runs the built command, and other programs, from specs.
local uv = require "luv"

local command = {}

command.root = assert(uv.fs_realpath(debug.getinfo(1, "S").source:match "^@(.*)/" .. "/../.."))
command.build = os.getenv "VKCHURN_BUILD" or command.root .. "/build"
command.path = command.build .. "/vkchurn"

function command.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local function make_folder(path)
  if uv.fs_stat(path) then return end
  make_folder(path:match "^(.+)/" or ".")
  assert(uv.fs_mkdir(path, tonumber("755", 8)))
end

function command.write(path, text)
  make_folder(path:match "^(.+)/" or ".")
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
end

local scratches = setmetatable({}, {
  __gc = function(folders)
    for _, folder in ipairs(folders) do
      os.execute(("rm -rf '%s'"):format(folder))
    end
  end,
})
-- busted unloads this module after each spec file; the registry keeps the folders until Lua closes.
debug.getregistry()[scratches] = true

-- A new folder that holds `files`, a table of contents by relative path.
function command.scratch(files)
  local folder = assert(uv.fs_mkdtemp(uv.os_tmpdir() .. "/vkchurn-XXXXXX"))
  scratches[#scratches + 1] = folder
  for name, text in pairs(files or {}) do
    command.write(folder .. "/" .. name, text)
  end
  return folder
end

local function environment(changes)
  local variables, list = uv.os_environ(), {}
  variables.GITHUB_ACTIONS, variables.NO_COLOR = nil, nil
  for name, value in pairs(changes or {}) do
    variables[name] = value or nil
  end
  for name, value in pairs(variables) do
    list[#list + 1] = name .. "=" .. value
  end
  return list
end

-- Runs a program to its end and returns { status, stdout, stderr, output }. Death by a signal is 128 + its number.
-- Options: cwd, env (false unsets a variable), timeout in seconds, and on_output(output so far, process).
function command.exec(words, options)
  options = options or {}
  local result = { stdout = "", stderr = "", output = "" }
  local pipes, timer, pending = { stdout = uv.new_pipe(), stderr = uv.new_pipe() }, uv.new_timer(), 3
  local timed_out = false

  local function close(handle)
    handle:close(function()
      pending = pending - 1
    end)
  end

  local process, problem
  process, problem = uv.spawn(words[1], {
    args = { table.unpack(words, 2) },
    cwd = options.cwd,
    env = environment(options.env),
    stdio = { nil, pipes.stdout, pipes.stderr },
  }, function(status, signal)
    result.status = signal ~= 0 and 128 + signal or status
    close(process)
  end)
  assert(process, ("cannot run %s: %s"):format(words[1], problem))

  for name, pipe in pairs(pipes) do
    pipe:read_start(function(_, text)
      if not text then return close(pipe) end
      result[name], result.output = result[name] .. text, result.output .. text
      if options.on_output then options.on_output(result.output, process) end
    end)
  end
  uv.update_time()
  timer:start(math.ceil(1000 * (options.timeout or 180)), 0, function()
    timed_out = true
    if not result.status then process:kill "sigkill" end
    uv.stop()
  end)
  while pending > 0 and not timed_out do
    uv.run "once"
  end
  timer:close()
  uv.run "nowait"
  assert(not timed_out, ("%s timed out after printing:\n%s"):format(table.concat(words, " "), result.output))
  return result
end

function command.run(arguments, options)
  return command.exec({ command.path, table.unpack(arguments) }, options)
end

return command
