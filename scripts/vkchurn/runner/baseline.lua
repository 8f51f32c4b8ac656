-- `--baseline`: fails a case whose figures have grown since the run that wrote a JSON report.
local figures = require "vkchurn.runner.figures"
local format = require "vkchurn.format"
local json = require "vkchurn.json"
local status = require "vkchurn.cli.status"
local text = require "vkchurn.reporters.text"
local uv = require "luv"

---@class vkchurn.Baseline
---@field private path string
---@field private tolerance number 0.05 is 5%
---@field private results table[] as the file has them
---@field private by_key table<string, table[]> those that no case has taken yet. Scenarios may share a name
---@field private taken table<table, true>
---@field private differences table<string, string[]> labels, by how the case differs from the baseline
local Baseline = {}
Baseline.__index = Baseline

local MAX_LISTED = 20

local NEW, GONE = "new since the baseline", "gone since the baseline"
local UNFINISHED = "not compared, as it did not finish in the baseline"

---JSON keeps 14 digits of a number, so both sides are compared as it would give them back.
---@param value any
---@return any
local function as_stored(value)
  return (json.decode(json.encode(value)))
end

---One file has one name here, whether the command line gave it as "./a.lua" or by its whole path.
---@param path string
---@return string
local function normal_path(path)
  local here, real = uv.cwd() .. "/", uv.fs_realpath(path) or path
  return real:sub(1, #here) == here and real:sub(#here + 1) or real
end

---@param result vkchurn.CaseResult|table
---@return string
local function key_of(result)
  local fields =
    { normal_path(result.file), result.name, result.profile, result.allocator, result.seed, result.params }
  return json.encode(as_stored(fields))
end

local RESULT_TYPES =
  { file = "string", name = "string", profile = "string", seed = "number", status = "string" }

---@param result any
---@return boolean
local function is_result(result)
  for field, wanted in pairs(RESULT_TYPES) do
    if type(result) ~= "table" or type(result[field]) ~= wanted then return false end
  end
  return type(result.stats or {}) == "table" and type(result.failure or {}) == "table"
end

---@param path string
---@return table[] results
local function read_results(path)
  local function need(held, problem)
    status.need(held, ("--baseline %s: %s"):format(path, problem))
  end
  local file <close>, problem = io.open(path, "rb")
  local contents
  if file then
    contents, problem = file:read "a"
  end
  need(contents, "cannot read it: " .. tostring(problem):match "[^:]*$":gsub("^ ", ""))
  need(
    not contents:find "^\xFF\xFE" and not contents:find "^\xFE\xFF",
    "the file is UTF-16; save it as UTF-8"
  )
  local report, not_json = json.decode((contents:gsub("^\u{FEFF}", "")))
  local foreign = "it is not a report of `vkchurn run --json`"
  need(not not_json, ("%s, as it is not JSON (%s)"):format(foreign, not_json))
  need(type(report) == "table" and report.vkchurn and type(report.results) == "table", foreign)
  need(
    report.format == 1,
    ("it has format %s, and this vkchurn reads format 1"):format(json.encode(report.format))
  )
  need(#report.results > 0, "it holds no results")
  for number, result in ipairs(report.results) do
    need(is_result(result), ("%s: result %d lacks a field"):format(foreign, number))
    need(
      type(result.allocator) == "string"
        and type(result.params) == "table"
        and type(result.metrics) == "table",
      ("vkchurn %s did not store the figures to compare; write it again with --json"):format(report.vkchurn)
    )
  end
  return report.results
end

---Stops the command if the file is no baseline.
---@param path string
---@param tolerance number
---@return vkchurn.Baseline
function Baseline.load(path, tolerance)
  local self = { path = path, tolerance = tolerance, results = read_results(path), by_key = {}, taken = {} }
  self.differences = {}
  for _, result in ipairs(self.results) do
    local key = key_of(result)
    self.by_key[key] = self.by_key[key] or {}
    table.insert(self.by_key[key], result)
  end
  return setmetatable(self, Baseline)
end

---@private
---@param how string
---@param result vkchurn.CaseResult|table
function Baseline:note(how, result)
  self.differences[how] = self.differences[how] or {}
  table.insert(
    self.differences[how],
    text.one_line(("%s: %s"):format(result.file, result.label or result.name))
  )
end

---@param name string
---@param old number
---@param new number
---@return string
local function describe_growth(name, old, new)
  local before, after = format.stat_pair(name, old, new)
  local percent = old ~= 0 and (" (+%s%%)"):format(format.stat("", 100 * (new - old) / math.abs(old))) or ""
  return ("%s grew from %s to %s%s"):format(name, before, after, percent)
end

---@param result vkchurn.CaseResult
---@return vkchurn.Failure? regression
function Baseline:compare(result)
  local old = table.remove(self.by_key[key_of(result)] or {}, 1)
  if not old then return self:note(NEW, result) end
  self.taken[old] = true
  if result.status ~= "passed" then return nil end
  if not figures.are_final(old) then return self:note(UNFINISHED, result) end

  local before, after, lines, grown = figures.of(old), figures.of(result), {}, {}
  for _, name in ipairs(figures.names(before, after)) do
    local was, is = before[name], as_stored(after[name])
    if not was or after[name] == nil then
      self:note(("the metric %s is %s"):format(text.one_line(name), was and GONE or NEW), result)
    elseif is > as_stored(was + math.abs(was) * self.tolerance) then
      lines[#lines + 1], grown[#grown + 1] =
        describe_growth(name, was, is), { name = name, old = was, new = is }
    end
  end
  if #grown == 0 then return nil end
  lines[#lines + 1] = ("(the baseline is %s, with a tolerance of %g%%)"):format(
    self.path,
    100 * self.tolerance
  )
  return { code = "regression", message = table.concat(lines, "\n"), grown = grown }
end

---@param whole_run boolean false for a shard or a run that was stopped, which say nothing of what is gone
---@return string[] lines
function Baseline:notes(whole_run)
  for _, result in ipairs(whole_run and self.results or {}) do
    if not self.taken[result] then self:note(GONE, result) end
  end
  local lines = {}
  for how, labels in require("vkchurn.order").pairs(self.differences) do
    for i = 1, math.min(#labels, MAX_LISTED) do
      lines[#lines + 1] = ("%s: %s"):format(how, labels[i])
    end
    lines[#lines + 1] = #labels > MAX_LISTED and ("%s: %d more"):format(how, #labels - MAX_LISTED) or nil
  end
  lines[#lines + 1] = not next(self.taken)
      and ("note: no case of this run is in %s, so nothing was compared"):format(self.path)
    or nil
  return lines
end

return Baseline
