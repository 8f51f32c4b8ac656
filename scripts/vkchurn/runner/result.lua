-- What reporters are told of one case: the worker's reply, the failing source line, and the commands that repeat and
-- shrink a failure.
local allocator = require "vkchurn.allocator"
local figures = require "vkchurn.scenario.figures"
local matrix = require "vkchurn.runner.matrix"
local shell = require "vkchurn.base.shell"
local tables = require "vkchurn.base.tables"

local result = {}

---@class vkchurn.CaseResult
---@field file string
---@field name string
---@field label string the name, with the value of each axis
---@field case vkchurn.Case
---@field used_vma boolean
---@field line integer?
---@field tags string[]
---@field profile string
---@field allocator string
---@field seed integer
---@field params table<string, vkchurn.ParamValue> the values of `--set`
---@field metrics table<string, number>
---@field status "passed"|"failed"|"skipped"
---@field seconds number
---@field output string
---@field reason string?
---@field failure vkchurn.Failure?
---@field command string? repeats a failure
---@field shrink string? shrinks a fault that a sweep of seeds found
---@field checks vkchurn.Check[]?
---@field stats vkchurn.Stats?
---@field timings table?
---@field totals vkchurn.Totals?
---@field monitored table<string, any>

local MAX_SOURCE_BYTES = 200

---@param path string
---@param number integer
---@return string?
local function source_line(path, number)
  local file <close> = io.open(path, "rb")
  local line
  for _ = 1, file and number or 0 do
    line = assert(file):read "l"
    if not line then return nil end
  end
  return line and line:gsub("^\u{FEFF}", ""):sub(1, MAX_SOURCE_BYTES):match "^%s*(.-)%s*$"
end

---Whether --filter with this scenario's name can be pasted, and selects it alone.
---@param entry vkchurn.Entry
---@return boolean
local function name_selects(entry)
  local name = entry.name
  if name == "" or not utf8.len(name) or name:find "%c" or name:find "^%-" then return false end
  for _, sibling in ipairs(entry.siblings) do
    if sibling ~= entry and sibling.name:find(name, 1, true) then return false end
  end
  return true
end

---@param subcommand string
---@param made vkchurn.CaseResult
---@param settings vkchurn.Settings
---@param with_baseline boolean?
---@return string
local function command_line(subcommand, made, settings, with_baseline)
  local case, options = made.case, {}
  local function add(option, value)
    if value then tables.append(options, { option, value }) end
  end
  local words, entry = case.words, case.entry
  if not words then
    words = { settings.program or "vkchurn", subcommand, (entry.file:gsub("^%-", "./-")) }
    if entry.index and name_selects(entry) then
      add("--filter", entry.name)
    else
      add("--nth", entry.index)
    end
    for _, choice in ipairs(case.choices) do
      add(table.unpack(choice.words))
    end
    add("--timeout", settings.timeout_given and settings.timeout)
    add("--max-memory", settings.max_memory)
    add("--sanitize", require("vkchurn.allocator.sanitizers").enabled())
    add("--device", settings.defaults.device)
    if settings.defaults.validate then options[#options + 1] = "--validate" end
  end
  add("--baseline", with_baseline and settings.baseline)
  add("--tolerance", with_baseline and settings.tolerance and ("%.14g%%"):format(100 * settings.tolerance))

  -- Whatever follows `--` belongs to the program that `exec` runs.
  local end_of_options = tables.find(words, "--") or #words + 1
  local all = tables.append({ table.unpack(words, 1, end_of_options - 1) }, options)
  local variables = made.used_vma and require("vkchurn.allocator.vma").assignments() or ""
  return variables .. shell.join(tables.append(all, { table.unpack(words, end_of_options) }))
end

---Makes a result a failure, with its source line and the commands that repeat and shrink it.
---@param made vkchurn.CaseResult
---@param failure vkchurn.Failure
---@param settings vkchurn.Settings
function result.fail(made, failure, settings)
  local case, compared = made.case, made.case.entry.index and figures.is_from_baseline(failure)
  compared = compared or (failure.fault or {}).cause == "unrepeatable"
  if not failure.file and not case.words then
    failure.file, failure.line = made.file, made.line
  end
  failure.source = failure.line and source_line(failure.file, failure.line)
  made.status, made.failure, made.command = "failed", failure, command_line("run", made, settings, compared)
  local can_shrink = failure.died or failure.fault and failure.code ~= "inconclusive"
  if can_shrink and case.seed and settings.seeds[1] < settings.seeds[2] then
    made.shrink = command_line("shrink", made, settings) .. " -o shrunk.lua"
  end
end

---@param case vkchurn.Case
---@param reply vkchurn.Reply
---@param settings vkchurn.Settings
---@return vkchurn.CaseResult
function result.make(case, reply, settings)
  local entry = case.entry
  local made = {
    file = entry.file,
    name = entry.name,
    label = matrix.label(case),
    line = entry.line,
    tags = entry.tags,
    profile = entry.profile or case.profile or entry.default_profile or "native",
    allocator = entry.allocator or case.allocator or allocator.DEFAULT,
    params = case.params,
    metrics = reply.metrics or {},
    case = case,
    seed = entry.seed or case.seed or 1,
    status = reply.status,
    seconds = reply.seconds,
    output = reply.output,
    reason = reply.reason,
    checks = reply.checks,
    stats = reply.stats,
    timings = reply.timings,
    totals = reply.totals or reply.stats and figures.add(nil, reply.stats),
    monitored = reply.monitored or {},
  }
  -- A worker that crashed or hung cannot say whether it used VMA, so its repeat line gets VMA's variables in any case.
  made.used_vma = reply.used_vma
    or reply.used_vma == nil and not case.words
    or allocator.is_vma(made.allocator)
  if reply.failure then result.fail(made, reply.failure, settings) end
  return made
end

---Whether the case ran on VMA, and failed in a way that points at the allocator and not at the scenario.
---@param made vkchurn.CaseResult
---@return boolean
function result.blames_vma(made)
  local code = (made.failure or {}).code
  return allocator.is_vma(made.allocator)
    and (code == "bad_placement" or code == "allocator_failed" or code == "crash")
end

return result
