-- The first code in each fresh Lua state (see sandbox.lua). It sets up `require`, and answers the one request: to list
-- a file's scenarios, or to run one of them. `compiled(path)` gives a file's bytecode from the host's cache.
local encoded_request, compiled = ...

local ROOT = debug.getinfo(1, "S").source:match "^@(.*/)vkchurn/runner/guest%.lua$"

-- vkchurn's own modules get their own copy of the globals. They keep Lua's faster `pairs`, and work on if a
-- scenario replaces a global.
local own_globals = {}
for name, value in pairs(_G) do
  own_globals[name] = value
end

---@param path string
---@param globals table
---@return function? chunk
---@return string? problem nil too if there is no such file
local function load_file(path, globals)
  local bytecode, problem = compiled(path)
  return bytecode and load(bytecode, path, "b", globals), problem
end

local folder ---@type string the scenario file's
local watch_helper ---@type fun(path: string, chunk: function?, problem: string?): function

---@param stem string a module's path without ".lua" or "/init.lua"
---@param is_helper boolean
local function search(stem, is_helper)
  for _, path in own_globals.ipairs { stem .. ".lua", stem .. "/init.lua" } do
    local chunk, problem = load_file(path, is_helper and _G or own_globals)
    if is_helper and (chunk or problem) then return watch_helper(path, chunk, problem), path end
    if problem then error(problem, 0) end
    if chunk then return chunk, path end
  end
  return ("no file '%s.lua'"):format(stem)
end

-- Finds vkchurn's own modules, and helpers beside the scenario file. package.path cannot be used for that, as a
-- folder's name may contain ? or ;.
table.insert(package.searchers, 2, function(name)
  local own = name == "vkchurn" or name:find "^vkchurn%."
  return search((own and ROOT or folder) .. name:gsub("%.", "/"), not own)
end)

-- Finds helpers in the parent folder, which sibling folders share. It is searched last, so that a stray file there
-- cannot shadow an installed library.
table.insert(package.searchers, function(name)
  return search(folder .. "../" .. name:gsub("%.", "/"), true)
end)

local wire = require "vkchurn.base.wire"
local request = wire.decode(encoded_request) ---@type vkchurn.Request
package.path, package.cpath, folder = request.path, request.cpath, request.file:match "^(.*/)" or ""
_G.arg = { [0] = request.file }

local suite = require "vkchurn.runner.suite"
watch_helper = suite.watch_helper
if request.source then
  return wire.encode(suite.serve(request, load(request.source, "@" .. request.file, "t")))
end
return wire.encode(suite.serve(request, load_file(request.file, _G)))
