-- The first code in each fresh Lua state (see sandbox.lua). It serves one request, to list a file's scenarios
-- or to run one of them, and returns the reply. `compiled(path)` gives a file's bytecode from the host's cache.
local packed_request, compiled = ...

local ROOT = debug.getinfo(1, "S").source:match "^@(.*/)vkchurn/runner/guest%.lua$"

---@param path string
---@return function? chunk
---@return string? problem nil too if there is no such file
local function load_file(path)
  local bytecode, problem = compiled(path)
  return bytecode and load(bytecode, path, "b"), problem
end

local folder ---@type string the scenario file's
local helpers = {} ---@type string[]

---@param stem string a module's path without ".lua" or "/init.lua"
---@param is_helper boolean
local function search(stem, is_helper)
  for _, path in ipairs { stem .. ".lua", stem .. "/init.lua" } do
    local chunk, problem = load_file(path)
    if is_helper and (chunk or problem) then helpers[#helpers + 1] = path end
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

---@type vkchurn.Request
local request = wire.decode(packed_request)
package.path, package.cpath, folder = request.path, request.cpath, request.file:match "^(.*/)" or ""
_G.arg = { [0] = request.file }

local execute = require "vkchurn.runner.execute"
local scenario = require "vkchurn.scenario"
local suite = require "vkchurn.runner.suite"

local defaults = require("vkchurn.device").defaults
defaults.device, defaults.validate = request.device, request.validate

-- Remembered, so that it is a failure also under the script's own pcall.
local exit_failure
rawset(os, "exit", function(status)
  local message = ("the scenario called os.exit(%s)"):format(status == nil and "" or status)
  exit_failure = exit_failure or require("vkchurn.runner.failure").describe(message)
  exit_failure.code = "exit"
  error(message, 0)
end)

---@param receive fun(name: any, options: any, body: any)
---@return vkchurn.Outcome
local function load_suite(receive)
  local chunk, problem
  if request.source then
    chunk, problem = load(request.source, "@" .. request.file, "t")
  else
    chunk, problem = load_file(request.file)
  end
  return suite.load(chunk, problem or "the file is gone", request.file, receive)
end

---The line of the scenario file that is now running, even if a helper makes the call.
---@return integer?
local function current_line()
  for _, frame in ipairs(require("vkchurn.runner.failure").frames()) do
    if frame.source:sub(2) == request.file then return frame.currentline end
  end
end

---@class vkchurn.Listed
---@field name string
---@field line integer?
---@field tags string[]
---@field timeout number? this and the next two: if the scenario sets it
---@field seed integer?
---@field profile string?

---@class vkchurn.Listing: vkchurn.Outcome
---@field scenarios vkchurn.Listed[]
---@field helpers string[] the files beside it that it required

local function list()
  local scenarios = {}
  local listing = load_suite(function(...)
    local declared = scenario.check(...)
    local options = declared.options
    scenarios[#scenarios + 1] = {
      name = declared.name,
      line = current_line(),
      tags = { table.unpack(options.tags or {}) },
      timeout = options.timeout,
      seed = options.seed,
      profile = options.profile and (type(options.profile) == "string" and options.profile or "custom"),
    }
  end) --[[@as vkchurn.Listing]]
  listing.scenarios, listing.helpers = scenarios, helpers
  return listing
end

local function run()
  local observers = {}
  for module, settings in pairs(request.observers or {}) do
    observers[module] = require(module).observe(settings, request)
  end

  local count, declared = 0, nil
  local loaded = load_suite(function(...)
    count = count + 1
    if count == request.index then declared = scenario.check(...) end
  end)
  if loaded.status ~= "passed" then return loaded end
  if not declared or (request.name or declared.name) ~= declared.name then
    local message = "the file must declare the same scenarios, in the same order, each time that it is loaded"
    return { status = "failed", failure = { code = "load", message = message } }
  end
  return execute.run(declared, request, observers)
end

local outcome = request.index and run() or list()
execute.close_devices(outcome, 0) -- those of the file's top level
if exit_failure then
  outcome.status, outcome.failure = "failed", exit_failure
end
outcome.raised = nil
return wire.encode(outcome)
