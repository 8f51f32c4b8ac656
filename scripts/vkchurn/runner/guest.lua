-- The first code in each fresh Lua state (see sandbox.lua). It sets up `require`, and returns the function that
-- answers requests: to list a file's scenarios, or to run one of them.
-- `compiled(path)` gives a file's bytecode from the host's cache.
local compiled = ...

-- Loading the modules makes next to no garbage, so the collector waits until `open_suite` has loaded them.
collectgarbage "stop"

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

-- vkchurn's own modules, and helpers beside the scenario file. package.path could not name a folder with ? or ;.
table.insert(package.searchers, 2, function(name)
  local own = name == "vkchurn" or name:find "^vkchurn%."
  return search((own and ROOT or folder) .. name:gsub("%.", "/"), not own)
end)

-- Helpers that sibling folders share. They come last, so that a stray file up there shadows no library.
table.insert(package.searchers, function(name)
  return search(folder .. "../" .. name:gsub("%.", "/"), true)
end)

local wire = require "vkchurn.runner.wire"

---@type vkchurn.Suite?
local suite

---@param request vkchurn.Request
---@return vkchurn.Suite
local function open_suite(request)
  package.path, package.cpath, folder = request.path, request.cpath, request.file:match "^(.*/)" or ""
  _G.arg = { [0] = request.file }
  local Suite = require "vkchurn.runner.suite"
  collectgarbage "restart"
  watch_helper = Suite.watch_helper
  if request.source then return Suite.new(load(request.source, "@" .. request.file, "t")) end
  return Suite.new(load_file(request.file, _G))
end

---@param packed_request string
---@return string reply
---@return boolean reusable whether this state can run another scenario of the file
return function(packed_request)
  local request = wire.decode(packed_request) ---@type vkchurn.Request
  suite = suite or open_suite(request)
  local outcome, reusable = suite:serve(request)
  return wire.encode(outcome), reusable
end
