-- Lists and runs scenarios in this process, each in a Lua state of its own, the guest. This module outlives those
-- states, so it keeps what is slow to make again: compiled files and, by holding the core module, the Vulkan device.
local isolate = require "vkchurn.isolate"
local uv = require "luv"
local wire = require "vkchurn.base.wire"
require "vkchurn.core"

local sandbox = {}

---@class vkchurn.Request
---@field file string
---@field source string? stands in for the file's text
---@field index integer? which scenario to run; without it, they are listed
---@field name string? what that one must be called
---@field line integer?
---@field also_require string? a module that a listing loads after the file
---@field profile string? this and the next two: from the command line
---@field allocator string?
---@field seed integer?
---@field params table<string, vkchurn.ParamValue>?
---@field defaults table? options for every device that the file opens
---@field max_memory integer? how much of the host's memory its devices may take
---@field debug string? the case's label, if a failure is to open a prompt
---@field measure boolean? asks for the final stats and timings
---@field monitors table<string, table>? the settings of each, by module name
---@field path string?
---@field cpath string?

local GUEST = debug.getinfo(1, "S").source:match "^@(.*/)" .. "guest.lua"

---@type table<string, { version: string, bytecode: string }>
local cache = {}

---@param path string
---@param problem string?
---@return string?
local function explain(path, problem)
  local file <close> = io.open(path, "rb")
  local start = file and file:read(2)
  local utf16 = start == "\xFF\xFE" or start == "\xFE\xFF"
  return utf16 and path .. ":1: the file is UTF-16; save it as UTF-8" or problem
end

---@param path string
---@return string? bytecode
---@return string? problem nil too if there is no such file
local function compiled(path)
  -- A script may be edited between two runs of one process.
  local stat = uv.fs_stat(path)
  if not stat then return nil end
  local version = string.pack("jjjj", stat.ino, stat.size, stat.mtime.sec, stat.mtime.nsec)
  if not cache[path] or cache[path].version ~= version then
    local chunk, problem = loadfile(path, "t")
    if not chunk then return nil, explain(path, problem) end
    cache[path] = { version = version, bytecode = string.dump(chunk) }
  end
  return cache[path].bytecode
end

---@param request vkchurn.Request
---@return string reply an encoded vkchurn.Listing or vkchurn.Outcome
function sandbox.serve(request)
  request.path, request.cpath = package.path, package.cpath
  local ok, reply = isolate.run(assert(compiled(GUEST)), wire.encode(request), compiled)
  if ok then return reply end
  local message = "the runner failed inside the scenario's Lua state: " .. (reply or "no message")
  return wire.encode { status = "failed", failure = { code = "error", message = message } }
end

return sandbox
