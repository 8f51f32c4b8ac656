-- What reporters are told of one case: the worker's reply, with the source line and the commands to go on.
local matrix = require "vkchurn.runner.matrix"
local shell = require "vkchurn.shell"

local result = {}

---@class vkchurn.CaseResult
---@field file string
---@field name string
---@field label string the name, with the cell of the matrix
---@field line integer?
---@field tags string[]
---@field profile string
---@field seed integer
---@field status "passed"|"failed"|"skipped"
---@field seconds number
---@field output string
---@field reason string?
---@field failure vkchurn.Failure?
---@field command string? repeats a failure
---@field shrink string? shrinks a fault that a sweep of seeds found
---@field stats vkchurn.Stats?
---@field timings table?
---@field observed table<string, any>

local MAX_SOURCE_BYTES = 200

---@param path string
---@param number integer
---@return string?
local function source_line(path, number)
  local file <close> = io.open(path, "rb")
  if not file then return nil end
  local line
  for _ = 1, number do
    line = file:read "l"
    if not line then return nil end
  end
  return line and line:gsub("^\u{FEFF}", ""):sub(1, MAX_SOURCE_BYTES):match "^%s*(.-)%s*$"
end

---Whether --filter with this scenario's name can be pasted, and selects it alone.
---@param entry vkchurn.Entry
local function name_selects(entry)
  if not utf8.len(entry.name) or entry.name:find "%c" or entry.name:find "^%-" then return false end
  for _, other in ipairs(entry.siblings) do
    if other ~= entry and other.name:find(entry.name, 1, true) then return false end
  end
  return true
end

---@param subcommand string
---@param case vkchurn.Case
---@param settings vkchurn.Settings
---@return string
local function command_line(subcommand, case, settings)
  local entry = case.entry
  local words = { settings.program or "vkchurn", subcommand, (entry.file:gsub("^%-", "./-")) }
  local function add(option, value)
    if value then table.move({ option, value }, 1, 2, #words + 1, words) end
  end
  if entry.index and name_selects(entry) then
    add("--filter", entry.name)
  else
    add("--nth", entry.index)
  end
  add("--profile", case.profile)
  add("--seed", case.seed)
  add("--timeout", settings.timeout_given and settings.timeout)
  add("--device", settings.device)
  if settings.validate then words[#words + 1] = "--validate" end
  return shell.join(words)
end

---@param case vkchurn.Case
---@param reply vkchurn.Reply
---@param settings vkchurn.Settings
---@return vkchurn.CaseResult
function result.make(case, reply, settings)
  local entry, failure = case.entry, reply.failure
  if failure then
    if not failure.file then
      failure.file, failure.line = entry.file, entry.line
    end
    failure.source = failure.line and source_line(failure.file, failure.line)
  end
  local found_by_sweep = failure and failure.fault and case.seed and settings.seeds[1] < settings.seeds[2]
  return {
    file = entry.file,
    name = entry.name,
    label = matrix.label(case),
    line = entry.line,
    tags = entry.tags,
    profile = entry.profile or case.profile or "native",
    seed = entry.seed or case.seed or 1,
    status = reply.status,
    seconds = reply.seconds,
    output = reply.output,
    reason = reply.reason,
    failure = failure,
    command = failure and command_line("run", case, settings),
    shrink = found_by_sweep and command_line("shrink", case, settings) .. " -o shrunk.lua" or nil,
    stats = reply.stats,
    timings = reply.timings,
    observed = reply.observed or {},
  }
end

return result
